/* Maximal end components: the largest sets of nodes in which some policy stays forever and visits
 * every node. */
#pragma once

#include "core/undiscounted/component/submodel.h"

typedef struct {
    int32_t count;
    /* If count > 0: a group for each end component, and one for each other node. */
    Partition partition;
    bool *is_end_component; /* by group */
    bool *is_internal;      /* by pair: whether it belongs to an end component */
} EndComponents;

/* The group of `node`, which is its own index if there is no end component. */
static inline int32_t end_components_get_group(const EndComponents *ends, int32_t node) {
    return ends->count > 0 ? ends->partition.group_of[node] : node;
}

/* With `requires_zero_reward`, only pairs whose reward is 0 count. */
[[nodiscard]] mdp_code end_components_find(Arena *arena, const Submodel *submodel,
                                           bool requires_zero_reward, EndComponents *result);

/* Sets is_proper[node_count] to whether some policy surely reaches the boundary from each node. */
[[nodiscard]] mdp_code find_proper_nodes(const mdp_context *context, const Submodel *submodel,
                                         bool *is_proper);
