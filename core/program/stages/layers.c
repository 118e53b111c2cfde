#include "core/program/stages/layers.h"

#include "core/base/compensated_sum.h"
#include "core/base/error.h"
#include "core/base/parallel_range.h"
#include "core/program/base/limits.h"

#include <string.h>

#define SCOPED_TUPLE_SET [[gnu::cleanup(tuple_set_free)]] TupleSet

/* Numbers the distinct projections of `elements` on `indices`. `*projections` is `elements` itself
 * if the projection keeps everything, and else `storage`. */
static mdp_code project_elements(const TupleSet *elements, const IndexArray *indices,
                                 TupleSet *storage, const TupleSet **projections,
                                 int32_t *projection_of) {
    bool is_identity = indices->count == (size_t)elements->width;
    *storage = (TupleSet){elements->context, .width = (int32_t)indices->count};
    *projections = is_identity ? elements : storage;
    for (int32_t element = 0; element < elements->count; element++) {
        double tuple[MAX_LIVE_VALUES];
        for (size_t i = 0; !is_identity && i < indices->count; i++) {
            tuple[i] = tuple_set_get(elements, element)[indices->items[i]];
        }
        projection_of[element] = is_identity ? element : tuple_set_add(storage, tuple);
        if (projection_of[element] == MDP_NONE) {
            return MDP_OUT_OF_MEMORY;
        }
        if (poll_should_stop(elements->context, element, 16 + indices->count)) {
            return MDP_STOPPED;
        }
    }
    return MDP_OK;
}

static bool link_element(Layer *layer, int32_t element, const TupleSet *batches, TupleSet *next) {
    const TupleSet *outputs = &layer->table.outputs;
    int32_t batch = layer->batch_of[element];
    int32_t count = 0;
    const Outcome *outcomes = layer_get_outcomes(layer, element, &count);
    for (int32_t i = 0; i < count; i++) {
        int32_t *target = grid_map_insert(&layer->targets, batch, outcomes[i].output);
        if (target && *target == MDP_NONE) {
            double tuple[MAX_LIVE_VALUES];
            memcpy(tuple, tuple_set_get(batches, batch), (size_t)batches->width * sizeof *tuple);
            memcpy(tuple + batches->width, tuple_set_get(outputs, outcomes[i].output),
                   (size_t)outputs->width * sizeof *tuple);
            *target = tuple_set_add(next, tuple);
        }
        if (!target || *target == MDP_NONE) {
            return false;
        }
    }
    return true;
}

/* Finds the elements of the next layer. */
static mdp_code link_layer(Layer *layer, const TupleSet *batches, TupleSet *next,
                           Failure *failure) {
    const mdp_context *context = next->context;
    size_t edge_count = 0;
    for (int32_t element = 0, count = 0; element < layer->element_count; element++) {
        layer_get_outcomes(layer, element, &count);
        edge_count += (size_t)count;
    }
    layer->edge_count = edge_count;
    if ((double)edge_count > MAX_EDGES) {
        return set_failure(failure, MDP_TOO_LARGE, layer->table.stage->draw->location,
                           "too many outcomes of a draw over all states: {}, and the limit is {}",
                           (double)edge_count, MAX_EDGES);
    }
    if (!grid_map_create(context, (size_t)batches->count, (size_t)layer->table.outputs.count,
                         edge_count, &layer->targets)) {
        return MDP_OUT_OF_MEMORY;
    }
    for (int32_t element = 0; element < layer->element_count; element++) {
        if (!link_element(layer, element, batches, next)) {
            return MDP_OUT_OF_MEMORY;
        }
        if (poll_should_stop(context, element, 1 + (edge_count / (size_t)layer->element_count))) {
            return MDP_STOPPED;
        }
    }
    tuple_set_free(&layer->table.outputs);
    return MDP_OK;
}

/* Replaces `*later`, which may be `elements`, with the elements of the next layer. A failure's
 * `state` is the index of a key. */
static mdp_code build_layer(LayerGraph *graph, int32_t index, int32_t period,
                            const TupleSet *elements, TupleSet *later, Failure *failure) {
    const mdp_context *context = graph->arena.context;
    const Stage *stage = &graph->plan->stages[index];
    Layer *layer = &graph->layers[index];
    layer->element_count = elements->count;
    layer->key_of = ARENA_ARRAY(&graph->arena, int32_t, (size_t)elements->count);
    layer->batch_of = ARENA_ARRAY(&graph->arena, int32_t, (size_t)elements->count);
    RETURN_IF_ERROR(arena_get_status(&graph->arena));
    SCOPED_TUPLE_SET key_storage = {};
    SCOPED_TUPLE_SET batch_storage = {};
    const TupleSet *keys = nullptr;
    const TupleSet *batches = nullptr;
    RETURN_IF_ERROR(project_elements(elements, &stage->read, &key_storage, &keys, layer->key_of));
    RETURN_IF_ERROR(
        project_elements(elements, &stage->kept, &batch_storage, &batches, layer->batch_of));
    layer->key_count = keys->count;
    layer->batch_count = batches->count;
    RETURN_IF_ERROR(
        outcome_table_create(context, graph->plan, stage, keys, period, &layer->table, failure));
    SCOPED_TUPLE_SET next = {context, .width = batches->width + layer->table.outputs.width};
    RETURN_IF_ERROR(link_layer(layer, batches, &next, failure));
    TupleSet previous = *later;
    *later = next;
    next = previous;
    return MDP_OK;
}

