/* The name of one state or action. */
#pragma once

#include "api/base/text.h"

#include <jansson.h>

/* Starts the text of a composite name, and is followed by JSON. It never occurs in UTF-8. */
constexpr char COMPOSITE_MARKER = '\xFF';

/* The limit on a composite name, and on a string that matches in another spelling. */
constexpr size_t MAX_NAME_BYTES = 4096;

/* A number, a string, or a composite name: a JSON array or object. */
typedef struct {
    const char *text; /* nullptr for a number; NUL-terminated only if it comes from names_get */
    size_t length;
    double number;
} Name;

/* From 2^53 on, two distinct identifiers could round to the same double. */
static inline bool is_valid_numeric_name(double number) {
    return number > -0x1p53 && number < 0x1p53;
}

static inline bool name_is_composite(Name name) {
    return name.text && name.length > 0 && *name.text == COMPOSITE_MARKER;
}

static inline bool name_equals(Name left, Name right) {
    if (!left.text || !right.text) {
        return left.text == right.text && left.number == right.number;
    }
    return left.length == right.length && memcmp(left.text, right.text, left.length) == 0;
}

/* Returns a numeric name if `text` is a valid one, and otherwise a string name. */
Name name_parse(const char *text, size_t length);

/* Like name_parse, for unsigned integers of up to nine digits only, which have a single spelling.
 */
Name name_parse_integer(const char *text, size_t length);
/* Converts a JSON value, taking [x] for x. A composite name is canonical (compact, with sorted
 * keys) and points into `buffer`, whose contents it replaces. Returns false if `json` is not a
 * valid name or buffer->failed is set. */
bool name_create_from_json(json_t *json, Buffer *buffer, Name *name);
/* Like name_create_from_json, from the JSON text of an array or object. */
bool name_parse_composite(const char *text, size_t length, Buffer *buffer, Name *name);

/* Appends a name as JSON. */
void name_write(Buffer *buffer, Name name);
/* Formats a name as JSON for an error message or an ErrorLocation, truncating a long one. */
ShortString name_format(Name name);
