/* Temporal-difference learning from sampled transitions. */
#pragma once

#include "core/mdp.h"

/* Runs Q-learning if `policy` is nullptr, and TD(0) for `policy` otherwise. The caller frees
 * `result`, even on failure. */
[[nodiscard]] mdp_code q_learning_run(const mdp_context *context, const mdp_problem *problem,
                                      const mdp_policy *policy, const mdp_settings *settings,
                                      mdp_result *result, mdp_error *error);
