/* Each round finds the strongly connected components of the remaining pairs and removes the pairs
 * between them. A component that loses no pair is an end component. */
#include "core/undiscounted/component/end_components.h"

#include "core/base/error.h"
#include "core/graph/components.h"
#include "core/undiscounted/component/pair_set.h"

#include <string.h>

typedef struct {
    const mdp_context *context;
    const Submodel *submodel;
    PairSet pairs;
    int32_t *active; /* the nodes that can move on and are in no known end component */
    int32_t active_count;
    int32_t *index_of; /* by node: its index in `active`; between rounds, in a search's queue */
    int32_t *root;     /* by node: a node that represents its end component */
} Decomposition;

static bool has_no_exit(const Submodel *submodel, int32_t pair) {
    const mdp_rows *rows = &submodel->rows;
    bool stays = true;
    for (int32_t k = rows->start[pair]; k < rows->start[pair + 1]; k++) {
        stays &= rows->next[k] < submodel->node_count;
    }
    return stays;
}

static bool has_no_exit_or_reward(const Submodel *submodel, int32_t pair) {
    return submodel->reward[pair] == 0 && has_no_exit(submodel, pair);
}

static void drop_resolved_nodes(Decomposition *decomposition) {
    int32_t count = 0;
    for (int32_t i = 0; i < decomposition->active_count; i++) {
        int32_t node = decomposition->active[i];
        if (decomposition->pairs.moving_count[node] > 0 && decomposition->root[node] == MDP_NONE) {
            decomposition->index_of[node] = count;
            decomposition->active[count++] = node;
        }
    }
    decomposition->active_count = count;
}

static mdp_code find_active_components(Arena *arena, const Decomposition *decomposition,
                                       Components *components) {
    const Submodel *submodel = decomposition->submodel;
    const mdp_rows *rows = &submodel->rows;
    mdp_rows graph = {.count = decomposition->active_count};
    graph.start = ARENA_ZEROS(arena, int32_t, (size_t)graph.count + 1);
    graph.next = ARENA_ARRAY(arena, int32_t, rows->start[rows->count]);
    RETURN_IF_ERROR(arena_get_status(arena));
    for (int32_t i = 0, end = 0; i < graph.count; i++) {
        const int32_t *first_pair = &submodel->first_pair[decomposition->active[i]];
        for (int32_t pair = first_pair[0]; pair < first_pair[1]; pair++) {
            int32_t row_end = decomposition->pairs.contains[pair] ? rows->start[pair + 1] : 0;
            for (int32_t k = rows->start[pair]; k < row_end; k++) {
                graph.next[end++] = decomposition->index_of[rows->next[k]];
            }
        }
        graph.start[i + 1] = end;
    }
    CsrView view = csr_view_create(&graph);
    return components_find(arena, &view, components);
}

static void remove_crossing_pairs(Decomposition *decomposition, const Components *components,
                                  int32_t index) {
    const mdp_rows *rows = &decomposition->submodel->rows;
    const int32_t *first_pair = &decomposition->submodel->first_pair[decomposition->active[index]];
    for (int32_t pair = first_pair[0]; pair < first_pair[1]; pair++) {
        for (int32_t k = rows->start[pair];
             decomposition->pairs.contains[pair] && k < rows->start[pair + 1]; k++) {
            if (components->component_of[decomposition->index_of[rows->next[k]]] !=
                components->component_of[index]) {
                pair_set_remove(&decomposition->pairs, pair);
            }
        }
    }
}

static void record_if_unchanged(Decomposition *decomposition, const int32_t *members,
                                int32_t count) {
    const int32_t *active = decomposition->active;
    bool is_changed = false;
    for (int32_t i = 0; i < count; i++) {
        is_changed |= decomposition->pairs.is_changed[active[members[i]]];
    }
    for (int32_t i = 0; !is_changed && i < count; i++) {
        decomposition->root[active[members[i]]] = active[members[0]];
    }
}

static int32_t pop_changed_node(PairSet *pairs) {
    int32_t node = pairs->changed[--pairs->changed_count];
    pairs->is_changed[node] = false;
    return node;
}

static mdp_code run_round(Decomposition *decomposition) {
    SCOPED_ARENA arena = {.context = decomposition->context};
    Components components;
    while (decomposition->pairs.changed_count > 0) {
        pop_changed_node(&decomposition->pairs);
    }
    RETURN_IF_ERROR(find_active_components(&arena, decomposition, &components));
    for (int32_t i = 0; components.count > 1 && i < decomposition->active_count; i++) {
        remove_crossing_pairs(decomposition, &components, i);
    }
    for (int32_t i = 0; i < components.count; i++) {
        record_if_unchanged(decomposition, components.states + components.start[i],
                            components.start[i + 1] - components.start[i]);
    }
    return MDP_OK;
}

/* A sparse set of nodes, whose `index_of` needs no initialization. */
typedef struct {
    int32_t *nodes, *index_of;
    int32_t count, capacity;
} Closure;

static bool closure_contains(const Closure *closure, int32_t node) {
    int32_t index = closure->index_of[node];
    return index < closure->count && closure->nodes[index] == node;
}

/* Returns false if the closure is full. */
static bool closure_add(Closure *closure, int32_t node) {
    if (!closure_contains(closure, node)) {
        closure->index_of[node] = closure->count;
        closure->nodes[closure->count++] = node;
    }
    return closure->count < closure->capacity;
}

