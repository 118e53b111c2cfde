/* Monte Carlo comparison of policies, with the exact expected return of each. */
#pragma once

#include "core/bellman/sampler.h"
#include "core/mdp_program.h"

/* Replaces the sampling of a problem's rows. */
typedef struct {
    const TransitionSampler **samplers; /* [model_count] */
    mdp_estimate *measures; /* [policy_count][the samplers' measures] an output, or nullptr */
} CustomSampling;

/* Fills the zeroed returns[policy_count], which the caller frees even on failure. The `entry` of
 * an error is the index of its policy. `custom` may be nullptr. */
[[nodiscard]] mdp_code simulation_run(const mdp_context *context, const mdp_problem *problem,
                                      const mdp_policy *policies, size_t policy_count,
                                      const mdp_settings *settings, const CustomSampling *custom,
                                      mdp_returns *returns, mdp_error *error);
