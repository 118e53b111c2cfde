#include "core/linalg/vector.h"

typedef struct {
    double *target;
    const double *other;
    double scale, weight, constant;
} Operands;

static ReductionStats diff_and_copy_range(const void *argument, int32_t begin, int32_t end) {
    const Operands operands = *(const Operands *)argument;
    ReductionStats stats = REDUCTION_IDENTITY;
    for (int32_t i = begin; i < end; i++) {
        reduction_add(&stats, operands.other[i] - operands.target[i], operands.other[i]);
        operands.target[i] = operands.other[i];
    }
    return stats;
}

ReductionStats vector_diff_and_copy(const mdp_context *context, int32_t size, const double *value,
                                    double *previous) {
    return parallel_reduce(context, size, 2 * (size_t)size, diff_and_copy_range,
                           &(Operands){.target = previous, .other = value});
}

static ReductionStats combine_range(const void *argument, int32_t begin, int32_t end) {
    const Operands operands = *(const Operands *)argument;
    for (int32_t i = begin; i < end; i++) {
        operands.target[i] = operands.scale * operands.target[i] +
                             operands.weight * operands.other[i] + operands.constant;
    }
    return REDUCTION_IDENTITY;
}

void vector_combine(const mdp_context *context, int32_t size, double scale, double *target,
                    double weight, const double *other, double constant) {
    parallel_reduce(context, size, (size_t)size, combine_range,
                    &(Operands){target, other, scale, weight, constant});
}

ReductionStats vector_compute_range(int32_t size, const double *vector) {
    ReductionStats stats = REDUCTION_IDENTITY;
    for (int32_t i = 0; i < size; i++) {
        reduction_add(&stats, vector[i], vector[i]);
    }
    return stats;
}
