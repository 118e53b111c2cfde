/* A square matrix, stored by rows or given only by its product with a vector. */
#pragma once

#include "core/sparse/csr.h"

typedef struct {
    int32_t size;
    size_t work;    /* of one product: the nonzero count, or an equivalent */
    CsrView matrix; /* `matrix.rows` is nullptr if the operator is matrix-free */
    /* If matrix-free: writes product[size] = matrix * x. The two arrays never overlap. */
    void (*apply)(void *state, const double *x, double *product);
    void *state;
} LinearOperator;

static inline LinearOperator linear_operator_from_rows(CsrView matrix) {
    return (LinearOperator){.size = matrix.size, .work = matrix.nonzero_count, .matrix = matrix};
}

/* A product takes two calls, so that stored rows are multiplied inside the caller's own loop.
 * Call this once, then linear_operator_get_product for each index, from any thread. */
static inline void linear_operator_begin_product(const LinearOperator *linear, const double *x,
                                                 double *buffer) {
    if (!linear->matrix.rows) {
        linear->apply(linear->state, x, buffer);
    }
}

/* Returns element `index` of the product. The caller may then overwrite buffer[index]. */
static inline double linear_operator_get_product(const LinearOperator *linear, int32_t index,
                                                 const double *x, const double *buffer) {
    const CsrView *matrix = &linear->matrix;
    return matrix->rows ? row_dot(matrix->rows, csr_view_get_row(matrix, index), x) : buffer[index];
}
