#include "api/base/buffer.h"

#include <stdio.h>

enum {
    INITIAL_CAPACITY = 1000,  /* holds most small responses */
    LARGE_CAPACITY = 1 << 24, /* larger buffers grow by an eighth, to save budget */
};

const mdp_context UNBUDGETED_CONTEXT = {0};

char *buffer_grow(Buffer *buffer, size_t bytes) {
    char *data = nullptr;
    size_t required = buffer->length + bytes + 1;
    size_t capacity = required + (required < LARGE_CAPACITY ? required : required / 8);
    capacity = required <= INITIAL_CAPACITY ? INITIAL_CAPACITY : capacity;
    if (!buffer->failed && bytes <= PTRDIFF_MAX / 2 - buffer->length) {
        data = mdp_resize(buffer->context, buffer->data, capacity, 1);
    }
    if (!data) {
        buffer->failed = true;
        return nullptr;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return data + buffer->length;
}

void buffer_free(Buffer *buffer) {
    mdp_free(buffer->data);
    *buffer = (Buffer){.context = buffer->context};
}

void buffer_vformat(Buffer *buffer, const char *format, va_list arguments) {
    va_list copy;
    va_copy(copy, arguments);
    int length = vsnprintf(nullptr, 0, format, copy);
    va_end(copy);
    char *destination = buffer_reserve(buffer, length < 0 ? SIZE_MAX : (size_t)length);
    if (destination) {
        buffer_advance(buffer,
                       (size_t)vsnprintf(destination, (size_t)length + 1, format, arguments));
    }
}

void buffer_format(Buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(buffer, format, arguments);
    va_end(arguments);
}

void buffer_append_list_item(Buffer *list, const char *item) {
    buffer_format(list, "%s%s", list->length > 0 ? ", " : "", item);
}
