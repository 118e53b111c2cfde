/* Multidimensional arrays in row-major storage. */
#pragma once

#include "api/base/names.h"
#include "api/base/text.h"

#include <math.h>

/* errors_add at a JSON pointer. */
#define REPORT_AT(errors, code, json_pointer, ...)                                                 \
    errors_add(errors, code, (ErrorLocation){.pointer = (json_pointer)}, __VA_ARGS__)

constexpr int MAX_RANK = 3;

/* Rank 0 is a scalar. */
typedef struct {
    int rank;
    size_t size[MAX_RANK];
} Shape;

typedef enum {
    ELEMENT_NUMBER,
    ELEMENT_BOOLEAN, /* stored as the number 1 or 0 */
    ELEMENT_INTEGER, /* an index */
    ELEMENT_NAME,
} ElementType;

typedef struct {
    Shape shape;
    size_t count;      /* elements */
    double *numbers;   /* [count] null is NaN */
    int32_t *integers; /* [count] for names, indices into `names`, or MDP_NONE for null */
    Names names;       /* the distinct names, in order of first appearance */
    /* A sparse array is in CSR form over its last axis, with column indices in `integers`. */
    int32_t *row_start; /* [rows + 1] nullptr unless sparse */
} Array;

void array_free(Array *array);

/* Writes numbers, booleans or integers to an array in order. Its functions return false or nullptr
 * on allocation failure. Always end with array_writer_finish. */
typedef struct {
    const mdp_context *context;
    Array *array;
    const Array *pattern;
    int32_t matched; /* elements of `pattern` consumed */
    size_t written_count;
    size_t stored_count, capacity; /* elements of a sparse array */
    double *buffer;                /* dense staging buffer for a sparse array */
    size_t buffer_size;
} ArrayWriter;

bool array_writer_start(ArrayWriter *writer, ElementType type);
/* Stores only nonzero elements or, given a sparse `pattern` of the same shape, the elements in the
 * pattern and any non-finite ones. */
bool array_writer_start_sparse(ArrayWriter *writer, const Array *pattern);
/* Returns a buffer for the next `count` numbers or booleans; fill it, then call
 * array_writer_advance. Integers may be written directly to the array. */
double *array_writer_reserve(ArrayWriter *writer, size_t count);
bool array_writer_advance(ArrayWriter *writer, size_t count);
/* Appends elements of any type that satisfy element_is_valid. */
bool array_writer_append(ArrayWriter *writer, const double *elements, size_t count);
void array_writer_finish(ArrayWriter *writer);

static inline bool element_is_valid(ElementType type, double value) {
    switch (type) {
    case ELEMENT_BOOLEAN:
        return value == 0 || value == 1;
    case ELEMENT_INTEGER:
        return fabs(value) < INT32_MAX && value == (int32_t)value;
    case ELEMENT_NAME:
        return is_valid_numeric_name(value);
    default:
        return true;
    }
}

/* Describes the valid values for an error message, as in "true or false". */
const char *element_describe_type(ElementType type);
/* Adds the error for an invalid element. Returns false. */
bool element_report_invalid(ElementType type, bool not_finite, ShortString pointer,
                            ShortString found, ErrorList *errors);

size_t shape_count_elements(Shape shape);
bool shape_equals(Shape left, Shape right);
/* Converts the row-major offset `index` to an index for each axis. */
void shape_compute_path(Shape shape, size_t index, size_t path[MAX_RANK]);
/* Extends a JSON pointer by an object key. A string `name` must be NUL-terminated. */
ShortString pointer_append_name(ShortString pointer, Name name);
/* Compares shapes ignoring axes of size 1, which R adds and Octave drops. */
bool shape_equals_squeezed(Shape found, Shape expected);
/* For messages: "2 x 3", "a list of 4" or "a single value". */
ShortString shape_format(Shape shape);
