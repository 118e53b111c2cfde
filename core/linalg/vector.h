/* Dense vector operations. */
#pragma once

#include "core/base/parallel_range.h"

#include <string.h>

/* Returns the statistics of value - previous, and copies `value` over `previous`. */
ReductionStats vector_diff_and_copy(const mdp_context *context, int32_t size, const double *value,
                                    double *previous);

/* target = scale * target + weight * other + constant */
void vector_combine(const mdp_context *context, int32_t size, double scale, double *target,
                    double weight, const double *other, double constant);

/* Returns the statistics of the elements of `vector`. */
ReductionStats vector_compute_range(int32_t size, const double *vector);

static inline void vector_swap(double **first, double **second) {
    double *saved = *first;
    *first = *second;
    *second = saved;
}

/* target[i] = source[indices[i]], for `count` elements of `size` bytes. */
static inline void gather_elements(void *target, const void *source, const int32_t *indices,
                                   size_t count, size_t size) {
    for (size_t i = 0; i < count; i++) {
        memcpy((char *)target + i * size, (const char *)source + (size_t)indices[i] * size, size);
    }
}
