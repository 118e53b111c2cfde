/* A diagonal block of a chain that fills in too much to be eliminated in the order given. It is
 * solved by BiCGSTAB, and its ILU preconditioner serves every right-hand side. */
#pragma once

#include "core/linalg/ilu.h"

typedef struct {
    CsrView chain;
    int32_t *nodes;  /* [matrix.count] in the order of the rows */
    mdp_rows matrix; /* I - P, with P rescaled to the chain without self-loops */
    double *inverse_mass;
    IluFactors preconditioner; /* computed at the first solve */
} KrylovBlock;

/* `position` is the inverse of `order`, and the block is order[begin..end). */
[[nodiscard]] mdp_code krylov_block_create(Arena *arena, CsrView chain, const int32_t *order,
                                           const int32_t *position, int32_t begin, int32_t end,
                                           KrylovBlock *block);

typedef struct {
    double tolerance; /* for the residual, relative to the right-hand side */
    int64_t max_iterations;
} KrylovLimits;

/* Writes the block's solution for `b` to `x`, given the solutions of earlier blocks there. */
[[nodiscard]] mdp_code krylov_block_solve(Arena *arena, KrylovBlock *block, KrylovLimits limits,
                                          const double *b, double *x, bool *is_solved);

/* Writes the nodes in a fill-reducing order, and the floating-point operations of eliminating them
 * in it. If the block is too large to analyze, it sets *flops to infinity instead. */
[[nodiscard]] mdp_code krylov_block_plan_elimination(const mdp_context *context,
                                                     const KrylovBlock *block, int32_t *order,
                                                     double *flops);
