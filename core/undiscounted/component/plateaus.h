/* An upper bound of the total reward for submodels with large sets of nearly equal values.
 *
 * Tied policies can stay in such a set for so long that their rounding errors add up to more than
 * the value. Merging nodes gives each the choices of all, so it can only raise the optimum, and it
 * removes those steps. */
#pragma once

#include "core/undiscounted/component/proof.h"

/* Sets `upper` and `outcome`. Neighbours are merged if their saved values differ by no more than
 * the fraction `resolution`. */
[[nodiscard]] mdp_code find_upper_bound_by_merging(Proof *proof, double resolution);
