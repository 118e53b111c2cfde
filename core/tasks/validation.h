/* Validation of the arguments of the public tasks. */
#pragma once

#include "core/mdp.h"

/* Clears `error` and validates `problem`, and `policy` and `settings` unless they are nullptr. */
[[nodiscard]] mdp_code validate_arguments(const mdp_problem *problem, const mdp_policy *policy,
                                          const mdp_settings *settings, mdp_error *error);

/* Rejects a staged problem, for a task that needs rows. */
[[nodiscard]] mdp_code require_rows(const mdp_problem *problem, mdp_error *error);

/* For a model with `state_count` states. Reports every invalid member. */
[[nodiscard]] mdp_code validate_settings(const mdp_settings *settings, int32_t state_count,
                                         mdp_error *error);

/* Checks that states[count], unless it is nullptr, are states of the validated `problem`. */
[[nodiscard]] mdp_code validate_states(const mdp_problem *problem, const int32_t *states,
                                       int32_t count, mdp_error *error);
