/* With w a pair's weight, and P and d the uniformized row and discount, the embedded row is
 * (d P - (1 - w) I) / w, and the reward is divided by w. */
#include "core/program/explicit/embedded.h"

#include "core/sparse/csr.h"

static void write_embedded_row(const PeriodModel *period, double discount, double weight,
                               int32_t state, int32_t pair, mdp_rows *result) {
    const mdp_rows *rows = &period->model->rows;
    int32_t row = period->model->row[pair];
    int32_t end = result->start[pair];
    for (int32_t k = rows->start[row]; k < rows->start[row + 1]; k++, end++) {
        double staying = rows->next[k] == state ? 1 - weight : 0;
        result->next[end] = rows->next[k];
        result->probability[end] = fmax((discount * rows->probability[k]) - staying, 0) / weight;
    }
    result->start[++result->count] = end;
}

mdp_model create_embedded_model(Arena *arena, const PeriodModel *period, const Timing *timing) {
    const mdp_model *model = period->model;
    int32_t pair_count = model->first_pair[model->size];
    size_t entry_count = 0;
    for (int32_t pair = 0; pair < pair_count; pair++) {
        entry_count += (size_t)row_get_length(&model->rows, model->row[pair]);
    }
    arena->failed |= entry_count > INT32_MAX;
    mdp_model result = *model;
    result.rows = rows_allocate(arena, pair_count, entry_count);
    result.row = ARENA_ARRAY(arena, int32_t, (size_t)pair_count);
    result.reward = ARENA_ARRAY(arena, double, (size_t)pair_count);
    result.terminal_value = ARENA_ZEROS(arena, double, (size_t)model->size);
    for (int32_t state = 0; !arena->failed && state < model->size; state++) {
        for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
            double weight = period->weights[pair] > 0 ? period->weights[pair] : 1;
            bool is_endless = period->weights[pair] == 0 && model->action[pair] != MDP_NONE;
            result.row[pair] = pair;
            result.reward[pair] = model->reward[pair] / timing->value_scale *
                                  (is_endless ? timing->uniform_rate : 1 / weight);
            result.terminal_value[state] = result.reward[pair];
            write_embedded_row(period, timing->discount, weight, state, pair, &result.rows);
        }
    }
    return result;
}
