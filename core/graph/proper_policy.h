/* A policy is proper if, with probability 1, it reaches a zero-reward end component, such as the
 * hidden terminal state, and stays there. Only a proper policy has a finite total reward. */
#pragma once

#include "core/mdp.h"

/* Finds a proper policy, with MDP_NONE for each state that has none. `is_zero_recurrent` marks
 * the states from which all rewards can be 0 forever, as they are under this policy. */
[[nodiscard]] mdp_code find_proper_policy(const mdp_context *context, const mdp_model *model,
                                          int32_t *policy, bool *is_zero_recurrent);
