#include "core/program/interpreter/distribution.h"

#include "core/base/compensated_sum.h"
#include "core/base/parallel_range.h"

#include <string.h>

/* Each tail is cut where it holds less than this. */
constexpr double TAIL_PROBABILITY = 1e-14;
/* What may lie beyond the terms that are computed, before the tails are cut. */
constexpr double NEGLIGIBLE_PROBABILITY = 1e-18;
/* A normal tail beyond this many standard deviations is negligible. */
constexpr double NORMAL_RADIUS = 9;
/* So is a geometric tail beyond this many times its scale. */
constexpr double GEOMETRIC_RADIUS = 45;

/* A distribution on 0, 1, 2... with P(k + 1) / P(k) = (slope * k + intercept) / (k + 1). */
typedef struct {
    double slope, intercept;
} Recurrence;

double distribution_estimate_size(const Draw *draw, const Workspace *parameters, int32_t lane) {
    double x[3] = {};
    int32_t count = 1 + draw->parameter_count;
    workspace_read_outputs(parameters, lane, 0, count < 3 ? count : 3, x);
    if (x[0] == 0) {
        return 1;
    }
    switch (draw->kind) {
    case DRAW_CATEGORICAL:
        return draw->table_size;
    case DRAW_UNIFORM:
        return x[1];
    case DRAW_BINOMIAL:
        return fmin(x[1] + 1,
                    (2 * NORMAL_RADIUS * sqrt(fabs(x[1] * x[2] * (1 - x[2])))) + GEOMETRIC_RADIUS);
    case DRAW_NEGATIVE_BINOMIAL:
        return x[1] == 0 ? 1 : (2 * NORMAL_RADIUS * sqrt(x[2])) + (GEOMETRIC_RADIUS * x[2] / x[1]);
    case DRAW_NORMAL:
        return isfinite(x[1]) ? (2 * NORMAL_RADIUS * x[2]) + 3 : INFINITY;
    default:
        return 2;
    }
}

static void normalize_weights(NumberArray *weights) {
    double total = sum_probabilities(weights->items, (int32_t)weights->count, 0);
    weights->count = total > 0 ? weights->count : 0;
    for (size_t i = 0; total != 1 && i < weights->count; i++) {
        weights->items[i] /= total;
    }
}

static void cut_tails(Distribution *distribution) {
    NumberArray *weights = &distribution->probabilities;
    double limit = TAIL_PROBABILITY * sum_probabilities(weights->items, (int32_t)weights->count, 0);
    size_t first = 0;
    double tail = weights->items[0];
    while (tail < limit) {
        tail += weights->items[++first];
    }
    tail = weights->items[weights->count - 1];
    while (tail < limit) {
        weights->count--;
        tail += weights->items[weights->count - 1];
    }
    weights->count -= first;
    memmove(weights->items, weights->items + first, weights->count * sizeof(double));
    distribution->first += (double)first;
}

static void reverse_numbers(NumberArray *numbers) {
    for (size_t i = 0, k = numbers->count - 1; i < k; i++, k--) {
        double number = numbers->items[i];
        numbers->items[i] = numbers->items[k];
        numbers->items[k] = number;
    }
}

/* Whether a tail that shrinks by `ratio` or faster after a term of `weight` can be ignored. The
 * term at the mean has weight 1. */
static bool is_negligible(double weight, double ratio) {
    return !(weight * ratio > 0) || weight * ratio < NEGLIGIBLE_PROBABILITY * (1 - ratio);
}

/* Works outwards from the mean, so that no term underflows or needs a factorial. */
static bool tabulate_recurrence(const mdp_context *context, Recurrence recurrence, double mean,
                                Distribution *distribution) {
    NumberArray *weights = &distribution->probabilities;
    double start = floor(mean);
    double weight = 1;
    double ratio = 0;
    while (weight > 0) {
        double k = start - (double)weights->count;
        if (!ARRAY_PUSH(context, weights, weight)) {
            return false;
        }
        ratio = k > 0 ? k / ((recurrence.slope * (k - 1)) + recurrence.intercept) : 0;
        weight = is_negligible(weight, ratio) ? 0 : weight * ratio;
    }
    reverse_numbers(weights);
    distribution->first = start - (double)(weights->count - 1);
    for (weight = 1;;) {
        double k = distribution->first + (double)(weights->count - 1);
        ratio = ((recurrence.slope * k) + recurrence.intercept) / (k + 1);
        if (is_negligible(weight, max_double(ratio, recurrence.slope))) {
            return true;
        }
        weight *= ratio;
        if (!ARRAY_PUSH(context, weights, weight)) {
            return false;
        }
    }
}

