/* Solvers for x = b + discount * P x that need only products with P. */
#pragma once

#include "core/linalg/linear_operator.h"
#include "core/linalg/solver_state.h"

/* Sums the Neumann series x = b + discount * P b + ..., with `sweep_count` products. */
[[nodiscard]] mdp_code iterative_run_sweeps(const LinearSolver *solver,
                                            const LinearOperator *transitions, const double *b,
                                            int32_t sweep_count, double *x);

/* Runs sweeps and then BiCGSTAB, each while it is predicted to reach `tolerance` faster than the
 * next algorithm would. One that is slow is skipped in later calls. If P is matrix-free, BiCGSTAB
 * continues until it converges or stagnates. */
[[nodiscard]] mdp_code iterative_solve(LinearSolver *solver, const LinearOperator *transitions,
                                       const double *b, double tolerance, double *x,
                                       bool *is_solved);
