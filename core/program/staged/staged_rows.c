#include "core/program/staged/staged_rows.h"

#include "core/base/compensated_sum.h"
#include "core/base/error.h"
#include "core/base/parallel_range.h"

/* Beside its sum, a term is rounded once in the product, and its probability at most four times. */
static constexpr int32_t ROUNDINGS_PER_DRAW = 5;

static mdp_code index_offsets(StagedRows *rows, const OutcomeTable *table, StagedDraw *draw) {
    const mdp_context *context = rows->arena.context;
    size_t count = table->outcomes.count;
    [[gnu::cleanup(grid_map_free)]] GridMap indices = {};
    draw->offset_index = ARENA_ARRAY(&rows->arena, int32_t, count);
    if (!draw->offset_index ||
        !grid_map_create(context, 1, (size_t)table->plan->ir->combination_count, count, &indices)) {
        return MDP_OUT_OF_MEMORY;
    }
    for (size_t i = 0; i < count; i++) {
        draw->offset_index[i] =
            grid_map_number(&indices, table->outcomes.items[i].offset, &draw->offsets);
        if (draw->offset_index[i] == MDP_NONE) {
            return MDP_OUT_OF_MEMORY;
        }
        if (poll_should_stop(context, (int32_t)i, 4)) {
            return MDP_STOPPED;
        }
    }
    return MDP_OK;
}

/* The counts are doubles, which cannot overflow however large a rejected candidate is. */
mdp_code staged_rows_measure(StagedRows *rows, size_t width) {
    int32_t stage_count = rows->graph.plan->stage_count;
    rows->arena = (Arena){.context = rows->graph.arena.context};
    rows->draws = ARENA_ZEROS(&rows->arena, StagedDraw, (size_t)stage_count);
    RETURN_IF_ERROR(arena_get_status(&rows->arena));
    double code_count = (double)width;
    double path_count = 1;
    for (int32_t index = 0; index <= stage_count; index++) {
        const Layer *layer = &rows->graph.layers[index];
        rows->cell_count += layer->element_count * code_count;
        rows->max_cell_count = max_double(rows->max_cell_count, layer->element_count * code_count);
        if (index < stage_count) {
            StagedDraw *draw = &rows->draws[index];
            RETURN_IF_ERROR(index_offsets(rows, &layer->table, draw));
            draw->width = (size_t)code_count;
            rows->product_count += (double)layer->edge_count * code_count;
            rows->outcome_count += (double)layer->table.outcomes.count;
            code_count *= (double)draw->offsets.count;
            path_count *= (double)layer->edge_count / layer->element_count;
            path_count =
                min_double(path_count, code_count / (double)width * layer[1].element_count);
        }
    }
    rows->final_width = (size_t)code_count;
    rows->row_length = path_count;
    return MDP_OK;
}

/* Merging outcomes has rounded their sums, so each row is rescaled. Returns the longest's length.
 */
static int32_t normalize_table(const Layer *layer) {
    const OutcomeTable *table = &layer->table;
    int32_t max_length = 0;
    for (int32_t key = 0; key < layer->key_count; key++) {
        const int32_t *start = &table->start.items[key];
        CompensatedSum sum = {};
        for (int32_t i = start[0]; i < start[1]; i++) {
            compensated_sum_add(&sum, table->outcomes.items[i].probability);
        }
        for (int32_t i = start[0]; i < start[1]; i++) {
            table->outcomes.items[i].probability /= sum.high + sum.low;
        }
        max_length = start[1] - start[0] > max_length ? start[1] - start[0] : max_length;
    }
    return max_length;
}

mdp_code staged_rows_prepare(StagedRows *rows, const PairTable *pairs) {
    int32_t *codes = rows->final_states = ARENA_ARRAY(&rows->arena, int32_t, rows->final_width);
    RETURN_IF_ERROR(arena_get_status(&rows->arena));
    for (size_t i = 0; i < pairs->offsets.count; i++) {
        codes[i] = pairs->offsets.items[i];
    }
    for (int32_t index = 0; index < rows->graph.plan->stage_count; index++) {
        const StagedDraw *draw = &rows->draws[index];
        for (size_t k = draw->offsets.count; k-- > 0;) { /* the first vector is the source */
            for (size_t i = 0; i < draw->width; i++) {
                codes[(k * draw->width) + i] = codes[i] + draw->offsets.items[k];
            }
        }
        rows->rounding_count += normalize_table(&rows->graph.layers[index]) + ROUNDINGS_PER_DRAW;
    }
    for (size_t i = 0; i < rows->final_width; i++) {
        codes[i] = state_find_by_code(pairs->states, codes[i]);
    }
    return check_cancellation(rows->arena.context, rows->final_width + (size_t)rows->outcome_count);
}

int32_t staged_rows_get_final_code(const StagedRows *rows, const PairTable *pairs, size_t index) {
    int32_t code = 0;
    for (int32_t stage = rows->graph.plan->stage_count; stage-- > 0;) {
        code += rows->draws[stage].offsets.items[index / rows->draws[stage].width];
        index %= rows->draws[stage].width;
    }
    return code + pairs->offsets.items[index];
}

void staged_rows_free(StagedRows *rows) {
    for (int32_t index = 0; rows->draws && index < rows->graph.plan->stage_count; index++) {
        mdp_free(rows->draws[index].offsets.items);
    }
    arena_free(&rows->arena);
    layer_graph_free(&rows->graph);
    *rows = (StagedRows){};
}
