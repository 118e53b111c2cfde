/* The strongly connected components of a Markov chain. */
#pragma once

#include "core/sparse/csr.h"

/* In reverse topological order: a component follows every other one that it can reach. Its states
 * are in the postorder of a depth-first search, so most transitions lead to earlier ones. */
typedef struct {
    int32_t count;
    int32_t *start;        /* [count + 1] into `states` */
    int32_t *states;       /* [size] */
    int32_t *component_of; /* [size] */
    bool *is_closed;       /* [count] whether no transition leaves it */
} Components;

[[nodiscard]] mdp_code components_find(Arena *arena, const CsrView *matrix, Components *components);
