#include "api/tasks/options/options.h"

#include "api/tasks/options/suggestions.h"

constexpr int64_t DEFAULT_TRACE_LIMIT = 1000;
constexpr double DEFAULT_EXPLORATION = 0.5;

bool choice_read(const Choice *choices, unsigned tasks, const char *name, Name keyword, int *value,
                 ErrorList *errors) {
    for (const Choice *choice = choices; choice->name; choice++) {
        if ((choice->tasks & tasks) &&
            name_equals(keyword, (Name){choice->name, strlen(choice->name), 0})) {
            *value = choice->value;
            return true;
        }
    }
    return report_unknown_choice(choices, tasks, name, keyword, errors);
}

static bool read_number(const Document *document, const Option *option, double *value,
                        ErrorList *errors) {
    RETURN_UNLESS(document_get_number(document, option->name, value, errors));
    const Range *range = option->range;
    return (*value >= range->minimum && *value <= range->maximum &&
            (!range->is_integer || *value == floor(*value))) ||
           errors_add_at_field(errors, ERROR_INVALID_FIELD, option->name,
                               "%s is %.15g, but must be %s.", option->name, *value,
                               range->description);
}

/* Keeps all 63 bits of a seed, and saturates larger values at INT64_MAX. */
static void read_integer(const Document *document, const Field *field, const Option *option,
                         int64_t *value, ErrorList *errors) {
    double number = 0;
    const json_t *json = unwrap_singleton(field->json);
    if (read_number(document, option, &number, errors)) {
        int64_t rounded = number < 0x1p63 ? (int64_t)number : INT64_MAX;
        *value = json_is_integer(json) ? json_integer_value(json) : rounded;
    }
}

static void read_keyword(const Document *document, const Option *option, unsigned task, int *value,
                         ErrorList *errors) {
    const char *keyword = nullptr;
    if (document_get_string(document, option->name, &keyword, errors)) {
        choice_read(option->choices, task, option->name, (Name){keyword, strlen(keyword), 0}, value,
                    errors);
    }
}

/* Reads keywords separated by commas or spaces, as in a query string. */
static void read_keyword_string(const json_t *json, const Option *option, unsigned task,
                                unsigned *bits, ErrorList *errors) {
    const char *rest = json_string_value(json);
    if (!rest) {
        errors_add_at_field(errors, ERROR_INVALID_FIELD, option->name,
                            "%s must be a list of keywords, such as [\"%s\"].", option->name,
                            option->choices->name);
        return;
    }
    while (*(rest += strspn(rest, ", "))) {
        Name keyword = {.text = rest, .length = strcspn(rest, ", ")};
        int bit = 0;
        choice_read(option->choices, task, option->name, keyword, &bit, errors);
        *bits |= (unsigned)bit;
        rest += keyword.length;
    }
}

static void read_option(const Document *document, const Field *field, const Option *option,
                        unsigned task, Options *options, ErrorList *errors) {
    void *value = (char *)options + option->offset;
    json_t *json = field->json;
    switch (option->type) {
    case OPTION_NUMBER:
        read_number(document, option, value, errors);
        break;
    case OPTION_INTEGER:
        read_integer(document, field, option, value, errors);
        break;
    case OPTION_BOOLEAN:
        document_get_boolean(document, option->name, value, errors);
        break;
    case OPTION_KEYWORD:
        read_keyword(document, option, task, value, errors);
        break;
    case OPTION_KEYWORD_SET:
        for (size_t i = 0; i < (json_is_array(json) ? json_array_size(json) : 1); i++) {
            json_t *item = json_is_array(json) ? unwrap_singleton(json_array_get(json, i)) : json;
            read_keyword_string(item, option, task, value, errors);
        }
        break;
    case OPTION_ARRAY:
        break;
    }
}

/* `task` has been read already, and `id` is only echoed. */
static bool is_envelope_field(const Field *field, bool accepts_id) {
    return strcmp(field->name, "task") == 0 ||
           ((accepts_id || field->is_null) && strcmp(field->name, "id") == 0);
}

bool options_read(const Document *document, unsigned task, bool accepts_id, Options *options,
                  ErrorList *errors) {
    *options = (Options){.exploration = DEFAULT_EXPLORATION, .trace_limit = DEFAULT_TRACE_LIMIT};
    for (const Field *field = document->fields; field < document->fields + document->count;
         field++) {
        const Option *option = find_option(field->name);
        if (field->is_model || is_envelope_field(field, accepts_id) || (option && field->is_null)) {
            continue;
        }
        if (option && (option->tasks & task)) {
            read_option(document, field, option, task, options, errors);
        } else {
            report_unknown_field(field->name, task, errors);
        }
    }
    return !errors_has_any(errors);
}
