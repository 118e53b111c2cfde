#include "core/tasks/infinite_states.h"

#include "core/base/parallel_range.h"
#include "core/graph/predecessors.h"
#include "core/model/convert.h"

#include <string.h>

/* The builder gives such a state exactly one pair, which ends the episode. */
static bool has_infinite_reward(const mdp_model *model, int32_t state) {
    return isinf(model->reward[model->first_pair[state]]);
}

bool problem_has_infinite_reward(const mdp_problem *problem) {
    return reject_infinite_rewards(problem, &(mdp_error){}) != MDP_OK;
}

mdp_code reject_infinite_rewards(const mdp_problem *problem, mdp_error *error) {
    mdp_code code = MDP_OK;
    for (int32_t period = 0; code == MDP_OK && period < problem->model_count; period++) {
        const mdp_model *model = problem->models[period];
        for (int32_t state = 0; model->size > model->states && state < model->states; state++) {
            if (has_infinite_reward(model, state)) {
                code = error_add_at(error, MDP_NO_ACTION, nullptr,
                                    "a state has no available action", state, MDP_NONE);
            }
        }
    }
    return code;
}

static bool reaches_marked_state(const mdp_rows *rows, int32_t row, const bool *is_marked) {
    bool is_reached = false;
    for (int32_t k = rows->start[row]; k < rows->start[row + 1]; k++) {
        is_reached |= is_marked[rows->next[k]];
    }
    return is_reached;
}

bool mask_infinite_pairs(const mdp_model *model, const InfiniteMask *mask) {
    for (int32_t pair = 0; pair < model->first_pair[model->size]; pair++) {
        bool is_risky = reaches_marked_state(&model->rows, model->row[pair], mask->is_infinite);
        mask->reward[pair] = is_risky ? -INFINITY : model->reward[pair];
    }
    bool has_changed = false;
    for (int32_t state = 0; state < model->states; state++) {
        bool is_infinite = true;
        for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
            is_infinite &= isinf(mask->reward[pair]) != 0;
        }
        has_changed |= is_infinite != mask->is_infinite[state];
        mask->is_infinite[state] = is_infinite;
        if (is_infinite) {
            mask->reward[model->first_pair[state]] = 0;
        }
    }
    return has_changed;
}

void export_infinite_pairs(const mdp_model *model, const bool *is_infinite, mdp_result *result) {
    for (int32_t state = 0; state < model->states; state++) {
        if (is_infinite[state] && result->q) {
            result->q[model->first_pair[state]] = -model->sense * INFINITY;
        }
        if (is_infinite[state] && result->optimal) {
            result->optimal[model->first_pair[state]] = false;
        }
    }
}

/* Searches backward from the infinite rewards, and marks each row that leads to an infinite state.
 */
static mdp_code find_infinite_states(const mdp_context *context, const mdp_model *model,
                                     bool *is_infinite, bool *is_risky_row) {
    SCOPED_ARENA arena = {.context = context};
    PredecessorIndex predecessors = predecessor_index_create(&arena, model);
    int32_t *safe_count = ARENA_ARRAY(&arena, int32_t, model->size);
    int32_t *queue = ARENA_ARRAY(&arena, int32_t, model->size);
    RETURN_IF_ERROR(arena_get_status(&arena));
    int32_t tail = 0;
    for (int32_t state = 0; state < model->size; state++) {
        safe_count[state] = model->first_pair[state + 1] - model->first_pair[state];
        if (has_infinite_reward(model, state)) {
            queue[tail++] = state;
        }
    }
    const mdp_rows *incoming = &predecessors.rows_by_successor;
    const mdp_rows *pairs = &predecessors.pairs_by_row;
    for (int32_t head = 0; head < tail; head++) {
        RETURN_IF_ERROR(
            poll_cancellation(context, head, (size_t)(model->transitions / model->size)));
        is_infinite[queue[head]] = true;
        for (int32_t k = incoming->start[queue[head]]; k < incoming->start[queue[head] + 1]; k++) {
            int32_t row = incoming->next[k];
            for (int32_t j = pairs->start[row]; !is_risky_row[row] && j < pairs->start[row + 1];
                 j++) {
                int32_t state = predecessors.state[pairs->next[j]];
                if (--safe_count[state] == 0) {
                    queue[tail++] = state;
                }
            }
            is_risky_row[row] = true;
        }
    }
    return MDP_OK;
}

static void append_pair(FiniteSubmodel *submodel, int32_t state, int32_t original_pair) {
    mdp_model *model = &submodel->model;
    int32_t pair = model->first_pair[state + 1]++;
    /* An infinite state copies the pair of the hidden absorbing state, which is the last. */
    int32_t source = submodel->is_infinite[state] ? submodel->original->first_pair[model->size] - 1
                                                  : original_pair;
    submodel->original_pair[pair] = original_pair;
    model->action[pair] = submodel->original->action[source];
    model->reward[pair] = submodel->original->reward[source];
    model->row[pair] = submodel->original->row[source];
    model->transitions += row_get_length(&model->rows, model->row[pair]);
}

