/* Converts a policy into a model with one pair per state, whose optimal value is the policy's
 * value. Free the model with mdp_model_free. */
#pragma once

#include "core/model/model.h"

/* Writes each pair's probability in one period of `policy`. Rejects unavailable actions and invalid
 * distributions. A policy with neither array is uniform. */
[[nodiscard]] mdp_code policy_compute_weights(const mdp_model *model, const mdp_policy *policy,
                                              int32_t period, double *weight, mdp_error *error);

/* Builds the model of one period of `policy`. Each state's action is its most probable one. */
[[nodiscard]] mdp_code policy_build_model(const mdp_context *context, const mdp_model *model,
                                          const mdp_policy *policy, int32_t period,
                                          mdp_model **result, mdp_error *error);

/* Iterates over the model of each period of a problem or, if `policy` is set, of that policy.
 * Initialize the first three fields. */
typedef struct {
    const mdp_context *context;
    const mdp_problem *problem;
    const mdp_policy *policy;
    const mdp_model *model; /* of the current period */
    mdp_model *owned;
} PeriodIterator;

/* Moves to `period`. Sets *changed to whether the model differs from the previous period's. */
[[nodiscard]] mdp_code period_iterator_seek(PeriodIterator *periods, int32_t period, bool *changed,
                                            mdp_error *error);
void period_iterator_free(PeriodIterator *periods);

/* Replaces each MDP_NONE in actions[period_count][states] by the state's first action, so that a
 * policy without an action in infinite states can be evaluated. */
void policy_fill_missing_actions(const mdp_problem *problem, int32_t *actions,
                                 int32_t period_count);
