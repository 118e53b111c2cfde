/* Accuracy relative to each state's own magnitude, so that neither a huge value elsewhere nor a
 * tiny probability costs a state its digits. All of this needs rows.
 *
 * A state's magnitude is the size of the terms that were summed into its value. It exceeds |value|
 * where rewards cancel, and the value's rounding error is proportional to it. */
#pragma once

#include "core/bellman/policy_evaluation.h"

/* Writes the magnitudes of `value`, the backup of a value whose magnitudes are `next_magnitude`. */
void compute_backup_magnitudes(const BellmanOperator *bellman, const int32_t *policy,
                               const double *value, double max_abs_value,
                               const double *next_magnitude, double *magnitude);

/* Writes the magnitudes of `value`, which approximates the infinite-horizon value of `policy`. */
void compute_stationary_magnitudes(const BellmanOperator *bellman, const int32_t *policy,
                                   const double *value, double *magnitude);

/* Whether every state's residual proves its local tolerance, or is at the level of its rounding.
 * `is_strict` also requires that no action gains more than rounding could explain. */
bool is_locally_accurate(const TieTest *ties, const int32_t *policy, bool is_strict);

/* Corrects `value` until it is that of `policy` to a few ulps of each state's magnitude. The
 * discount must be below 1. */
[[nodiscard]] mdp_code evaluate_policy_locally(PolicyEvaluator *evaluator, const int32_t *policy,
                                               double *value);
