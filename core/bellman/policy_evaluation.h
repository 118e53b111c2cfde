/* Policy evaluation by iterative refinement: if r is the residual of a value under the policy,
 * adding the solution of x = r + discount * P x gives the policy's value. */
#pragma once

#include "core/bellman/operator.h"
#include "core/linalg/linear_solver.h"

typedef struct {
    BellmanOperator *bellman;
    LinearSolver linear;
    double final_residual; /* of the latest evaluator_solve */
} PolicyEvaluator;

/* Stop when no residual exceeds `tolerance` or, if `sweep_count` > 0, after that many sweeps. */
typedef struct {
    double tolerance;
    int32_t sweep_count;
} StoppingCriterion;

PolicyEvaluator evaluator_create(BellmanOperator *bellman);

/* Adds the correction for `residual` to `value`. At discount 1, `gain` is as in linear_solve. */
[[nodiscard]] mdp_code evaluator_correct(PolicyEvaluator *evaluator, const int32_t *policy,
                                         const double *residual, StoppingCriterion stopping,
                                         double *value, double *gain);

/* Corrects `value` until its residual is at the level of rounding. */
[[nodiscard]] mdp_code evaluator_solve(PolicyEvaluator *evaluator, const int32_t *policy,
                                       double *value, double *gain);
