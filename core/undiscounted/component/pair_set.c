#include "core/undiscounted/component/pair_set.h"

#include "core/base/error.h"

static void remove_one_pair(PairSet *set, int32_t pair) {
    if (!set->contains[pair]) {
        return;
    }
    int32_t node = set->submodel->pair_node[pair];
    set->contains[pair] = false;
    if (!set->is_changed[node]) {
        set->is_changed[node] = true;
        set->changed[set->changed_count++] = node;
    }
    if (row_get_length(&set->submodel->rows, pair) > 0 && --set->moving_count[node] == 0) {
        set->pending[set->pending_count++] = node;
    }
}

static void remove_pending_nodes(PairSet *set) {
    const mdp_rows *predecessors = &set->submodel->predecessors;
    while (set->pending_count > 0) {
        int32_t node = set->pending[--set->pending_count];
        for (int32_t k = predecessors->start[node]; k < predecessors->start[node + 1]; k++) {
            remove_one_pair(set, predecessors->next[k]);
        }
    }
}

void pair_set_remove(PairSet *set, int32_t pair) {
    remove_one_pair(set, pair);
    remove_pending_nodes(set);
}

mdp_code pair_set_create(Arena *arena, const Submodel *submodel, PairPredicate *predicate,
                         PairSet *set) {
    int32_t node_count = submodel->node_count;
    *set = (PairSet){.submodel = submodel};
    set->contains = ARENA_ARRAY(arena, bool, submodel->rows.count);
    set->moving_count = ARENA_ARRAY(arena, int32_t, node_count);
    set->pending = ARENA_ARRAY(arena, int32_t, node_count);
    set->changed = ARENA_ARRAY(arena, int32_t, node_count);
    set->is_changed = ARENA_ZEROS(arena, bool, node_count);
    RETURN_IF_ERROR(arena_get_status(arena));
    for (int32_t node = 0; node < node_count; node++) {
        int32_t count = 0;
        int32_t end = submodel->first_pair[node + 1];
        for (int32_t pair = submodel->first_pair[node]; pair < end; pair++) {
            set->contains[pair] = predicate(submodel, pair);
            count += set->contains[pair] && row_get_length(&submodel->rows, pair) > 0;
        }
        set->moving_count[node] = count;
        if (count == 0) {
            set->pending[set->pending_count++] = node;
        }
    }
    remove_pending_nodes(set);
    return MDP_OK;
}