mdp_code submodel_create(Arena *arena, const mdp_model *model, FiniteSubmodel *submodel) {
    int32_t pair_count = model->first_pair[model->size];
    *submodel =
        (FiniteSubmodel){model, *model, .is_infinite = ARENA_ZEROS(arena, bool, model->size)};
    submodel->original_pair = ARENA_ARRAY(arena, int32_t, pair_count);
    mdp_model *restricted = &submodel->model;
    restricted->first_pair = ARENA_ZEROS(arena, int32_t, (size_t)model->size + 1);
    restricted->action = ARENA_ARRAY(arena, int32_t, pair_count);
    restricted->reward = ARENA_ARRAY(arena, double, pair_count);
    restricted->row = ARENA_ARRAY(arena, int32_t, pair_count);
    restricted->outcomes = (mdp_rows){};
    restricted->transitions = 0;
    bool *is_risky_row = ARENA_ZEROS(arena, bool, model->rows.count);
    RETURN_IF_ERROR(arena_get_status(arena));
    RETURN_IF_ERROR(
        find_infinite_states(arena->context, model, submodel->is_infinite, is_risky_row));
    for (int32_t state = 0; state < model->size; state++) {
        restricted->first_pair[state + 1] = restricted->first_pair[state];
        for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
            if (submodel->is_infinite[state] ? pair == model->first_pair[state]
                                             : !is_risky_row[model->row[pair]]) {
                append_pair(submodel, state, pair);
            }
        }
    }
    return MDP_OK;
}

mdp_code submodel_convert_settings(Arena *arena, const FiniteSubmodel *submodel,
                                   mdp_settings *settings) {
    const mdp_model *model = &submodel->model;
    double *value = settings->initial_value ? ARENA_ARRAY(arena, double, model->states) : nullptr;
    int32_t *actions =
        settings->initial_policy ? ARENA_ARRAY(arena, int32_t, model->states) : nullptr;
    RETURN_IF_ERROR(arena_get_status(arena));
    for (int32_t state = 0; value && state < model->states; state++) {
        value[state] = submodel->is_infinite[state] ? 0 : settings->initial_value[state];
    }
    for (int32_t state = 0; actions && state < model->states; state++) {
        int32_t action = settings->initial_policy[state];
        bool is_removed = mdp_model_pair(model, state, action) == MDP_NONE &&
                          mdp_model_pair(submodel->original, state, action) != MDP_NONE;
        actions[state] = is_removed ? model->action[model->first_pair[state]] : action;
    }
    settings->initial_value = value;
    settings->initial_policy = actions;
    return MDP_OK;
}

static void set_infinite_values(const FiniteSubmodel *submodel, double *value) {
    for (int32_t state = 0; value && state < submodel->model.states; state++) {
        value[state] =
            submodel->is_infinite[state] ? -submodel->model.sense * INFINITY : value[state];
    }
}

/* Replaces *array, by pair of the submodel, by one by original pair, with `filler` in the gaps. */
static bool expand_pairs(const mdp_context *context, const FiniteSubmodel *submodel, void **array,
                         const void *filler, size_t size) {
    const mdp_model *model = &submodel->model;
    size_t original_count = (size_t)submodel->original->first_pair[model->size];
    char *expanded = mdp_allocate(context, original_count, size);
    for (size_t pair = 0; expanded && pair < original_count; pair++) {
        memcpy(expanded + pair * size, filler, size);
    }
    for (size_t pair = 0; expanded && pair < (size_t)model->first_pair[model->size]; pair++) {
        memcpy(expanded + (size_t)submodel->original_pair[pair] * size,
               (char *)*array + pair * size, size);
    }
    mdp_free(*array);
    *array = expanded;
    return expanded != nullptr;
}

mdp_code submodel_convert_result(const mdp_context *context, const FiniteSubmodel *submodel,
                                 mdp_result *result) {
    set_infinite_values(submodel, result->value);
    set_infinite_values(submodel, result->gain);
    for (int32_t i = 0; i < result->trace_length; i++) {
        set_infinite_values(submodel, result->trace[i].value);
    }
    void *q = result->q;
    void *optimal = result->optimal;
    double worst = -submodel->model.sense * INFINITY;
    bool is_expanded =
        (!q || expand_pairs(context, submodel, &q, &worst, sizeof worst)) &&
        (!optimal || expand_pairs(context, submodel, &optimal, &(bool){}, sizeof(bool)));
    result->q = q;
    result->optimal = optimal;
    RETURN_IF_ERROR(is_expanded ? MDP_OK : MDP_OUT_OF_MEMORY);
    export_infinite_pairs(submodel->original, submodel->is_infinite, result);
    return MDP_OK;
}

static void clear_actions(size_t count, const double *value, int32_t *actions) {
    for (size_t i = 0; value && actions && i < count; i++) {
        actions[i] = isinf(value[i]) ? MDP_NONE : actions[i];
    }
}

void clear_infinite_actions(const mdp_problem *problem, int32_t column_count, mdp_result *result) {
    size_t state_count = (size_t)problem->models[0]->states;
    clear_actions(state_count, result->value, result->policy);
    clear_actions((size_t)problem->horizon * (size_t)column_count, result->value_by_period,
                  result->policy_by_period);
    for (int32_t i = 0; i < result->trace_length; i++) {
        clear_actions(state_count, result->trace[i].value, result->trace[i].policy);
    }
}

mdp_code reject_infinite_values(const mdp_problem *problem, const mdp_result *result,
                                mdp_error *error) {
    mdp_code code = MDP_OK;
    for (int32_t state = 0; result->value && state < problem->models[0]->states; state++) {
        if (isinf(result->value[state])) {
            code = error_add_at(error, MDP_UNBOUNDED_VALUE, nullptr,
                                "no policy from it surely ends, or settles where rewards are 0",
                                state, MDP_NONE);
        }
    }
    return code;
}
