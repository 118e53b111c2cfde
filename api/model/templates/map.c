/* The map parameter: an array of row strings, or one string with a line per row. */
#include "api/model/templates/parameters.h"

#include <ctype.h>

typedef struct {
    const ParameterReader *reader;
    const char *symbols;
    const char *pointer;
    mdp_map *map;
    char *cells;
} MapParser;

/* Ignores blank rows and trailing whitespace. Symbols are case-insensitive. */
static bool add_row(const MapParser *parser, const char *row, size_t length) {
    while (length > 0 && isspace((unsigned char)row[length - 1])) {
        length--;
    }
    if (length == 0) {
        return true;
    }
    mdp_map *map = parser->map;
    ErrorLocation location = {.pointer = parser->pointer};
    char *cells = parser->cells + (size_t)map->height * (size_t)map->width;
    for (size_t column = 0; column < length; column++) {
        cells[column] = (char)toupper((unsigned char)row[column]);
        if (cells[column] == '\0' || !strchr(parser->symbols, cells[column])) {
            int bytes = 1;
            while ((row[column + (size_t)bytes] & 0xc0) == 0x80) {
                bytes++;
            }
            return errors_add(parser->reader->errors, ERROR_INVALID_FIELD, location,
                              "The map has \"%.*s\" in row %d, column %zu (both from 0), but each "
                              "cell must be one of the characters %s",
                              bytes, row + column, map->height, column, parser->symbols);
        }
    }
    if (map->height > 0 && length != (size_t)map->width) {
        return errors_add(parser->reader->errors, ERROR_SHAPE_MISMATCH, location,
                          "The map's row %d (from 0) has %zu cells, but those above have %d. Fill "
                          "it out with walls (#).",
                          map->height, length, map->width);
    }
    map->width = (int32_t)length;
    map->height++;
    return true;
}

static bool add_lines(const MapParser *parser, const json_t *string) {
    const char *line = json_string_value(string);
    const char *end = line + json_string_length(string);
    while (line < end) {
        size_t length = strcspn(line, "\r\n");
        RETURN_UNLESS(add_row(parser, line, length));
        line += length + 1;
    }
    return true;
}

static bool read_map(const ParameterReader *reader, const Parameter *parameter, json_t *json,
                     const char *pointer, void *target) {
    size_t bytes = 0;
    for (size_t i = 0; i < count_elements(json); i++) {
        const json_t *row = unwrap_singleton(get_element(json, i));
        if (!json_is_string(row)) {
            return report_invalid_parameter(reader, row, format_element_pointer(pointer, i).text,
                                            "a string with one character for each cell of a row");
        }
        bytes += json_string_length(row);
    }
    if (bytes > INT32_MAX) {
        return report_invalid_parameter(reader, json, pointer, "no more than 2^31 cells");
    }
    MapParser parser = {reader, parameter->words[0], pointer, target,
                        arena_allocate(reader->arena, bytes, 1)};
    parser.map->cells = parser.cells;
    CHECK_ALLOCATION(reader->errors, parser.cells);
    for (size_t i = 0; i < count_elements(json); i++) {
        RETURN_UNLESS(add_lines(&parser, unwrap_singleton(get_element(json, i))));
    }
    return parser.map->height > 0 ||
           report_invalid_parameter(reader, json, pointer,
                                    "a list of rows, such as [\"S.#\", \"...\"]");
}

const ParameterType MAP = {read_map, nullptr,
                           ",\"type\":\"array\",\"minItems\":1,\"items\":{\"type\":\"string\"}"};
