#include "api/base/short_string.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

ShortString short_string_format(const char *format, ...) {
    ShortString string;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(string.text, sizeof string.text, format, arguments);
    va_end(arguments);
    return string;
}

ShortString pointer_append_member(ShortString pointer, const char *name) {
    char *end = pointer.text + strlen(pointer.text);
    const char *limit = pointer.text + sizeof pointer.text - sizeof "~0";
    if (end < limit) {
        *end++ = '/';
    }
    for (; *name && end < limit; name++) {
        if (*name == '~' || *name == '/') {
            end = stpcpy(end, *name == '~' ? "~0" : "~1");
        } else {
            *end++ = *name;
        }
    }
    *end = '\0';
    return pointer;
}

ShortString pointer_append_indices(ShortString pointer, const size_t *indices, int count) {
    for (int i = 0; i < count; i++) {
        pointer = short_string_format("%s/%zu", pointer.text, indices[i]);
    }
    return pointer;
}
