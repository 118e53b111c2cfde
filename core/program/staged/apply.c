/* The kernels of staged rows. Each cell sums its outcomes in the table's order, so its bits depend
 * neither on the vector width nor on the thread count. */
#include "core/program/staged/staged_rows.h"

#include "core/base/parallel_range.h"
#include "core/base/simd.h"

/* Cells of one element in a work item. Consecutive items are neighbouring elements over the same
 * codes, whose sources then stay in the cache. */
static constexpr size_t TILE_WIDTH = 256;
/* Selected rows are computed alone if the first array has this many cells for each. */
static constexpr size_t MIN_CELLS_PER_SELECTED_ROW = 6;
/* Outcomes whose sources are looked up at once. */
static constexpr int32_t MAX_TERMS = 64;

typedef struct {
    const Layer *layer;
    const StagedDraw *draw;
    const double *source;
    double *target;
} DrawPass;

typedef struct {
    int32_t count;
    bool is_first; /* of the element's outcomes, so the sums start at 0 */
    const double *sources[MAX_TERMS];
    double probabilities[MAX_TERMS];
} Terms;

/* Adds the terms to VECTOR_COUNT vectors of `sums` from `first` on, in registers. */
#define ADD_TERMS(VECTOR_COUNT)                                                                    \
    for (; first + (4 * (size_t)(VECTOR_COUNT)) <= width; first += 4 * (size_t)(VECTOR_COUNT)) {   \
        Double4 *cells = (Double4 *)(sums + first);                                                \
        Double4 partial[VECTOR_COUNT];                                                             \
        for (int v = 0; v < (VECTOR_COUNT); v++) {                                                 \
            partial[v] = is_first ? (Double4){} : cells[v];                                        \
        }                                                                                          \
        for (int32_t k = 0; k < terms->count; k++) {                                               \
            const Double4 *source = (const Double4 *)(terms->sources[k] + first);                  \
            for (int v = 0; v < (VECTOR_COUNT); v++) {                                             \
                partial[v] += terms->probabilities[k] * source[v];                                 \
            }                                                                                      \
        }                                                                                          \
        for (int v = 0; v < (VECTOR_COUNT); v++) {                                                 \
            cells[v] = partial[v];                                                                 \
        }                                                                                          \
    }

VECTOR_CLONES static void add_terms(const Terms *terms, size_t width, double *sums) {
    bool is_first = terms->is_first;
    size_t first = 0;
    ADD_TERMS(8)
    ADD_TERMS(4)
    ADD_TERMS(2)
    ADD_TERMS(1)
    for (; first < width; first++) {
        double sum = is_first ? 0 : sums[first];
        for (int32_t k = 0; k < terms->count; k++) {
            sum += terms->probabilities[k] * terms->sources[k][first];
        }
        sums[first] = sum;
    }
}

/* The index of the vector of the next array to which an outcome leads. */
static inline size_t find_source(const DrawPass *pass, int32_t batch, int32_t outcome) {
    const Layer *layer = pass->layer;
    int32_t target =
        grid_map_get(&layer->targets, batch, layer->table.outcomes.items[outcome].output);
    return ((size_t)target * pass->draw->offsets.count) + (size_t)pass->draw->offset_index[outcome];
}

/* Lists an element's outcomes from `*outcome` on, as many as fit. False if there are no more. */
static inline bool load_terms(const DrawPass *pass, int32_t element, size_t first, int32_t *outcome,
                              Terms *terms) {
    const Layer *layer = pass->layer;
    const int32_t *start = &layer->table.start.items[layer->key_of[element]];
    int32_t index = start[0] + *outcome;
    int32_t count = start[1] - index < MAX_TERMS ? start[1] - index : MAX_TERMS;
    for (int32_t k = 0; k < count; k++) {
        size_t source = find_source(pass, layer->batch_of[element], index + k);
        terms->sources[k] = pass->source + (source * pass->draw->width) + first;
        terms->probabilities[k] = layer->table.outcomes.items[index + k].probability;
    }
    terms->is_first = *outcome == 0;
    terms->count = count;
    *outcome += count;
    return count > 0;
}

