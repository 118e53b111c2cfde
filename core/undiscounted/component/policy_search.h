/* Builds a proper policy, one that surely reaches the boundary, by Dijkstra's algorithm.
 *
 * Nodes are settled outwards from the boundary, the highest value first. A transition to a node
 * that is not settled yet counts as a self-loop. The values are only a heuristic. */
#pragma once

#include "core/undiscounted/component/submodel.h"

typedef struct {
    const bool *is_allowed; /* by pair; nullptr allows all */
    /* Minimizes the number of transitions. Otherwise it maximizes the boundary's value, less the
     * amounts by which rewards fall short of `gain`. An excess counts only on the last step. */
    bool minimizes_steps;
    double gain;
} PolicySearch;

/* Chooses a pair for each node whose policy is MDP_NONE and that can reach the boundary or a node
 * with a policy. Writes the nodes that have a policy to `order`, successors mostly first, and their
 * number to `*settled_count`. The policy is proper if that is all of them. */
[[nodiscard]] mdp_code search_policy(const mdp_context *context, const Submodel *submodel,
                                     PolicySearch options, int32_t *policy, int32_t *order,
                                     int32_t *settled_count);

void clear_policy(const Submodel *submodel, int32_t *policy);
