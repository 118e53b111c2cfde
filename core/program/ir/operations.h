/* The scalar operations. None of them traps: errors are separate effects. Booleans are 0 and 1. */
#pragma once

#include "core/program/base/compilation.h"

#include <float.h>
#include <math.h>

/* Strings and None are encoded as doubles in (-2^1001, -2^1000], far enough apart that the
 * tolerance for state values does not confuse them. */
constexpr double NONE_CODE = -0x1p1000;
constexpr double SYMBOL_SPACING = -0x1p976;

static inline double encode_symbol(Symbol symbol) {
    return NONE_CODE + ((symbol + 1) * SYMBOL_SPACING);
}

static inline bool is_symbol_code(double number) {
    return number <= NONE_CODE && number > 2 * NONE_CODE;
}

double compute_floor_quotient(double dividend, double divisor);
double compute_remainder(double dividend, double divisor);
double round_to_digits(double number, double digit_count);

/* Python's reading of `index` in a sequence of `length`, or -1 if it is not valid. */
static inline double normalize_index(double index, double length) {
    double shifted = index < 0 ? index + length : index;
    return shifted >= 0 && shifted < length && floor(index) == index ? shifted : -1;
}

/* Each opcode with its result from the operands a, b and c, for folding and for the interpreter. */
#define FOR_EACH_SCALAR_OPERATION(X)                                                               \
    X(OP_COPY, a)                                                                                  \
    X(OP_ADD, a + b)                                                                               \
    X(OP_SUBTRACT, a - b)                                                                          \
    X(OP_MULTIPLY, (a * b))                                                                        \
    X(OP_DIVIDE, a / b)                                                                            \
    X(OP_FLOOR_DIVIDE, compute_floor_quotient(a, b))                                               \
    X(OP_MODULO, compute_remainder(a, b))                                                          \
    X(OP_POWER, pow(a, b))                                                                         \
    X(OP_MIN, b < a ? b : a)                                                                       \
    X(OP_MAX, b > a ? b : a)                                                                       \
    X(OP_LESS, a < b ? 1.0 : 0.0)                                                                  \
    X(OP_LESS_EQUAL, a <= b ? 1.0 : 0.0)                                                           \
    X(OP_EQUAL, a == b ? 1.0 : 0.0)                                                                \
    X(OP_NOT_EQUAL, a != b ? 1.0 : 0.0)                                                            \
    X(OP_SELECT, a != 0 ? b : c)                                                                   \
    X(OP_ABS, fabs(a))                                                                             \
    X(OP_FLOOR, floor(a))                                                                          \
    X(OP_CEIL, ceil(a))                                                                            \
    X(OP_TRUNCATE, trunc(a))                                                                       \
    X(OP_ROUND, roundeven(a))                                                                      \
    X(OP_ROUND_DIGITS, round_to_digits(a, b))                                                      \
    X(OP_SQRT, sqrt(a))                                                                            \
    X(OP_EXP, exp(a))                                                                              \
    X(OP_LOG, log(a))                                                                              \
    X(OP_IS_FINITE, fabs(a) <= DBL_MAX ? 1.0 : 0.0)                                                \
    X(OP_IS_SYMBOL, is_symbol_code(a) ? 1.0 : 0.0)                                                 \
    X(OP_INDEX, normalize_index(a, b))

#define DECLARE_OPCODE(opcode, result) opcode,

typedef enum {
    FOR_EACH_SCALAR_OPERATION(DECLARE_OPCODE)
    /* An index outside the table or the operands selects the first. */
    OP_LOOKUP, /* table[a] */
    OP_PICK,   /* the operand at 1 + a */
    OP_LOCATE, /* the index of a in a domain, or -1 */
    OP_PERIOD,
    OP_INPUT, /* a state variable, or the index that a decision or a draw chose */
} Opcode;

/* The result of a scalar operation. */
double apply_operation(Opcode opcode, double a, double b, double c);
