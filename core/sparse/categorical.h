/* Samples from many categorical distributions by inverting their CDFs, so that common random
 * numbers give correlated outcomes under different policies.
 *
 * Probabilities are summed in place, without a CDF table. A long row has a cumulative checkpoint
 * every CHECKPOINT_STRIDE entries, so that a search reads few cache lines and sums few terms. */
#pragma once

#include "core/base/arena.h"
#include "core/base/tuning.h"

typedef struct {
    const int32_t *start;      /* [count + 1] */
    const double *probability; /* [start[count]] each row sums to 1 */
    double *checkpoints;       /* [i] the row's cumulative sum before entry i * CHECKPOINT_STRIDE */
} CategoricalSampler;

/* Borrows the two arrays. */
[[nodiscard]] mdp_code categorical_create(Arena *arena, int32_t count, const int32_t *start,
                                          const double *probability, CategoricalSampler *sampler);

/* The entries [begin, last] that contain a sample, and the row's cumulative sum before them. */
typedef struct {
    int32_t begin, last;
    double cumulative, uniform;
} PendingSample;

/* Counts the ascending checkpoints that are at most `uniform`, by branchless binary search. */
static inline int32_t search_checkpoints(const double *checkpoints, int32_t count, double uniform) {
    int32_t low = 0;
    for (int32_t remaining = count + 1; remaining > 1; remaining -= remaining / 2) {
        low += (remaining / 2) & -(checkpoints[low + remaining / 2 - 1] <= uniform);
    }
    return low;
}

/* Sampling has two phases, so that the cache misses of many samples can overlap. */
static inline PendingSample categorical_begin_sample(const CategoricalSampler *sampler, int32_t row,
                                                     double uniform) {
    PendingSample sample = {sampler->start[row], sampler->start[row + 1] - 1, 0, uniform};
    if (sample.last - sample.begin >= MAX_LINEAR_SEARCH_LENGTH) {
        int32_t first = sample.begin / CHECKPOINT_STRIDE;
        int32_t count = sample.last / CHECKPOINT_STRIDE - first;
        int32_t checkpoint =
            first + search_checkpoints(sampler->checkpoints + first + 1, count, uniform);
        if (checkpoint > first) {
            sample.begin = checkpoint * CHECKPOINT_STRIDE;
            sample.cumulative = sampler->checkpoints[checkpoint];
        }
        sample.last =
            checkpoint < first + count ? (checkpoint + 1) * CHECKPOINT_STRIDE - 1 : sample.last;
    }
    __builtin_prefetch(sampler->probability + sample.begin);
    __builtin_prefetch(sampler->probability + sample.last);
    return sample;
}

/* The first entry at which the row's cumulative probability exceeds `uniform`. */
static inline int32_t categorical_finish_sample(const CategoricalSampler *sampler,
                                                PendingSample sample) {
    int32_t index = sample.begin;
    for (int32_t k = sample.begin; k < sample.last; k++) {
        sample.cumulative += sampler->probability[k];
        index += sample.cumulative <= sample.uniform;
    }
    return index;
}

static inline int32_t categorical_sample(const CategoricalSampler *sampler, int32_t row,
                                         double uniform) {
    return categorical_finish_sample(sampler, categorical_begin_sample(sampler, row, uniform));
}
