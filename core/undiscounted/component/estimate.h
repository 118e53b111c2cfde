/* Double-double values, and the Bellman equation in difference form.
 *
 * The advantage of a pair is reward + sum of p * (value[next] - value[state]). Its rounding error
 * is proportional to those differences, not to the values, so a rare transition keeps its effect
 * and a large value matters only to the rows that reach it. */
#pragma once

#include "core/base/compensated_sum.h"
#include "core/base/parallel_range.h"

#include <float.h>

/* high + low, where `high` is the nearest double to that sum. */
typedef CompensatedSum DoubleDouble;

static inline DoubleDouble double_double_add(DoubleDouble value, double term) {
    compensated_sum_add(&value, term);
    DoubleDouble sum = {value.high, 0};
    compensated_sum_add(&sum, value.low);
    return sum;
}

static inline double double_double_subtract(DoubleDouble left, DoubleDouble right) {
    return (left.high - right.high) + (left.low - right.low);
}

/* Bounds the absolute rounding error that adding a small term to `value`, or subtracting a nearby
 * value from it, incurs in the low part. */
static inline double double_double_bound_rounding(DoubleDouble value) {
    return DBL_EPSILON * DBL_EPSILON * fabs(value.high);
}

typedef struct {
    DoubleDouble value;
    double error;   /* bounds the distance between `value` and the optimal value */
    double deficit; /* bounds how far the selected policy's value is below `value` */
    double noise;   /* estimates the rounding error of `value`, without the slack of a proof */
} Estimate;

static inline bool estimate_is_finite(const Estimate *estimate) {
    return isfinite(estimate->value.high);
}

/* Values within this distance are tied: their rounding error, and the last bits of a double. */
static inline double estimate_get_tie_width(const Estimate *estimate) {
    return estimate->noise + 4 * DBL_EPSILON * fabs(estimate->value.high);
}

/* The sums over one row. Self-loops contribute nothing and are left out. */
typedef struct {
    double value;
    double magnitude; /* the sum of the terms' absolute values */
    double mass;      /* the probability of leaving the state */
} Advantage;

static inline Advantage advantage_create(double reward, DoubleDouble gain) {
    return (Advantage){(reward - gain.high) - gain.low, fabs(reward) + fabs(gain.high), 0};
}

static inline void advantage_add(Advantage *advantage, double probability, DoubleDouble next,
                                 DoubleDouble own) {
    double term = probability * double_double_subtract(next, own);
    advantage->value += term;
    advantage->magnitude += fabs(term);
    advantage->mass += probability;
}

/* A term is rounded twice in its difference, once in its product and once in each sum. A stored
 * probability is within four roundings of the exactly rescaled one. The rest is spare. */
static inline double get_relative_rounding(int32_t row_length) {
    return ((double)row_length + 10) * (DBL_EPSILON / 2);
}

/* Bounds the rounding error of `advantage`, including that of the low parts and of underflow. */
static inline double advantage_bound_rounding(const Advantage *advantage, int32_t row_length,
                                              DoubleDouble own) {
    double magnitude = advantage->magnitude + advantage->mass * DBL_EPSILON * fabs(own.high);
    return get_relative_rounding(row_length) * magnitude + (magnitude > 0 ? 0x1p-1000 : 0);
}

/* A pair's successors, as `estimates[next - offset]`. Those below `offset`, and `state`, count as
 * returning to the state. */
typedef struct {
    const mdp_rows *rows;
    int32_t row, state, offset;
    const Estimate *estimates;
} Successors;

/* An advantage, with the successors' errors summed by probability. */
typedef struct {
    Advantage advantage;
    double rounding, error, deficit, noise;
} BoundedAdvantage;

static inline BoundedAdvantage bound_advantage(Successors successors, Advantage start,
                                               DoubleDouble own) {
    const mdp_rows *rows = successors.rows;
    int32_t begin = rows->start[successors.row];
    int32_t end = rows->start[successors.row + 1];
    BoundedAdvantage result = {.advantage = start};
    for (int32_t k = begin; k < end; k++) {
        if (rows->next[k] != successors.state && rows->next[k] >= successors.offset) {
            const Estimate *next = &successors.estimates[rows->next[k] - successors.offset];
            advantage_add(&result.advantage, rows->probability[k], next->value, own);
            result.error += rows->probability[k] * next->error;
            result.deficit += rows->probability[k] * next->deficit;
            result.noise += rows->probability[k] * next->noise;
        }
    }
    result.rounding = advantage_bound_rounding(&result.advantage, end - begin, own);
    return result;
}

/* Whether the errors of the values could explain the pair's gap to the state's value `own`. */
static inline bool advantage_is_tied(const BoundedAdvantage *bounded, const Estimate *own) {
    double width = bounded->advantage.mass * estimate_get_tie_width(own);
    return bounded->advantage.value + bounded->rounding + bounded->noise + width >= 0;
}

/* The estimate for a pair that surely leads to `next`. */
static inline Estimate estimate_add_reward(const Estimate *next, double reward) {
    if (reward == 0) {
        return *next;
    }
    if (!isfinite(next->value.high + reward)) {
        return (Estimate){.value.high = next->value.high + reward};
    }
    double rounding =
        get_relative_rounding(1) * fabs(reward) + 2 * double_double_bound_rounding(next->value);
    double scale = 1 + 2 * DBL_EPSILON;
    return (Estimate){double_double_add(next->value, reward), (next->error + rounding) * scale,
                      (next->deficit + rounding) * scale, next->noise + rounding};
}

/* Sets `result` to the value of repeating a pair until it leaves the state, which may be infinite.
 * Returns false if it never leaves. */
static inline bool estimate_pair(Successors successors, double reward, Estimate *result) {
    const mdp_rows *rows = successors.rows;
    int32_t begin = rows->start[successors.row];
    int32_t end = rows->start[successors.row + 1];
    double sum = reward;
    double mass = 0;
    for (int32_t k = begin; k < end; k++) {
        if (rows->next[k] != successors.state && rows->next[k] >= successors.offset) {
            sum += rows->probability[k] *
                   successors.estimates[rows->next[k] - successors.offset].value.high;
            mass += rows->probability[k];
        }
    }
    if (mass == 0) {
        return false;
    }
    *result = (Estimate){.value.high = sum / mass};
    if (estimate_is_finite(result)) {
        BoundedAdvantage bounded =
            bound_advantage(successors, advantage_create(reward, (DoubleDouble){}), result->value);
        double relative = get_relative_rounding(end - begin);
        double rounding = bounded.rounding + relative * fabs(bounded.advantage.value);
        double scale = (1 + 2 * relative) / mass;
        compensated_sum_add(&result->value, bounded.advantage.value / mass);
        result->error = (rounding + bounded.error) * scale;
        result->deficit = (rounding + bounded.deficit) * scale;
        result->noise = (rounding + bounded.noise) * scale;
    }
    return true;
}
