/* A direct-mapped cache from number text to value. Structured models repeat a few probabilities,
 * and a cache hit takes half the time of a conversion. */
#pragma once

#include "api/base/decimal.h"

constexpr int CACHE_KEY_WORDS = 3;
constexpr int CACHE_KEY_BYTES =
    CACHE_KEY_WORDS * sizeof(uint64_t); /* must be readable at an element */
constexpr int CACHE_INDEX_BITS = 9;

typedef struct {
    uint64_t words[CACHE_KEY_WORDS];
    double value;
    size_t length; /* including the comma; 0 if unused */
} CachedNumber;

typedef struct {
    CachedNumber numbers[1 << CACHE_INDEX_BITS];
    int credit; /* hits increase it and misses decrease it; the cache is disabled at 0 */
} NumberCache;

ALWAYS_INLINE uint64_t load_word(const void *at, size_t index) {
    uint64_t word = 0;
    memcpy(&word, (const char *)at + index * sizeof word, sizeof word);
    return word;
}

ALWAYS_INLINE CachedNumber *number_cache_find_slot(NumberCache *cache, const char *at) {
    uint64_t hash = (load_word(at, 0) + 3 * load_word(at, 1)) * 0x9E3779B97F4A7C15U;
    return &cache->numbers[hash >> (64 - CACHE_INDEX_BITS)];
}

ALWAYS_INLINE bool number_cache_matches(const CachedNumber *number, const char *at) {
    static const uint64_t ONES_THEN_ZEROS[2 * CACHE_KEY_WORDS] = {UINT64_MAX, UINT64_MAX,
                                                                  UINT64_MAX};
    const char *mask = (const char *)ONES_THEN_ZEROS + CACHE_KEY_BYTES - number->length;
    uint64_t differences = ((load_word(at, 0) ^ number->words[0]) & load_word(mask, 0)) |
                           ((load_word(at, 1) ^ number->words[1]) & load_word(mask, 1)) |
                           ((load_word(at, 2) ^ number->words[2]) & load_word(mask, 2));
    return differences == 0 && number->length > 0;
}

ALWAYS_INLINE void number_cache_store(CachedNumber *number, const char *at, size_t length,
                                      double value) {
    memcpy(number->words, at, CACHE_KEY_BYTES);
    number->value = value;
    number->length = length <= CACHE_KEY_BYTES ? length : 0;
}
