/* Fixed-capacity strings for error messages, passed by value. */
#pragma once

#include <stddef.h>

typedef struct {
    char text[256];
} ShortString;

/* Truncates the output to fit. */
[[gnu::format(printf, 1, 2)]] ShortString short_string_format(const char *format, ...);

/* Extend a JSON pointer by a member name, or by `count` array indices. */
ShortString pointer_append_member(ShortString pointer, const char *name);
ShortString pointer_append_indices(ShortString pointer, const size_t *indices, int count);
