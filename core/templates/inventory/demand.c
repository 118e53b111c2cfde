#include "core/templates/inventory/demand.h"

#include "core/base/compensated_sum.h"
#include "core/base/parallel_range.h"

#include <math.h>
#include <string.h>

static constexpr double NEGLIGIBLE_TAIL = 1e-14;

static Demand *allocate_demand(const mdp_context *context, int32_t first, int32_t count) {
    Demand *demand = mdp_allocate(context, sizeof *demand + 3 * (size_t)count * sizeof(double), 1);
    if (demand) {
        double *arrays = demand->storage;
        *demand = (Demand){first, count, 0, 0, arrays, arrays + count, arrays + 2 * (size_t)count};
        memset(demand->probability, 0, (size_t)count * sizeof(double));
    }
    return demand;
}

int32_t demand_get_lower_quantile(const Demand *demand, double probability) {
    int32_t i = 0;
    while (i < demand->count - 1 && (probability -= demand->probability[i]) >= 0) {
        i++;
    }
    return demand->first + i;
}

int32_t demand_get_upper_quantile(const Demand *demand, double probability) {
    int32_t i = demand->count - 1;
    while (i > 0 && (probability -= demand->probability[i]) >= 0) {
        i--;
    }
    return demand->first + i;
}

/* Truncates the tails of the weights in `probability`, normalizes them and computes the other
 * fields. Sums are compensated, because the solvers' error bounds assume that rows sum to 1. */
static Demand *normalize_demand(Demand *demand) {
    double tail = NEGLIGIBLE_TAIL * sum_probabilities(demand->probability, demand->count, 0);
    int32_t low = demand_get_lower_quantile(demand, tail);
    demand->count = demand_get_upper_quantile(demand, tail) - low + 1;
    demand->probability += low - demand->first;
    demand->first = low;

    double total = sum_probabilities(demand->probability, demand->count, 0);
    CompensatedSum tail_probability = {0};
    double excess = 0;
    for (int32_t i = demand->count - 1; i >= 0; i--) {
        demand->probability[i] /= total;
        excess += tail_probability.high + tail_probability.low;
        demand->excess[i] = excess; /* NOLINT(clang-analyzer-security.ArrayBound): count > 0 */
        compensated_sum_add(&tail_probability, demand->probability[i]);
        demand->tail_probability[i] = tail_probability.high + tail_probability.low;
    }
    demand->mean = demand->first + excess;
    for (int32_t i = 0; i < demand->count; i++) {
        demand->variance += demand->probability[i] * (i - excess) * (i - excess);
    }
    return demand;
}

/* Bounds on the non-negligible demands, given the moments. The last term covers a skewed tail. */
static double bound_min_demand(double mean, double variance) {
    return fmax(0, floor(mean - 9 * sqrt(variance) - 12));
}

static double bound_max_demand(double mean, double variance) {
    return mean > 0 ? ceil(mean + 9 * sqrt(variance) + 12 + 36 * variance / mean) : 0;
}

double demand_bound_support_size(const mdp_demand *parameters) {
    return parameters->pmf ? parameters->count
                           : bound_max_demand(parameters->mean, parameters->variance) -
                                 bound_min_demand(parameters->mean, parameters->variance) + 2;
}

const char *demand_get_validation_error(const mdp_demand *parameters) {
    if (parameters->pmf) {
        return nullptr;
    }
    double fraction = parameters->mean - floor(parameters->mean);
    if (parameters->variance < fraction * (1 - fraction) - 1e-9) {
        return "the variance is too small for an integer demand with this mean: the minimum is "
               "f (1 - f), where f is the mean's fractional part";
    }
    if (parameters->mean == 0 && parameters->variance > 0) {
        return "a demand with a mean of 0 must have a variance of 0";
    }
    if (bound_max_demand(parameters->mean, parameters->variance) > MDP_MOST_UNITS) {
        return "the demand could exceed ten million units; count it in larger units";
    }
    return nullptr;
}

/* The Katz family has P(d + 1) / P(d) = (a + b d) / (d + 1). It is Poisson if the variance equals
 * the mean, negative binomial if larger, and binomial if smaller. Starting at the mean prevents
 * overflow. The result has one spare element at the top. */
static Demand *compute_katz_weights(const mdp_context *context, double mean, double variance) {
    int32_t first = (int32_t)bound_min_demand(mean, variance);
    Demand *demand =
        allocate_demand(context, first, (int32_t)bound_max_demand(mean, variance) - first + 2);
    if (!demand) {
        return nullptr;
    }
    double *weight = demand->probability;
    bool is_constant = variance <= 1e-12 * mean;
    int32_t mean_index = (int32_t)(is_constant ? round(mean) : mean) - first;
    weight[mean_index] = 1;
    if (is_constant) {
        return demand;
    }
    double a = mean * (mean / variance);
    double b = 1 - mean / variance;
    double last = b < 0 ? round(-a / b) : INFINITY;
    for (int32_t i = mean_index; i + 2 < demand->count && first + i < last; i++) {
        weight[i + 1] = weight[i] * (a + b * (first + i)) / (first + i + 1);
    }
    for (int32_t i = mean_index; i > 0; i--) {
        weight[i - 1] = weight[i] * (first + i) / (a + b * (first + i - 1));
    }
    return demand;
}

/* A binomial distribution needs an integer trial count. One extra trial with its own success
 * probability matches both moments exactly. */
static Demand *compute_binomial_weights(const mdp_context *context, double mean, double variance) {
    double squares = mean - variance; /* the sum of the trials' squared probabilities */
    double trials = fmax(1, floor(mean * mean / squares));
    double deviation = sqrt(fmax(0, (trials + 1) * squares - mean * mean) / trials);
    double probability = fmin(fmin(1, mean / trials), (mean + deviation) / (trials + 1));
    double extra_probability = fmin(1, fmax(0, mean - trials * probability));
    Demand *demand = compute_katz_weights(context, trials * probability,
                                          trials * probability * (1 - probability));
    for (int32_t i = demand ? demand->count - 1 : -1; i >= 0; i--) {
        double below = i > 0 ? demand->probability[i - 1] : 0;
        demand->probability[i] += extra_probability * (below - demand->probability[i]);
    }
    return demand;
}

Demand *demand_create(const mdp_context *context, const mdp_demand *parameters) {
    Demand *demand = nullptr;
    if (parameters->pmf) {
        demand = allocate_demand(context, 0, parameters->count);
        if (demand) {
            memcpy(demand->probability, parameters->pmf,
                   (size_t)parameters->count * sizeof(double));
        }
    } else if (parameters->variance < parameters->mean * (1 - 1e-9)) {
        demand = compute_binomial_weights(context, parameters->mean, parameters->variance);
    } else {
        demand = compute_katz_weights(context, parameters->mean,
                                      fmax(parameters->mean, parameters->variance));
    }
    return demand ? normalize_demand(demand) : nullptr;
}

mdp_code demand_convolve(const mdp_context *context, const Demand *left, const Demand *right,
                         Demand **sum) {
    Demand *result =
        allocate_demand(context, left->first + right->first, left->count + right->count - 1);
    if (!result) {
        return MDP_OUT_OF_MEMORY;
    }
    for (int32_t i = 0; i < left->count; i++) {
        if (poll_should_stop(context, i, (size_t)right->count)) {
            mdp_free(result);
            return MDP_STOPPED;
        }
        for (int32_t j = 0; j < right->count; j++) {
            result->probability[i + j] += left->probability[i] * right->probability[j];
        }
    }
    *sum = normalize_demand(result);
    return MDP_OK;
}
