#include "api/parsers/npz/npy.h"

#include "api/base/decimal.h"

#include <stdlib.h>

enum { MAX_STRING_LENGTH = 1 << 16, UTF32_BYTES = 4 };

/* Returns the text after `key` in Python's repr of a dictionary, or "". */
static const char *find_header_value(const char *text, const char *key) {
    const char *found = strstr(text, key);
    return found ? skip_whitespace(found + strlen(key)) : "";
}

static const char *read_type(const char *text, NpyHeader *header) {
    if (text[0] != '\'' || !text[1] || !strchr("<>|=", text[1]) || !text[2]) {
        return "is a structured array. Save each column as a field of its own";
    }
    header->big_endian = text[1] == '>';
    header->kind = text[2];
    size_t size = strtoul(text + 3, nullptr, 10);
    if (header->kind == 'O') {
        return "holds pickled Python objects, which are never loaded. Save it as an array of "
               "numbers or strings, and a SciPy matrix as its indptr, indices and data";
    }
    if ((header->kind == 'U' || header->kind == 'S') && size > 0 && size <= MAX_STRING_LENGTH) {
        header->item_size = header->kind == 'U' ? size * UTF32_BYTES : size;
        return nullptr;
    }
    header->item_size = size;
    bool is_word_size = size == 1 || size == 2 || size == 4 || size == 8;
    return strchr("biuf", header->kind) && is_word_size && !(header->kind == 'f' && size == 1)
               ? nullptr
               : "has a type that is not supported. Use booleans, integers, floats of up to 64 "
                 "bits, or strings";
}

static const char *read_shape(const char *text, Shape *shape) {
    if (*text != '(') {
        return "has no shape in its header";
    }
    for (text = skip_whitespace(text + 1); is_digit(*text); text = skip_whitespace(text)) {
        if (shape->rank == MAX_RANK) {
            return "has more than three axes";
        }
        char *end = nullptr;
        shape->size[shape->rank++] = strtoul(text, &end, 10);
        text = end + (*end == ',');
    }
    return *text == ')' ? nullptr : "has no shape in its header";
}

const char *npy_read_header(const char *text, NpyHeader *header) {
    *header = (NpyHeader){.fortran_order = *find_header_value(text, "'fortran_order':") == 'T'};
    const char *error = read_type(find_header_value(text, "'descr':"), header);
    return error ? error : read_shape(find_header_value(text, "'shape':"), &header->shape);
}

ALWAYS_INLINE uint64_t load_item(const char *item, size_t size, bool big_endian) {
    uint64_t bits = 0;
    memcpy(&bits, item, size);
    return big_endian ? __builtin_bswap64(bits) >> (64 - 8 * size) : bits;
}

ALWAYS_INLINE double decode_number(char kind, size_t size, uint64_t bits) {
    if (kind == 'i') {
        return (double)((int64_t)(bits << (64 - 8 * size)) >> (64 - 8 * size));
    }
    if (kind != 'f') {
        return (double)bits;
    }
    union {
        uint64_t bits;
        _Float16 half;
        float single;
        double full;
    } word = {bits};
    if (size == 2) {
        return word.half;
    }
    return size == sizeof(float) ? word.single : word.full;
}

/* Inlined for each size, so that a load is one instruction. */
ALWAYS_INLINE void convert_items(NpyHeader header, size_t size, const char *items, size_t count,
                                 double *numbers) {
    for (size_t i = 0; i < count; i++) {
        numbers[i] =
            decode_number(header.kind, size, load_item(items + i * size, size, header.big_endian));
    }
}

void npy_decode_numbers(const NpyHeader *header, const char *items, size_t count, double *numbers) {
    size_t size = header->item_size;
    if (size == 8) {
        convert_items(*header, 8, items, count, numbers);
    } else if (size == 4) {
        convert_items(*header, 4, items, count, numbers);
    } else if (size == 2) {
        convert_items(*header, 2, items, count, numbers);
    } else {
        convert_items(*header, 1, items, count, numbers);
    }
}

bool npy_decode_string(const NpyHeader *header, const char *item, Buffer *text) {
    buffer_append(text, "", 0);
    if (header->kind == 'S') {
        size_t length = strnlen(item, header->item_size);
        buffer_append(text, item, length);
        return utf8_is_valid(item, length);
    }
    for (size_t at = 0; at < header->item_size; at += UTF32_BYTES) {
        uint64_t point = load_item(item + at, UTF32_BYTES, header->big_endian);
        if (point == 0 || point > 0x10FFFF || (point >= 0xD800 && point <= 0xDFFF)) {
            return point == 0;
        }
        utf8_append_code_point(text, (uint32_t)point);
    }
    return true;
}

void npy_copy_in_c_order(const NpyHeader *header, const char *all, size_t first, size_t count,
                         char *items) {
    const Shape *shape = &header->shape;
    size_t width = shape->size[shape->rank - 1];
    size_t row_count = shape_count_elements(*shape) / width;
    size_t middle = shape->rank == MAX_RANK ? shape->size[1] : 1;
    size_t row = first / width;
    for (size_t column = first % width; count > 0; column = 0, row++) {
        size_t start = row / middle + row % middle * shape->size[0];
        for (; column < width && count > 0; column++, count--) {
            items = mempcpy(items, all + (start + column * row_count) * header->item_size,
                            header->item_size);
        }
    }
}
