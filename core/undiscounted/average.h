/* Average reward, in three steps.
 *
 * 1. The best gain of staying in each maximal end component.
 * 2. The optimal gain, as the total reward of moving for free and stopping with such a gain.
 * 3. The bias, as the total of reward - gain over the pairs that conserve the gain, until the
 *    process stops in an end component where staying is optimal. */
#pragma once

#include "core/undiscounted/problem.h"

/* Allocates `solution` in `arena`. The deficits are those of the gain. After MDP_STOPPED it holds
 * what was found so far, unless its `gain` is nullptr. */
[[nodiscard]] mdp_code solve_average(Arena *arena, const UndiscountedProblem *problem,
                                     UndiscountedSolution *solution);
