#include "core/undiscounted/component/policy_search.h"

#include "core/base/error.h"
#include "core/base/heap.h"

/* The sums over a pair's settled successors. */
typedef struct {
    double value, mass;
} PartialSum;

typedef struct {
    const Submodel *submodel;
    PolicySearch options;
    int32_t *policy;
    PartialSum *sums; /* by pair */
    bool *is_settled; /* by node */
    IndexedHeap heap;
} Search;

/* A transition has a tiny cost even where rewards are 0, so that faster pairs win ties. */
static void offer_pair(Search *search, int32_t pair) {
    const PolicySearch *options = &search->options;
    const PartialSum *sum = &search->sums[pair];
    int32_t node = search->submodel->pair_node[pair];
    double reward = min_double(0, search->submodel->reward[pair] - options->gain);
    double inverse_mass = 1 / sum->mass;
    double value = (sum->value + (options->minimizes_steps ? -1 : reward)) * inverse_mass;
    value = max_double(-1e300, value - (1e-9 * fabs(value) + 1e-200) * inverse_mass);
    if (!heap_contains(&search->heap, node) || value > heap_get_key(&search->heap, node)) {
        search->policy[node] = pair;
        heap_set_key(&search->heap, node, value);
    }
}

static void update_predecessors(Search *search, int32_t node, double value, bool offers) {
    const mdp_rows *predecessors = &search->submodel->predecessors;
    const bool *is_allowed = search->options.is_allowed;
    for (int32_t k = predecessors->start[node]; k < predecessors->start[node + 1]; k++) {
        int32_t pair = predecessors->next[k];
        if (!search->is_settled[search->submodel->pair_node[pair]] &&
            (!is_allowed || is_allowed[pair])) {
            search->sums[pair].value += predecessors->probability[k] * value;
            search->sums[pair].mass += predecessors->probability[k];
            if (offers) {
                offer_pair(search, pair);
            }
        }
    }
}

/* Settles the boundary and the nodes that have a policy. Returns the number of those nodes. */
static int32_t settle_sources(Search *search, int32_t *order) {
    const Submodel *submodel = search->submodel;
    int32_t count = 0;
    for (int32_t node = 0; node < submodel->node_count; node++) {
        search->is_settled[node] = search->policy[node] != MDP_NONE;
        if (search->is_settled[node]) {
            order[count++] = node;
        }
    }
    for (int32_t i = 0; i < count; i++) {
        update_predecessors(search, order[i], 0, false);
    }
    for (int32_t node = submodel->node_count; node < submodel->size; node++) {
        double value = submodel->boundary[node - submodel->node_count].value.high;
        update_predecessors(search, node, search->options.minimizes_steps ? 0 : value, false);
    }
    for (int32_t pair = 0; pair < submodel->rows.count; pair++) {
        if (search->sums[pair].mass > 0) {
            double reward = max_double(0, submodel->reward[pair] - search->options.gain);
            search->sums[pair].value += search->options.minimizes_steps ? 0 : reward;
            offer_pair(search, pair);
        }
    }
    return count;
}

mdp_code search_policy(const mdp_context *context, const Submodel *submodel, PolicySearch options,
                       int32_t *policy, int32_t *order, int32_t *settled_count) {
    SCOPED_ARENA arena = {.context = context};
    Search search = {.submodel = submodel, .options = options};
    search.policy = policy;
    search.sums = ARENA_ZEROS(&arena, PartialSum, submodel->rows.count);
    search.is_settled = ARENA_ARRAY(&arena, bool, submodel->node_count);
    search.heap = heap_create(&arena, submodel->node_count);
    RETURN_IF_ERROR(arena_get_status(&arena));
    size_t node_work = 4 * submodel_get_node_work(submodel);
    for (*settled_count = settle_sources(&search, order); search.heap.count > 0;) {
        HeapEntry best = heap_pop(&search.heap);
        search.is_settled[best.item] = true;
        order[(*settled_count)++] = best.item;
        update_predecessors(&search, best.item, best.key, true);
        RETURN_IF_ERROR(poll_cancellation(context, *settled_count, node_work));
    }
    return MDP_OK;
}

void clear_policy(const Submodel *submodel, int32_t *policy) {
    for (int32_t node = 0; node < submodel->node_count; node++) {
        policy[node] = MDP_NONE;
    }
}
