/* A transition matrix P split into strongly connected components, and the linear system of each. */
#pragma once

#include "core/graph/components.h"
#include "core/linalg/system.h"

typedef struct {
    Arena *arena;
    const CsrView *matrix;
    Components components;
    int32_t *local_index;  /* [size] a state's row in the system of its component */
    mdp_rows predecessors; /* computed on first use */
} SccDecomposition;

/* Given `order`, which requires a discount below 1, all states form one block in that order, and
 * `components` has neither `component_of` nor `is_closed`. */
[[nodiscard]] mdp_code scc_decompose(Arena *arena, const CsrView *matrix, int32_t *order,
                                     SccDecomposition *scc);

/* Sets the matrix I - discount * P and the bandwidth of a component's system. Its rows follow the
 * component's states, which may be reordered. A recurrent class is singular at discount 1, so 1 is
 * added to its last column: the last unknown is then the gain. */
[[nodiscard]] mdp_code scc_extract_system(SccDecomposition *scc, int32_t component, double discount,
                                          Arena *arena, LinearSystem *system);

/* Finds the largest bandwidth of any component: LU factors may have a dense block of that size. */
[[nodiscard]] mdp_code scc_compute_bandwidth(Arena *arena, const CsrView *matrix,
                                             int32_t *bandwidth);
