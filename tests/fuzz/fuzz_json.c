/* Fuzzes the JSON forms and query options, with jansson as the oracle for the parser. */
#include "api/parsers/json/scanner.h"
#include "api/parsers/request_parser.h"
#include "tests/fuzz/harness.h"

/* PADDING_MARKER expands to enough spaces to extend an array into its second parallel block. */
enum { PADDING_MARKER = 1, PADDING = (1 << 17) - 8 };

// NOLINTNEXTLINE(misc-no-recursion): as deep as the scanner allows
static bool is_same_value(json_t *actual, json_t *expected) {
    if (json_is_number(expected)) {
        return json_is_number(actual) && json_number_value(actual) == json_number_value(expected);
    }
    bool same = json_typeof(actual) == json_typeof(expected) &&
                json_array_size(actual) == json_array_size(expected) &&
                json_object_size(actual) == json_object_size(expected) &&
                (!json_is_string(expected) || json_equal(actual, expected));
    for (size_t i = 0; same && i < json_array_size(expected); i++) {
        same = is_same_value(json_array_get(actual, i), json_array_get(expected, i));
    }
    for (void *at = json_object_iter(expected); same && at;
         at = json_object_iter_next(expected, at)) {
        json_t *member = json_object_get(actual, json_object_iter_key(at));
        same = member && is_same_value(member, json_object_iter_value(at));
    }
    return same;
}

static double get_element(const Array *array, size_t element) {
    if (!array->row_start) {
        return array->numbers ? array->numbers[element] : array->integers[element];
    }
    size_t width = array->shape.size[array->shape.rank - 1];
    for (int32_t i = array->row_start[element / width]; i < array->row_start[element / width + 1];
         i++) {
        if ((size_t)array->integers[i] == element % width) {
            return array->numbers[i];
        }
    }
    return 0;
}

// NOLINTNEXTLINE(misc-no-recursion): three deep
static void compare_elements(const Field *field, json_t *json, int depth, size_t *element) {
    const Array *array = &field->array;
    if (json_is_array(json)) {
        REQUIRE(depth < array->shape.rank && json_array_size(json) == array->shape.size[depth]);
        for (size_t i = 0; i < json_array_size(json); i++) {
            compare_elements(field, json_array_get(json, i), depth + 1, element);
        }
        return;
    }
    REQUIRE(*element < array->count);
    if (field->rule->type == ELEMENT_NAME && !json_is_null(json)) {
        Name name = {json_string_value(json), json_string_length(json), json_number_value(json)};
        REQUIRE(name_equals(names_get(&array->names, array->integers[*element]), name));
    } else if (json_is_number(json)) {
        bool is_filtered = array->row_start && strcmp(field->name, "R") == 0;
        double actual = get_element(array, *element);
        REQUIRE(actual == json_number_value(json) || (is_filtered && actual == 0));
    }
    ++*element;
}

static void compare_document(const ApiRequest *request, bool is_json, json_t *expected) {
    Document document;
    ErrorList errors = {};
    bool valid = parse_request(&UNBUDGETED_CONTEXT, request, &document, &errors);
    REQUIRE(valid != errors_has_any(&errors) && !errors.out_of_memory);
    bool bad_syntax =
        !valid && (errors.code == ERROR_MALFORMED_BODY || errors.code == ERROR_TOO_LARGE);
    REQUIRE(is_json || bad_syntax);
    bool may_hold_csv = strstr(request->body, "transitions") || strstr(request->body, "rewards") ||
                        strstr(request->body, "\\u");
    REQUIRE(!(is_json && json_is_object(expected) && bad_syntax) || may_hold_csv);
    for (size_t i = 0; valid && expected && i < document.count; i++) {
        const Field *field = &document.fields[i];
        size_t element_count = 0;
        if (field->rule->kind == FIELD_ARRAY && !field->is_null && !field->json &&
            !field->members) {
            compare_elements(field, json_object_get(expected, field->name), 0, &element_count);
            REQUIRE(element_count == field->array.count);
        }
    }
    document_free(&document);
    errors_free(&errors);
}

static void compare_with_jansson(const ApiRequest *request) {
    json_error_t error;
    json_t *expected = json_loadb(request->body, request->length,
                                  JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL, &error);
    ErrorList errors = {};
    Scanner scanner = scanner_start(&UNBUDGETED_CONTEXT, request->body, request->length,
                                    request->limits.max_depth, &errors);
    json_t *actual = scanner_read_value(&scanner);
    bool is_json = actual && scanner_finish(&scanner);
    if (is_json && expected) {
        REQUIRE(is_same_value(actual, expected));
    } else if (is_json) {
        REQUIRE(json_error_code(&error) == json_error_numeric_overflow ||
                strstr(request->body, "NaN") || strstr(request->body, "Infinity"));
    } else if (expected) {
        /* jansson ignores a NUL after a number or a literal. */
        REQUIRE(errors.code == ERROR_TOO_LARGE || strlen(request->body) < request->length);
    }
    if (strncmp(request->body, "\xEF\xBB\xBF", 3) != 0) {
        compare_document(request, is_json, expected);
    }
    json_decref(actual);
    json_decref(expected);
    scanner_free(&scanner);
    errors_free(&errors);
}

/* An input whose first line is ?name=value has that query option. */
static void read_with_option(const ApiRequest *request) {
    char *equals = strchr(request->body, '=');
    char *end = equals ? strchr(equals, '\n') : nullptr;
    if (end) {
        *equals = *end = '\0';
        ApiRequest rest = *request;
        rest.options = &(ApiOption){request->body + 1, equals + 1};
        rest.option_count = 1;
        rest.body = end + 1;
        rest.length -= (size_t)(rest.body - request->body);
        fuzz_model(&rest);
        fuzz_task_inputs(&rest);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *text = (const char *)data;
    const char *mark = memchr(text, PADDING_MARKER, size);
    Buffer padded = {.context = &UNBUDGETED_CONTEXT};
    buffer_append(&padded, text, mark ? (size_t)(mark - text) : size);
    if (mark) {
        memset(buffer_reserve(&padded, PADDING), ' ', PADDING);
        buffer_advance(&padded, PADDING);
        buffer_append(&padded, mark + 1, (size_t)(text + size - mark - 1));
    }
    ApiRequest request = create_fuzz_request(API_JSON, padded.data, padded.length);
    if (*request.body == '?') {
        read_with_option(&request);
    } else {
        compare_with_jansson(&request);
        fuzz_model(&request);
        fuzz_task_inputs(&request);
    }
    mdp_free(request.body);
    buffer_free(&padded);
    return 0;
}
