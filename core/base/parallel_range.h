/* A parallel loop whose blocks depend only on its size and are reduced in order, so that the result
 * is independent of the thread count. */
#pragma once

#include "core/base/error.h"

#include <math.h>

/* Statistics of one pass over a vector. Each pass fills only the fields that it documents. */
typedef struct {
    double low, high; /* the range of the changes */
    double max_abs_value, max_abs_reward;
    double min_action_gap;  /* between a state's best and second-best Q values */
    double nan_accumulator; /* 0, or NaN if a change was not finite, which min and max drop */
    double product, square; /* inner products */
    int64_t count;
} ReductionStats;

#define REDUCTION_IDENTITY                                                                         \
    ((ReductionStats){.low = INFINITY, .high = -INFINITY, .min_action_gap = INFINITY})

typedef ReductionStats RangeFunction(const void *argument, int32_t begin, int32_t end);

/* Calls `run` on ranges that cover 0..count-1. The whole loop accesses about `work` elements. */
ReductionStats parallel_reduce(const mdp_context *context, int32_t count, size_t work,
                               RangeFunction *run, const void *argument);

/* For serial loops: polls for cancellation at every 256th item. `work` is the cost of one item. */
static inline bool poll_should_stop(const mdp_context *context, int32_t item, size_t work) {
    return item % 256 == 255 && mdp_should_stop(context, 256 * work);
}

static inline mdp_code poll_cancellation(const mdp_context *context, int32_t item, size_t work) {
    return poll_should_stop(context, item, work) ? MDP_STOPPED : MDP_OK;
}

/* Returns a pseudo-random number in [0, 1), of a quality that suffices for heuristics. */
static inline double draw_fraction(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (double)(int64_t)(*state >> 11) * 0x1p-53;
}

/* One instruction each, where fmax and fmin are calls. A NaN in `b` is dropped. */
static inline double max_double(double a, double b) {
    return b > a ? b : a;
}

static inline double min_double(double a, double b) {
    return b < a ? b : a;
}

static inline void reduction_add(ReductionStats *stats, double change, double value) {
    stats->low = min_double(stats->low, change);
    stats->high = max_double(stats->high, change);
    stats->max_abs_value = max_double(stats->max_abs_value, fabs(value));
    stats->nan_accumulator += 0 * change;
}

/* The largest absolute change; NaN if any was not finite. */
static inline double reduction_get_norm(const ReductionStats *stats) {
    return fabs(max_double(stats->high, -stats->low)) + stats->nan_accumulator;
}

/* The midpoint of the changes, or 0 if their range contains 0: centering would then at most halve
 * the norm, and would perturb states whose values are exact. */
static inline double reduction_get_center(const ReductionStats *stats) {
    return stats->low > 0 || stats->high < 0 ? stats->low / 2 + stats->high / 2 : 0;
}

/* The largest absolute change after the center is subtracted. */
static inline double reduction_get_radius(const ReductionStats *stats) {
    double center = reduction_get_center(stats);
    return fabs(max_double(stats->high - center, center - stats->low)) + stats->nan_accumulator;
}
