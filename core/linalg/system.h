/* Solves the system of one strongly connected component, by LU or preconditioned BiCGSTAB. */
#pragma once

#include "core/linalg/solver_state.h"

/* matrix * x = b */
typedef struct {
    mdp_rows matrix;   /* every row stores its diagonal */
    int32_t bandwidth; /* the largest level of a breadth-first search, which predicts fill-in */
    const double *b;
    double *x;                    /* initially 0 */
    double tolerance;             /* for the infinity norm of the residual */
    const int32_t *cached_states; /* optional: the state of each row, to fill the solver's cache */
} LinearSystem;

/* Whether dense LU is the fastest algorithm, in which case the order of states is irrelevant. */
bool system_is_dense(int32_t size, size_t nonzero_count);

/* If no algorithm converges, x is the best iterate: callers check the residual themselves. */
[[nodiscard]] mdp_code system_solve(LinearSolver *solver, const LinearSystem *system);
