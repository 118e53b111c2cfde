/* A growable byte buffer. Append freely, then check `failed` once. After the first append, `data`
 * ends in a NUL that `length` does not count. */
#pragma once

#include "core/mdp.h"

#include <stdarg.h>
#include <string.h>

/* Initialize with {.context = context}, whose budget it uses. After an allocation failure `failed`
 * stays set and appends have no effect. */
typedef struct {
    const mdp_context *context;
    char *data;
    size_t length, capacity;
    bool failed;
    bool may_stop, stopped; /* with may_stop, a cancellation sets `stopped` and `failed` */
} Buffer;

/* A context with no budget, for error messages, which are needed after an allocation failure. */
extern const mdp_context UNBUDGETED_CONTEXT;

/* The slow path of buffer_reserve. */
char *buffer_grow(Buffer *buffer, size_t bytes);

/* Returns `bytes` of capacity at data + length, or nullptr. Follow with buffer_advance. */
static inline char *buffer_reserve(Buffer *buffer, size_t bytes) {
    bool fits = !buffer->failed && bytes < buffer->capacity - buffer->length;
    return fits ? buffer->data + buffer->length : buffer_grow(buffer, bytes);
}

static inline void buffer_advance(Buffer *buffer, size_t bytes) {
    buffer->length += bytes;
    buffer->data[buffer->length] = '\0';
}

/* Leaves the buffer empty and reusable. */
void buffer_free(Buffer *buffer);

static inline void buffer_append(Buffer *buffer, const char *bytes, size_t length) {
    char *destination = buffer_reserve(buffer, length);
    if (destination) {
        if (length > 0) {
            memcpy(destination, bytes, length);
        }
        buffer_advance(buffer, length);
    }
}

[[gnu::format(printf, 2, 3)]] void buffer_format(Buffer *buffer, const char *format, ...);
[[gnu::format(printf, 2, 0)]] void buffer_vformat(Buffer *buffer, const char *format,
                                                  va_list arguments);
static inline void buffer_append_string(Buffer *buffer, const char *string) {
    buffer_append(buffer, string, strlen(string));
}

/* Appends `item` to a buffer that holds only a list such as "a, b, c". */
void buffer_append_list_item(Buffer *list, const char *item);