/* With p above 1/2 it counts failures, whose odds are small. */
static bool tabulate_binomial(const mdp_context *context, double n, double p,
                              Distribution *distribution) {
    double rare = max_double(min_double(p, 1 - p), 0);
    double odds = rare / (1 - rare);
    if (!tabulate_recurrence(context, (Recurrence){-odds, n * odds}, n * rare, distribution)) {
        return false;
    }
    NumberArray *weights = &distribution->probabilities;
    if (p > 0.5) {
        reverse_numbers(weights);
        distribution->first = n - distribution->first - (double)(weights->count - 1);
    }
    return true;
}

static bool tabulate_normal(const mdp_context *context, double mean, double sd,
                            Distribution *distribution) {
    NumberArray *weights = &distribution->probabilities;
    int32_t radius = (int32_t)ceil(NORMAL_RADIUS * sd);
    double center = roundeven(mean);
    double scale = sd * M_SQRT2;
    distribution->first = center - radius;
    for (int32_t k = -radius; k <= radius; k++) {
        double distance = fabs(k + (center - mean));
        double weight =
            sd > 0 ? erfc((distance - 0.5) / scale) - erfc((distance + 0.5) / scale) : 1;
        if (!ARRAY_PUSH(context, weights, weight)) {
            return false;
        }
    }
    return true;
}

static bool tabulate_interpolation(const mdp_context *context, double x, const double *grid,
                                   int32_t size, Distribution *distribution) {
    const double *low = grid;
    for (int32_t count = size - 1; count > 1; count -= count / 2) {
        low += low[count / 2] <= x ? count / 2 : 0;
    }
    double weight = size > 1 ? min_double(max_double((x - low[0]) / (low[1] - low[0]), 0), 1) : 0;
    distribution->first = (double)(low - grid);
    return ARRAY_PUSH(context, &distribution->probabilities, 1 - weight) &&
           ARRAY_PUSH(context, &distribution->probabilities, weight);
}

/* Equal weights if `given` is nullptr. */
static bool tabulate_weights(const mdp_context *context, const double *given, size_t count,
                             NumberArray *weights) {
    if (!ARRAY_RESERVE(context, weights, count)) {
        return false;
    }
    for (; weights->count < count; weights->count++) {
        weights->items[weights->count] = given ? max_double(given[weights->count], 0) : 1;
    }
    return true;
}

static bool tabulate_kind(const mdp_context *context, const Draw *draw, const double *x,
                          Distribution *distribution) {
    NumberArray *weights = &distribution->probabilities;
    switch (draw->kind) {
    case DRAW_CATEGORICAL:
        return tabulate_weights(context, draw->table ? draw->table : x, (size_t)draw->table_size,
                                weights);
    case DRAW_UNIFORM:
        return tabulate_weights(context, nullptr, (size_t)x[0], weights);
    case DRAW_BINOMIAL:
        return tabulate_binomial(context, x[0], x[1], distribution);
    case DRAW_NEGATIVE_BINOMIAL: {
        double p = x[0] > 0 && x[1] > x[0] ? x[0] / x[1] : 1;
        return tabulate_recurrence(context, (Recurrence){1 - p, x[0] * p}, x[0], distribution);
    }
    case DRAW_NORMAL:
        return tabulate_normal(context, x[0], x[1], distribution);
    default:
        return tabulate_interpolation(context, x[0], draw->table ? draw->table : x + 1,
                                      draw->table_size, distribution);
    }
}

mdp_code distribution_tabulate(const mdp_context *context, const Draw *draw,
                               const Workspace *parameters, int32_t lane,
                               Distribution *distribution) {
    NumberArray *known = &distribution->parameters;
    size_t count = 1 + (size_t)draw->parameter_count;
    bool is_repeat = known->count == count;
    for (size_t i = 0; is_repeat && i < count; i++) {
        is_repeat = known->items[i] == workspace_get_output(parameters, (int32_t)i)[lane];
    }
    if (is_repeat) {
        return MDP_OK;
    }
    known->count = distribution->probabilities.count = 0;
    distribution->first = 0;
    if (!ARRAY_RESERVE(context, known, count)) {
        return MDP_OUT_OF_MEMORY;
    }
    workspace_read_outputs(parameters, lane, 0, (int32_t)count, known->items);
    bool is_drawn = known->items[0] != 0;
    if (is_drawn ? !tabulate_kind(context, draw, known->items + 1, distribution)
                 : !ARRAY_PUSH(context, &distribution->probabilities, 1)) {
        return MDP_OUT_OF_MEMORY;
    }
    if (draw->kind >= DRAW_BINOMIAL && draw->kind <= DRAW_NORMAL) {
        cut_tails(distribution);
    }
    normalize_weights(&distribution->probabilities);
    known->count = count;
    return MDP_OK;
}

void distribution_free(Distribution *distribution) {
    mdp_free(distribution->probabilities.items);
    mdp_free(distribution->parameters.items);
    *distribution = (Distribution){};
}
