/* The predecessors of each state. The indirection through rows keeps it as small as the model. */
#pragma once

#include "core/sparse/csr.h"

typedef struct {
    mdp_rows rows_by_successor;
    mdp_rows pairs_by_row;
    int32_t *state; /* by pair */
} PredecessorIndex;

/* Sets `arena->failed` on allocation failure. */
PredecessorIndex predecessor_index_create(Arena *arena, const mdp_model *model);
