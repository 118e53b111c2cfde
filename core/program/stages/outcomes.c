#include "core/program/stages/outcomes.h"

#include "core/base/compensated_sum.h"
#include "core/base/error.h"
#include "core/program/base/limits.h"

#include <string.h>

/* A record describes consecutive outcomes of one key that lead to the same point. The outputs are
 * followed by sums over those outcomes. */
enum { RECORD_KEY, RECORD_HAS_ENDED, RECORD_OFFSET, RECORD_OUTPUTS };
enum { SUM_PROBABILITY, SUM_ABS_REWARD, SUM_AMOUNTS };

/* The outcomes in the lanes of a worker's second workspace. */
typedef struct {
    const OutcomeTable *table;
    Worker *worker;
    int32_t count;
    int32_t keys[MAX_LANES];
    double probabilities[MAX_LANES];
} OutcomeLanes;

static size_t get_sums_index(const OutcomeTable *table) {
    return RECORD_OUTPUTS + (size_t)table->outputs.width;
}

static size_t get_record_width(const OutcomeTable *table) {
    return get_sums_index(table) + SUM_AMOUNTS + (size_t)table->plan->quantity_count;
}

/* Computes the draw's parameters for as many keys from `first` on as fit, and counts them. */
static mdp_code run_parameters(const OutcomeTable *table, Workspace *workspace, int32_t first,
                               int32_t end, int32_t *count) {
    *count =
        end - first < workspace->kernel->lane_count ? end - first : workspace->kernel->lane_count;
    for (int32_t lane = 0; lane < *count; lane++) {
        workspace_set_inputs(workspace, lane, 1, 0, tuple_set_get(table->keys, first + lane),
                             table->keys->width);
    }
    return workspace_run(workspace, table->period, *count);
}

static mdp_code estimate_sizes(const void *argument, Worker *worker) {
    const OutcomeTable *table = argument;
    const Draw *draw = table->stage->draw;
    Workspace *workspace = &worker->workspaces[0];
    RETURN_IF_ERROR(workspace_create(worker->context, &table->stage->parameters, workspace));
    for (int32_t first = worker->begin, count = 0; first < worker->end; first += count) {
        RETURN_IF_ERROR(run_parameters(table, workspace, first, worker->end, &count));
        for (int32_t lane = 0; lane < count; lane++) {
            double size = table->sizes[first + lane] =
                distribution_estimate_size(draw, workspace, lane);
            if (!(size <= MAX_LENGTH)) {
                set_failure(&worker->failure, MDP_TOO_LARGE, draw->location,
                            "too many outcomes of a draw: about {}, and the limit is {}; count in "
                            "larger units",
                            ceil(size), MAX_LENGTH);
                worker->failure.state = first + lane;
                return MDP_TOO_LARGE;
            }
        }
    }
    return MDP_OK;
}

static double get_size(const void *argument, int32_t key) {
    return ((const OutcomeTable *)argument)->sizes[key];
}

/* The record that a lane adds to: the latest one if it matches, and else a new one. */
static double *find_record(OutcomeLanes *lanes, int32_t lane) {
    const Workspace *workspace = &lanes->worker->workspaces[1];
    NumberArray *records = &lanes->worker->records;
    size_t width = get_record_width(lanes->table);
    size_t sums_index = get_sums_index(lanes->table);
    double *record = records->items + records->count;
    record[RECORD_KEY] = lanes->keys[lane];
    record[RECORD_HAS_ENDED] = workspace->has_ended[lane];
    record[RECORD_OFFSET] = workspace_get_channel(workspace, CHANNEL_NEXT_STATE)[lane];
    workspace_read_outputs(workspace, lane, 0, lanes->table->outputs.width,
                           record + RECORD_OUTPUTS);
    bool is_repeat = records->count > 0;
    for (size_t i = 0; is_repeat && i < sums_index; i++) {
        is_repeat = record[i] == (record - width)[i];
    }
    if (is_repeat) {
        return record - width;
    }
    for (size_t i = sums_index; i < width; i++) {
        record[i] = 0;
    }
    records->count += width;
    return record;
}

static mdp_code flush_lanes(OutcomeLanes *lanes) {
    const OutcomeTable *table = lanes->table;
    Worker *worker = lanes->worker;
    Workspace *workspace = &worker->workspaces[1];
    if (workspace_run(workspace, table->period, lanes->count) != MDP_OK) {
        worker->failure = workspace->failure;
        worker->failure.state = lanes->keys[workspace->failed_lane];
        return worker->failure.code;
    }
    if (!ARRAY_RESERVE(worker->context, &worker->records,
                       (size_t)lanes->count * get_record_width(table))) {
        return MDP_OUT_OF_MEMORY;
    }
    for (int32_t lane = 0; lane < lanes->count; lane++) {
        double *sums = find_record(lanes, lane) + get_sums_index(table);
        double probability = lanes->probabilities[lane];
        sums[SUM_PROBABILITY] += probability;
        sums[SUM_ABS_REWARD] +=
            probability * fabs(workspace_get_channel(workspace, CHANNEL_REWARD)[lane]);
        for (int32_t i = 0; i < table->plan->quantity_count; i++) {
            sums[SUM_AMOUNTS + i] +=
                probability * workspace_get_channel(workspace, get_amount_channel(i))[lane];
        }
    }
    lanes->count = 0;
    return MDP_OK;
}

