/* The inputs for simulating one policy and for computing its exact expected return. */
#pragma once

#include "core/bellman/sampler.h"
#include "core/model/model.h"
#include "core/sparse/categorical.h"

/* One period of a policy. */
typedef struct {
    int32_t *pair;              /* [size] nullptr if the rule is stochastic */
    CategoricalSampler choices; /* otherwise, each state's distribution over its pairs */
} DecisionRule;

typedef struct {
    const mdp_context *context;
    const mdp_problem *problem;
    int32_t states;
    int64_t steps, episodes;
    uint64_t seed;
    CategoricalSampler start;           /* one row, over the states */
    const double *final_value;          /* [states + 1] added after the last step */
    const TransitionSampler **samplers; /* [model_count > 1 ? steps : 1] */
    const DecisionRule *rules;          /* [is_time_varying ? steps : 1] */
    double *totals;                     /* [samplers[0]->total_count][episodes] an output */
    bool is_time_varying;               /* the policy or the model depends on the period */
} SimulationPlan;

/* Writes returns[episodes] in the caller's sign, and result->path. An episode's random numbers
 * depend only on the seed and its index, so they are the same for every policy and thread count. */
[[nodiscard]] mdp_code simulate_episodes(const SimulationPlan *plan, double *returns,
                                         mdp_returns *result);

/* The expected return, in the caller's sign. */
[[nodiscard]] mdp_code compute_expected_return(const SimulationPlan *plan, double *expected);

static inline const DecisionRule *plan_get_rule(const SimulationPlan *plan, int64_t step) {
    return &plan->rules[plan->is_time_varying ? step : 0];
}
