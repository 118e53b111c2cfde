/* BiCGSTAB (van der Vorst) for (shift * I + weight * matrix) x = b. */
#pragma once

#include "core/linalg/ilu.h"
#include "core/linalg/linear_operator.h"

typedef struct {
    LinearOperator matrix;
    double shift, weight;
    const IluFactors *preconditioner; /* may be nullptr */
    const double *b;
    double *x;        /* the initial guess, and then the iterate with the smallest residual */
    double tolerance; /* for the infinity norm of the residual */
} KrylovSystem;

typedef struct Bicgstab Bicgstab;

/* Returns nullptr and sets `arena->failed` on allocation failure. */
Bicgstab *bicgstab_create(Arena *arena, const KrylovSystem *system);

/* Continues for up to `max_iterations`, or until it converges or stagnates. */
[[nodiscard]] mdp_code bicgstab_run(Bicgstab *krylov, int64_t max_iterations, bool *is_solved);

/* The smallest residual norm of any iteration so far. */
double bicgstab_get_residual(const Bicgstab *krylov);
