#include "core/program/explicit/rows.h"

#include "core/base/error.h"
#include "core/base/parallel_range.h"
#include "core/program/base/limits.h"
#include "core/program/explicit/patterns.h"

/* What a row is made from. */
typedef struct {
    int32_t pair; /* the first that has it */
    int32_t state;
} RowSource;

typedef struct {
    const mdp_context *context;
    const PairTable *pairs;
    const LayerGraph *graph;
    const Timing *timing;
    mdp_model_data *data;
    Patterns patterns;
    GridMap row_of; /* (element plus 1, offset index) -> row */
    ARRAY_OF(RowSource) sources;
} RowWriter;

/* A row that may stay in its state is that state's own. */
static mdp_code assign_row(RowWriter *writer, int32_t state, int32_t pair) {
    PairTiming timing = timing_describe_pair(writer->timing, writer->pairs, pair);
    int32_t own_row = MDP_NONE;
    int32_t *row = timing.event_share < 1
                       ? &own_row
                       : grid_map_insert(&writer->row_of, timing.element + 1,
                                         writer->pairs->offset_index.items[pair]);
    if (!row || (*row == MDP_NONE &&
                 !ARRAY_PUSH(writer->context, &writer->sources, (RowSource){pair, state}))) {
        return MDP_OUT_OF_MEMORY;
    }
    *row = *row == MDP_NONE ? (int32_t)writer->sources.count - 1 : *row;
    writer->data->pair_row[pair] = *row;
    return MDP_OK;
}

static mdp_code assign_rows(RowWriter *writer) {
    const PairTable *pairs = writer->pairs;
    writer->data->pair_row = mdp_allocate(writer->context, pairs->action.count, sizeof(int32_t));
    if (!writer->data->pair_row ||
        !grid_map_create(writer->context, (size_t)writer->graph->layers[0].element_count + 1,
                         pairs->offsets.count + 1, pairs->action.count, &writer->row_of)) {
        return MDP_OUT_OF_MEMORY;
    }
    for (int32_t state = 0; state < pairs->states->count; state++) {
        for (int32_t pair = pairs->first_pair[state]; pair < pairs->first_pair[state + 1]; pair++) {
            RETURN_IF_ERROR(assign_row(writer, state, pair));
            if (poll_should_stop(writer->context, pair, 8)) {
                return MDP_STOPPED;
            }
        }
    }
    grid_map_free(&writer->row_of);
    writer->data->rows = (int32_t)writer->sources.count;
    return MDP_OK;
}

static double get_row_length(const void *argument, int32_t row) {
    const RowWriter *writer = argument;
    PairTiming timing =
        timing_describe_pair(writer->timing, writer->pairs, writer->sources.items[row].pair);
    if (timing.element == MDP_NONE) {
        return 0;
    }
    const int32_t *start = &writer->patterns.start.items[timing.element];
    return start[1] - start[0] + (timing.event_share < 1);
}

static mdp_code allocate_rows(RowWriter *writer, Failure *failure) {
    mdp_model_data *data = writer->data;
    size_t row_count = (size_t)data->rows;
    data->row_start = mdp_allocate(writer->context, row_count + 1, sizeof(int32_t));
    data->done = mdp_allocate(writer->context, row_count, sizeof(double));
    if (!data->row_start || !data->done) {
        return MDP_OUT_OF_MEMORY;
    }
    double count = 0;
    data->row_start[0] = 0;
    for (int32_t row = 0; row < data->rows; row++) {
        count += get_row_length(writer, row);
        data->row_start[row + 1] = (int32_t)min_double(count, MAX_ENTRIES);
    }
    if (count + data->rows > MAX_ENTRIES) {
        return report_transition_count(writer->graph->plan, count + data->rows, failure);
    }
    data->next = mdp_allocate(writer->context, (size_t)count, sizeof(int32_t));
    data->probability = mdp_allocate(writer->context, (size_t)count, sizeof(double));
    return data->next && data->probability ? MDP_OK : MDP_OUT_OF_MEMORY;
}

static mdp_code write_row(const RowWriter *writer, int32_t row, Failure *failure) {
    const PairTable *pairs = writer->pairs;
    const Patterns *patterns = &writer->patterns;
    mdp_model_data *data = writer->data;
    RowSource source = writer->sources.items[row];
    PairTiming timing = timing_describe_pair(writer->timing, pairs, source.pair);
    if (timing.element == MDP_NONE) {
        data->done[row] = 1;
        return MDP_OK;
    }
    data->done[row] =
        timing.event_share * layer_graph_get_end_probability(writer->graph, timing.element);
    int32_t offset = pairs->offsets.items[pairs->offset_index.items[source.pair]];
    int32_t *next = data->next + data->row_start[row];
    double *probability = data->probability + data->row_start[row];
    const int32_t *start = &patterns->start.items[timing.element];
    for (int32_t k = start[0], end = start[1]; k < end; k++) {
        *probability++ = timing.event_share * patterns->probabilities.items[k];
        *next = state_find_by_code(pairs->states, offset + patterns->offsets.items[k]);
        if (*next++ == MDP_NONE) {
            report_excluded_state(pairs->states, offset + patterns->offsets.items[k], failure);
            pair_table_locate_failure(pairs, source.pair, failure);
            return failure->code;
        }
    }
    if (timing.event_share < 1) {
        *next = source.state;
        *probability = 1 - timing.event_share;
    }
    return MDP_OK;
}

static mdp_code write_row_block(const void *argument, Worker *worker) {
    for (int32_t row = worker->begin; row < worker->end; row++) {
        RETURN_IF_ERROR(write_row(argument, row, &worker->failure));
    }
    return MDP_OK;
}

static double get_row_weight(const void *argument, int32_t row) {
    const int32_t *start = &((const RowWriter *)argument)->data->row_start[row];
    return 8 + start[1] - start[0];
}

static void free_writer(RowWriter *writer) {
    patterns_free(&writer->patterns);
    grid_map_free(&writer->row_of);
    mdp_free(writer->sources.items);
}

mdp_code write_rows(const PairTable *pairs, const LayerGraph *graph, const Timing *timing,
                    mdp_model_data *data, Failure *failure) {
    [[gnu::cleanup(free_writer)]] RowWriter writer = {graph->arena.context, pairs, graph, timing,
                                                      .data = data};
    RETURN_IF_ERROR(assign_rows(&writer));
    RETURN_IF_ERROR(patterns_create(graph, &writer.patterns, failure));
    RETURN_IF_ERROR(allocate_rows(&writer, failure));
    Pass pass = {&writer, data->rows, 4, get_row_weight, .produce = write_row_block};
    return run_pass(writer.context, &pass, failure);
}
