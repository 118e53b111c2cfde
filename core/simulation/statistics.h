/* Sample statistics. */
#pragma once

#include "core/mdp.h"

typedef struct {
    double mean;
    double std_error; /* of the mean; NAN for a sample of one */
} Estimate;

/* Estimates the mean of sample - baseline, or of `sample` if `baseline` is nullptr. */
Estimate estimate_mean(const double *sample, const double *baseline, size_t count);

/* Computes the quantiles of mdp_returns by linear interpolation, as NumPy and R do. Reorders
 * `sample`, which must be finite. */
[[nodiscard]] mdp_code find_quantiles(const mdp_context *context, double *sample, size_t count,
                                      double quantiles[MDP_QUANTILES]);
