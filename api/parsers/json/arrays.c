/* The element-by-element parser. It reads names, and diagnoses numeric arrays that bulk.c rejects.
 */
#include "api/parsers/json/arrays.h"

#include "api/parsers/json/bulk.h"
#include "api/parsers/json/tokens.h"

#include <math.h>

enum { RANK_UNKNOWN = -1 };

typedef struct {
    Scanner *scanner;
    const Document *document;
    Field *field;
    Shape shape;
    bool has_size[MAX_RANK];
    size_t path[MAX_RANK];
    size_t capacity;
    bool *is_irregular;
} ArrayParser;

static ShortString format_current_pointer(const ArrayParser *parser, int depth) {
    return pointer_append_indices(document_format_pointer(parser->document, parser->field->name),
                                  parser->path, depth);
}

/* Arrays of uneven shape may be composite names. */
static bool defer_if_names(const ArrayParser *parser) {
    return *parser->is_irregular = parser->field->rule->type == ELEMENT_NAME;
}

static bool report_nesting_error(const ArrayParser *parser, int depth, const char *found,
                                 const char *expected) {
    if (defer_if_names(parser)) {
        return false;
    }
    ShortString pointer = format_current_pointer(parser, depth);
    return REPORT_AT(parser->scanner->errors, ERROR_SHAPE_MISMATCH, pointer.text,
                     "%s is %s, where %s was expected. All of %s must be nested equally deep, "
                     "three lists at most.",
                     pointer.text, found, expected, parser->field->name);
}

static bool add_name(ArrayParser *parser, const Token *token, Name name) {
    const mdp_context *context = parser->scanner->context;
    Array *array = &parser->field->array;
    if (array->count == parser->capacity) {
        parser->capacity = 2 * parser->capacity + 16;
        if (!RESIZE(context, array->integers, parser->capacity)) {
            return scanner_set_out_of_memory(parser->scanner);
        }
    }
    bool is_null = token->kind == TOKEN_NULL;
    int32_t index = is_null ? MDP_NONE : names_add(context, &array->names, name);
    array->integers[array->count++] = index;
    return is_null || index != MDP_NONE || scanner_set_out_of_memory(parser->scanner);
}

static bool parse_element(ArrayParser *parser, int depth, const Token *token) {
    if (parser->shape.rank == RANK_UNKNOWN) {
        parser->shape.rank = depth;
    }
    ElementType type = parser->field->rule->type;
    Name name = {};
    double value = 0;
    bool valid = type == ELEMENT_NAME ? token_to_name(token, &name) || token->kind == TOKEN_NULL
                                      : token_to_element(token, type, &value);
    bool has_names = parser->field->rule->layout >= LAYOUT_NAME;
    bool is_in_tuple = type == ELEMENT_NAME && token->kind == TOKEN_BOOLEAN &&
                       depth > (parser->field->rule->layout != LAYOUT_NAME);
    if ((has_names && token->kind == TOKEN_OBJECT) || is_in_tuple) {
        *parser->is_irregular = true;
        return false;
    }
    if (!valid && depth == 0 && token->kind == TOKEN_OBJECT) {
        return document_report_error(
            parser->document, parser->field->name, parser->scanner->errors, ERROR_INVALID_FIELD,
            "%s is an object, but must be a list. Lists by state follow the order of `states`.",
            parser->field->name);
    }
    if (!valid) {
        bool not_finite = token_to_element(token, ELEMENT_NUMBER, &value) && !isfinite(value);
        return element_report_invalid(type, not_finite, format_current_pointer(parser, depth),
                                      token_format(token), parser->scanner->errors);
    }
    if (depth != parser->shape.rank) {
        return report_nesting_error(parser, depth, token_format(token).text, "a list");
    }
    return type != ELEMENT_NAME || add_name(parser, token, name);
}

static bool check_length(ArrayParser *parser, int depth, size_t length) {
    if (!parser->has_size[depth]) {
        parser->has_size[depth] = true;
        parser->shape.size[depth] = length;
        parser->shape.rank = parser->shape.rank == RANK_UNKNOWN ? depth + 1 : parser->shape.rank;
    }
    if (length == parser->shape.size[depth] || defer_if_names(parser)) {
        return !*parser->is_irregular;
    }
    ShortString pointer = format_current_pointer(parser, depth);
    return REPORT_AT(parser->scanner->errors, ERROR_SHAPE_MISMATCH, pointer.text,
                     "%s has length %zu, but the lists before it have length %zu. Give every list "
                     "in full, zeros included.",
                     pointer.text, length, parser->shape.size[depth]);
}

/* Octave writes a null name as [], and pandas as NaN. */
static bool is_null_name(ArrayParser *parser, int depth, const Token *token) {
    if (parser->field->rule->type != ELEMENT_NAME || depth == 0) {
        return false;
    }
    if (token->kind == TOKEN_ARRAY && *skip_whitespace(parser->scanner->at + 1) == ']') {
        return !scanner_next_element(parser->scanner, 0);
    }
    return token->kind == TOKEN_NUMBER && isnan(token->number);
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_RANK
static bool parse_value(ArrayParser *parser, int depth) {
    Token token;
    RETURN_UNLESS(scanner_read_token(parser->scanner, &token));
    if (is_null_name(parser, depth, &token)) {
        token.kind = TOKEN_NULL;
    }
    if (token.kind != TOKEN_ARRAY) {
        return parse_element(parser, depth, &token);
    }
    if (depth == parser->shape.rank || depth == MAX_RANK) {
        return report_nesting_error(parser, depth, "a list", "a single value");
    }
    size_t *index = &parser->path[depth];
    for (*index = 0; scanner_next_element(parser->scanner, *index); ++*index) {
        RETURN_UNLESS(parse_value(parser, depth + 1));
    }
    return !parser->scanner->failed && check_length(parser, depth, *index);
}

/* Stores an already validated scalar, or an array without elements. */
static bool read_scalar_or_empty(Scanner *scanner, const Document *document, Field *field,
                                 Shape shape) {
    ArrayWriter writer;
    Token token;
    double value = 0;
    bool stored = field_start_array(document, field, shape, &writer);
    if (stored && shape.rank == 0) {
        stored = scanner_read_token(scanner, &token) &&
                 token_to_element(&token, field->rule->type, &value) &&
                 array_writer_append(&writer, &value, 1);
    }
    array_writer_finish(&writer);
    return stored || scanner_set_out_of_memory(scanner);
}

bool json_read_array(Scanner *scanner, const Document *document, Field *field, bool *is_irregular) {
    bool numeric = field->rule->type != ELEMENT_NAME;
    if (scanner_peek(scanner) == '[' && numeric &&
        json_read_bulk(scanner, scanner->end, document, field)) {
        return true;
    }
    const char *start = scanner->at;
    ArrayParser parser = {scanner, document, field, .shape.rank = RANK_UNKNOWN,
                          .is_irregular = is_irregular};
    if (scanner->failed || !parse_value(&parser, 0)) {
        return false;
    }
    if (!numeric) {
        field->array.shape = parser.shape;
        return true;
    }
    const char *end = scanner->at;
    scanner->at = start;
    /* A valid array fails the first bulk parse if the text after it obscures its end. */
    bool stored = parser.shape.rank > 0 && shape_count_elements(parser.shape) > 0
                      ? json_read_bulk(scanner, end, document, field)
                      : read_scalar_or_empty(scanner, document, field, parser.shape);
    scanner->at = end;
    return stored || scanner_set_out_of_memory(scanner);
}
