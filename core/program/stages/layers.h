/* The draws of one period as a layered graph.
 *
 * A layer's elements are the tuples of live values that can occur before one draw. An element is a
 * key, which the draw reads, and a batch, which it passes on. So a draw is tabulated once for each
 * key, however many batches there are. The layer after the last draw has one element at most. */
#pragma once

#include "core/program/stages/outcomes.h"
#include "core/program/stages/pairs.h"

typedef struct {
    int32_t element_count, key_count, batch_count;
    size_t edge_count;          /* the outcomes of all elements */
    int32_t *key_of, *batch_of; /* [element_count] */
    OutcomeTable table;
    GridMap targets; /* (a batch, an outcome's output) -> an element of the next layer */
} Layer;

typedef struct {
    const Plan *plan;
    Arena arena;
    Layer *layers; /* [plan->stage_count + 1] the last has only its `element_count` */
    /* [elements of the first layer][quantity_count + 1] the expected amounts of all the draws,
     * then the probability of terminating; nullptr if there are no draws */
    double *expectations;
} LayerGraph;

/* The caller frees `graph`, even on failure. */
[[nodiscard]] mdp_code layer_graph_create(const mdp_context *context, const PairTable *pairs,
                                          LayerGraph *graph, Failure *failure);
void layer_graph_free(LayerGraph *graph);

static inline const Outcome *layer_get_outcomes(const Layer *layer, int32_t element,
                                                int32_t *count) {
    const int32_t *start = &layer->table.start.items[layer->key_of[element]];
    *count = start[1] - start[0];
    return *count > 0 ? layer->table.outcomes.items + start[0] : nullptr;
}

static inline int32_t layer_get_target(const Layer *layer, int32_t element,
                                       const Outcome *outcome) {
    return grid_map_get(&layer->targets, layer->batch_of[element], outcome->output);
}

/* The probability that the draws end the episode, from an element of the first layer. */
static inline double layer_graph_get_end_probability(const LayerGraph *graph, int32_t element) {
    size_t width = (size_t)graph->plan->quantity_count + 1;
    return graph->expectations ? graph->expectations[((size_t)element * width) + width - 1] : 0;
}
