#pragma once

#include "core/mdp.h"

/* Sets the `chain`, `condition` and `occupancy` of `policy` in `result`, as `settings` requests. */
[[nodiscard]] mdp_code analyze_policy(const mdp_context *context, const mdp_problem *problem,
                                      const mdp_policy *policy, const mdp_settings *settings,
                                      mdp_result *result, mdp_error *error);
