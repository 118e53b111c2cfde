/* The npy format: an array's header and items. */
#pragma once

#include "api/document/array.h"

typedef struct {
    char kind; /* NumPy's type code: b, i, u or f, or U or S for strings */
    size_t item_size;
    bool big_endian, fortran_order;
    Shape shape;
} NpyHeader;

/* Parses the dictionary after the magic bytes. Returns an error message, or nullptr. */
const char *npy_read_header(const char *text, NpyHeader *header);
/* Converts items to doubles. Integers that a double would round have magnitude 2^53 or more. */
void npy_decode_numbers(const NpyHeader *header, const char *items, size_t count, double *numbers);
/* Appends a string item as UTF-8. Returns false if it is not valid Unicode. */
bool npy_decode_string(const NpyHeader *header, const char *item, Buffer *text);
/* Copies `count` items of a Fortran-order array, starting at the C-order offset `first`. */
void npy_copy_in_c_order(const NpyHeader *header, const char *all, size_t first, size_t count,
                         char *items);
