#include "core/graph/predecessors.h"

PredecessorIndex predecessor_index_create(Arena *arena, const mdp_model *model) {
    int32_t pairs = model->first_pair[model->size];
    CsrView table = csr_view_create(&model->rows);
    PredecessorIndex predecessors = {.rows_by_successor =
                                         csr_transpose(arena, &table, model->size, false)};
    /* A matrix with one entry for each pair, in the column of its row. */
    mdp_rows pair_rows = {pairs, ARENA_ARRAY(arena, int32_t, (size_t)pairs + 1), model->row,
                          nullptr};
    if (arena->failed) {
        return predecessors;
    }
    for (int32_t pair = 0; pair <= pairs; pair++) {
        pair_rows.start[pair] = pair;
    }
    CsrView by_pair = csr_view_create(&pair_rows);
    predecessors.pairs_by_row = csr_transpose(arena, &by_pair, model->rows.count, false);
    predecessors.state = pair_rows.start;
    for (int32_t state = 0; state < model->size; state++) {
        for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
            predecessors.state[pair] = state;
        }
    }
    return predecessors;
}
