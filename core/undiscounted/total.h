/* Total reward: the best value of a policy that surely stops.
 *
 * To stop is to stay forever in an end component whose rewards are 0, as the hidden end state does.
 * The strongly connected components are solved in reverse topological order, and each passes its
 * error bounds on to those before it. */
#pragma once

#include "core/undiscounted/problem.h"

/* Stopping is worth stop_value[state], which must be the same throughout an end component, or 0 if
 * `stop_value` is nullptr. A state's value is plus infinity if it can reach a cycle that gains
 * without limit and can be left, and else minus infinity if no policy from it surely stops.
 * `solution` comes from solution_create. After MDP_STOPPED it holds what was found so far. */
[[nodiscard]] mdp_code solve_total(const UndiscountedProblem *problem, const Estimate *stop_value,
                                   UndiscountedSolution *solution);
