#include "api/parsers/json/object.h"

#include "api/parsers/json/arrays.h"
#include "api/parsers/json/tables.h"

#include <stdio.h>

constexpr size_t MAX_OPTION_BYTES = 1 << 16;
constexpr int EXCERPT_BYTES = 40;
/* jansson cannot handle allocation failure safely, so an upper estimate is reserved first. */
constexpr size_t JANSSON_BYTES_PER_VALUE = 256;

static bool read_json_value(Scanner *scanner, const Document *document, Field *field) {
    const char *start = scanner->at;
    scanner->value_count = 0;
    RETURN_UNLESS(scanner_skip_value(scanner));
    size_t length = (size_t)(scanner->at - start);
    /* Probably a misspelt bulk field: report it as unknown rather than as too_large. */
    if (length > MAX_OPTION_BYTES && !field->is_model && field->rule->kind == FIELD_JSON) {
        field->json =
            json_string_nocheck(short_string_format("%.*s...", EXCERPT_BYTES, start).text);
        return field->json || scanner_set_out_of_memory(scanner);
    }
    if (!field_reserve_json(document, field,
                            length + scanner->value_count * JANSSON_BYTES_PER_VALUE)) {
        return scanner_set_out_of_memory(scanner);
    }
    scanner->at = start;
    field->json = scanner_read_value(scanner);
    if (json_is_number(field->json) && strcmp(field->name, "id") == 0) {
        if (!RESIZE(scanner->context, field->id_digits, length + 1)) {
            return scanner_set_out_of_memory(scanner);
        }
        *(char *)mempcpy(field->id_digits, start, length) = '\0';
    }
    return field->json != nullptr;
}

/* Reads `P` or `R` as an object, with one array for each action. */
static bool read_members(Scanner *scanner, const Document *document, Field *field) {
    Document parent = {.context = document->context};
    snprintf(parent.pointer, sizeof parent.pointer, "%.24s/%c", document->pointer, *field->name);
    Token key;
    for (size_t i = 0; scanner_next_member(scanner, i, &key); i++) {
        bool is_full = (i & (i - 1)) == 0;
        if (is_full && !RESIZE(scanner->context, field->members, i == 0 ? 1 : 2 * i)) {
            return scanner_set_out_of_memory(scanner);
        }
        Field *member = &field->members[field->member_count++];
        *member = (Field){.name = allocate_zeroed(scanner->context, key.length + 1, 1),
                          .rule = field->rule};
        if (!member->name) {
            return scanner_set_out_of_memory(scanner);
        }
        memcpy(member->name, key.text, key.length);
        RETURN_UNLESS(json_read_array(scanner, &parent, member, &(bool){}));
    }
    return !scanner->failed &&
           (field->member_count > 0 ||
            document_report_error(document, field->name, scanner->errors, ERROR_SHAPE_MISMATCH,
                                  "%s is an empty object. Give one array for each action.",
                                  field->name));
}

static bool is_boolean_list(const char *at) {
    at = *at == '[' ? skip_whitespace(at + 1) : at;
    return *at == 't' || *at == 'f';
}

static bool read_array_field(Scanner *scanner, const Document *document, Field *field) {
    const char *start = scanner->at;
    int depth = scanner->depth;
    if (field->rule->layout == LAYOUT_BY_ACTION && *start == '{') {
        return read_members(scanner, document, field);
    }
    if (field->rule->layout == LAYOUT_STATE_SET && is_boolean_list(start)) {
        field->rule = &TERMINAL_MASK_RULE;
    }
    bool is_irregular = false;
    bool valid = json_read_array(scanner, document, field, &is_irregular);
    if (!is_irregular) {
        return valid;
    }
    array_free(&field->array);
    scanner->at = scanner->polled = start;
    scanner->depth = depth;
    scanner->has_duplicate_key = false;
    return read_json_value(scanner, document, field) &&
           (!scanner->has_duplicate_key ||
            document_report_error(document, field->name, scanner->errors, ERROR_INVALID_FIELD,
                                  "%s has an object with the same key twice. Keep one.",
                                  field->name));
}

// NOLINTNEXTLINE(misc-no-recursion): one level
static bool read_nested_document(Scanner *scanner, Document *document, Field *field) {
    size_t index = field->item_count;
    bool full = (index & (index - 1)) == 0;
    if (full && !RESIZE(scanner->context, field->items, index == 0 ? 1 : 2 * index)) {
        return scanner_set_out_of_memory(scanner);
    }
    Document *item = &field->items[field->item_count++];
    *item = (Document){.context = document->context,
                       .parent = document,
                       .columns = document->columns,
                       .is_legacy = document->is_legacy};
    snprintf(item->pointer, sizeof item->pointer, "/%s/%zu", field->name, index);
    if (scanner_peek(scanner) != '{') {
        return REPORT_AT(scanner->errors, ERROR_INVALID_FIELD, item->pointer,
                         "%s is not an object. %s must be a list of objects.", item->pointer,
                         field->name);
    }
    return json_read_document(scanner, item);
}

// NOLINTNEXTLINE(misc-no-recursion): one level
static bool read_nested_documents(Scanner *scanner, Document *document, Field *field) {
    if (scanner_peek(scanner) != '[') {
        return read_nested_document(scanner, document, field);
    }
    for (size_t i = 0; scanner_next_element(scanner, i); i++) {
        RETURN_UNLESS(read_nested_document(scanner, document, field));
    }
    return !scanner->failed;
}

// NOLINTNEXTLINE(misc-no-recursion): one level
bool json_read_field(Scanner *scanner, Document *document, Field *field) {
    if (scanner_peek(scanner) == 'n') {
        field->is_null = true;
        return scanner_skip_value(scanner);
    }
    if (document->parent &&
        (field->rule->kind == FIELD_DOCUMENTS || strcmp(field->name, "columns") == 0)) {
        return document_report_error(document, field->name, scanner->errors, ERROR_INVALID_FIELD,
                                     "%s belongs at the top of the request.", field->name);
    }
    switch (field->rule->kind) {
    case FIELD_ARRAY:
        return read_array_field(scanner, document, field);
    case FIELD_TRANSITIONS:
    case FIELD_REWARDS:
    case FIELD_GYMNASIUM:
        return json_read_table(scanner, document, field);
    case FIELD_DOCUMENTS:
        return read_nested_documents(scanner, document, field);
    default:
        return read_json_value(scanner, document, field);
    }
}

/* Continues parsing, since a syntax error takes precedence and a batch line's `id` may follow. */
static void skip_invalid_value(Scanner *scanner, const char *start, int depth) {
    if (scanner->errors->out_of_memory || scanner->errors->stopped) {
        scanner->failed = true;
    }
    if (!scanner->failed) {
        scanner->at = scanner->polled = start;
        scanner->depth = depth;
        scanner_skip_value(scanner);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): one level
bool json_read_document(Scanner *scanner, Document *document) {
    bool valid = true;
    Token key;
    for (size_t i = 0; !scanner->failed && scanner_next_member(scanner, i, &key); i++) {
        const char *start = scanner->at;
        int depth = scanner->depth;
        bool is_below_error_limit = scanner->errors->count < MDP_MAX_FAULTS;
        Field *field = is_below_error_limit
                           ? document_add_field(document, key.text, key.length, scanner->errors)
                           : nullptr;
        if (!field || !json_read_field(scanner, document, field)) {
            valid = false;
            skip_invalid_value(scanner, start, depth);
        }
    }
    return valid && !scanner->failed;
}
