/* Goes backwards through the layers: an element's pattern is the weighted sum of its targets'. */
#include "core/program/explicit/patterns.h"

#include "core/base/error.h"
#include "core/program/base/limits.h"
#include "core/sparse/csr.h"

#include <string.h>

/* Entries are summed in a dense array if it has at most this many cells for each of them. */
constexpr double MAX_CELLS_PER_ENTRY = 4;

typedef struct {
    const Plan *plan;
    const Layer *layer;
    const Patterns *later;
    Patterns *result;
} Composition;

/* The entries of all the targets of one element. */
typedef struct {
    size_t count;
    int32_t low, high; /* of their offsets */
    bool is_ascending;
} EntrySummary;

mdp_code report_transition_count(const Plan *plan, double count, Failure *failure) {
    return set_failure(failure, MDP_TOO_LARGE,
                       plan->stage_count > 0 ? plan->stages[0].draw->location : (Location){},
                       "too many transitions: {} or more, and the limit is {}", count, MAX_ENTRIES);
}

static EntrySummary summarize_entries(const Composition *composition, int32_t element) {
    const Patterns *later = composition->later;
    EntrySummary summary = {0, INT32_MAX, -1, true};
    int32_t count = 0;
    const Outcome *outcomes = layer_get_outcomes(composition->layer, element, &count);
    for (int32_t i = 0; i < count; i++) {
        const int32_t *start =
            &later->start.items[layer_get_target(composition->layer, element, &outcomes[i])];
        if (start[0] < start[1]) {
            int32_t low = outcomes[i].offset + later->offsets.items[start[0]];
            int32_t high = outcomes[i].offset + later->offsets.items[start[1] - 1];
            summary.count += (size_t)(start[1] - start[0]);
            summary.is_ascending &= low > summary.high;
            summary.low = low < summary.low ? low : summary.low;
            summary.high = high > summary.high ? high : summary.high;
        }
    }
    return summary;
}

static double count_entries(const void *composition, int32_t element) {
    return 1 + (double)summarize_entries(composition, element).count;
}

/* Lists the entries in `offsets` and `probabilities`; or without `offsets`, adds each probability
 * to probabilities[offset - low]. */
static void gather_entries(const Composition *composition, int32_t element, int32_t low,
                           int32_t *offsets, double *probabilities) {
    const Patterns *later = composition->later;
    int32_t count = 0;
    const Outcome *outcomes = layer_get_outcomes(composition->layer, element, &count);
    for (const Outcome *outcome = outcomes; count > 0; count--, outcome++) {
        const int32_t *start =
            &later->start.items[layer_get_target(composition->layer, element, outcome)];
        for (int32_t k = start[0], end = start[1]; k < end; k++) {
            int32_t offset = outcome->offset + later->offsets.items[k];
            double probability = outcome->probability * later->probabilities.items[k];
            if (offsets) {
                *offsets++ = offset;
                *probabilities++ = probability;
            } else {
                probabilities[offset - low] += probability;
            }
        }
    }
}

/* Writes an element's pattern, and returns its length. */
static int32_t compose_pattern(const Composition *composition, int32_t element,
                               EntrySummary summary, size_t cell_count, int32_t *offsets,
                               double *probabilities) {
    if (cell_count == 0) {
        gather_entries(composition, element, 0, offsets, probabilities);
        mdp_rows row = {0, (int32_t[]){0, 0}, offsets, probabilities};
        return summary.is_ascending ? (int32_t)summary.count
                                    : rows_finish_row(&row, (int32_t)summary.count);
    }
    memset(probabilities, 0, cell_count * sizeof *probabilities);
    gather_entries(composition, element, summary.low, nullptr, probabilities);
    int32_t length = 0;
    for (size_t i = 0; i < cell_count; i++) {
        offsets[length] = summary.low + (int32_t)i;
        probabilities[length] = probabilities[i];
        length += probabilities[i] > 0;
    }
    return length;
}

