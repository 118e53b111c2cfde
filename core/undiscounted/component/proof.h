/* The steps of solving a submodel and bounding the result.
 *
 * A vector on which no pair has a positive advantage bounds every policy's value from above. One on
 * which no pair of a proper policy has a negative advantage bounds that policy's value from below.
 * Each is found by solving the submodel with its rewards shifted by their rounding errors. */
#pragma once

#include "core/undiscounted/component/policy_iteration.h"

typedef struct {
    PolicyEvaluation *evaluation;
    int32_t node_count;
    /* The saved solution. */
    Estimate *result; /* by node */
    Estimate gain;
    int32_t *policy;

    DoubleDouble *upper; /* by node */
    DoubleDouble upper_gain;
    DoubleDouble cap;         /* as for iterate_policy */
    IterationOutcome outcome; /* of the latest step */
} Proof;

/* Saves the evaluation's solution, with errors of 0, or restores it. */
void proof_save(Proof *proof);
void proof_restore(const Proof *proof);

/* Allocates `policy` and `upper`, solves in double precision, and saves the solution. */
[[nodiscard]] mdp_code proof_start(Arena *arena, Proof *proof);

/* Iterates from the evaluation's solution to `upper`. */
[[nodiscard]] mdp_code proof_find_upper_bound(Proof *proof, double slack);

/* Refines the saved values for the evaluation's policy, and saves them if that succeeds. */
[[nodiscard]] mdp_code proof_refine_values(Proof *proof, double slack);

/* Then finds a lower bound, and sets the errors and the noise. Without `has_upper_bound` the errors
 * cover that side alone. */
[[nodiscard]] mdp_code proof_set_errors(Proof *proof, double slack, bool has_upper_bound);

/* Sets the noise of the saved solution: the sum of the rounding errors along its policy. */
[[nodiscard]] mdp_code proof_estimate_noise(Proof *proof);

/* Sets the error, the deficit and the noise from a computed `distance` to the true value. */
void estimate_set_error(Estimate *estimate, double distance);
