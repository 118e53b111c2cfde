/* Validation of mdp_model_data, with the location of each error. */
#include "core/model/builder.h"

#include <string.h>

static mdp_code get_first_error_code(const mdp_error *error) {
    return error->count > 0 ? error->faults[0].code : MDP_OK;
}

static void report_entry_error(Builder *builder, mdp_code code, const char *field,
                               const char *message, int32_t entry, double found) {
    mdp_fault *fault = error_add(builder->error, code, field, message);
    if (fault) {
        fault->entry = entry;
        fault->found = found;
    }
}

static void validate_indices(Builder *builder, const char *field, const int32_t *indices,
                             int32_t limit) {
    for (int32_t pair = 0; indices && pair < builder->data->pairs; pair++) {
        if (indices[pair] < 0 || indices[pair] >= limit) {
            report_entry_error(builder, MDP_INVALID_ARGUMENT, field, "an index is out of range",
                               pair, indices[pair]);
        }
    }
}

mdp_code builder_validate_structure(Builder *builder) {
    const mdp_model_data *data = builder->data;
    if (data->states < 1 || data->actions < 1 || data->pairs < 0 || data->rows < 0 ||
        (!data->pair_row && data->rows != data->pairs)) {
        return error_report(builder->error, MDP_SHAPE_MISMATCH, nullptr,
                            "a model needs a state, an action and a row for each pair");
    }
    if ((int64_t)data->states + data->pairs >= INT32_MAX - 1 ||
        (int64_t)data->row_start[data->rows] + data->rows >= INT32_MAX - 1) {
        return error_report(builder->error, MDP_TOO_LARGE, nullptr,
                            "a model holds fewer than 2^31 pairs and transitions");
    }
    for (int32_t row = 0; row <= data->rows; row++) {
        int32_t start = data->row_start[row];
        if (row == 0 ? start != 0 : start < data->row_start[row - 1]) {
            report_entry_error(builder, MDP_SHAPE_MISMATCH, "row_start",
                               "row_start must begin at 0 and be nondecreasing", row, start);
        }
    }
    validate_indices(builder, "pair_state", data->pair_state, data->states);
    validate_indices(builder, "pair_action", data->pair_action, data->actions);
    validate_indices(builder, "pair_row", data->pair_row, data->rows);
    return get_first_error_code(builder->error);
}

static void report_pair_error(Builder *builder, int32_t pair, mdp_code code, const char *field,
                              const char *message, int32_t entry, double found) {
    mdp_fault *fault = error_add(builder->error, code, field, message);
    if (fault) {
        fault->state = builder->data->pair_state[pair];
        fault->action = builder->data->pair_action[pair];
        bool in_row = entry != MDP_NONE &&
                      (strcmp(field, "probability") == 0 || strcmp(field, "outcome_reward") == 0);
        fault->next = in_row ? builder->data->next[entry] : MDP_NONE;
        fault->pair = pair;
        fault->entry = entry;
        fault->found = found;
    }
}

static void validate_probability(Builder *builder, int32_t pair, const char *field, int32_t entry,
                                 double probability) {
    if (!isfinite(probability)) {
        report_pair_error(builder, pair, MDP_NOT_FINITE, field, "a probability is not finite",
                          entry, probability);
    } else if (probability < 0) {
        report_pair_error(builder, pair, MDP_NEGATIVE_PROBABILITY, field,
                          "a probability is negative", entry, probability);
    }
}