/* The records are the patterns' lengths, and the worker's scratch arrays hold their entries. */
static mdp_code compose_patterns(const void *argument, Worker *worker) {
    worker->indices.count = worker->numbers.count = 0;
    for (int32_t element = worker->begin; element < worker->end; element++) {
        EntrySummary summary = summarize_entries(argument, element);
        double extent = (double)summary.high - summary.low + 1;
        bool is_dense =
            !summary.is_ascending && extent <= MAX_CELLS_PER_ENTRY * (double)summary.count;
        size_t cell_count = is_dense ? (size_t)extent : 0;
        size_t capacity = (is_dense ? cell_count : summary.count) + 1;
        if (!ARRAY_RESERVE(worker->context, &worker->indices, capacity) ||
            !ARRAY_RESERVE(worker->context, &worker->numbers, capacity)) {
            return MDP_OUT_OF_MEMORY;
        }
        int32_t length = compose_pattern(argument, element, summary, cell_count,
                                         worker->indices.items + worker->indices.count,
                                         worker->numbers.items + worker->numbers.count);
        worker->indices.count = worker->numbers.count += (size_t)length;
        if (!ARRAY_PUSH(worker->context, &worker->records, length)) {
            return MDP_OUT_OF_MEMORY;
        }
    }
    return MDP_OK;
}

static mdp_code append_patterns(void *argument, Worker *worker) {
    const Composition *composition = argument;
    Patterns *result = composition->result;
    size_t count = worker->indices.count;
    if (result->offsets.count + count > MAX_ENTRIES) {
        return report_transition_count(composition->plan, (double)(result->offsets.count + count),
                                       &worker->failure);
    }
    if (!ARRAY_RESERVE(worker->context, &result->offsets, count + 1) ||
        !ARRAY_RESERVE(worker->context, &result->probabilities, count + 1)) {
        return MDP_OUT_OF_MEMORY;
    }
    memcpy(result->offsets.items + result->offsets.count, worker->indices.items,
           count * sizeof(int32_t));
    memcpy(result->probabilities.items + result->offsets.count, worker->numbers.items,
           count * sizeof(double));
    result->probabilities.count = result->offsets.count += count;
    for (int32_t element = worker->begin; element < worker->end; element++) {
        result->start.items[element + 1] =
            result->start.items[element] + (int32_t)worker->records.items[element - worker->begin];
    }
    return MDP_OK;
}

mdp_code patterns_create(const LayerGraph *graph, Patterns *patterns, Failure *failure) {
    const mdp_context *context = graph->arena.context;
    *patterns = (Patterns){};
    if (!ARRAY_PUSH(context, &patterns->start, 0) || !ARRAY_PUSH(context, &patterns->start, 1) ||
        !ARRAY_PUSH(context, &patterns->offsets, 0) ||
        !ARRAY_PUSH(context, &patterns->probabilities, 1)) {
        return MDP_OUT_OF_MEMORY;
    }
    for (int32_t index = graph->plan->stage_count; index-- > 0;) {
        const Layer *layer = &graph->layers[index];
        [[gnu::cleanup(patterns_free)]] Patterns later = *patterns;
        *patterns = (Patterns){};
        if (!ARRAY_RESERVE(context, &patterns->start, (size_t)layer->element_count + 1)) {
            return MDP_OUT_OF_MEMORY;
        }
        patterns->start.items[0] = 0;
        Composition composition = {graph->plan, layer, &later, patterns};
        Pass pass = {&composition,
                     layer->element_count,
                     8,
                     count_entries,
                     compose_patterns,
                     append_patterns,
                     layer->table.stage->draw->location};
        RETURN_IF_ERROR(run_pass(context, &pass, failure));
    }
    return MDP_OK;
}

void patterns_free(Patterns *patterns) {
    mdp_free(patterns->start.items);
    mdp_free(patterns->offsets.items);
    mdp_free(patterns->probabilities.items);
    *patterns = (Patterns){};
}