/* Collects the nodes that `start` can reach. Returns false if they do not fit. */
static bool find_closure(const PairSet *pairs, int32_t start, Closure *closure) {
    const mdp_rows *rows = &pairs->submodel->rows;
    closure->count = 0;
    bool fits = closure_add(closure, start);
    for (int32_t head = 0; fits && head < closure->count; head++) {
        const int32_t *first_pair = &pairs->submodel->first_pair[closure->nodes[head]];
        for (int32_t pair = first_pair[0]; pair < first_pair[1]; pair++) {
            int32_t end = pairs->contains[pair] ? rows->start[pair + 1] : 0;
            for (int32_t k = rows->start[pair]; fits && k < end; k++) {
                fits = closure_add(closure, rows->next[k]);
            }
        }
    }
    return fits;
}

/* Returns whether any pair entered the closure. No end component can contain such a pair. */
static bool remove_entering_pairs(PairSet *pairs, const Closure *closure) {
    const mdp_rows *predecessors = &pairs->submodel->predecessors;
    bool is_entered = false;
    for (int32_t i = 0; i < closure->count; i++) {
        const int32_t *start = &predecessors->start[closure->nodes[i]];
        for (int32_t k = start[0]; k < start[1]; k++) {
            int32_t pair = predecessors->next[k];
            if (pairs->contains[pair] &&
                !closure_contains(closure, pairs->submodel->pair_node[pair])) {
                is_entered = true;
                pair_set_remove(pairs, pair);
            }
        }
    }
    return is_entered;
}

/* A chain of small end components would need a round for each. Short searches from the nodes that
 * lost a pair split them off. The searches that fail cost at most as much as one round. */
static mdp_code split_small_closures(Decomposition *decomposition) {
    SCOPED_ARENA arena = {.context = decomposition->context};
    PairSet *pairs = &decomposition->pairs;
    int32_t credit = decomposition->active_count;
    Closure closure = {.index_of = decomposition->index_of, .capacity = 2 + (int32_t)sqrt(credit)};
    closure.nodes = ARENA_ARRAY(&arena, int32_t, closure.capacity);
    RETURN_IF_ERROR(arena_get_status(&arena));
    size_t node_work = submodel_get_node_work(decomposition->submodel);
    while (credit > 0 && pairs->changed_count > 0) {
        int32_t node = pop_changed_node(pairs);
        if (!find_closure(pairs, node, &closure) || !remove_entering_pairs(pairs, &closure)) {
            credit -= closure.count;
        }
        RETURN_IF_ERROR(check_cancellation(arena.context, node_work * (size_t)closure.count));
    }
    return MDP_OK;
}

static mdp_code create_partition(Arena *arena, const Decomposition *decomposition,
                                 EndComponents *result) {
    const Submodel *submodel = decomposition->submodel;
    int32_t *root = decomposition->root;
    for (int32_t node = 0; node < submodel->node_count; node++) {
        root[node] = root[node] == MDP_NONE ? node : root[node];
    }
    result->is_end_component = ARENA_ZEROS(arena, bool, submodel->node_count);
    RETURN_IF_ERROR(partition_create(arena, submodel->node_count, root, &result->partition));
    for (int32_t pair = 0; pair < submodel->rows.count; pair++) {
        int32_t group = result->partition.group_of[submodel->pair_node[pair]];
        result->count += result->is_internal[pair] && !result->is_end_component[group];
        result->is_end_component[group] |= result->is_internal[pair];
    }
    return MDP_OK;
}

mdp_code end_components_find(Arena *arena, const Submodel *submodel, bool requires_zero_reward,
                             EndComponents *result) {
    SCOPED_ARENA scratch = {.context = arena->context};
    int32_t node_count = submodel->node_count;
    Decomposition decomposition = {arena->context, submodel, .active_count = node_count};
    decomposition.active = ARENA_ARRAY(&scratch, int32_t, node_count);
    decomposition.index_of = ARENA_ZEROS(&scratch, int32_t, node_count);
    decomposition.root = ARENA_ARRAY(&scratch, int32_t, node_count);
    RETURN_IF_ERROR(arena_get_status(&scratch));
    RETURN_IF_ERROR(pair_set_create(arena, submodel,
                                    requires_zero_reward ? has_no_exit_or_reward : has_no_exit,
                                    &decomposition.pairs));
    *result = (EndComponents){.is_internal = decomposition.pairs.contains};
    if (!memchr(result->is_internal, true, (size_t)submodel->rows.count)) {
        return MDP_OK;
    }
    for (int32_t node = 0; node < node_count; node++) {
        decomposition.active[node] = node;
        decomposition.root[node] = MDP_NONE;
    }
    for (drop_resolved_nodes(&decomposition); decomposition.active_count > 0;
         drop_resolved_nodes(&decomposition)) {
        RETURN_IF_ERROR(run_round(&decomposition));
        RETURN_IF_ERROR(split_small_closures(&decomposition));
    }
    return create_partition(arena, &decomposition, result);
}

static bool accept_pair(const Submodel *, int32_t) {
    return true;
}

/* With the end components collapsed, a policy reaches the boundary unless it gets to a node that
 * cannot move on. */
mdp_code find_proper_nodes(const mdp_context *context, const Submodel *submodel, bool *is_proper) {
    SCOPED_ARENA arena = {.context = context};
    EndComponents ends;
    Submodel quotient = *submodel;
    PairSet pairs;
    RETURN_IF_ERROR(end_components_find(&arena, submodel, false, &ends));
    if (ends.count > 0) {
        RETURN_IF_ERROR(submodel_collapse(&arena, submodel, &ends.partition, nullptr, &quotient));
    }
    RETURN_IF_ERROR(pair_set_create(&arena, &quotient, accept_pair, &pairs));
    for (int32_t node = 0; node < submodel->node_count; node++) {
        is_proper[node] = pairs.moving_count[end_components_get_group(&ends, node)] > 0;
    }
    return MDP_OK;
}
