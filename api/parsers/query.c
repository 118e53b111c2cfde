/* An option's text is parsed as JSON if valid, and otherwise as a string or a comma-separated list.
 */
#include "api/parsers/query.h"

#include "api/parsers/csv/csv.h"
#include "api/parsers/json/object.h"

#include <math.h>
#include <stdlib.h>

static bool is_json(const mdp_context *context, const char *text, size_t length, int max_depth) {
    Scanner scanner = scanner_start(context, text, length, max_depth, nullptr);
    bool valid = scanner_skip_value(&scanner) && scanner_finish(&scanner);
    scanner_free(&scanner);
    return valid;
}

/* Accepts .9, 1. and 05, and 1e 06, which is 1e+06 after URL decoding. */
static bool write_lenient_number(Buffer *json, const char *text, size_t length) {
    ShortString copy = short_string_format("%.*s", (int)length, text);
    char *space = strcasestr(copy.text, "e ");
    if (space) {
        space[1] = '+';
    }
    char *end = nullptr;
    double number = strtod(copy.text, &end);
    bool valid = length > 0 && (size_t)(end - copy.text) == length && isfinite(number) &&
                 strspn(copy.text, " +-.0123456789eE") == length;
    if (valid) {
        json_write_number(json, number);
    }
    return valid;
}

static void write_value(Buffer *json, const Field *field, const char *text, size_t length,
                        int max_depth) {
    size_t start = json->length;
    /* A name is never a boolean, so true and false are strings. */
    bool is_boolean_name = field->rule->type == ELEMENT_NAME && (*text == 't' || *text == 'f');
    buffer_append(json, text, length);
    if (json->failed ||
        (!is_boolean_name && is_json(json->context, json->data + start, length, max_depth))) {
        return;
    }
    json->length = start;
    /* As a name, 007 is not 7. */
    if (field->rule->type == ELEMENT_NAME || !write_lenient_number(json, text, length)) {
        json_write_string(json, text, length);
    }
}

static void write_elements(Buffer *json, const Field *field, const char *text) {
    for (const char *end = text + strlen(text);; text++) {
        text += strspn(text, " \t\r\n");
        size_t length = strcspn(text, ",\r\n"); /* a file may have one element on each line */
        size_t trimmed_length = length;
        while (trimmed_length > 0 && text[trimmed_length - 1] == ' ') {
            trimmed_length--;
        }
        json_write_comma(json);
        write_value(json, field, text, trimmed_length, 1);
        text += length;
        if (text >= end) {
            return;
        }
    }
}

static const char *get_option_text(const ApiOption *option) {
    return option->value && *option->value ? option->value : "null";
}

/* Returns the next option with the same name, or nullptr. */
static const ApiOption *find_repeated_option(const ApiOption *option, const ApiOption *end) {
    for (const ApiOption *later = option + 1; later < end; later++) {
        if (strcmp(later->name, option->name) == 0) {
            return later;
        }
    }
    return nullptr;
}

/* `start` is a single name, which may contain commas. */
static bool accepts_array(const Field *field) {
    return field->rule->kind == FIELD_ARRAY ? strcmp(field->name, "start") != 0
                                            : strcmp(field->name, "include") == 0;
}

/* A repeated key extends an array option. Any other option may only repeat with the same value. */
static bool write_option(Buffer *json, const Field *field, const ApiOption *option,
                         const ApiRequest *request, ErrorList *errors) {
    const ApiOption *end = request->options + request->option_count;
    const char *text = get_option_text(option);
    int max_depth = request->limits.max_depth;
    if (accepts_array(field) && (find_repeated_option(option, end) ||
                                 !is_json(json->context, text, strlen(text), max_depth))) {
        buffer_append_string(json, "[");
        for (; option; option = find_repeated_option(option, end)) {
            write_elements(json, field, get_option_text(option));
        }
        buffer_append_string(json, "]");
        return true;
    }
    while ((option = find_repeated_option(option, end))) {
        if (strcmp(get_option_text(option), text) != 0) {
            return errors_add_at_field(errors, ERROR_INVALID_FIELD, field->name,
                                       "%s is given twice, as %.60s and as %.60s. Keep one.",
                                       field->name, text, get_option_text(option));
        }
    }
    write_value(json, field, text, strlen(text), max_depth);
    return true;
}

static bool read_option(const ApiRequest *request, const ApiOption *option, Document *document,
                        ErrorList *errors) {
    Field *field = document_replace_field(document, option->name, errors);
    const char *text = get_option_text(option);
    bool is_table =
        field && (field->rule->kind == FIELD_TRANSITIONS || field->rule->kind == FIELD_REWARDS);
    if (is_table && !strchr("[{", *skip_whitespace(text)) && strpbrk(text, "\r\n") &&
        !find_repeated_option(option, request->options + request->option_count)) {
        field->option_text = text;
        return csv_read_table(text, strlen(text), false, document, field, errors);
    }
    SCOPED_BUFFER json = {.context = document->context};
    bool valid = field && write_option(&json, field, option, request, errors) &&
                 (!json.failed || errors_set_out_of_memory(errors));
    if (valid) {
        field->option_text = text;
        Scanner scanner = scanner_start(document->context, json.data, json.length, 0, errors);
        valid = json_read_field(&scanner, document, field);
        scanner_free(&scanner);
    }
    return valid;
}

bool query_read(const ApiRequest *request, const char *only_name, Document *document,
                ErrorList *errors) {
    for (size_t i = 0; i < request->option_count; i++) {
        const ApiOption *option = &request->options[i];
        const Field *field = document_find_field(document, option->name);
        bool is_skipped =
            (field && field->option_text) || (only_name && strcmp(option->name, only_name) != 0);
        if (!is_skipped && !read_option(request, option, document, errors)) {
            return false;
        }
    }
    return true;
}
