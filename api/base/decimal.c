#include "api/base/decimal.h"

#include <math.h>
#include <stdcountof.h>
#include <strings.h>

/* 10^-k = 2^-k / 5^k, and 5^27 is the largest power of five that fits in 64 bits. */
#define FACTOR(k, bit, power) ((k) & (bit) ? (power) : 1ULL)
#define FIVE_TO(k)                                                                                 \
    (FACTOR(k, 1, 5) * FACTOR(k, 2, 25) * FACTOR(k, 4, 625) * FACTOR(k, 8, 390625) *               \
     FACTOR(k, 16, 152587890625))
#define SCALE(k) (127 - __builtin_clzll(FIVE_TO(k)))
#define RECIPROCAL(k) {(uint64_t)(((__uint128_t)1 << SCALE(k)) / FIVE_TO(k)), -SCALE(k) - (k)}
#define TEN_TO(k) (FIVE_TO(k) << (k))
#define THREE(entry, k) entry(k), entry((k) + 1), entry((k) + 2)
#define NINE(entry, k) THREE(entry, k), THREE(entry, (k) + 3), THREE(entry, (k) + 6)

// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): each power fits in a word
const Reciprocal DECIMAL_RECIPROCALS[] = {
    {0, 0}, NINE(RECIPROCAL, 1), NINE(RECIPROCAL, 10), NINE(RECIPROCAL, 19)};
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)

const uint64_t DECIMAL_POWERS[] = {1, NINE(TEN_TO, 1), NINE(TEN_TO, 10), TEN_TO(19)};

constexpr int MAX_DECIMAL_BYTES = 400;

uint64_t decimal_load_tail(const char *at, const char *end) {
    uint64_t word = 0;
    memcpy(&word, at, (size_t)(end - at));
    return word;
}

Exponent decimal_read_exponent(const char *at) {
    bool negative = at[1] == '-';
    at += 1 + (negative || at[1] == '+');
    if (!is_digit(*at)) {
        return (Exponent){nullptr, 0};
    }
    int64_t value = 0;
    for (; is_digit(*at); at++) {
        /* Saturates at a magnitude that no number of fraction digits could offset. */
        value = value > INT64_MAX / 100 ? value : value * 10 + (*at - '0');
    }
    return (Exponent){at, negative ? -value : value};
}

double decimal_read_fallback(const char *start, const char *end) {
    double value = number_parse(start, end);
    return isinf(value) ? NAN : value;
}

bool decimal_parse(const char *text, size_t length, double *value) {
    char copy[MAX_DECIMAL_BYTES + 1];
    if (length > MAX_DECIMAL_BYTES) {
        return false;
    }
    memcpy(copy, text, length);
    copy[length] = '\0';
    return decimal_read(copy, copy + length, value) == copy + length;
}

bool decimal_parse_non_finite(const char *text, size_t length, double *value) {
    static const struct {
        const char *text;
        double value;
    } SPELLINGS[] = {
        {"-Inf", -INFINITY},    {"Inf", INFINITY},        {"+Inf", INFINITY},      {"NaN", NAN},
        {"Infinity", INFINITY}, {"-Infinity", -INFINITY}, {"+Infinity", INFINITY}, {"NA", NAN},
    };
    for (size_t i = 0; i < countof(SPELLINGS); i++) {
        if (length == strlen(SPELLINGS[i].text) &&
            strncasecmp(text, SPELLINGS[i].text, length) == 0) {
            *value = SPELLINGS[i].value;
            return true;
        }
    }
    return false;
}

bool decimal_parse_fraction(const char *text, size_t length, double *value) {
    const char *slash = memchr(text, '/', length);
    if (!slash) {
        return false;
    }
    const char *end = text + length;
    const char *numerator_end = slash - (slash > text && slash[-1] == ' ');
    const char *divisor = slash + 1 + (slash + 1 < end && slash[1] == ' ');
    double denominator = 0;
    bool valid = decimal_parse(text, (size_t)(numerator_end - text), value) &&
                 decimal_parse(divisor, (size_t)(end - divisor), &denominator) && denominator > 0;
    *value /= valid ? denominator : 1;
    return valid;
}
