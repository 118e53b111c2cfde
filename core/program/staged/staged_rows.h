/* The rows of a model as its draws, applied one at a time. No transition is stored.
 *
 * Before each draw, an array holds the expected value of the next state for each element of the
 * draw's layer and each partial code that can be known by then. The partial codes are its batch
 * axis: the draw neither reads nor changes them, so it is a sparse matrix applied to contiguous
 * vectors. A row of the model is a cell of the first array. */
#pragma once

#include "core/program/stages/layers.h"

typedef struct {
    size_t width;          /* partial codes before the draw */
    IndexArray offsets;    /* the distinct amounts that the draw adds to the code */
    int32_t *offset_index; /* by outcome of the table, in `offsets` */
} StagedDraw;

typedef struct StagedRows {
    LayerGraph graph;
    Arena arena;
    StagedDraw *draws; /* [stage_count] */
    /* The partial codes after a draw are each of its offsets plus each code before it. After the
     * last draw they are complete, and this has their states; MDP_NONE if require() excludes one.
     */
    int32_t *final_states;
    size_t final_width;
    double max_cell_count;  /* of any array */
    double cell_count;      /* of all the arrays */
    double product_count;   /* of one application */
    double outcome_count;   /* stored in the tables */
    double row_length;      /* an estimate of the mean, if the rows were stored */
    int32_t rounding_count; /* the most roundings of any term, the probabilities' included */
} StagedRows;

/* Fills the counts of `rows`, whose `graph` the caller has set and which owns it. `width` is the
 * number of distinct offsets of the pairs. The caller frees `rows`, even on failure. */
[[nodiscard]] mdp_code staged_rows_measure(StagedRows *rows, size_t width);
/* Prepares measured rows for staged_rows_apply. No array may have over INT32_MAX cells. */
[[nodiscard]] mdp_code staged_rows_prepare(StagedRows *rows, const PairTable *pairs);
void staged_rows_free(StagedRows *rows);
/* The complete code at `index` of `final_states`. */
int32_t staged_rows_get_final_code(const StagedRows *rows, const PairTable *pairs, size_t index);

/* Two arrays, which the draws read and write in turn. */
typedef struct {
    double *arrays[2];
} StagedBuffers;

/* Check the arena. */
StagedBuffers staged_buffers_allocate(Arena *arena, const StagedRows *rows);
/* The array of [final_width] that staged_rows_run_draws reads first. */
static inline double *staged_buffers_get_input(const StagedRows *rows, StagedBuffers buffers) {
    return buffers.arrays[rows->graph.plan->stage_count % 2];
}
/* Takes the expectation of that array over all the draws. Returns it by row. */
const double *staged_rows_run_draws(const mdp_context *context, const StagedRows *rows,
                                    StagedBuffers buffers);
/* The same for value[states]. */
const double *staged_rows_apply(const mdp_context *context, const StagedRows *rows,
                                const double *value, StagedBuffers buffers);

/* Some rows of the model, such as those of a policy. */
typedef struct {
    int32_t count;
    int32_t *rows; /* [count] */
    /* Each one's index in the product if the rows were sorted by element; else nullptr. */
    int32_t *indices;
} RowSelection;

/* Selects row_of_pair[pairs[i]] for each i below `count`. Check the arena. */
RowSelection staged_rows_select(Arena *arena, const StagedRows *rows, const int32_t *row_of_pair,
                                const int32_t *pairs, int32_t count);
/* Writes product[selection->count], with the same bits as staged_rows_apply. */
void staged_rows_apply_selection(const mdp_context *context, const StagedRows *rows,
                                 const RowSelection *selection, const double *value,
                                 StagedBuffers buffers, double *product);
