/* A contiguous copy of a policy's rows. In the model they are interleaved with the rows of other
 * actions, where short rows waste most of each cache line and defeat the hardware prefetcher. */
#pragma once

#include "core/sparse/csr.h"

/* Initialize with {.arena.context = context}, and free the arena. */
typedef struct {
    Arena arena;
    mdp_rows rows;       /* the states' rows in order, followed by replacement rows */
    int32_t *row;        /* [size] each state's row in `rows` */
    int32_t *source_row; /* [size] each state's row in the model */
    int32_t row_capacity, nonzero_capacity;
} PolicyMatrixCache;

/* Redirects `matrix` to the cache, if that speeds up products. Copies only changed rows if it can.
 */
[[nodiscard]] mdp_code policy_matrix_cache_update(PolicyMatrixCache *cache, CsrView *matrix);
