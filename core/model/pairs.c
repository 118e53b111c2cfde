/* Sorts the pairs, marks the active ones, and stores those in the model by state. */
#include "core/model/builder.h"

static bool are_pairs_sorted(const mdp_model_data *data) {
    bool sorted = true;
    for (int32_t pair = 1; pair < data->pairs; pair++) {
        int32_t step = data->pair_state[pair] - data->pair_state[pair - 1];
        sorted &= step > 0 || (step == 0 && data->pair_action[pair] >= data->pair_action[pair - 1]);
    }
    return sorted;
}

/* A stable counting sort of `from` by key[pair]. A null `from` is the identity permutation. */
static mdp_code sort_pairs(Builder *builder, const int32_t *key, int32_t key_count,
                           const int32_t *from, int32_t *to) {
    int32_t pairs = builder->data->pairs;
    SCOPED_ARENA arena = {.context = builder->context};
    int32_t *offset = ARENA_ZEROS(&arena, int32_t, (size_t)key_count + 1);
    RETURN_IF_ERROR(arena_get_status(&arena));
    for (int32_t pair = 0; pair < pairs; pair++) {
        offset[key[pair] + 1]++;
        RETURN_IF_ERROR(builder_poll(builder, pair));
    }
    for (int32_t i = 1; i < key_count; i++) {
        offset[i] += offset[i - 1];
    }
    for (int32_t i = 0; i < pairs; i++) {
        int32_t pair = from ? from[i] : i;
        to[offset[key[pair]]++] = pair;
        RETURN_IF_ERROR(builder_poll(builder, i));
    }
    return MDP_OK;
}

mdp_code builder_sort_pairs(Builder *builder) {
    const mdp_model_data *data = builder->data;
    if (are_pairs_sorted(data)) {
        return MDP_OK;
    }
    int32_t *by_action = ARENA_ZEROS(&builder->arena, int32_t, (size_t)data->pairs);
    builder->order = ARENA_ARRAY(&builder->arena, int32_t, (size_t)data->pairs);
    RETURN_IF_ERROR(arena_get_status(&builder->arena));
    RETURN_IF_ERROR(sort_pairs(builder, data->pair_action, data->actions, nullptr, by_action));
    return sort_pairs(builder, data->pair_state, data->states, by_action, builder->order);
}

static bool is_pair_offered(const mdp_model_data *data, int32_t pair) {
    return !(data->available && !data->available[pair]) &&
           !(data->terminal && data->terminal[data->pair_state[pair]]);
}

static bool is_pair_active(const Builder *builder, int32_t pair) {
    const mdp_model_data *data = builder->data;
    double worst_reward = -builder->sense * INFINITY;
    return is_pair_offered(data, pair) && !(data->reward && data->reward[pair] == worst_reward) &&
           !(builder->row_reward && builder->row_reward[get_pair_row(data, pair)] == worst_reward);
}

/* Marks the states whose offered pairs all have the worst infinite reward, and makes them terminal.
 */
static void mark_infinite_states(Builder *builder) {
    const mdp_model_data *data = builder->data;
    for (int32_t pair = 0; pair < data->pairs; pair++) {
        int32_t state = data->pair_state[pair];
        builder->is_infinite[state] |= is_pair_offered(data, pair) && !builder->is_terminal[state];
    }
    for (int32_t pair = 0; pair < data->pairs; pair++) {
        builder->is_infinite[data->pair_state[pair]] &= !builder->is_active[pair];
    }
    for (int32_t state = 0; state < data->states; state++) {
        builder->is_terminal[state] |= builder->is_infinite[state];
    }
}

/* Marks as terminal the states without actions that only episode-ending transitions enter. */
static mdp_code mark_implicit_terminal_states(Builder *builder) {
    enum { ENTERED_WHEN_DONE = 1, CONTINUES = 2 };
    const mdp_model_data *data = builder->data;
    uint8_t *usage = ARENA_ZEROS(&builder->arena, uint8_t, (size_t)data->states);
    RETURN_IF_ERROR(arena_get_status(&builder->arena));
    for (int32_t pair = 0; pair < data->pairs; pair++) {
        usage[data->pair_state[pair]] |= builder->is_active[pair] ? CONTINUES : 0;
    }
    for (int32_t row = 0; row < data->rows; row++) {
        for (int32_t entry = data->row_start[row];
             builder->row_info[row].used && entry < data->row_start[row + 1]; entry++) {
            int32_t next = data->next[entry];
            bool ends = data->outcome_done[entry];
            if (next >= 0 && next < data->states && (ends || data->probability[entry] != 0)) {
                usage[next] |= ends ? ENTERED_WHEN_DONE : CONTINUES;
            }
        }
    }
    for (int32_t state = 0; state < data->states; state++) {
        builder->is_terminal[state] |= usage[state] == ENTERED_WHEN_DONE;
    }
    return MDP_OK;
}