static void compute_tile(const DrawPass *pass, int32_t element, size_t first) {
    size_t width = pass->draw->width;
    Terms terms;
    for (int32_t outcome = 0; load_terms(pass, element, first, &outcome, &terms);) {
        add_terms(&terms, width - first < TILE_WIDTH ? width - first : TILE_WIDTH,
                  pass->target + ((size_t)element * width) + first);
    }
}

static ReductionStats compute_tiles(const void *argument, int32_t begin, int32_t end) {
    const DrawPass *pass = argument;
    int32_t element_count = pass->layer->element_count;
    for (int32_t item = begin; item < end; item++) {
        compute_tile(pass, item % element_count, (size_t)(item / element_count) * TILE_WIDTH);
    }
    return REDUCTION_IDENTITY;
}

/* For a draw without a batch axis. */
static ReductionStats compute_scalars(const void *argument, int32_t begin, int32_t end) {
    const DrawPass pass = *(const DrawPass *)argument;
    const Layer *layer = pass.layer;
    for (int32_t element = begin; element < end; element++) {
        const int32_t *start = &layer->table.start.items[layer->key_of[element]];
        int32_t batch = layer->batch_of[element];
        double sum = 0;
        for (int32_t outcome = start[0]; outcome < start[1]; outcome++) {
            sum += layer->table.outcomes.items[outcome].probability *
                   pass.source[find_source(&pass, batch, outcome)];
        }
        pass.target[element] = sum;
    }
    return REDUCTION_IDENTITY;
}

StagedBuffers staged_buffers_allocate(Arena *arena, const StagedRows *rows) {
    size_t sizes[2] = {};
    for (int32_t index = 0; index <= rows->graph.plan->stage_count; index++) {
        size_t size =
            index < rows->graph.plan->stage_count
                ? (size_t)rows->graph.layers[index].element_count * rows->draws[index].width
                : rows->final_width;
        sizes[index % 2] = size > sizes[index % 2] ? size : sizes[index % 2];
    }
    return (StagedBuffers){
        {ARENA_ARRAY(arena, double, sizes[0]), ARENA_ARRAY(arena, double, sizes[1])}};
}

static DrawPass create_draw_pass(const StagedRows *rows, StagedBuffers buffers, int32_t index) {
    return (DrawPass){&rows->graph.layers[index], &rows->draws[index],
                      buffers.arrays[(index + 1) % 2], buffers.arrays[index % 2]};
}

/* Runs the draws from the last one down to `first`. */
static void run_draws(const mdp_context *context, const StagedRows *rows, StagedBuffers buffers,
                      int32_t first) {
    for (int32_t index = rows->graph.plan->stage_count; index-- > first;) {
        DrawPass pass = create_draw_pass(rows, buffers, index);
        size_t width = pass.draw->width;
        size_t tile_count = (width + TILE_WIDTH - 1) / TILE_WIDTH;
        parallel_reduce(context, pass.layer->element_count * (int32_t)tile_count,
                        pass.layer->edge_count * (1 + (width / 4)),
                        width == 1 ? compute_scalars : compute_tiles, &pass);
    }
}

const double *staged_rows_run_draws(const mdp_context *context, const StagedRows *rows,
                                    StagedBuffers buffers) {
    run_draws(context, rows, buffers, 0);
    return buffers.arrays[0];
}

typedef struct {
    const int32_t *indices; /* MDP_NONE gives 0 */
    const double *value;
    double *target;
} GatherPass;

static ReductionStats gather_values(const void *argument, int32_t begin, int32_t end) {
    const GatherPass pass = *(const GatherPass *)argument;
    for (int32_t i = begin; i < end; i++) {
        pass.target[i] = pass.indices[i] == MDP_NONE ? 0 : pass.value[pass.indices[i]];
    }
    return REDUCTION_IDENTITY;
}

static void gather_in_parallel(const mdp_context *context, GatherPass pass, size_t count) {
    parallel_reduce(context, (int32_t)count, count, gather_values, &pass);
}

static void load_value(const mdp_context *context, const StagedRows *rows, const double *value,
                       StagedBuffers buffers) {
    gather_in_parallel(
        context, (GatherPass){rows->final_states, value, staged_buffers_get_input(rows, buffers)},
        rows->final_width);
}