static bool leads_to(const Layer *layer, int32_t element, int32_t target) {
    int32_t count = 0;
    const Outcome *outcomes = layer_get_outcomes(layer, element, &count);
    for (int32_t i = 0; i < count; i++) {
        if (layer_get_target(layer, element, &outcomes[i]) == target) {
            return true;
        }
    }
    return false;
}

/* Replaces a key of the layer at `index` with a state and an action from which it is reached. */
static void trace_failure(const LayerGraph *graph, const PairTable *pairs, int32_t index,
                          Failure *failure) {
    int32_t element = 0;
    while (graph->layers[index].key_of[element] != failure->state) {
        element++;
    }
    while (index-- > 0) {
        int32_t target = element;
        for (element = 0; !leads_to(&graph->layers[index], element, target); element++) {
        }
    }
    int32_t pair = 0;
    while (pairs->element.items[pair] != element) {
        pair++;
    }
    pair_table_locate_failure(pairs, pair, failure);
}

typedef struct {
    const Layer *layer;
    size_t width;
    const double *later; /* by element of the next layer */
    double *result;
} ExpectationStep;

static mdp_code add_later_expectations(const void *argument, Worker *worker) {
    const ExpectationStep *step = argument;
    const Layer *layer = step->layer;
    for (int32_t element = worker->begin; element < worker->end; element++) {
        double *sums = step->result + ((size_t)element * step->width);
        memcpy(sums,
               layer->table.expectations.items + ((size_t)layer->key_of[element] * step->width),
               step->width * sizeof *sums);
        double abs_reward = fabs(sums[0]);
        int32_t count = 0;
        const Outcome *outcomes = layer_get_outcomes(layer, element, &count);
        for (int32_t i = 0; step->later && i < count; i++) {
            const double *later =
                step->later +
                ((size_t)layer_get_target(layer, element, &outcomes[i]) * step->width);
            abs_reward += outcomes[i].probability * fabs(later[0]);
            for (size_t k = 0; k < step->width; k++) {
                sums[k] += outcomes[i].probability * later[k];
            }
        }
        sums[0] = flush_rounding_error(sums[0], abs_reward);
    }
    return MDP_OK;
}

static double count_outcomes(const void *argument, int32_t element) {
    int32_t count = 0;
    layer_get_outcomes(((const ExpectationStep *)argument)->layer, element, &count);
    return 1 + count;
}

static mdp_code compute_expectations(LayerGraph *graph, Failure *failure) {
    const mdp_context *context = graph->arena.context;
    size_t width = (size_t)graph->plan->quantity_count + 1;
    for (int32_t index = graph->plan->stage_count; index-- > 0;) {
        const Layer *layer = &graph->layers[index];
        double *later = graph->expectations;
        graph->expectations =
            mdp_allocate(context, (size_t)layer->element_count, width * sizeof *later);
        ExpectationStep step = {layer, width, later, graph->expectations};
        Pass pass = {&step, layer->element_count, 2.0 * (double)width, count_outcomes,
                     .produce = add_later_expectations};
        mdp_code code = step.result ? run_pass(context, &pass, failure) : MDP_OUT_OF_MEMORY;
        mdp_free(later);
        RETURN_IF_ERROR(code);
    }
    return MDP_OK;
}

mdp_code layer_graph_create(const mdp_context *context, const PairTable *pairs, LayerGraph *graph,
                            Failure *failure) {
    const Plan *plan = pairs->states->plan;
    *graph = (LayerGraph){plan, .arena = {.context = context}};
    graph->layers = ARENA_ZEROS(&graph->arena, Layer, (size_t)plan->stage_count + 1);
    RETURN_IF_ERROR(arena_get_status(&graph->arena));
    const TupleSet *elements = &pairs->elements;
    SCOPED_TUPLE_SET later = {};
    for (int32_t index = 0; index < plan->stage_count; index++) {
        failure->state = MDP_NONE;
        mdp_code code = build_layer(graph, index, pairs->period, elements, &later, failure);
        elements = &later;
        if (code != MDP_OK && code != MDP_OUT_OF_MEMORY && failure->state != MDP_NONE) {
            trace_failure(graph, pairs, index, failure);
        }
        RETURN_IF_ERROR(code);
    }
    graph->layers[plan->stage_count].element_count = elements->count;
    return compute_expectations(graph, failure);
}

void layer_graph_free(LayerGraph *graph) {
    for (int32_t index = 0; graph->layers && index < graph->plan->stage_count; index++) {
        outcome_table_free(&graph->layers[index].table);
        grid_map_free(&graph->layers[index].targets);
    }
    mdp_free(graph->expectations);
    arena_free(&graph->arena);
    *graph = (LayerGraph){};
}
