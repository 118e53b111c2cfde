#include "core/program/stages/pairs.h"

#include "core/base/error.h"
#include "core/program/base/limits.h"

#include <string.h>

/* A record describes one pair. Its amounts are followed by its live values. */
enum { RECORD_STATE, RECORD_ACTION, RECORD_ELEMENT, RECORD_OFFSET, RECORD_AMOUNTS };
/* As a record's element, beside MDP_NONE for one that an earlier batch has not added. */
enum { ENDED_ELEMENT = -2 };

/* The candidate pairs in the lanes of a worker. */
typedef struct {
    const PairTable *pairs;
    Worker *worker;
    int32_t count;
    int32_t states[MAX_LANES], actions[MAX_LANES];
} PairLanes;

static size_t get_record_width(const PairTable *pairs) {
    return RECORD_AMOUNTS + (size_t)pairs->amount_count + (size_t)pairs->elements.width;
}

static double count_candidates(const void *argument, int32_t state) {
    const PairTable *pairs = argument;
    int32_t count = 0;
    if (!state_space_is_terminal(pairs->states, state)) {
        get_candidate_actions(pairs->actions, pairs->period, state, &count);
    }
    return count;
}

static void write_record(const PairLanes *lanes, int32_t lane, double *record) {
    const Workspace *workspace = &lanes->worker->workspaces[0];
    const Plan *plan = lanes->pairs->states->plan;
    record[RECORD_STATE] = lanes->states[lane];
    record[RECORD_ACTION] = lanes->actions[lane];
    record[RECORD_OFFSET] = workspace_get_channel(workspace, CHANNEL_NEXT_STATE)[lane];
    double *field = record + RECORD_AMOUNTS;
    for (int32_t is_rate = 0; is_rate <= plan->ir->info.continuous_time; is_rate++) {
        for (int32_t i = 0; i < lanes->pairs->quantity_count; i++) {
            *field++ = workspace_get_channel(workspace, get_amount_channel(i) + is_rate)[lane];
        }
    }
    if (plan->ir->info.continuous_time) {
        *field++ = workspace_get_output(workspace, plan->live_count)[lane];
    }
    workspace_read_outputs(workspace, lane, 0, plan->live_count, field);
    record[RECORD_ELEMENT] = workspace->has_ended[lane] != 0 ? ENDED_ELEMENT : MDP_NONE;
}

/* Does most of the hashing in parallel, since the set does not change while a batch runs. */
static void find_known_elements(const PairTable *pairs, double *records, size_t count) {
    size_t width = get_record_width(pairs);
    int32_t elements[MAX_LANES];
    tuple_set_find_all(&pairs->elements, records + RECORD_AMOUNTS + pairs->amount_count, width,
                       count, elements);
    for (size_t i = 0; i < count; i++) {
        double *element = &records[(i * width) + RECORD_ELEMENT];
        *element = *element == ENDED_ELEMENT ? ENDED_ELEMENT : elements[i];
    }
}

static mdp_code flush_lanes(PairLanes *lanes) {
    const PairTable *pairs = lanes->pairs;
    Worker *worker = lanes->worker;
    Workspace *workspace = &worker->workspaces[0];
    if (workspace_run(workspace, pairs->period, lanes->count) != MDP_OK) {
        worker->failure = workspace->failure;
        worker->failure.state =
            state_get_code(pairs->states, lanes->states[workspace->failed_lane]);
        worker->failure.action = lanes->actions[workspace->failed_lane];
        return worker->failure.code;
    }
    size_t width = get_record_width(pairs);
    if (!ARRAY_RESERVE(worker->context, &worker->records, ((size_t)lanes->count + 1) * width)) {
        return MDP_OUT_OF_MEMORY;
    }
    size_t first = worker->records.count;
    for (int32_t lane = 0; lane < lanes->count; lane++) {
        if (workspace->is_active[lane] + workspace->has_ended[lane] != 0) {
            write_record(lanes, lane, worker->records.items + worker->records.count);
            worker->records.count += width;
        }
    }
    find_known_elements(pairs, worker->records.items + first,
                        (worker->records.count - first) / width);
    lanes->count = 0;
    return MDP_OK;
}

static mdp_code add_candidates(PairLanes *lanes, int32_t state) {
    const PairTable *pairs = lanes->pairs;
    const Ir *ir = pairs->states->plan->ir;
    const Workspace *workspace = &lanes->worker->workspaces[0];
    int32_t remaining = 0;
    const int32_t *action = get_candidate_actions(pairs->actions, pairs->period, state, &remaining);
    while (remaining > 0) {
        int32_t count = workspace->kernel->lane_count - lanes->count;
        count = count < remaining ? count : remaining;
        load_state(ir, state_get_code(pairs->states, state), workspace, lanes->count, count);
        for (remaining -= count; count > 0; count--, action++) {
            workspace_set_inputs(workspace, lanes->count, 1, ir->info.state_variable_count,
                                 action_get_values(pairs->actions, *action),
                                 ir->info.decision_count);
            lanes->states[lanes->count] = state;
            lanes->actions[lanes->count++] = *action;
        }
        if (lanes->count == workspace->kernel->lane_count) {
            RETURN_IF_ERROR(flush_lanes(lanes));
        }
    }
    return MDP_OK;
}

static mdp_code evaluate_pairs(const void *argument, Worker *worker) {
    const PairTable *pairs = argument;
    RETURN_IF_ERROR(
        workspace_create(worker->context, &pairs->states->plan->pair, &worker->workspaces[0]));
    PairLanes lanes = {pairs, .worker = worker};
    for (int32_t state = worker->begin; state < worker->end; state++) {
        if (!state_space_is_terminal(pairs->states, state)) {
            RETURN_IF_ERROR(add_candidates(&lanes, state));
        }
    }
    return flush_lanes(&lanes);
}

