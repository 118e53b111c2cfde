/* The SplitMix64 generator (Steele, Lea and Flood), whose streams are cheap to create. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t counter;
} Rng;

static inline uint64_t rng_next_uint64(Rng *rng) {
    uint64_t bits = rng->counter += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

/* Creates a stream. Hashing `seed` and `stream` decorrelates adjacent values of either. */
static inline Rng rng_create(uint64_t seed, uint64_t stream) {
    Rng hash = {seed};
    hash.counter = rng_next_uint64(&hash) + stream;
    return (Rng){rng_next_uint64(&hash)};
}

/* Uniform on [0, 1). */
static inline double rng_next_uniform(Rng *rng) {
    return (double)(int64_t)(rng_next_uint64(rng) >> 11) * 0x1p-53;
}

/* Uniform on 0..count-1. */
static inline int32_t rng_next_index(Rng *rng, int32_t count) {
    return (int32_t)(rng_next_uniform(rng) * count);
}
