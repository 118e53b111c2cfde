/* Appends JSON to a Buffer. */
#pragma once

#include "api/base/buffer.h"
#include "api/base/number.h"

/* The length of the well-formed UTF-8 sequence at `character` (RFC 3629, section 4), or 0. */
size_t utf8_measure_sequence(const char *character, size_t available);
/* A quoted JSON string. Any bytes are safe: those that are not UTF-8 become U+FFFD. */
void json_write_string(Buffer *buffer, const char *bytes, size_t length);
void json_write_integer(Buffer *buffer, int64_t value);
/* The shortest digits that read back as the same double; null for NaN and the infinities. */
void json_write_number(Buffer *buffer, double value);

/* A comma, unless an object or an array has just been opened. */
static inline void json_write_comma(Buffer *buffer) {
    if (buffer->length > 0 && buffer->data[buffer->length - 1] != '{' &&
        buffer->data[buffer->length - 1] != '[') {
        buffer_append_string(buffer, ",");
    }
}

/* json_write_comma, then "key": for a key that needs no escaping. */
void json_write_key(Buffer *buffer, const char *key);
void json_write_string_member(Buffer *buffer, const char *key, const char *string);
void json_write_integer_member(Buffer *buffer, const char *key, int64_t value);
void json_write_number_member(Buffer *buffer, const char *key, double value);

/* Writes the element at `index`. It may be called on any thread. */
typedef void JsonElementWriter(Buffer *buffer, const void *argument, size_t index);
/* Writes `count` elements of about `width` numbers each. A long array is written in parallel, and
 * polls for cancellation if buffer->may_stop is set. */
void json_write_array(Buffer *buffer, size_t count, size_t width, JsonElementWriter *write,
                      const void *argument);