static bool reserve_pairs(const mdp_context *context, PairTable *pairs, size_t count) {
    return ARRAY_RESERVE(context, &pairs->action, count) &&
           ARRAY_RESERVE(context, &pairs->element, count) &&
           ARRAY_RESERVE(context, &pairs->offset_index, count) &&
           ARRAY_RESERVE(context, &pairs->amounts, count * (size_t)pairs->amount_count);
}

static bool add_pair(PairTable *pairs, const double *record) {
    int32_t element = MDP_NONE;
    int32_t offset_index = 0;
    if (record[RECORD_ELEMENT] != ENDED_ELEMENT) {
        element =
            record[RECORD_ELEMENT] != MDP_NONE
                ? (int32_t)record[RECORD_ELEMENT]
                : tuple_set_add(&pairs->elements, record + RECORD_AMOUNTS + pairs->amount_count);
        offset_index = grid_map_number(&pairs->index_of_offset, (int32_t)record[RECORD_OFFSET],
                                       &pairs->offsets);
        if (element == MDP_NONE || offset_index == MDP_NONE) {
            return false;
        }
    }
    pairs->action.items[pairs->action.count++] = (int32_t)record[RECORD_ACTION];
    pairs->element.items[pairs->element.count++] = element;
    pairs->offset_index.items[pairs->offset_index.count++] = offset_index;
    for (int32_t i = 0; i < pairs->amount_count; i++) {
        pairs->amounts.items[pairs->amounts.count++] = record[RECORD_AMOUNTS + i];
    }
    return true;
}

static mdp_code report_no_action(const PairTable *pairs, int32_t state, Failure *failure) {
    const Ir *ir = pairs->states->plan->ir;
    set_failure(failure, MDP_NO_ACTION,
                locate_requirement(ir, LEVEL_DECISION, ir->decisions[0].location),
                "no action is available in this state; allow one, or exclude the state with "
                "require() or terminate() before the decisions",
                0, 0);
    failure->state = state_get_code(pairs->states, state);
    return MDP_NO_ACTION;
}

static mdp_code add_pairs(void *argument, Worker *worker) {
    PairTable *pairs = argument;
    size_t width = get_record_width(pairs);
    const double *records = worker->records.items;
    if (!reserve_pairs(worker->context, pairs, worker->records.count / width)) {
        return MDP_OUT_OF_MEMORY;
    }
    size_t i = 0;
    for (int32_t state = worker->begin; state < worker->end; state++) {
        for (; i < worker->records.count && records[i + RECORD_STATE] == state; i += width) {
            if (!add_pair(pairs, records + i)) {
                return MDP_OUT_OF_MEMORY;
            }
        }
        pairs->first_pair[state + 1] = (int32_t)pairs->action.count;
        if (pairs->first_pair[state + 1] == pairs->first_pair[state] &&
            !state_space_is_terminal(pairs->states, state)) {
            return report_no_action(pairs, state, &worker->failure);
        }
    }
    return MDP_OK;
}

mdp_code pair_table_create(const mdp_context *context, const StateSpace *states,
                           const ActionSpace *actions, int32_t period, bool keeps_measures,
                           PairTable *pairs, Failure *failure) {
    const Plan *plan = states->plan;
    bool is_continuous = plan->ir->info.continuous_time;
    int32_t quantity_count = keeps_measures || is_continuous ? plan->quantity_count : 1;
    *pairs = (PairTable){
        states,
        actions,
        period,
        quantity_count,
        is_continuous ? (2 * quantity_count) + 1 : quantity_count,
        mdp_allocate(context, (size_t)states->count + 1, sizeof(int32_t)),
        .elements = {context, .width = plan->live_count},
    };
    if (!pairs->first_pair) {
        return MDP_OUT_OF_MEMORY;
    }
    pairs->first_pair[0] = 0;
    Location location = plan->ir->decisions[0].location;
    double count = 0;
    for (int32_t state = 0; state < states->count; state++) {
        count += count_candidates(pairs, state);
    }
    if (count + states->count > MAX_ENTRIES) {
        return set_failure(failure, MDP_TOO_LARGE, location,
                           "too many states and pairs of a state and an action: {}, and the limit "
                           "is {}",
                           count + states->count, MAX_ENTRIES);
    }
    if (!reserve_pairs(context, pairs, plan->pair.can_exclude ? 1 : (size_t)count + 1) ||
        !grid_map_create(context, 1, (size_t)plan->ir->combination_count, (size_t)count,
                         &pairs->index_of_offset)) {
        return MDP_OUT_OF_MEMORY;
    }
    Pass pass = {pairs,     states->count, plan->pair.cost + 32, count_candidates, evaluate_pairs,
                 add_pairs, location};
    mdp_code code = run_pass(context, &pass, failure);
    grid_map_free(&pairs->index_of_offset);
    return code;
}

void pair_table_free(PairTable *pairs) {
    mdp_free(pairs->first_pair);
    mdp_free(pairs->action.items);
    mdp_free(pairs->element.items);
    mdp_free(pairs->offset_index.items);
    mdp_free(pairs->amounts.items);
    mdp_free(pairs->offsets.items);
    tuple_set_free(&pairs->elements);
    grid_map_free(&pairs->index_of_offset);
    *pairs = (PairTable){};
}

void pair_table_locate_failure(const PairTable *pairs, int32_t pair, Failure *failure) {
    int32_t state = 0;
    while (pairs->first_pair[state + 1] <= pair) {
        state++;
    }
    failure->state = state_get_code(pairs->states, state);
    failure->action = pairs->action.items[pair];
}
