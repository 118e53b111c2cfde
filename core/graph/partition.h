/* A partition of the nodes 0..node_count-1 into groups. */
#pragma once

#include "core/base/arena.h"

typedef struct {
    int32_t count;
    int32_t *start;    /* [count + 1] into `nodes` */
    int32_t *nodes;    /* [node_count] ascending within each group */
    int32_t *group_of; /* [node_count] */
} Partition;

/* Groups the nodes that have the same `label`, which is below `node_count`. Groups are numbered in
 * the order of their first nodes. */
[[nodiscard]] mdp_code partition_create(Arena *arena, int32_t node_count, const int32_t *label,
                                        Partition *partition);
