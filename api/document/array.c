#include "api/document/array.h"

#include <math.h>
#include <stdckdint.h>

void array_free(Array *array) {
    mdp_free(array->numbers);
    mdp_free(array->integers);
    mdp_free(array->row_start);
    names_free(&array->names);
    *array = (Array){};
}

static size_t get_row_width(const Array *array) {
    return array->shape.size[array->shape.rank - 1];
}

bool array_writer_start(ArrayWriter *writer, ElementType type) {
    Array *array = writer->array;
    return type == ELEMENT_INTEGER || type == ELEMENT_NAME
               ? RESIZE(writer->context, array->integers, array->count)
               : RESIZE(writer->context, array->numbers, array->count);
}

bool array_writer_start_sparse(ArrayWriter *writer, const Array *pattern) {
    Array *array = writer->array;
    writer->pattern = pattern;
    if (get_row_width(array) > INT32_MAX ||
        !RESIZE(writer->context, array->row_start, array->count / get_row_width(array) + 1)) {
        return false;
    }
    array->row_start[0] = 0;
    return true;
}

double *array_writer_reserve(ArrayWriter *writer, size_t count) {
    if (!writer->array->row_start) {
        return writer->array->numbers + writer->written_count;
    }
    if (count >= writer->buffer_size) {
        RETURN_UNLESS(RESIZE(writer->context, writer->buffer, count + count / 8 + 1));
        writer->buffer_size = count + count / 8 + 1;
    }
    return writer->buffer;
}

/* Extrapolates the final size from the density so far, growing at most 64-fold. */
static bool ensure_sparse_capacity(ArrayWriter *writer, size_t count) {
    Array *array = writer->array;
    size_t needed = writer->stored_count + count;
    if (needed <= writer->capacity) {
        return true;
    }
    size_t remaining = array->count - writer->written_count - count;
    double density = writer->written_count > 0
                         ? (double)writer->stored_count / (double)writer->written_count
                         : 0;
    double extra_capacity = fmin(fmin(1.1 * density, 1) * (double)remaining, 64.0 * (double)needed);
    writer->capacity = needed + (size_t)extra_capacity;
    return needed < INT32_MAX && RESIZE(writer->context, array->numbers, writer->capacity) &&
           RESIZE(writer->context, array->integers, writer->capacity);
}

/* Stores the nonzero elements in columns [column, end) of one row. */
static void store_nonzeros(ArrayWriter *writer, const double *elements, int32_t column,
                           int32_t end) {
    double *numbers = writer->array->numbers;
    int32_t *columns = writer->array->integers;
    size_t stored_count = writer->stored_count;
    for (; column < end; column++, elements++) {
        numbers[stored_count] = *elements;
        columns[stored_count] = column;
        stored_count += *elements != 0;
    }
    writer->stored_count = stored_count;
}

static void store_by_pattern(ArrayWriter *writer, const double *elements, int32_t column,
                             int32_t end) {
    const Array *pattern = writer->pattern;
    for (; column < end; column++, elements++) {
        size_t row = writer->written_count / get_row_width(pattern);
        bool expected = writer->matched < pattern->row_start[row + 1] &&
                        pattern->integers[writer->matched] == column;
        writer->matched += expected;
        if (expected || !isfinite(*elements)) {
            writer->array->numbers[writer->stored_count] = *elements;
            writer->array->integers[writer->stored_count++] = column;
        }
    }
}

static bool append_sparse(ArrayWriter *writer, const double *elements, size_t count) {
    RETURN_UNLESS(ensure_sparse_capacity(writer, count));
    size_t width = get_row_width(writer->array);
    size_t row = writer->written_count / width;
    for (size_t column = writer->written_count % width; count > 0; column = 0) {
        size_t segment_length = width - column < count ? width - column : count;
        (writer->pattern ? store_by_pattern : store_nonzeros)(writer, elements, (int32_t)column,
                                                              (int32_t)(column + segment_length));
        writer->array->row_start[++row] = (int32_t)writer->stored_count;
        writer->written_count += segment_length;
        elements += segment_length;
        count -= segment_length;
    }
    return true;
}

bool array_writer_advance(ArrayWriter *writer, size_t count) {
    if (writer->array->row_start) {
        return append_sparse(writer, writer->buffer, count);
    }
    writer->written_count += count;
    return true;
}

bool array_writer_append(ArrayWriter *writer, const double *elements, size_t count) {
    Array *array = writer->array;
    if (array->row_start) {
        return append_sparse(writer, elements, count);
    }
    if (array->numbers) {
        memcpy(array->numbers + writer->written_count, elements, count * sizeof *elements);
    } else {
        for (size_t i = 0; i < count; i++) {
            array->integers[writer->written_count + i] = (int32_t)elements[i];
        }
    }
    writer->written_count += count;
    return true;
}

void array_writer_finish(ArrayWriter *writer) {
    mdp_free(writer->buffer);
    if (writer->capacity > writer->stored_count + writer->stored_count / 8 + 1024) {
        /* A failure to shrink is harmless. */
        RESIZE(writer->context, writer->array->numbers, writer->stored_count);
        RESIZE(writer->context, writer->array->integers, writer->stored_count);
    }
}

const char *element_describe_type(ElementType type) {
    static const char *const EXPECTED[] = {
        [ELEMENT_NUMBER] = "a number, written without quotes",
        [ELEMENT_BOOLEAN] = "true or false",
        [ELEMENT_INTEGER] = "a whole number below 2147483647",
        [ELEMENT_NAME] =
            "a name: a string, a number of at most 15 digits, or a short array or object",
    };
    return EXPECTED[type];
}

bool element_report_invalid(ElementType type, bool not_finite, ShortString pointer,
                            ShortString found, ErrorList *errors) {
    return REPORT_AT(errors,
                     not_finite && type != ELEMENT_NAME ? ERROR_NOT_FINITE : ERROR_INVALID_FIELD,
                     pointer.text, "%s is %s, but must be %s.", pointer.text, found.text,
                     element_describe_type(type));
}

size_t shape_count_elements(Shape shape) {
    size_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (ckd_mul(&count, count, shape.size[axis])) {
            return SIZE_MAX;
        }
    }
    return count;
}

bool shape_equals(Shape left, Shape right) {
    return left.rank == right.rank &&
           memcmp(left.size, right.size, (size_t)left.rank * sizeof *left.size) == 0;
}

static Shape squeeze_shape(Shape shape) {
    Shape result = {};
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.size[axis] != 1) {
            result.size[result.rank++] = shape.size[axis];
        }
    }
    return result;
}

bool shape_equals_squeezed(Shape found, Shape expected) {
    return shape_equals(squeeze_shape(found), squeeze_shape(expected));
}

ShortString shape_format(Shape shape) {
    ShortString text =
        short_string_format(shape.rank == 1 ? "a list of %zu" : "%zu", shape.size[0]);
    for (int axis = 1; axis < shape.rank; axis++) {
        text = short_string_format("%s x %zu", text.text, shape.size[axis]);
    }
    return shape.rank == 0 ? (ShortString){"a single value"} : text;
}

void shape_compute_path(Shape shape, size_t index, size_t path[MAX_RANK]) {
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        path[axis] = index % shape.size[axis];
        index /= shape.size[axis];
    }
}

ShortString pointer_append_name(ShortString pointer, Name name) {
    bool is_string = name.text && !name_is_composite(name);
    return pointer_append_member(pointer, is_string ? name.text : name_format(name).text);
}
