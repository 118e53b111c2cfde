#include "api/parsers/json/scanner.h"

#include "api/base/decimal.h"

#include <ctype.h>
#include <math.h>
#include <stdcountof.h>
#include <stdlib.h>

constexpr int BYTES_BETWEEN_POLLS = 1 << 16;
constexpr int BYTES_PER_NUMBER = 8;

Scanner scanner_start(const mdp_context *context, const char *text, size_t length, int max_depth,
                      ErrorList *errors) {
    return (Scanner){.context = context,
                     .errors = errors,
                     .start = text,
                     .end = text + length,
                     .at = text,
                     .polled = text,
                     .max_depth = max_depth > 0 && max_depth < API_MAX_JSON_DEPTH
                                      ? max_depth
                                      : API_MAX_JSON_DEPTH,
                     .decoded = {.context = context}};
}

void scanner_free(Scanner *scanner) {
    buffer_free(&scanner->decoded);
}

/* Columns count characters, not bytes. */
static ErrorLocation get_current_location(const Scanner *scanner) {
    ErrorLocation location = {.line = 1 + scanner->errors->lines_before, .column = 1};
    const char *line = scanner->start;
    for (const char *end; (end = memchr(line, '\n', (size_t)(scanner->at - line)));
         line = end + 1) {
        location.line++;
    }
    for (; line < scanner->at; line++) {
        location.column += (*line & 0xC0) != 0x80;
    }
    return location;
}

/* Returns true if the caller should add the error. */
static bool mark_failed(Scanner *scanner) {
    bool report = scanner->errors && !scanner->failed;
    if (report) {
        errors_free(scanner->errors);
    }
    scanner->failed = true;
    return report;
}

bool scanner_report_syntax_error(Scanner *scanner, const char *expected) {
    RETURN_UNLESS(mark_failed(scanner));
    ErrorLocation location = get_current_location(scanner);
    if (scanner->at == scanner->end) {
        return errors_add(scanner->errors, ERROR_MALFORMED_BODY, location,
                          "The JSON ends at line %lld, column %lld, where %s was expected. Check "
                          "that the whole body was sent.",
                          (long long)location.line, (long long)location.column, expected);
    }
    int excerpt_length = 0;
    while (excerpt_length < 20 && (unsigned char)scanner->at[excerpt_length] >= ' ') {
        excerpt_length++;
    }
    return errors_add(
        scanner->errors, ERROR_MALFORMED_BODY, location,
        "This is not JSON: at line %lld, column %lld, found %s%.*s%s where %s was expected.",
        (long long)location.line, (long long)location.column,
        excerpt_length ? "`" : "a control character", excerpt_length, scanner->at,
        excerpt_length ? "`" : "", expected);
}

bool scanner_set_out_of_memory(Scanner *scanner) {
    return mark_failed(scanner) && errors_set_out_of_memory(scanner->errors);
}

bool scanner_poll(Scanner *scanner, size_t work) {
    if (mdp_should_stop(scanner->context, work)) {
        return mark_failed(scanner) && errors_set_stopped(scanner->errors);
    }
    return true;
}

/* Returns the value of the \uXXXX escape at `at`, or 0 if there is none. */
static uint32_t parse_code_unit(const char *at) {
    if (at[0] != '\\' || at[1] != 'u') {
        return 0;
    }
    uint32_t unit = 0;
    for (int i = 2; i < 6; i++) {
        int digit = (unsigned char)at[i];
        if (!isxdigit(digit)) {
            return 0;
        }
        unit = unit * 16 + (uint32_t)(isdigit(digit) ? digit - '0' : tolower(digit) - 'a' + 10);
    }
    return unit;
}

static bool decode_escape(Scanner *scanner) {
    static const char LETTERS[] = "\"\\/bfnrt";
    static const char CHARACTERS[] = "\"\\/\b\f\n\r\t";
    const char *at = scanner->at;
    const char *letter = memchr(LETTERS, at[1], sizeof LETTERS - 1);
    if (letter) {
        buffer_append(&scanner->decoded, &CHARACTERS[letter - LETTERS], 1);
        scanner->at += 2;
        return true;
    }
    uint32_t point = parse_code_unit(at);
    bool leads_pair = point >> 10 == 0xD800 >> 10 && parse_code_unit(at + 6) >> 10 == 0xDC00 >> 10;
    if (leads_pair) {
        point = 0x10000 + ((point & 0x3FF) << 10 | (parse_code_unit(at + 6) & 0x3FF));
    } else if (point == 0 || (point >= 0xD800 && point <= 0xDFFF)) {
        return scanner_report_syntax_error(scanner, "an escape such as \\\\, \\n or \\u00e9");
    }
    utf8_append_code_point(&scanner->decoded, point);
    scanner->at += leads_pair ? 12 : 6;
    return true;
}

