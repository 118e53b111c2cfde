#include "api/base/number.h"

#include <charconv>
#include <cmath>
#include <cstdlib>

double number_parse(const char *start, const char *end) {
    double value = 0;
    if (std::from_chars(start, end, value).ec == std::errc()) {
        return value;
    }
    // from_chars does not tell overflow from underflow. strtod stops at `end` by itself.
    return std::strtod(start, nullptr);
}

char *number_print(char *out, double value) {
    // Written in full, a larger whole number would overflow many readers' integers.
    if (std::fabs(value) >= 1e18) {
        return std::to_chars(out, out + MAX_NUMBER_BYTES, value, std::chars_format::scientific).ptr;
    }
    return std::to_chars(out, out + MAX_NUMBER_BYTES, value).ptr;
}

double round_to_nanoseconds(double seconds) {
    return std::round(seconds * 1e9) / 1e9;
}
