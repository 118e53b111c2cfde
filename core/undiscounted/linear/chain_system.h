/* The linear system of an absorbing Markov chain without self-loops, as in elimination.h. Nodes
 * with an empty row are fixed at 0. Its strongly connected components are solved in reverse
 * topological order: by elimination where that is cheap, else by a Krylov method. */
#pragma once

#include "core/graph/components.h"
#include "core/undiscounted/linear/elimination.h"
#include "core/undiscounted/linear/krylov_block.h"

typedef struct {
    Arena arena; /* of the current chain */
    CsrView chain;
    Components components;
    Elimination elimination;
    struct PendingBlock **krylov_blocks; /* by component; nullptr where it was eliminated */
    int32_t krylov_size;                 /* the nodes in those blocks */
    /* Kept from one chain to the next, since successive policies have similar chains. */
    bool prefers_elimination; /* the Krylov method was too slow or too inaccurate */
    double infeasible_size;   /* of the smallest block whose elimination was too expensive */
} ChainSystem;

/* Allocates for chains of `size` nodes. Sets `arena->failed` on allocation failure. */
ChainSystem chain_system_create(Arena *arena, int32_t size);
void chain_system_free(ChainSystem *system);

/* Discards the previous chain, and finds the components of this one. */
[[nodiscard]] mdp_code chain_system_analyze(ChainSystem *system, CsrView chain);

/* Whether a component is a recurrent class, which makes the system singular. */
bool chain_system_is_recurrent(const ChainSystem *system, int32_t component);

/* Prepares to solve a chain without recurrent classes. `flow_order` lists `count` nodes, all those
 * with a row among them, so that most of the probability leads to earlier ones. */
[[nodiscard]] mdp_code chain_system_factorize(ChainSystem *system, const int32_t *flow_order,
                                              int32_t count);

/* The caller checks the residual: a Krylov method may stop short of the limits' tolerance. */
[[nodiscard]] mdp_code chain_system_solve(ChainSystem *system, KrylovLimits limits, const double *b,
                                          double *x);

/* Whether the next solve will use elimination alone, as far as is known. */
static inline bool chain_system_is_direct(const ChainSystem *system) {
    return system->krylov_size == 0 ||
           (system->prefers_elimination && system->infeasible_size > system->chain.size);
}
