/* Exact conversions between doubles and text, whatever the locale. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

constexpr int MAX_NUMBER_BYTES = 32; /* enough for any double */

/* Converts start..end, which the caller has checked to be a decimal number with no leading plus.
 * One too large for a double gives an infinity, and one too small gives zero. */
double number_parse(const char *start, const char *end);
/* Writes the shortest digits that read back as the finite `value`, into MAX_NUMBER_BYTES bytes at
 * most. Returns their end; no NUL is added. */
char *number_print(char *out, double value);

/* Further digits of a duration would be noise. */
double round_to_nanoseconds(double seconds);

#ifdef __cplusplus
}
#endif