static mdp_code add_outcome_lanes(OutcomeLanes *lanes, int32_t key) {
    const TupleSet *keys = lanes->table->keys;
    const Workspace *workspace = &lanes->worker->workspaces[1];
    const Distribution *distribution = &lanes->worker->distribution;
    double *results = workspace_get_column(workspace, keys->width);
    for (size_t i = 0; i < distribution->probabilities.count;) {
        int32_t first = lanes->count;
        for (;
             i < distribution->probabilities.count && lanes->count < workspace->kernel->lane_count;
             i++) {
            lanes->keys[lanes->count] = key;
            lanes->probabilities[lanes->count] = distribution->probabilities.items[i];
            results[lanes->count] = distribution->first + (double)i;
            lanes->count += distribution->probabilities.items[i] > 0;
        }
        workspace_set_inputs(workspace, first, lanes->count - first, 0, tuple_set_get(keys, key),
                             keys->width);
        if (lanes->count == workspace->kernel->lane_count) {
            RETURN_IF_ERROR(flush_lanes(lanes));
        }
    }
    return MDP_OK;
}

static mdp_code evaluate_outcomes(const void *argument, Worker *worker) {
    const OutcomeTable *table = argument;
    const Stage *stage = table->stage;
    Workspace *parameters = &worker->workspaces[0];
    RETURN_IF_ERROR(workspace_create(worker->context, &stage->parameters, parameters));
    RETURN_IF_ERROR(workspace_create(worker->context, &stage->outcome, &worker->workspaces[1]));
    OutcomeLanes lanes = {table, .worker = worker};
    for (int32_t first = worker->begin, count = 0; first < worker->end; first += count) {
        RETURN_IF_ERROR(run_parameters(table, parameters, first, worker->end, &count));
        for (int32_t lane = 0; lane < count; lane++) {
            RETURN_IF_ERROR(distribution_tabulate(worker->context, stage->draw, parameters, lane,
                                                  &worker->distribution));
            RETURN_IF_ERROR(add_outcome_lanes(&lanes, first + lane));
        }
    }
    return flush_lanes(&lanes);
}

/* Adds the records of `key` from `*index` on. Without any, no event can happen: the episode ends.
 */
static mdp_code add_row(OutcomeTable *table, const NumberArray *records, int32_t key,
                        size_t *index) {
    int32_t quantity_count = table->plan->quantity_count;
    double *expected = table->expectations.items + ((size_t)key * ((size_t)quantity_count + 1));
    size_t first = *index;
    double abs_reward = 0;
    memset(expected, 0, ((size_t)quantity_count + 1) * sizeof *expected);
    for (; *index < records->count && records->items[*index + RECORD_KEY] == key;
         *index += get_record_width(table)) {
        const double *record = records->items + *index;
        const double *sums = record + get_sums_index(table);
        abs_reward += sums[SUM_ABS_REWARD];
        for (int32_t i = 0; i < quantity_count; i++) {
            expected[i] += sums[SUM_AMOUNTS + i];
        }
        if (record[RECORD_HAS_ENDED] != 0) {
            expected[quantity_count] += sums[SUM_PROBABILITY];
            continue;
        }
        int32_t output = tuple_set_add(&table->outputs, record + RECORD_OUTPUTS);
        if (output == MDP_NONE) {
            return MDP_OUT_OF_MEMORY;
        }
        table->outcomes.items[table->outcomes.count++] =
            (Outcome){output, (int32_t)record[RECORD_OFFSET], sums[SUM_PROBABILITY]};
    }
    expected[0] = flush_rounding_error(expected[0], abs_reward);
    expected[quantity_count] += *index == first;
    table->start.items[key + 1] = (int32_t)table->outcomes.count;
    return MDP_OK;
}

static mdp_code add_rows(void *argument, Worker *worker) {
    OutcomeTable *table = argument;
    size_t count = worker->records.count / get_record_width(table);
    if (table->outcomes.count + count > MAX_ENTRIES) {
        return set_failure(&worker->failure, MDP_TOO_LARGE, table->stage->draw->location,
                           "too many outcomes of a draw over all states: the limit is {}",
                           MAX_ENTRIES, 0);
    }
    if (!ARRAY_RESERVE(worker->context, &table->outcomes, count + 1)) {
        return MDP_OUT_OF_MEMORY;
    }
    size_t index = 0;
    for (int32_t key = worker->begin; key < worker->end; key++) {
        RETURN_IF_ERROR(add_row(table, &worker->records, key, &index));
    }
    return MDP_OK;
}

mdp_code outcome_table_create(const mdp_context *context, const Plan *plan, const Stage *stage,
                              const TupleSet *keys, int32_t period, OutcomeTable *table,
                              Failure *failure) {
    size_t key_count = (size_t)keys->count;
    SCOPED_ARENA arena = {.context = context};
    *table = (OutcomeTable){plan,
                            stage,
                            keys,
                            period,
                            ARENA_ARRAY(&arena, double, key_count),
                            .outputs = {context, .width = (int32_t)stage->outcome.outputs.count}};
    if (arena.failed || !ARRAY_RESERVE(context, &table->start, key_count + 1) ||
        !ARRAY_RESERVE(context, &table->expectations,
                       key_count * ((size_t)plan->quantity_count + 1))) {
        return MDP_OUT_OF_MEMORY;
    }
    table->start.items[0] = 0;
    Location location = stage->draw->location;
    Pass estimation = {table, keys->count, stage->parameters.cost + 16, .produce = estimate_sizes,
                       .location = location};
    RETURN_IF_ERROR(run_pass(context, &estimation, failure));
    Pass evaluation = {table,    keys->count, stage->outcome.cost + 16, get_size, evaluate_outcomes,
                       add_rows, location};
    return run_pass(context, &evaluation, failure);
}

void outcome_table_free(OutcomeTable *table) {
    mdp_free(table->start.items);
    mdp_free(table->outcomes.items);
    mdp_free(table->expectations.items);
    tuple_set_free(&table->outputs);
    *table = (OutcomeTable){};
}
