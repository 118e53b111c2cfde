/* Compensated summation, by Knuth's TwoSum. */
#pragma once

#include <float.h>
#include <math.h>
#include <stdint.h>

/* `low` accumulates the rounding error of `high`, so high + low is accurate to about one ulp. */
typedef struct {
    double high, low;
} CompensatedSum;

static inline void compensated_sum_add(CompensatedSum *sum, double term) {
    double high = sum->high + term;
    double part = high - sum->high;
    sum->low += (sum->high - (high - part)) + (term - part);
    sum->high = high;
}

/* Returns 0 if `sum` is within the rounding error of terms whose absolute sum is `magnitude`. */
static inline double flush_rounding_error(double sum, double magnitude) {
    return isfinite(sum) && fabs(sum) <= 4 * DBL_EPSILON * magnitude ? 0 : sum;
}

/* Returns the compensated sum of `count` probabilities and the termination probability `done`. */
static inline double sum_probabilities(const double *probability, int32_t count, double done) {
    CompensatedSum sum = {done, 0};
    for (int32_t i = 0; i < count; i++) {
        compensated_sum_add(&sum, probability[i]);
    }
    return sum.high + sum.low;
}
