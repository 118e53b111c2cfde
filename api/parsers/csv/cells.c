#include "api/parsers/csv/cells.h"

#include "api/base/decimal.h"

#include <math.h>
#include <stdcountof.h>
#include <strings.h>

enum { MAX_CELL_BYTES = 120, GROUP_DIGITS = 3 };

/* A cell reduced to its digits, separators and exponent. */
typedef struct {
    char text[MAX_CELL_BYTES + sizeof "e-2"];
    int minus_signs, percent_signs, open_brackets;
} NormalizedNumber;

static size_t match_prefix(const char *text, const char *const *choices) {
    for (; *choices; choices++) {
        if (strncmp(text, *choices, strlen(*choices)) == 0) {
            return strlen(*choices);
        }
    }
    return 0;
}

static const char *const SPACES[] = {" ", "\u00A0", "\u202F", "\u2009", nullptr};

/* Skips signs, accounting parentheses, currency symbols and percent signs. */
static const char *skip_affixes(const char *text, NormalizedNumber *number) {
    static const char *const MINUS[] = {"-", "\u2212", "(", nullptr};
    static const char *const OTHERS[] = {"+", ")", "%", "$", "\u20AC", "\u00A3", "\u00A5", nullptr};
    for (size_t length; (length = match_prefix(text, MINUS) + match_prefix(text, OTHERS) +
                                  match_prefix(text, SPACES)) > 0;
         text += length) {
        number->minus_signs += match_prefix(text, MINUS) > 0;
        number->percent_signs += *text == '%';
        number->open_brackets += (*text == '(') - (*text == ')');
    }
    return text;
}

/* Removes affixes, and spaces or apostrophes that group thousands. */
static bool normalize_number(const char *text, NormalizedNumber *number) {
    static const char *const APOSTROPHES[] = {"'", "\u2019", nullptr};
    char *out = number->text;
    text = skip_affixes(text, number);
    for (;;) {
        size_t length = strspn(text, "0123456789.,");
        out = mempcpy(out, text, length);
        text += length;
        size_t gap = match_prefix(text, SPACES) + match_prefix(text, APOSTROPHES);
        if (gap == 0 || strspn(text + gap, "0123456789") != GROUP_DIGITS) {
            break;
        }
        text += gap;
    }
    if (*text == 'e' || *text == 'E') {
        const char *end = decimal_read_exponent(text).end;
        out = end ? mempcpy(out, text, (size_t)(end - text)) : out;
        text = end ? end : text;
    }
    *out = '\0';
    return *skip_affixes(text, number) == '\0' && number->minus_signs <= 1 &&
           number->percent_signs <= 1 && number->open_brackets == 0;
}

/* Whether the digits before `end` are in groups of three, as in 12,345,678. */
static bool is_grouped(const char *text, const char *end, char mark) {
    size_t lead = strspn(text, "0123456789");
    bool grouped = lead >= 1 && lead <= GROUP_DIGITS && *text != '0' && text + lead < end;
    for (text += lead; grouped && text < end; text += GROUP_DIGITS + 1) {
        grouped = *text == mark && strspn(text + 1, "0123456789") == GROUP_DIGITS;
    }
    return grouped;
}

/* Returns the decimal separator, the end of the digits if there is none, or nullptr if the
 * separators are inconsistent. */
static const char *find_decimal_separator(const char *text, SeparatorEvidence *evidence) {
    const char *end = text + strspn(text, "0123456789.,");
    const char *first = text + strspn(text, "0123456789");
    if (first == end) {
        return end;
    }
    const char *last = end - 1;
    while (is_digit(*last)) {
        last--;
    }
    int mark = *last == ',' ? COMMA : POINT;
    if (first != last) {
        bool groups = *first == *last;
        evidence->proven[groups ? 1 - mark : mark] = true;
        const char *integer_end = groups ? end : last;
        return is_grouped(text, integer_end, *first) ? integer_end : nullptr;
    }
    if (*end == '\0' && is_grouped(text, end, *last)) {
        evidence->ambiguous[mark] = true;
        return evidence->groups[mark] ? end : last;
    }
    evidence->proven[mark] = true;
    return last;
}

