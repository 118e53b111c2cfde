/* Writes a template's pairs and rows sequentially into an mdp_model_data, and builds the model. */
#pragma once

#include "core/base/error.h"

/* Counts are doubles so that they cannot overflow. All but `states` and `actions` may be
 * overestimates. */
typedef struct {
    double states, actions, pairs, rows, entries;
    bool terminal, terminal_value, outcome_reward, outcome_done; /* optional arrays, zero-filled */
} ModelCapacity;

typedef struct {
    const mdp_context *context;
    mdp_model_data data; /* `pairs` and `rows` count those written so far */
    int32_t entries;
    int64_t reported_work; /* pairs and entries at the last poll */
    mdp_code code;         /* an error that writer_build_model will return */
} ModelWriter;

/* Fails if `copies` models of this size exceed the index range or the memory budget. */
[[nodiscard]] mdp_code validate_model_capacity(const mdp_context *context, ModelCapacity size,
                                               int32_t copies, mdp_error *error);
/* Clears `error`. On success, the caller must call writer_build_model. */
[[nodiscard]] mdp_code writer_open(const mdp_context *context, ModelCapacity size,
                                   ModelWriter *writer, mdp_error *error);
/* Polls for cancellation. Use it in the condition of every loop that writes. */
bool writer_should_continue(ModelWriter *writer);
[[nodiscard]] mdp_code writer_build_model(ModelWriter *writer, mdp_model **model, mdp_error *error);

/* Appends an outcome to the current row, and returns its entry index. */
static inline int32_t writer_add_outcome(ModelWriter *writer, int32_t next, double probability) {
    writer->data.next[writer->entries] = next;
    writer->data.probability[writer->entries] = probability;
    return writer->entries++;
}

/* Ends the current row, and returns its index. */
static inline int32_t writer_finish_row(ModelWriter *writer) {
    writer->data.row_start[writer->data.rows + 1] = writer->entries;
    return writer->data.rows++;
}

static inline void writer_add_pair(ModelWriter *writer, int32_t state, int32_t action, int32_t row,
                                   double reward) {
    int32_t pair = writer->data.pairs++;
    writer->data.pair_state[pair] = state;
    writer->data.pair_action[pair] = action;
    writer->data.pair_row[pair] = row;
    writer->data.reward[pair] = reward;
}
