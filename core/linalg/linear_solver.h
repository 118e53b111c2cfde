/* The linear systems x = b + discount * P x of a Markov chain with transition matrix P.
 *
 * Sweeps and BiCGSTAB run while they converge fast. Otherwise, if P has rows, its strongly
 * connected components are solved in turn by substitution, dense LU, preconditioned BiCGSTAB or
 * sparse LU. Every choice depends on operation counts, never on the clock. */
#pragma once

#include "core/linalg/linear_operator.h"
#include "core/linalg/solver_state.h"

/* Adopts `order`, unless `matrix` has mostly small components, whose topological order is better.
 */
[[nodiscard]] mdp_code linear_suggest_order(LinearSolver *solver, const CsrView *matrix,
                                            int32_t *order);

/* Solves until no residual exceeds `tolerance`, or to working precision. At discount 1, which needs
 * rows, it solves gain + x = b + P x and gain = P gain, with x = 0 at one state of each recurrent
 * class. `gain` is ignored below discount 1, and may be nullptr if it is known to be 0. */
[[nodiscard]] mdp_code linear_solve(LinearSolver *solver, const LinearOperator *transitions,
                                    const double *b, double tolerance, double *x, double *gain);

/* Solves x = start + discount * P' x for the expected discounted visits. At discount 1, a recurrent
 * state gets its long-run probability instead. */
[[nodiscard]] mdp_code linear_solve_visits(LinearSolver *solver, const CsrView *matrix,
                                           const double *start, double *x);
