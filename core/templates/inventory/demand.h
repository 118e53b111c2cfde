/* Integer demand distributions, truncated where the tail mass is negligible. */
#pragma once

#include "core/templates/templates.h"

/* One allocation; free it with mdp_free. The arrays cover the demands [first, first + count). */
typedef struct {
    int32_t first, count;
    double mean, variance;
    double *probability;
    double *tail_probability; /* P(demand >= d) */
    double *excess;           /* E[max(demand - d, 0)] */
    double storage[];
} Demand;

/* The reason why no distribution has these parameters, or nullptr if they are valid. */
const char *demand_get_validation_error(const mdp_demand *parameters);
/* An upper bound on the `count` of demand_create's result. */
double demand_bound_support_size(const mdp_demand *parameters);

/* Returns nullptr on allocation failure. Zeroed parameters give a demand that is always 0. */
Demand *demand_create(const mdp_context *context, const mdp_demand *parameters);
/* The sum of two independent demands. */
[[nodiscard]] mdp_code demand_convolve(const mdp_context *context, const Demand *left,
                                       const Demand *right, Demand **sum);

static inline double demand_get_tail_probability(const Demand *demand, int32_t units) {
    if (units <= demand->first) {
        return 1;
    }
    return units - demand->first < demand->count ? demand->tail_probability[units - demand->first]
                                                 : 0;
}

/* The expected part of the demand that `stock`, which may be negative, does not cover. */
static inline double demand_get_expected_excess(const Demand *demand, int32_t stock) {
    if (stock < demand->first) {
        return demand->mean - stock;
    }
    return stock - demand->first < demand->count ? demand->excess[stock - demand->first] : 0;
}

/* The demands below which, and above which, the tail mass is at most `probability`. */
int32_t demand_get_lower_quantile(const Demand *demand, double probability);
int32_t demand_get_upper_quantile(const Demand *demand, double probability);
