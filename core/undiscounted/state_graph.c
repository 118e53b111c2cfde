#include "core/undiscounted/state_graph.h"

#include "core/base/error.h"

#include <string.h>

static size_t count_pair_nonzeros(const mdp_model *model) {
    size_t count = 0;
    for (int32_t pair = 0; pair < model->first_pair[model->size]; pair++) {
        count += (size_t)row_get_length(&model->rows, model->row[pair]);
    }
    return count;
}

mdp_code find_state_components(Arena *arena, const mdp_model *model, Components *components) {
    SCOPED_ARENA scratch = {.context = arena->context};
    const mdp_rows rows = model->rows;
    size_t edge_count = count_pair_nonzeros(model);
    if (edge_count > INT32_MAX) {
        return MDP_OUT_OF_MEMORY;
    }
    mdp_rows graph = {.count = model->size, .next = ARENA_ARRAY(&scratch, int32_t, edge_count)};
    graph.start = ARENA_ARRAY(&scratch, int32_t, (size_t)model->size + 1);
    RETURN_IF_ERROR(arena_get_status(&scratch));
    graph.start[0] = 0;
    for (int32_t state = 0, end = 0; state < model->size; state++) {
        for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
            int32_t row_end = rows.start[model->row[pair] + 1];
            for (int32_t k = rows.start[model->row[pair]]; k < row_end; k++) {
                graph.next[end] = rows.next[k];
                end += rows.next[k] != state;
            }
        }
        graph.start[state + 1] = end;
    }
    CsrView view = csr_view_create(&graph);
    return components_find(arena, &view, components);
}

bool should_split_transitions(const mdp_model *model) {
    int64_t split_count = (int64_t)model->first_pair[model->size] +
                          model->rows.start[model->rows.count] + model->rows.count;
    return model->transitions > SPLIT_NONZERO_RATIO * split_count;
}

/* Appends to the model's rows one for each of them, which leads to its new state. */
static void append_unit_rows(const mdp_model *model, mdp_rows *rows) {
    int32_t count = model->rows.count;
    int32_t end = model->rows.start[count];
    memcpy(rows->start, model->rows.start, ((size_t)count + 1) * sizeof *rows->start);
    memcpy(rows->next, model->rows.next, (size_t)end * sizeof *rows->next);
    memcpy(rows->probability, model->rows.probability, (size_t)end * sizeof *rows->probability);
    for (int32_t row = 0; row < count; row++) {
        rows->next[end] = model->size + row;
        rows->probability[end] = 1;
        rows->start[count + row + 1] = ++end;
    }
    rows->count = 2 * count;
}

mdp_code split_transitions(Arena *arena, const mdp_model *model, mdp_model *split) {
    int32_t row_count = model->rows.count;
    int32_t pair_count = model->first_pair[model->size];
    if ((int64_t)pair_count + 2 * (int64_t)row_count >= INT32_MAX) {
        return MDP_OUT_OF_MEMORY;
    }
    *split = (mdp_model){.size = model->size + row_count};
    split->first_pair = ARENA_ARRAY(arena, int32_t, (size_t)split->size + 1);
    split->reward = ARENA_ARRAY(arena, double, pair_count + row_count);
    split->row = ARENA_ARRAY(arena, int32_t, pair_count + row_count);
    mdp_rows rows = rows_allocate(arena, 2 * row_count,
                                  (size_t)model->rows.start[row_count] + (size_t)row_count);
    RETURN_IF_ERROR(arena_get_status(arena));
    append_unit_rows(model, &rows);
    split->rows = rows;
    memcpy(split->first_pair, model->first_pair, ((size_t)model->size + 1) * sizeof(int32_t));
    for (int32_t pair = 0; pair < pair_count; pair++) {
        split->reward[pair] = model->reward[pair];
        split->row[pair] = row_count + model->row[pair];
    }
    for (int32_t row = 0; row < row_count; row++) {
        split->first_pair[model->size + row + 1] = pair_count + row + 1;
        split->reward[pair_count + row] = 0;
        split->row[pair_count + row] = row;
    }
    return MDP_OK;
}