/* Advances to the next quote or backslash. */
static bool skip_unescaped_text(Scanner *scanner) {
    const char *at = scanner->at;
    size_t length = 1;
    while (*at != '"' && *at != '\\' && (unsigned char)*at >= ' ' && length > 0) {
        length =
            (unsigned char)*at < 0x80 ? 1 : utf8_measure_sequence(at, (size_t)(scanner->end - at));
        at += length;
    }
    scanner->at = at;
    return *at == '"' || *at == '\\' ||
           scanner_report_syntax_error(scanner,
                                       length > 0 ? "a closing quote" : "text saved as UTF-8");
}

/* Reads the string at scanner->at. A string without escapes is not copied. */
static bool read_string(Scanner *scanner, Token *token) {
    const char *plain = ++scanner->at;
    RETURN_UNLESS(skip_unescaped_text(scanner));
    if (*scanner->at == '"') {
        *token = (Token){TOKEN_STRING, 0, plain, (size_t)(scanner->at++ - plain)};
        return true;
    }
    Buffer *decoded = &scanner->decoded;
    decoded->length = 0;
    buffer_append(decoded, plain, (size_t)(scanner->at - plain));
    while (*scanner->at != '"') {
        RETURN_UNLESS(decode_escape(scanner));
        plain = scanner->at;
        RETURN_UNLESS(skip_unescaped_text(scanner));
        buffer_append(decoded, plain, (size_t)(scanner->at - plain));
    }
    scanner->at++;
    *token = (Token){TOKEN_STRING, 0, decoded->data, decoded->length};
    return !decoded->failed || scanner_set_out_of_memory(scanner);
}

static bool read_literal(Scanner *scanner, Token *token) {
    static const struct {
        const char *text;
        TokenKind kind;
        double number;
    } LITERALS[] = {
        {"false", TOKEN_BOOLEAN, 0},
        {"true", TOKEN_BOOLEAN, 1},
        {"null", TOKEN_NULL, NAN},
        {"-Infinity", TOKEN_NUMBER, -INFINITY},
        {"Infinity", TOKEN_NUMBER, INFINITY},
        {"NaN", TOKEN_NUMBER, NAN},
    };
    for (size_t i = 0; i < countof(LITERALS); i++) {
        size_t length = *scanner->at == *LITERALS[i].text ? strlen(LITERALS[i].text) : 0;
        if (length > 0 && strncmp(scanner->at, LITERALS[i].text, length) == 0) {
            *token = (Token){LITERALS[i].kind, LITERALS[i].number, scanner->at, length};
            scanner->at += length;
            return true;
        }
    }
    return scanner_report_syntax_error(scanner, "a value");
}

bool scanner_read_token(Scanner *scanner, Token *token) {
    char first = scanner_peek(scanner);
    if (first == '"') {
        return read_string(scanner, token);
    }
    if (first == '[' || first == '{') {
        *token = (Token){.kind = first == '[' ? TOKEN_ARRAY : TOKEN_OBJECT};
        return true;
    }
    double number = 0;
    const char *end = decimal_read(scanner->at, scanner->end, &number);
    if (!end) {
        return read_literal(scanner, token);
    }
    *token = (Token){TOKEN_NUMBER, number, scanner->at, (size_t)(end - scanner->at)};
    scanner->at = end;
    return true;
}

bool scanner_read_unwrapped_token(Scanner *scanner, Token *token) {
    RETURN_UNLESS(scanner_read_token(scanner, token));
    const char *bracket = scanner->at;
    if (token->kind != TOKEN_ARRAY || *skip_whitespace(bracket + 1) == ']') {
        return true;
    }
    scanner->at++;
    RETURN_UNLESS(scanner_read_token(scanner, token));
    if (scanner_peek(scanner) == ']') {
        scanner->at++;
    } else {
        scanner->at = bracket;
        *token = (Token){.kind = TOKEN_ARRAY};
    }
    return true;
}

static bool report_depth_exceeded(Scanner *scanner) {
    return mark_failed(scanner) &&
           errors_add(scanner->errors, ERROR_TOO_LARGE, get_current_location(scanner),
                      "The JSON is nested more than %d deep, the limit set by --max-depth. No "
                      "model needs more than 7 levels.",
                      scanner->max_depth);
}

