/* Outcome rewards: their expectation for the solvers, and the outcomes themselves for sampling. */
#include "core/model/builder.h"

#include <string.h>

/* Returns the worst infinity if that makes the row unavailable, and NaN for any other non-finite
 * reward. Sets *varied if two outcomes of positive probability have different rewards. */
static double compute_expected_reward(const Builder *builder, int32_t row, bool *varied) {
    const mdp_model_data *data = builder->data;
    int32_t start = data->row_start[row];
    int32_t end = data->row_start[row + 1];
    double done = get_done_probability(data->done, row);
    double total = sum_probabilities(data->probability + start, end - start, done);
    double worst_reward = -builder->sense * INFINITY;
    double min_reward = done > 0 ? 0 : INFINITY;
    double max_reward = -min_reward;
    double magnitude = 0;
    bool finite = true;
    CompensatedSum sum = {0, 0};
    for (int32_t entry = start; entry < end; entry++) {
        double reward = data->outcome_reward[entry];
        double probability = data->probability[entry];
        if (reward == worst_reward && (probability != 0 || total == 0)) {
            return worst_reward;
        }
        finite &= isfinite(reward) != 0;
        if (probability > 0) {
            compensated_sum_add(&sum, probability / total * reward);
            magnitude += fabs(probability / total * reward);
            min_reward = reward < min_reward ? reward : min_reward;
            max_reward = reward > max_reward ? reward : max_reward;
        }
    }
    if (!finite || min_reward == max_reward) {
        return finite ? min_reward : NAN;
    }
    *varied |= min_reward < max_reward;
    double expected = flush_rounding_error(sum.high + sum.low, magnitude);
    return isfinite(expected) ? expected : NAN;
}

static void *copy_array(Builder *builder, const void *array, size_t count, size_t size) {
    void *copy = array ? arena_allocate(&builder->arena, count, size) : nullptr;
    return copy ? memcpy(copy, array, count * size) : nullptr;
}

static void compute_row_rewards(Builder *builder, int32_t first, int32_t end) {
    bool varied = false;
    for (int32_t row = first; row < end; row++) {
        builder->row_reward[row] = compute_expected_reward(builder, row, &varied);
    }
    if (varied) {
        builder->rewards_vary = true;
    }
}

mdp_code builder_compute_row_rewards(Builder *builder) {
    const mdp_model_data *data = builder->data;
    if (!data->outcome_reward) {
        return MDP_OK;
    }
    builder->row_reward = ARENA_ARRAY(&builder->arena, double, (size_t)data->rows);
    RETURN_IF_ERROR(arena_get_status(&builder->arena));
    RETURN_IF_ERROR(builder_for_each_row(builder, compute_row_rewards));
    if (builder->rewards_vary) {
        size_t count = (size_t)data->row_start[data->rows];
        builder->input_next = copy_array(builder, data->next, count, sizeof(int32_t));
        builder->input_probability = copy_array(builder, data->probability, count, sizeof(double));
        builder->input_done = copy_array(builder, data->done, (size_t)data->rows, sizeof(double));
    }
    return arena_get_status(&builder->arena);
}

/* Appends an outcome to the last row, unless its probability is 0. */
static void add_outcome(mdp_model *model, int32_t next, double probability, double reward) {
    mdp_rows *outcomes = &model->outcomes;
    if (probability > 0) {
        int32_t entry = outcomes->start[outcomes->count]++;
        outcomes->next[entry] = next;
        outcomes->probability[entry] = probability;
        model->outcome_reward[entry] = reward;
    }
}

static void add_pair_outcomes(const Builder *builder, mdp_model *model, int32_t pair) {
    const mdp_model_data *data = builder->data;
    int32_t row = get_pair_row(data, pair);
    int32_t start = data->row_start[row];
    int32_t end = data->row_start[row + 1];
    double done = get_done_probability(builder->input_done, row);
    double total = sum_probabilities(builder->input_probability + start, end - start, done);
    double reward = data->reward ? data->reward[pair] : 0;
    for (int32_t entry = start; entry < end; entry++) {
        bool ends = data->outcome_done && data->outcome_done[entry];
        add_outcome(model, ends ? model->states : builder->input_next[entry],
                    builder->input_probability[entry] / total,
                    model->sense * (reward + data->outcome_reward[entry]) + 0);
    }
    add_outcome(model, model->states, done / total, model->sense * reward + 0);
}

static size_t count_outcomes(const Builder *builder, int32_t pairs) {
    const int32_t *row_start = builder->data->row_start;
    size_t count = 0;
    for (int32_t pair = 0; pair < pairs; pair++) {
        if (builder->input_pair[pair] == MDP_NONE) {
            count++;
        } else {
            int32_t row = get_pair_row(builder->data, builder->input_pair[pair]);
            count +=
                (size_t)(row_start[row + 1] - row_start[row]) + (builder->input_done != nullptr);
        }
    }
    return count;
}

mdp_code builder_store_outcomes(Builder *builder) {
    if (!builder->input_next) {
        return MDP_OK;
    }
    mdp_model *model = builder->model;
    int32_t pairs = model->first_pair[model->size];
    size_t count = count_outcomes(builder, pairs);
    if (count > INT32_MAX) {
        return error_report(builder->error, MDP_TOO_LARGE, nullptr,
                            "a model holds fewer than 2^31 outcomes");
    }
    mdp_rows *outcomes = &model->outcomes;
    outcomes->start = mdp_allocate(builder->context, (size_t)pairs + 1, sizeof(int32_t));
    outcomes->next = mdp_allocate(builder->context, count, sizeof(int32_t));
    outcomes->probability = mdp_allocate(builder->context, count, sizeof(double));
    model->outcome_reward = mdp_allocate(builder->context, count, sizeof(double));
    if (!outcomes->start || !outcomes->next || !outcomes->probability || !model->outcome_reward) {
        return MDP_OUT_OF_MEMORY;
    }
    outcomes->start[0] = 0;
    for (int32_t pair = 0; pair < pairs; pair++) {
        RETURN_IF_ERROR(builder_poll(builder, pair));
        outcomes->start[pair + 1] = outcomes->start[pair];
        outcomes->count++;
        if (builder->input_pair[pair] == MDP_NONE) {
            add_outcome(model, model->states, 1, model->reward[pair]);
        } else {
            add_pair_outcomes(builder, model, builder->input_pair[pair]);
        }
    }
    return MDP_OK;
}
