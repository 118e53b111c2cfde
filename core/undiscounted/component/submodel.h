/* A subset of a model's states, renumbered as nodes, with the states outside it as a boundary of
 * known values. Self-loops are dropped, so a row sums to the probability of leaving its node. */
#pragma once

#include "core/graph/partition.h"
#include "core/sparse/csr.h"
#include "core/undiscounted/component/estimate.h"

typedef struct {
    int32_t node_count;
    int32_t size;          /* the nodes, followed by the boundary nodes */
    int32_t *first_pair;   /* [node_count + 1] */
    mdp_rows rows;         /* by pair, unsorted; row `rows.count` exists and is empty */
    double *reward;        /* by pair */
    int32_t *pair_node;    /* by pair */
    int32_t *source_pair;  /* by pair: its index in the model that it was copied from */
    Estimate *boundary;    /* [size - node_count] */
    mdp_rows predecessors; /* by node: the pairs that lead to it, with their probabilities */
} Submodel;

/* Prefetches for a loop over states[count] that has reached `index`. Each array is addressed
 * through the one before it, so each is fetched for a nearer state. */
[[gnu::always_inline]] static inline void
prefetch_states(const mdp_model *model, const int32_t *states, int32_t index, int32_t count) {
    constexpr ptrdiff_t stride = COMPONENT_PREFETCH_STATES;
    if (index < count - 4 * stride) {
        const int32_t *ahead = states + index;
        __builtin_prefetch(&model->first_pair[ahead[4 * stride]]);
        __builtin_prefetch(&model->row[model->first_pair[ahead[3 * stride]]]);
        __builtin_prefetch(&model->reward[model->first_pair[ahead[3 * stride]]]);
        __builtin_prefetch(&model->rows.start[model->row[model->first_pair[ahead[2 * stride]]]]);
        int32_t entry = model->rows.start[model->row[model->first_pair[ahead[stride]]]];
        __builtin_prefetch(&model->rows.next[entry]);
        __builtin_prefetch(&model->rows.probability[entry]);
    }
}

/* A model and the buffers with which submodels are extracted from it. */
typedef struct {
    const mdp_model *model;
    const Estimate *estimates; /* [size] nullptr omits every pair that can leave the subset */
    int32_t *node_of;          /* [size] MDP_NONE between calls */
    int32_t *boundary_states;  /* [size] */
} SubmodelSource;

/* Sets `arena->failed` on allocation failure. */
SubmodelSource submodel_source_create(Arena *arena, const mdp_model *model,
                                      const Estimate *estimates);

/* Node i is states[i]. Omits pairs with a reward or a successor's value of minus infinity. */
[[nodiscard]] mdp_code submodel_extract(Arena *arena, const SubmodelSource *source,
                                        const int32_t *states, int32_t count, Submodel *submodel);

/* Merges each group into one node, and omits the pairs that stay inside their group. Where
 * stop_value[group] is not nullptr, the node gets a pair that ends with that value, whose
 * `source_pair` is MDP_NONE. `stop_value` itself may be nullptr. */
[[nodiscard]] mdp_code submodel_collapse(Arena *arena, const Submodel *source,
                                         const Partition *partition,
                                         const Estimate *const *stop_value, Submodel *quotient);

/* Whether collapsing would omit a pair with a positive reward. */
bool submodel_has_internal_reward(const Submodel *submodel, const Partition *partition);

static inline Successors submodel_get_exits(const Submodel *submodel, int32_t pair) {
    return (Successors){&submodel->rows, pair, MDP_NONE, submodel->node_count, submodel->boundary};
}

/* Sums the pair's reward and the estimates of the boundary nodes that it leads to. */
static inline BoundedAdvantage submodel_sum_exits(const Submodel *submodel, int32_t pair) {
    DoubleDouble zero = {};
    return bound_advantage(submodel_get_exits(submodel, pair),
                           advantage_create(submodel->reward[pair], zero), zero);
}

static inline Advantage submodel_compute_advantage(const Submodel *submodel, int32_t node,
                                                   int32_t pair, const DoubleDouble *value,
                                                   DoubleDouble gain) {
    const mdp_rows *rows = &submodel->rows;
    Advantage advantage = advantage_create(submodel->reward[pair], gain);
    for (int32_t k = rows->start[pair]; k < rows->start[pair + 1]; k++) {
        advantage_add(&advantage, rows->probability[k], value[rows->next[k]], value[node]);
    }
    return advantage;
}

/* The mean number of array elements that a pass over one node's pairs reads. */
static inline size_t submodel_get_node_work(const Submodel *submodel) {
    const mdp_rows *rows = &submodel->rows;
    return ((size_t)rows->count + (size_t)rows->start[rows->count]) / (size_t)submodel->size + 1;
}