static bool advance_in_container(Scanner *scanner, size_t index, char closing_bracket,
                                 const char *expected) {
    if (index == 0) {
        if (++scanner->depth > scanner->max_depth) {
            return report_depth_exceeded(scanner);
        }
        scanner->at = skip_whitespace(scanner->at) + 1;
    }
    char next = scanner_peek(scanner);
    if (next == closing_bracket) {
        scanner->at++;
        scanner->depth--;
        return false;
    }
    if (index > 0 && next != ',') {
        return scanner_report_syntax_error(scanner, expected);
    }
    scanner->at += index > 0;
    if (scanner->at - scanner->polled < BYTES_BETWEEN_POLLS) {
        return true;
    }
    scanner->polled = scanner->at;
    return scanner_poll(scanner, BYTES_BETWEEN_POLLS / BYTES_PER_NUMBER);
}

bool scanner_next_element(Scanner *scanner, size_t index) {
    return advance_in_container(scanner, index, ']', "a comma or ]");
}

bool scanner_next_member(Scanner *scanner, size_t index, Token *key) {
    if (!advance_in_container(scanner, index, '}', "a comma or }")) {
        return false;
    }
    if (scanner_peek(scanner) != '"') {
        return scanner_report_syntax_error(scanner, "a name in double quotes");
    }
    RETURN_UNLESS(read_string(scanner, key));
    if (scanner_peek(scanner) != ':') {
        return scanner_report_syntax_error(scanner, "a colon");
    }
    scanner->at++;
    return true;
}

bool scanner_finish(Scanner *scanner) {
    scanner_peek(scanner);
    return scanner->at == scanner->end ||
           scanner_report_syntax_error(scanner, "the end of the body");
}

bool token_equals_string(const Token *token, const char *word) {
    return token->kind == TOKEN_STRING && strncmp(token->text, word, token->length) == 0 &&
           word[token->length] == '\0';
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by max_depth
bool scanner_skip_value(Scanner *scanner) {
    Token token;
    RETURN_UNLESS(scanner_read_token(scanner, &token));
    scanner->value_count++;
    size_t index = 0;
    if (token.kind == TOKEN_ARRAY) {
        while (scanner_next_element(scanner, index) && scanner_skip_value(scanner)) {
            index++;
        }
    } else if (token.kind == TOKEN_OBJECT) {
        while (scanner_next_member(scanner, index, &token) && scanner_skip_value(scanner)) {
            index++;
        }
    }
    return !scanner->failed;
}

static json_t *create_number(const Token *token) {
    if (!isfinite(token->number)) {
        return json_stringn_nocheck(token->text, token->length);
    }
    /* A seed or an id may use all 64 bits, which a double would round. */
    bool is_integer = strspn(token->text, "-0123456789") >= token->length;
    if (is_integer && fabs(token->number) < 0x1p63) {
        return json_integer(strtoll(token->text, nullptr, 10));
    }
    return json_real(token->number);
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by max_depth
static json_t *read_container(Scanner *scanner, bool is_array) {
    json_t *container = is_array ? json_array() : json_object();
    bool stored = container != nullptr;
    Token key = {.text = ""};
    for (size_t i = 0; stored && is_array && scanner_next_element(scanner, i); i++) {
        stored = json_array_append_new(container, scanner_read_value(scanner)) == 0;
    }
    for (size_t i = 0; stored && !is_array && scanner_next_member(scanner, i, &key); i++) {
        char *name = strndup(key.text, key.length);
        stored = json_object_set_new_nocheck(container, name, scanner_read_value(scanner)) == 0;
        scanner->has_duplicate_key |= json_object_size(container) <= i;
        free(name);
    }
    if (!stored || scanner->failed) {
        json_decref(container);
        return nullptr;
    }
    return container;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by max_depth
json_t *scanner_read_value(Scanner *scanner) {
    Token token;
    RETURN_UNLESS(scanner_read_token(scanner, &token));
    json_t *value = json_null();
    if (token.kind == TOKEN_NUMBER) {
        value = create_number(&token);
    } else if (token.kind == TOKEN_STRING) {
        value = json_stringn_nocheck(token.text, token.length);
    } else if (token.kind == TOKEN_BOOLEAN) {
        value = json_boolean(token.number == 1);
    } else if (token.kind != TOKEN_NULL) {
        value = read_container(scanner, token.kind == TOKEN_ARRAY);
    }
    if (!value) {
        scanner_set_out_of_memory(scanner);
    }
    return value;
}
