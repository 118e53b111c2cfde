#include "core/program/stages/states.h"

#include "core/base/error.h"

#include <string.h>

/* A record is a state's code, whether it is terminal, its terminal value, and its measures. */
enum { RECORD_CODE, RECORD_IS_TERMINAL, RECORD_VALUE, RECORD_MEASURES };

static size_t get_record_width(const Plan *plan) {
    return RECORD_VALUE + (size_t)plan->quantity_count;
}

static mdp_code record_lanes(const Plan *plan, Worker *worker, int32_t first, int32_t count) {
    const Workspace *workspace = &worker->workspaces[0];
    if (!ARRAY_RESERVE(worker->context, &worker->records, (size_t)count * get_record_width(plan))) {
        return MDP_OUT_OF_MEMORY;
    }
    for (int32_t lane = 0; lane < count; lane++) {
        double has_ended = workspace->has_ended[lane];
        if (workspace->is_active[lane] + has_ended == 0) {
            continue;
        }
        double *record = worker->records.items + worker->records.count;
        worker->records.count += get_record_width(plan);
        record[RECORD_CODE] = first + lane;
        record[RECORD_IS_TERMINAL] = has_ended;
        for (int32_t i = 0; i < plan->quantity_count; i++) {
            record[RECORD_VALUE + i] =
                workspace_get_channel(workspace, get_amount_channel(i))[lane];
        }
        if (has_ended == 0) {
            record[RECORD_VALUE] = workspace_get_channel(workspace, CHANNEL_TERMINAL_VALUE)[lane];
        }
    }
    return MDP_OK;
}

static mdp_code examine_codes(const void *state, Worker *worker) {
    const Plan *plan = ((const StateSpace *)state)->plan;
    Workspace *workspace = &worker->workspaces[0];
    RETURN_IF_ERROR(workspace_create(worker->context, &plan->state, workspace));
    for (int32_t first = worker->begin, count = 0; first < worker->end; first += count) {
        count = worker->end - first;
        count = count < plan->state.lane_count ? count : plan->state.lane_count;
        for (int32_t lane = 0; lane < count; lane++) {
            load_state(plan->ir, first + lane, workspace, lane, 1);
        }
        if (workspace_run(workspace, 0, count) != MDP_OK) {
            worker->failure = workspace->failure;
            worker->failure.state = first + workspace->failed_lane;
            return worker->failure.code;
        }
        RETURN_IF_ERROR(record_lanes(plan, worker, first, count));
    }
    return MDP_OK;
}

static bool add_state(const mdp_context *context, StateSpace *states, const double *record) {
    const Kernel *kernel = &states->plan->state;
    bool has_value = kernel->can_terminate || kernel->has_channel[CHANNEL_TERMINAL_VALUE];
    bool is_added = true;
    if (kernel->can_exclude) {
        uint32_t code = (uint32_t)record[RECORD_CODE];
        CodeBlock *block = &states->code_blocks[code / 64];
        block->rank = block->members != 0 ? block->rank : states->count;
        block->members |= (uint64_t)1 << (code % 64);
        is_added = ARRAY_PUSH(context, &states->codes, (int32_t)code);
    }
    if (kernel->can_terminate) {
        is_added &= ARRAY_PUSH(context, &states->is_terminal, record[RECORD_IS_TERMINAL] != 0);
        for (int32_t i = 0; i + 1 < states->plan->quantity_count; i++) {
            is_added &=
                ARRAY_PUSH(context, &states->terminal_measures, record[RECORD_MEASURES + i]);
        }
    }
    states->count++;
    return is_added &&
           (!has_value || ARRAY_PUSH(context, &states->terminal_values, record[RECORD_VALUE]));
}

static mdp_code add_states(void *state, Worker *worker) {
    StateSpace *states = state;
    for (size_t i = 0; i < worker->records.count; i += get_record_width(states->plan)) {
        if (!add_state(worker->context, states, worker->records.items + i)) {
            return MDP_OUT_OF_MEMORY;
        }
    }
    return MDP_OK;
}

mdp_code state_space_create(const mdp_context *context, const Plan *plan, StateSpace *states,
                            Failure *failure) {
    int32_t code_count = plan->ir->combination_count;
    *states = (StateSpace){plan, .count = plan->state.effects.count > 0 ? 0 : code_count};
    if (states->count > 0) {
        return MDP_OK;
    }
    if (plan->state.can_exclude) {
        size_t block_count = ((size_t)code_count / 64) + 1;
        states->code_blocks = mdp_allocate(context, block_count, sizeof(CodeBlock));
        if (!states->code_blocks) {
            return MDP_OUT_OF_MEMORY;
        }
        memset(states->code_blocks, 0, block_count * sizeof(CodeBlock));
    }
    Pass pass = {states, code_count, plan->state.cost + (8.0 * plan->state.input_count),
                 .produce = examine_codes, .consume = add_states};
    RETURN_IF_ERROR(run_pass(context, &pass, failure));
    return states->count > 0 ? MDP_OK
                             : set_failure(failure, MDP_INVALID_PROGRAM,
                                           locate_requirement(plan->ir, LEVEL_STATE, (Location){}),
                                           "require() excludes every state", 0, 0);
}

void state_space_free(StateSpace *states) {
    mdp_free(states->codes.items);
    mdp_free(states->code_blocks);
    mdp_free(states->is_terminal.items);
    mdp_free(states->terminal_values.items);
    mdp_free(states->terminal_measures.items);
    *states = (StateSpace){};
}

void report_excluded_state(const StateSpace *states, int32_t code, Failure *failure) {
    set_failure(failure, MDP_OUT_OF_RANGE,
                locate_requirement(states->plan->ir, LEVEL_STATE, (Location){}),
                "the next state does not exist, because require() excludes it", 0, 0);
    failure->has_next_code = true;
    failure->next_code = code;
}

mdp_code run_on_states(const StateSpace *states, Workspace *workspace, int32_t period,
                       int32_t *state, int32_t end, int32_t *lane_states, int32_t *lane_count) {
    int32_t count = 0;
    for (; *state < end && count < workspace->kernel->lane_count; ++*state) {
        if (!state_space_is_terminal(states, *state)) {
            load_state(states->plan->ir, state_get_code(states, *state), workspace, count, 1);
            lane_states[count++] = *state;
        }
    }
    *lane_count = count;
    mdp_code code = workspace_run(workspace, period, count);
    if (code != MDP_OK) {
        workspace->failure.state = state_get_code(states, lane_states[workspace->failed_lane]);
    }
    return code;
}
