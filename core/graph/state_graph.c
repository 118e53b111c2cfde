#include "core/graph/state_graph.h"

#include <string.h>

/* `is_seen` is all false before and after. */
static bool has_many_levels(const mdp_model *model, int32_t start, bool *is_seen) {
    int32_t queue[DIAMETER_PROBE_STATES];
    queue[0] = start;
    int32_t capacity =
        model->size / 3 < DIAMETER_PROBE_STATES ? model->size / 3 : DIAMETER_PROBE_STATES;
    int32_t count = 1;
    int32_t levels = 0;
    is_seen[start] = true;
    for (int32_t head = 0, level_end = 0;
         head < count && count < capacity && levels < MIN_DIAMETER_LEVELS; head++) {
        if (head == level_end) {
            levels++;
            level_end = count;
        }
        int32_t state = queue[head];
        for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
            int32_t row = model->row[pair];
            for (int32_t k = model->rows.start[row]; k < model->rows.start[row + 1]; k++) {
                if (!is_seen[model->rows.next[k]] && count < capacity) {
                    is_seen[model->rows.next[k]] = true;
                    queue[count++] = model->rows.next[k];
                }
            }
        }
    }
    for (int32_t i = 0; i < count; i++) {
        is_seen[queue[i]] = false;
    }
    return levels >= MIN_DIAMETER_LEVELS;
}

mdp_code state_graph_probe_diameter(const mdp_context *context, const mdp_model *model,
                                    bool *is_large) {
    *is_large = false;
    if (model->size < MIN_PROPAGATION_STATES || !model_has_choices(model) ||
        model->transitions > (int64_t)MAX_PROPAGATION_STATE_NONZEROS * model->size) {
        return MDP_OK;
    }
    SCOPED_ARENA arena = {.context = context};
    bool *is_seen = ARENA_ZEROS(&arena, bool, model->size);
    for (int32_t eighth = 1; is_seen && !*is_large && eighth < 8; eighth += 2) {
        *is_large = has_many_levels(model, model->size / 8 * eighth, is_seen);
    }
    return arena_get_status(&arena);
}

/* Advances cursor[successor] once for each distinct edge, after storing the edge there if `sources`
 * is not nullptr. `last_source` must hold no state. */
[[gnu::always_inline]] static inline void visit_edges(const mdp_model *source_model,
                                                      int32_t *restrict last_source,
                                                      int32_t *restrict cursor,
                                                      int32_t *restrict sources) {
    const mdp_model model = *source_model;
    for (int32_t state = 0; state < model.size; state++) {
        last_source[state] = state;
        for (int32_t pair = model.first_pair[state]; pair < model.first_pair[state + 1]; pair++) {
            int32_t row = model.row[pair];
            for (int32_t k = model.rows.start[row]; k < model.rows.start[row + 1]; k++) {
                int32_t successor = model.rows.next[k];
                if (last_source[successor] != state) {
                    last_source[successor] = state;
                    int32_t index = cursor[successor]++;
                    if (sources) {
                        sources[index] = state;
                    }
                }
            }
        }
    }
}

mdp_rows state_graph_create_predecessors(Arena *arena, const mdp_model *model) {
    size_t size = (size_t)model->size;
    mdp_rows result = {.start = ARENA_ZEROS(arena, int32_t, size + 2)};
    SCOPED_ARENA scratch = {.context = arena->context};
    int32_t *last_source = ARENA_ARRAY(&scratch, int32_t, size);
    arena->failed |= scratch.failed || model->transitions > INT32_MAX;
    if (arena->failed) {
        return result;
    }
    memset(last_source, MDP_NONE, size * sizeof *last_source);
    visit_edges(model, last_source, result.start + 2, nullptr);
    rows_accumulate_offsets(&result, model->size + 1);
    result.count = model->size;
    result.next = ARENA_ARRAY(arena, int32_t, result.start[size + 1]);
    if (result.next) { /* filling moves each start to the next row's */
        memset(last_source, MDP_NONE, size * sizeof *last_source);
        visit_edges(model, last_source, result.start + 1, result.next);
    }
    return result;
}
