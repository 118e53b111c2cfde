#include "core/graph/partition.h"

#include "core/base/error.h"

mdp_code partition_create(Arena *arena, int32_t node_count, const int32_t *label,
                          Partition *partition) {
    SCOPED_ARENA scratch = {.context = arena->context};
    int32_t *number = ARENA_ZEROS(&scratch, int32_t, node_count); /* by label: its group + 1 */
    *partition = (Partition){.group_of = ARENA_ARRAY(arena, int32_t, node_count)};
    partition->start = ARENA_ZEROS(arena, int32_t, (size_t)node_count + 2);
    partition->nodes = ARENA_ARRAY(arena, int32_t, node_count);
    RETURN_IF_ERROR(scratch.failed ? MDP_OUT_OF_MEMORY : arena_get_status(arena));
    int32_t *cursor = partition->start + 1; /* filling moves each start to the next group's */
    for (int32_t node = 0; node < node_count; node++) {
        number[label[node]] = number[label[node]] > 0 ? number[label[node]] : ++partition->count;
        partition->group_of[node] = number[label[node]] - 1;
        cursor[partition->group_of[node] + 1]++;
    }
    for (int32_t group = 0; group < partition->count; group++) {
        cursor[group + 1] += cursor[group];
    }
    for (int32_t node = 0; node < node_count; node++) {
        partition->nodes[cursor[partition->group_of[node]]++] = node;
    }
    return MDP_OK;
}
