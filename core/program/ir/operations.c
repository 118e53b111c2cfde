#include "core/program/ir/operations.h"

/* With integers up to this size, a quotient's floor and the remainder are exact in doubles. */
constexpr double MAX_SMALL_INTEGER = 0x1p31;

static bool is_small_integer(double number) {
    return fabs(number) <= MAX_SMALL_INTEGER && (double)(int64_t)number == number;
}

double compute_remainder(double dividend, double divisor) {
    if (is_small_integer(dividend) && is_small_integer(divisor)) {
        return dividend - (floor(dividend / divisor) * divisor);
    }
    double remainder = fmod(dividend, divisor);
    return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

/* The quotient that goes with the remainder: 1 // 0.1 is 9, although 1 / 0.1 rounds to 10. */
double compute_floor_quotient(double dividend, double divisor) {
    if (isinf(divisor) && isfinite(dividend)) {
        return dividend != 0 && (dividend < 0) != (divisor < 0) ? -1 : 0;
    }
    return round((dividend - compute_remainder(dividend, divisor)) / divisor);
}

/* Rounds the exact value, so scaling must not create a tie: round(2.675, 2) is 2.67. */
double round_to_digits(double number, double digit_count) {
    double scale = pow(10, fabs(digit_count));
    bool is_fraction = digit_count >= 0;
    double scaled = is_fraction ? number * scale : number / scale;
    if (!(fabs(scaled) < 0x1p52)) {
        return number;
    }
    double error = is_fraction ? fma(number, scale, -scaled) : fma(-scaled, scale, number);
    bool is_false_tie = error != 0 && scaled - floor(scaled) == 0.5;
    double rounded = is_false_tie ? scaled + copysign(0.5, error) : roundeven(scaled);
    if (rounded == 0) {
        return 0;
    }
    return is_fraction ? rounded / scale : rounded * scale;
}

#define RETURN_RESULT(opcode, result)                                                              \
    case opcode:                                                                                   \
        return result;

double apply_operation(Opcode opcode, double a, double b, double c) {
    switch (opcode) {
        FOR_EACH_SCALAR_OPERATION(RETURN_RESULT)
    default:
        return NAN;
    }
}