const double *staged_rows_apply(const mdp_context *context, const StagedRows *rows,
                                const double *value, StagedBuffers buffers) {
    load_value(context, rows, value, buffers);
    return staged_rows_run_draws(context, rows, buffers);
}

/* Sorts by counting, so that the rows of an element share the lookup of its outcomes. */
RowSelection staged_rows_select(Arena *arena, const StagedRows *rows, const int32_t *row_of_pair,
                                const int32_t *pairs, int32_t count) {
    size_t element_count = (size_t)rows->graph.layers[0].element_count;
    int32_t width = (int32_t)rows->draws[0].width;
    bool is_sorted = element_count * (size_t)width >= MIN_CELLS_PER_SELECTED_ROW * (size_t)count;
    RowSelection selection = {count, ARENA_ARRAY(arena, int32_t, count),
                              is_sorted ? ARENA_ARRAY(arena, int32_t, count) : nullptr};
    int32_t *next = is_sorted ? ARENA_ZEROS(arena, int32_t, element_count + 1) : nullptr;
    if (arena->failed) {
        return selection;
    }
    for (int32_t i = 0; next && i < count; i++) {
        next[(row_of_pair[pairs[i]] / width) + 1]++;
    }
    for (size_t element = 0; next && element < element_count; element++) {
        next[element + 1] += next[element];
    }
    for (int32_t i = 0; i < count; i++) {
        int32_t row = row_of_pair[pairs[i]];
        int32_t position = next ? next[row / width]++ : i;
        selection.rows[position] = row;
        if (selection.indices) {
            selection.indices[position] = i;
        }
    }
    return selection;
}

typedef struct {
    DrawPass draw; /* its target is the product */
    RowSelection selection;
} SelectionPass;

/* Adds the terms to the selected rows from `begin` to `end`, whose element starts at `first_row`.
 * Four sums are in flight at once; past the end, the last row is repeated. */
static void add_selected_terms(const SelectionPass *pass, const Terms *terms, int32_t first_row,
                               int32_t begin, int32_t end) {
    for (int32_t i = begin; i < end; i += 4) {
        double *targets[4];
        int32_t columns[4];
        double sums[4];
        for (int32_t v = 0; v < 4; v++) {
            int32_t position = i + v < end ? i + v : end - 1;
            targets[v] = &pass->draw.target[pass->selection.indices[position]];
            columns[v] = pass->selection.rows[position] - first_row;
            sums[v] = terms->is_first ? 0 : *targets[v];
        }
        for (int32_t k = 0; k < terms->count; k++) {
            for (int32_t v = 0; v < 4; v++) {
                sums[v] += terms->probabilities[k] * terms->sources[k][columns[v]];
            }
        }
        for (int32_t v = 0; v < 4; v++) {
            *targets[v] = sums[v];
        }
    }
}

static ReductionStats compute_selected_rows(const void *argument, int32_t begin, int32_t end) {
    const SelectionPass *pass = argument;
    int32_t width = (int32_t)pass->draw.draw->width;
    for (int32_t run_end = begin; begin < end; begin = run_end) {
        int32_t element = pass->selection.rows[begin] / width;
        while (run_end < end && pass->selection.rows[run_end] < (element + 1) * width) {
            run_end++;
        }
        Terms terms;
        for (int32_t outcome = 0; load_terms(&pass->draw, element, 0, &outcome, &terms);) {
            add_selected_terms(pass, &terms, element * width, begin, run_end);
        }
    }
    return REDUCTION_IDENTITY;
}

void staged_rows_apply_selection(const mdp_context *context, const StagedRows *rows,
                                 const RowSelection *selection, const double *value,
                                 StagedBuffers buffers, double *product) {
    size_t count = (size_t)selection->count;
    if (!selection->indices) {
        gather_in_parallel(context,
                           (GatherPass){selection->rows,
                                        staged_rows_apply(context, rows, value, buffers), product},
                           count);
        return;
    }
    load_value(context, rows, value, buffers);
    run_draws(context, rows, buffers, 1);
    SelectionPass pass = {create_draw_pass(rows, buffers, 0), *selection};
    pass.draw.target = product;
    size_t mean_length = pass.draw.layer->edge_count / (size_t)pass.draw.layer->element_count;
    parallel_reduce(context, selection->count, count * (1 + mean_length), compute_selected_rows,
                    &pass);
}
