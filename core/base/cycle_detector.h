/* Brent's cycle detection for a sequence of policies, by their hashes. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t saved_hash; /* of the policy whose number was the latest power of two */
    int64_t count;
} CycleDetector;

/* Returns whether `policy` repeats the saved one. */
static inline bool cycle_detector_add(CycleDetector *detector, const int32_t *policy,
                                      int32_t size) {
    uint64_t hash = 0;
    for (int32_t state = 0; state < size; state++) {
        hash = (hash + (uint64_t)policy[state] + 1) * 0x9E3779B97F4A7C15U;
        hash ^= hash >> 32;
    }
    bool repeats = detector->count > 0 && hash == detector->saved_hash;
    detector->count++;
    if ((detector->count & (detector->count - 1)) == 0) {
        detector->saved_hash = hash;
    }
    return repeats;
}
