/* Parses JSON numbers eight digits at a time. Inline, as this dominates the time to parse a large
 * request. Every function requires *end to be NUL. */
#pragma once

#include "api/base/number.h"
#include "api/base/text.h"

#include <stdint.h>
#include <string.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "digits are read as little-endian words");

#define ALWAYS_INLINE [[gnu::always_inline]] static inline

enum { MAX_DECIMAL_PLACES = 27, MAX_MANTISSA_DIGITS = 19 };

/* significand x 2^exponent is 10^-places, rounded down. */
typedef struct {
    uint64_t significand;
    int exponent;
} Reciprocal;

extern const Reciprocal DECIMAL_RECIPROCALS[MAX_DECIMAL_PLACES + 1];
extern const uint64_t DECIMAL_POWERS[MAX_MANTISSA_DIGITS + 1];

/* Loads the last bytes (fewer than eight), zero-padded. */
uint64_t decimal_load_tail(const char *at, const char *end);

/* Loads eight bytes, mapping each ASCII digit to its value. */
ALWAYS_INLINE uint64_t decimal_load_word(const char *at, const char *end) {
    uint64_t word = 0;
    if (__builtin_expect(end - at >= 8, 1)) {
        memcpy(&word, at, 8);
    } else {
        word = decimal_load_tail(at, end);
    }
    return word ^ 0x3030303030303030U;
}

/* Returns 0 if all eight bytes are digits; otherwise the lowest set bit is in the first non-digit.
 */
ALWAYS_INLINE uint64_t decimal_find_non_digits(uint64_t word) {
    return ((word + 0x7676767676767676U) | word) & 0x8080808080808080U;
}

/* Converts eight digits to an integer by merging adjacent groups of 1, 2 and 4. */
ALWAYS_INLINE uint64_t decimal_convert_word(uint64_t word) {
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FFU;
    word = (word * (1 + (100U << 16)) >> 16) & 0x0000FFFF0000FFFFU;
    return word * (1 + (10000ULL << 32)) >> 32;
}

/* Converts the first `count` digits; `count` must be below 8. */
ALWAYS_INLINE uint64_t decimal_convert_prefix(uint64_t word, unsigned count) {
    return decimal_convert_word(word << 8 << (56 - 8 * count));
}

/* Appends a run of digits to *mantissa, and clears *exact if they do not fit. */
ALWAYS_INLINE const char *decimal_read_digits(const char *at, const char *end, uint64_t *mantissa,
                                              bool *exact) {
    uint64_t word = decimal_load_word(at, end);
    for (; decimal_find_non_digits(word) == 0; word = decimal_load_word(at, end)) {
        if (__builtin_expect(*mantissa >= 100000000000U, 0)) {
            *exact = false;
        }
        *mantissa = *mantissa * 100000000U + decimal_convert_word(word);
        at += 8;
    }
    unsigned count = (unsigned)__builtin_ctzll(decimal_find_non_digits(word)) / 8;
    *exact &= *mantissa < DECIMAL_POWERS[MAX_MANTISSA_DIGITS - count];
    *mantissa = *mantissa * DECIMAL_POWERS[count] + decimal_convert_prefix(word, count);
    return at + count;
}

/* Rounds mantissa x 10^-places correctly, or returns false. The product's high word underestimates
 * by less than 2, so it determines the rounding unless it is that close to a tie. */
ALWAYS_INLINE bool decimal_scale(uint64_t mantissa, int64_t places, double *value) {
    if (places == 0 || mantissa == 0) {
        *value = (double)mantissa;
        return true;
    }
    if (places < 0 || places > MAX_DECIMAL_PLACES) {
        return false;
    }
    Reciprocal reciprocal = DECIMAL_RECIPROCALS[places];
    int zeros = __builtin_clzll(mantissa);
    uint64_t top = (uint64_t)((__uint128_t)(mantissa << zeros) * reciprocal.significand >> 64);
    int dropped = 10 + (int)(top >> 63);
    uint64_t half = 1ULL << (dropped - 1);
    if (((top + half + 1) & (2 * half - 1)) <= 1) {
        return false;
    }
    /* The significand's leading bit, and any carry from rounding, add to the exponent. */
    int exponent = dropped + 64 - zeros + reciprocal.exponent + 1074;
    uint64_t bits = ((uint64_t)exponent << 52) + (((top >> (dropped - 1)) + 1) >> 1);
    memcpy(value, &bits, sizeof bits);
    return true;
}

typedef struct {
    const char *end; /* nullptr if it has no digits */
    int64_t value;
} Exponent;

/* `at` must point to the `e` or `E`. */
Exponent decimal_read_exponent(const char *at);
/* Like number_parse, but returns NaN on overflow. */
double decimal_read_fallback(const char *start, const char *end);

ALWAYS_INLINE const char *decimal_read_unsigned(const char *start, const char *end, double *value) {
    if (!is_digit(*start)) {
        return nullptr;
    }
    const char *at = start + 1;
    uint64_t mantissa = (uint64_t)(*start - '0');
    bool exact = true;
    if (is_digit(*at)) {
        if (mantissa == 0) {
            return nullptr;
        }
        at = decimal_read_digits(at, end, &mantissa, &exact);
    }
    int64_t places = 0;
    if (*at == '.') {
        const char *fraction = at + 1;
        at = decimal_read_digits(fraction, end, &mantissa, &exact);
        places = at - fraction;
        if (places == 0) {
            return nullptr;
        }
    }
    if (*at == 'e' || *at == 'E') {
        Exponent exponent = decimal_read_exponent(at);
        at = exponent.end;
        places -= exponent.value;
    }
    if (at && (!exact || !decimal_scale(mantissa, places, value))) {
        *value = decimal_read_fallback(start, at);
    }
    return at;
}

/* Returns the end of the JSON number at `start`, or nullptr if there is none. Overflow yields NaN,
 * because an infinite reward would mark an action as unavailable. */
ALWAYS_INLINE const char *decimal_read(const char *start, const char *end, double *value) {
    if (*start != '-') {
        return decimal_read_unsigned(start, end, value);
    }
    const char *at = decimal_read_unsigned(start + 1, end, value);
    *value = -*value;
    return at;
}

/* Parses one to seven digits without a leading zero. Returns their end, or nullptr. */
ALWAYS_INLINE const char *decimal_read_small_integer(const char *start, const char *end,
                                                     double *value) {
    uint64_t word = decimal_load_word(start, end);
    uint64_t non_digits = decimal_find_non_digits(word);
    unsigned count = non_digits ? (unsigned)__builtin_ctzll(non_digits) / 8 : 0;
    *value = (double)(int32_t)decimal_convert_prefix(word, count);
    return count > 0 && (*start != '0' || count == 1) ? start + count : nullptr;
}

/* Returns false unless all `length` bytes form one JSON number. */
bool decimal_parse(const char *text, size_t length, double *value);
/* Parses the spellings of NaN and infinity that R, Python and MATLAB write. */
bool decimal_parse_non_finite(const char *text, size_t length, double *value);
/* Parses a fraction of two JSON numbers, such as 1/3, whose denominator is positive. */
bool decimal_parse_fraction(const char *text, size_t length, double *value);