/* Canonicalization skips invalid rows, so the entry indices are those of the input. */
static void report_row_errors(Builder *builder, int32_t pair) {
    const mdp_model_data *data = builder->data;
    int32_t row = get_pair_row(data, pair);
    int32_t start = data->row_start[row];
    int32_t end = data->row_start[row + 1];
    double done = get_done_probability(data->done, row);
    size_t previous_error_count = builder->error->count;
    for (int32_t entry = start; entry < end; entry++) {
        validate_probability(builder, pair, "probability", entry, data->probability[entry]);
        if (data->next[entry] < 0 || data->next[entry] >= data->states) {
            report_pair_error(builder, pair, MDP_INVALID_ARGUMENT, "next",
                              "a successor is out of range", entry, data->next[entry]);
        }
    }
    validate_probability(builder, pair, "done", row, done);
    if (builder->error->count > previous_error_count) {
        return;
    }
    double total = sum_probabilities(data->probability + start, end - start, done);
    bool overflows = !isfinite(total);
    report_pair_error(builder, pair, overflows ? MDP_NOT_FINITE : MDP_ROW_SUM, "probability",
                      overflows ? "a row's sum overflows" : "a row does not sum to 1", MDP_NONE,
                      overflows ? INFINITY : total);
}

static void report_reward_errors(Builder *builder, int32_t pair) {
    const mdp_model_data *data = builder->data;
    int32_t row = get_pair_row(data, pair);
    size_t previous_error_count = builder->error->count;
    if (data->reward && !isfinite(data->reward[pair])) {
        report_pair_error(builder, pair, MDP_NOT_FINITE, "reward", "a reward is not finite", pair,
                          data->reward[pair]);
    }
    for (int32_t entry = data->row_start[row];
         data->outcome_reward && entry < data->row_start[row + 1]; entry++) {
        if (!isfinite(data->outcome_reward[entry])) {
            report_pair_error(builder, pair, MDP_NOT_FINITE, "outcome_reward",
                              "a reward is not finite", entry, data->outcome_reward[entry]);
        }
    }
    if (builder->error->count == previous_error_count &&
        builder->row_info[row].length != INVALID_ROW) {
        report_pair_error(builder, pair, MDP_NOT_FINITE, "outcome_reward",
                          "an expected reward overflows", MDP_NONE, INFINITY);
    }
}

/* Validates a state's pairs, which start at `rank` in sorted order. Returns the rank after them. */
static int32_t validate_state(Builder *builder, int32_t state, int32_t rank) {
    const mdp_model_data *data = builder->data;
    bool has_action = false;
    int32_t previous_action = MDP_NONE;
    for (; rank < data->pairs && data->pair_state[get_sorted_pair(builder, rank)] == state;
         rank++) {
        int32_t pair = get_sorted_pair(builder, rank);
        if (data->pair_action[pair] == previous_action) {
            report_pair_error(builder, pair, MDP_DUPLICATE_PAIR, "pair_action",
                              "a pair is given twice", pair, get_sorted_pair(builder, rank - 1));
        }
        previous_action = data->pair_action[pair];
        if (!builder->is_active[pair]) {
            continue;
        }
        has_action = true;
        if (builder->row_info[get_pair_row(data, pair)].length == INVALID_ROW) {
            report_row_errors(builder, pair);
        }
        if (!isfinite(builder_get_pair_reward(builder, pair))) {
            report_reward_errors(builder, pair);
        }
    }
    if (!has_action && !builder->is_terminal[state]) {
        error_add_at(builder->error, MDP_NO_ACTION, nullptr, "a state has no available action",
                     state, MDP_NONE);
    }
    return rank;
}

mdp_code builder_validate_pairs(Builder *builder) {
    const mdp_model_data *data = builder->data;
    int32_t rank = 0;
    for (int32_t state = 0; state < data->states; state++) {
        RETURN_IF_ERROR(builder_poll(builder, state));
        rank = validate_state(builder, state, rank);
        if (data->terminal_value && !isfinite(data->terminal_value[state])) {
            mdp_fault *fault = error_add(builder->error, MDP_NOT_FINITE, "terminal_value",
                                         "a terminal value is not finite");
            if (fault) {
                fault->state = fault->entry = state;
                fault->found = data->terminal_value[state];
            }
        }
    }
    return get_first_error_code(builder->error);
}
