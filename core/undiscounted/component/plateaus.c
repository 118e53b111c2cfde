#include "core/undiscounted/component/plateaus.h"

#include "core/undiscounted/component/end_components.h"

static int32_t find_root(int32_t *parent, int32_t node) {
    for (; parent[node] != node; node = parent[node]) {
        parent[node] = parent[parent[node]];
    }
    return node;
}

static void join_neighbours(const Proof *proof, double resolution, int32_t pair, int32_t *parent) {
    const Submodel *submodel = proof->evaluation->submodel;
    int32_t node = submodel->pair_node[pair];
    DoubleDouble own = proof->result[node].value;
    for (int32_t k = submodel->rows.start[pair]; k < submodel->rows.start[pair + 1]; k++) {
        int32_t next = submodel->rows.next[k];
        if (next < submodel->node_count &&
            fabs(double_double_subtract(proof->result[next].value, own)) <=
                resolution * fabs(own.high)) {
            int32_t root = find_root(parent, next);
            parent[root] = find_root(parent, node);
        }
    }
}

static mdp_code find_plateaus(Arena *arena, const Proof *proof, double resolution,
                              Partition *plateaus) {
    const Submodel *submodel = proof->evaluation->submodel;
    int32_t *parent = ARENA_ARRAY(arena, int32_t, submodel->node_count);
    RETURN_IF_ERROR(arena_get_status(arena));
    for (int32_t node = 0; node < submodel->node_count; node++) {
        parent[node] = node;
    }
    for (int32_t pair = 0; pair < submodel->rows.count; pair++) {
        RETURN_IF_ERROR(poll_cancellation(arena->context, pair, 8));
        if (submodel->reward[pair] == 0) {
            join_neighbours(proof, resolution, pair, parent);
        }
    }
    for (int32_t node = 0; node < submodel->node_count; node++) {
        parent[node] = find_root(parent, node);
    }
    return partition_create(arena, submodel->node_count, parent, plateaus);
}

/* Collapses the end components that merging has created into the plateaus too. */
static mdp_code add_end_components(Arena *arena, const Submodel *submodel, Partition *plateaus) {
    SCOPED_ARENA scratch = {.context = arena->context};
    Submodel merged;
    EndComponents ends;
    RETURN_IF_ERROR(submodel_collapse(&scratch, submodel, plateaus, nullptr, &merged));
    RETURN_IF_ERROR(end_components_find(&scratch, &merged, true, &ends));
    if (ends.count == 0) {
        return MDP_OK;
    }
    int32_t *label = plateaus->group_of;
    for (int32_t node = 0; node < submodel->node_count; node++) {
        label[node] = ends.partition.group_of[label[node]];
    }
    return partition_create(arena, submodel->node_count, label, plateaus);
}

/* Starts from the saved policy, as far as it is proper in `evaluation`. */
static mdp_code set_merged_policy(const Proof *proof, PolicyEvaluation *evaluation) {
    const Submodel *merged = evaluation->submodel;
    const int32_t *source_node = proof->evaluation->submodel->pair_node;
    RETURN_IF_ERROR(evaluation_search_start(evaluation, &(bool){}));
    for (int32_t pair = 0; pair < merged->rows.count; pair++) {
        int32_t source = merged->source_pair[pair];
        if (proof->policy[source_node[source]] == source) {
            evaluation->policy[merged->pair_node[pair]] = pair;
        }
    }
    return MDP_OK;
}

mdp_code find_upper_bound_by_merging(Proof *proof, double resolution) {
    SCOPED_ARENA arena = {.context = proof->evaluation->arena.context};
    const Submodel *submodel = proof->evaluation->submodel;
    Partition plateaus;
    RETURN_IF_ERROR(find_plateaus(&arena, proof, resolution, &plateaus));
    RETURN_IF_ERROR(add_end_components(&arena, submodel, &plateaus));
    proof->outcome = ITERATION_FAILED;
    if (plateaus.count == submodel->node_count ||
        submodel_has_internal_reward(submodel, &plateaus)) {
        return MDP_OK;
    }
    Submodel merged;
    RETURN_IF_ERROR(submodel_collapse(&arena, submodel, &plateaus, nullptr, &merged));
    SCOPED_EVALUATION evaluation = {};
    RETURN_IF_ERROR(evaluation_create(arena.context, &merged, &evaluation));
    evaluation.system.prefers_elimination = proof->evaluation->system.prefers_elimination;
    RETURN_IF_ERROR(set_merged_policy(proof, &evaluation));
    Proof relaxed = {&evaluation, merged.node_count, .cap = proof->cap};
    relaxed.result = ARENA_ARRAY(&arena, Estimate, merged.node_count);
    RETURN_IF_ERROR(proof_start(&arena, &relaxed));
    if (relaxed.outcome == ITERATION_STABLE) {
        RETURN_IF_ERROR(proof_find_upper_bound(&relaxed, 0));
    }
    for (int32_t node = 0; relaxed.outcome == ITERATION_STABLE && node < proof->node_count;
         node++) {
        proof->upper[node] = relaxed.upper[plateaus.group_of[node]];
    }
    proof->outcome = relaxed.outcome == ITERATION_STABLE ? ITERATION_STABLE : ITERATION_FAILED;
    return MDP_OK;
}