mdp_code builder_mark_active_pairs(Builder *builder) {
    const mdp_model_data *data = builder->data;
    builder->is_active = ARENA_ARRAY(&builder->arena, bool, (size_t)data->pairs);
    builder->is_terminal = ARENA_ZEROS(&builder->arena, bool, (size_t)data->states);
    builder->is_infinite = ARENA_ZEROS(&builder->arena, bool, (size_t)data->states + 1);
    builder->row_info = ARENA_ZEROS(&builder->arena, RowInfo, (size_t)data->rows + 1);
    RETURN_IF_ERROR(arena_get_status(&builder->arena));
    for (int32_t state = 0; data->terminal && state < data->states; state++) {
        builder->is_terminal[state] = data->terminal[state];
    }
    bool has_inactive_pair = false;
    for (int32_t pair = 0; pair < data->pairs; pair++) {
        builder->is_active[pair] = is_pair_active(builder, pair);
        has_inactive_pair |= !builder->is_active[pair];
        if (builder->is_active[pair]) {
            builder->row_info[get_pair_row(data, pair)].used = true;
            builder->model->pairs++;
        }
    }
    RETURN_IF_ERROR(data->outcome_done ? mark_implicit_terminal_states(builder) : MDP_OK);
    if (has_inactive_pair) {
        mark_infinite_states(builder);
    }
    return MDP_OK;
}

/* Sets model->size. Returns the pair count including those of terminal states. */
static size_t count_pairs(const Builder *builder, mdp_model *model) {
    const mdp_model_data *data = builder->data;
    size_t terminal_count = 0;
    for (int32_t state = 0; state < data->states; state++) {
        terminal_count += builder->is_terminal[state];
    }
    bool ends = terminal_count > 0;
    for (int32_t row = 0; data->done && row < data->rows; row++) {
        ends |= builder->row_info[row].used && data->done[row] > 0;
    }

    model->size = data->states + ends;
    return (size_t)model->pairs + terminal_count + ends;
}

static bool copy_terminal_values(const Builder *builder, mdp_model *model) {
    const double *input = builder->data->terminal_value;
    if (!input) {
        return true;
    }
    model->terminal_value = mdp_allocate(builder->context, (size_t)model->size, sizeof(double));
    for (int32_t state = 0; model->terminal_value && state < model->size; state++) {
        model->terminal_value[state] = state < model->states ? model->sense * input[state] + 0 : 0;
    }
    return model->terminal_value != nullptr;
}

mdp_code builder_store_pairs(Builder *builder) {
    mdp_model *model = builder->model;
    const mdp_model_data *data = builder->data;
    size_t count = count_pairs(builder, model);
    model->first_pair = mdp_allocate(builder->context, (size_t)model->size + 1, sizeof(int32_t));
    model->action = mdp_allocate(builder->context, count, sizeof(int32_t));
    model->reward = mdp_allocate(builder->context, count, sizeof(double));
    builder->input_pair = ARENA_ARRAY(&builder->arena, int32_t, count);
    if (!model->first_pair || !model->action || !model->reward || !builder->input_pair ||
        !copy_terminal_values(builder, model)) {
        return MDP_OUT_OF_MEMORY;
    }
    int32_t stored_count = 0;
    int32_t rank = 0;
    for (int32_t state = 0; state < model->size; state++) {
        RETURN_IF_ERROR(builder_poll(builder, state));
        model->first_pair[state] = stored_count;
        for (; rank < data->pairs && data->pair_state[get_sorted_pair(builder, rank)] == state;
             rank++) {
            int32_t pair = get_sorted_pair(builder, rank);
            if (builder->is_active[pair]) {
                model->action[stored_count] = data->pair_action[pair];
                /* Adding 0 turns -0 into 0. */
                model->reward[stored_count] =
                    model->sense * builder_get_pair_reward(builder, pair) + 0;
                builder->input_pair[stored_count++] = pair;
            }
        }
        if (stored_count == model->first_pair[state]) {
            model->action[stored_count] = MDP_NONE;
            double terminal_value = model->terminal_value ? model->terminal_value[state] : 0;
            model->reward[stored_count] = builder->is_infinite[state] ? -INFINITY : terminal_value;
            builder->input_pair[stored_count++] = MDP_NONE;
        }
    }
    model->first_pair[model->size] = stored_count;
    return MDP_OK;
}
