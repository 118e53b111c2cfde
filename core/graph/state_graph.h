/* The graph with an edge wherever some action leads from one state to another. */
#pragma once

#include "core/sparse/csr.h"

/* Whether values need many backups to cross the model: from one of a few sample states, a
 * breadth-first search has many levels. False if the model is small, dense or has no choices. */
[[nodiscard]] mdp_code state_graph_probe_diameter(const mdp_context *context,
                                                  const mdp_model *model, bool *is_large);

/* Returns each state's distinct predecessors, itself excluded, as a sparsity pattern. Sets
 * `arena->failed` on allocation failure. */
mdp_rows state_graph_create_predecessors(Arena *arena, const mdp_model *model);
