#include "api/result/sparse_model.h"

typedef struct {
    size_t pair_count, entry_count;
    int32_t *pair_state, *pair_action; /* [pair_count] */
    double *reward, *done_probability; /* [pair_count] */
    int64_t *indptr;                   /* [pair_count + 1] */
    int32_t *indices;                  /* [entry_count] */
    double *data;                      /* [entry_count] */
} SparsePairs;

/* A state with only infinite rewards is exported with one such pair, not as terminal. */
static bool is_terminal_state(const mdp_model *model, int32_t state) {
    return model->action[model->first_pair[state]] == MDP_NONE &&
           !has_only_infinite_rewards(model, state);
}

/* A transition to the hidden terminal state becomes done_probability. */
static void append_pair(SparsePairs *pairs, const mdp_model *model, int32_t pair, int index_base) {
    const mdp_rows *rows = &model->rows;
    size_t index = pairs->pair_count++;
    pairs->pair_action[index] =
        (model->action[pair] == MDP_NONE ? 0 : model->action[pair]) + index_base;
    pairs->reward[index] = model->sense * model->reward[pair];
    for (int32_t i = rows->start[model->row[pair]]; i < rows->start[model->row[pair] + 1]; i++) {
        if (rows->next[i] == model->states) {
            pairs->done_probability[index] = rows->probability[i];
        } else {
            pairs->indices[pairs->entry_count] = rows->next[i] + index_base;
            pairs->data[pairs->entry_count++] = rows->probability[i];
        }
    }
    pairs->indptr[index + 1] = (int64_t)pairs->entry_count;
}

static SparsePairs export_pairs(Arena *arena, const mdp_model *model, int index_base,
                                bool include_terminal) {
    size_t pair_count = (size_t)model->first_pair[model->states];
    size_t entry_count = 0;
    for (const int32_t *row = model->row; row < model->row + pair_count; row++) {
        entry_count += (size_t)(model->rows.start[*row + 1] - model->rows.start[*row]);
    }
    SparsePairs pairs = {.pair_state = ARENA_ARRAY(arena, int32_t, pair_count),
                         .pair_action = ARENA_ARRAY(arena, int32_t, pair_count),
                         .reward = ARENA_ARRAY(arena, double, pair_count),
                         .done_probability = ARENA_ZEROS(arena, double, pair_count),
                         .indptr = ARENA_ZEROS(arena, int64_t, pair_count + 1),
                         .indices = ARENA_ARRAY(arena, int32_t, entry_count),
                         .data = ARENA_ARRAY(arena, double, entry_count)};
    for (int32_t state = 0; state < model->states && !arena->failed; state++) {
        for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
            if (include_terminal || !is_terminal_state(model, state)) {
                pairs.pair_state[pairs.pair_count] = state + index_base;
                append_pair(&pairs, model, pair, index_base);
            }
        }
    }
    return pairs;
}

static void add_matrix(Result *result, const SparsePairs *pairs, const mdp_model *model,
                       const char *done_name) {
    result_add_vector(result, "P_indptr", RESULT_INT64, pairs->indptr, pairs->pair_count + 1);
    result_add_vector(result, "P_indices", RESULT_INT32, pairs->indices, pairs->entry_count);
    result_add_vector(result, "P_data", RESULT_DOUBLE, pairs->data, pairs->entry_count);
    if (model->size > model->states) {
        result_add_vector(result, done_name, RESULT_DOUBLE, pairs->done_probability,
                          pairs->pair_count);
    }
}

static void add_terminal_fields(Result *result, const mdp_model *model) {
    int32_t *states = ARENA_ARRAY(&result->arena, int32_t, (size_t)model->states);
    double *values = ARENA_ARRAY(&result->arena, double, (size_t)model->states);
    size_t count = 0;
    for (int32_t state = 0; values && state < model->states; state++) {
        states[count] = state;
        count += is_terminal_state(model, state);
        values[state] = model->terminal_value ? model->sense * model->terminal_value[state] : 0;
    }
    if (count > 0) {
        result_add_vector(result, "terminal_states", RESULT_STATE, states, count);
    }
    if (model->terminal_value) {
        result_add_vector(result, "terminal_value", RESULT_DOUBLE, values, (size_t)model->states);
    }
}

static void add_period(Result *result, const ApiModel *owner, const mdp_model *model) {
    SparsePairs pairs = export_pairs(&result->arena, model, owner->index_base, false);
    result_add_vector(result, "pair_state", RESULT_INT32, pairs.pair_state, pairs.pair_count);
    result_add_vector(result, "pair_action", RESULT_INT32, pairs.pair_action, pairs.pair_count);
    if (owner->has_rewards) {
        result_add_vector(result, "R", RESULT_REWARD, pairs.reward, pairs.pair_count);
    }
    add_matrix(result, &pairs, model, "pair_done_probability");
    add_terminal_fields(result, model);
}

/* The one object of a program without variables or decisions is {}, which is not a valid name. */
static void add_names(Result *result, const char *name, ResultType type, const Names *names) {
    if (!names_get_objects(names) || names_get_objects(names)->variable_count > 0) {
        result_add_vector(result, name, type, nullptr, (size_t)names->count);
    }
}

void result_add_sparse_model(Result *result, const ApiModel *model) {
    add_names(result, "states", RESULT_STATE, &model->states);
    add_names(result, "actions", RESULT_ACTION, &model->actions);
    result_add_integer(result, "index_base", model->index_base);
    result_add_string(result, "objective", model_describe(model).objective);
    if (model->has_periods) {
        result_begin_group(result, "stages", RESULT_LIST);
        for (int32_t period = 0; period < model->model_count; period++) {
            result_begin_group(result, nullptr, RESULT_OBJECT);
            add_period(result, model, model->models[period]);
            result_end_group(result);
        }
        result_end_group(result);
    } else {
        add_period(result, model, model->models[0]);
    }
}

void result_add_policy_chain(Result *result, const mdp_model *chain, int index_base) {
    SparsePairs pairs = export_pairs(&result->arena, chain, index_base, true);
    result_add_vector(result, "R", RESULT_REWARD, pairs.reward, pairs.pair_count);
    add_matrix(result, &pairs, chain, "done_probability");
}