static bool parse_formatted_number(const char *text, SeparatorEvidence *evidence, double *value) {
    NormalizedNumber number = {};
    const char *decimal =
        normalize_number(text, &number) ? find_decimal_separator(number.text, evidence) : nullptr;
    if (!decimal || strcspn(number.text, "0123456789") >= strcspn(number.text, "eE")) {
        return false;
    }
    char *out = number.text;
    bool has_exponent = strpbrk(number.text, "eE") != nullptr;
    for (const char *at = number.text; *at; at++) {
        if (*at != '.' && *at != ',') {
            *out++ = *at;
        } else if (at == decimal) {
            *out++ = '.';
        }
    }
    /* Unlike division, an exponent makes 33.3% bit-identical to 0.333. */
    out = stpcpy(out, number.percent_signs > 0 && !has_exponent ? "e-2" : "");
    double magnitude = decimal_read_fallback(number.text, out) /
                       (number.percent_signs > 0 && has_exponent ? 100 : 1);
    *value = magnitude * (1 - 2 * number.minus_signs);
    return true;
}

/* Records what a number with one separator implies about the decimal separator. Returns false if
 * that separator is known to group thousands. */
static bool record_separator(const char *text, const char *end, SeparatorEvidence *evidence) {
    const char *digits = text + (*text == '-');
    const char *at = digits;
    while (is_digit(*at)) {
        at++;
    }
    if (at == end || (*at != '.' && *at != ',')) {
        return true;
    }
    int mark = *at == ',' ? COMMA : POINT;
    bool ambiguous = end - at == GROUP_DIGITS + 1 && at - digits <= GROUP_DIGITS &&
                     *digits != '0' && is_digit(at[2]);
    (ambiguous ? evidence->ambiguous : evidence->proven)[mark] = true;
    return !(ambiguous && evidence->groups[mark]);
}

const char *parse_plain_number(const char *text, const char *limit, char separator,
                               SeparatorEvidence *evidence, double *value) {
    const char *end = decimal_read(text, limit, value);
    if (end && *end == ',' && separator != ',') {
        char copy[MAX_CELL_BYTES + 1];
        size_t length = (size_t)(end + 1 - text);
        while (is_digit(text[length])) {
            length++;
        }
        if (length > MAX_CELL_BYTES) {
            return nullptr;
        }
        *(char *)mempcpy(copy, text, length) = '\0';
        copy[end - text] = '.';
        bool valid = decimal_read(copy, copy + length, value) == copy + length;
        end = valid ? text + length : nullptr;
    }
    return end && is_cell_end(end, separator) && record_separator(text, end, evidence) ? end
                                                                                       : nullptr;
}

bool parse_cell_number(const char *text, size_t length, SeparatorEvidence *evidence,
                       double *value) {
    if (length == 0) {
        *value = NAN;
        return true;
    }
    return parse_plain_number(text, text + length, '\0', evidence, value) == text + length ||
           (length <= MAX_CELL_BYTES && parse_formatted_number(text, evidence, value)) ||
           decimal_parse_non_finite(text, length, value);
}

bool parse_cell_probability(const char *text, size_t length, SeparatorEvidence *evidence,
                            double *value) {
    return decimal_parse_fraction(text, length, value) ||
           parse_cell_number(text, length, evidence, value);
}

bool parse_cell_boolean(const char *text, bool *value) {
    static const char *const WORDS[][2] = {
        {"false", "true"}, {"0", "1"}, {"no", "yes"}, {"f", "t"}, {"n", "y"}, {"0.0", "1.0"},
    };
    for (size_t i = 0; i < countof(WORDS); i++) {
        *value = strcasecmp(text, WORDS[i][true]) == 0;
        if (*value || strcasecmp(text, WORDS[i][false]) == 0) {
            return true;
        }
    }
    return *text == '\0';
}
