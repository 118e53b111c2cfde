#pragma once

#include "core/linalg/ilu.h"

/* The preconditioner of an earlier system, for later ones in which only a few rows differ.
 * Initialize with `arena.context` and `size`, and free the arena. */
typedef struct {
    Arena arena;
    int32_t size;              /* of the systems to which it applies */
    IluFactors factors;        /* over all unknowns; empty if `factors.size` is 0 */
    int64_t changed_row_count; /* since the factorization: the owner adds to it */
} PreconditionerCache;

/* The parameters of a sequence of linear solves, and which algorithms were slow in earlier ones.
 * Successive policies have similar matrices, so keep one for all of them. */
typedef struct {
    const mdp_context *context;
    double discount;
    /* Optional, for systems of `order_size` states: most transitions go forward in this order. */
    int32_t *order;
    int32_t order_size;
    PreconditionerCache *cache;   /* optional */
    int64_t krylov_success_count; /* of the unpreconditioned method */
    bool sweeps_are_slow, unpreconditioned_krylov_is_slow, prefers_lu;
} LinearSolver;
