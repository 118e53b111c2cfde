#include "core/bellman/policy_matrix_cache.h"

#include "core/base/parallel_range.h"

typedef struct {
    PolicyMatrixCache *cache;
    const CsrView *matrix;
} CopyPass;

static bool should_cache(const CsrView *matrix) {
    size_t stored_count = (size_t)matrix->rows->start[matrix->rows->count];
    return stored_count >= MIN_CACHED_NONZEROS && stored_count > 2 * matrix->nonzero_count &&
           matrix->nonzero_count < MAX_CACHED_ROW_LENGTH * (size_t)matrix->size;
}

static inline void copy_entries(const mdp_rows *source, int32_t row, const mdp_rows *target,
                                int32_t offset) {
    for (int32_t k = source->start[row], end = source->start[row + 1]; k < end; k++, offset++) {
        target->next[offset] = source->next[k];
        target->probability[offset] = source->probability[k];
    }
}

static ReductionStats measure_rows(const void *argument, int32_t begin, int32_t end) {
    const PolicyMatrixCache cache = *((const CopyPass *)argument)->cache;
    const CsrView matrix = *((const CopyPass *)argument)->matrix;
    for (int32_t state = begin; state < end; state++) {
        cache.rows.start[state + 1] = row_get_length(matrix.rows, matrix.row[state]);
        cache.row[state] = state;
        cache.source_row[state] = matrix.row[state];
    }
    return REDUCTION_IDENTITY;
}

static ReductionStats copy_rows(const void *argument, int32_t begin, int32_t end) {
    const PolicyMatrixCache cache = *((const CopyPass *)argument)->cache;
    const mdp_rows source = *((const CopyPass *)argument)->matrix->rows;
    for (int32_t state = begin; state < end; state++) {
        if (state + CACHE_PREFETCH_ROWS < end) {
            row_prefetch(&source, cache.source_row[state + CACHE_PREFETCH_ROWS]);
        }
        copy_entries(&source, cache.source_row[state], &cache.rows, cache.rows.start[state]);
    }
    return REDUCTION_IDENTITY;
}

static mdp_code copy_all_rows(PolicyMatrixCache *cache, const CsrView *matrix) {
    Arena *arena = &cache->arena;
    if ((size_t)cache->nonzero_capacity < matrix->nonzero_count) {
        arena_free(arena);
        cache->row_capacity = matrix->size + matrix->size / CACHE_SPARE_DIVISOR;
        cache->nonzero_capacity =
            (int32_t)(matrix->nonzero_count + matrix->nonzero_count / CACHE_SPARE_DIVISOR);
        cache->rows = rows_allocate(arena, cache->row_capacity, (size_t)cache->nonzero_capacity);
        cache->row = ARENA_ARRAY(arena, int32_t, matrix->size);
        cache->source_row = ARENA_ARRAY(arena, int32_t, matrix->size);
    }
    RETURN_IF_ERROR(arena_get_status(arena));
    CopyPass pass = {cache, matrix};
    parallel_reduce(arena->context, matrix->size, 4 * (size_t)matrix->size, measure_rows, &pass);
    rows_accumulate_offsets(&cache->rows, matrix->size);
    parallel_reduce(arena->context, matrix->size, 2 * matrix->nonzero_count, copy_rows, &pass);
    return MDP_OK;
}

/* Returns false if the changed rows exceed the spare capacity. */
static bool copy_changed_rows(PolicyMatrixCache *cache, const CsrView *matrix) {
    mdp_rows *rows = &cache->rows;
    int32_t changed_count = 0;
    for (int32_t state = 0; state < matrix->size; state++) {
        changed_count += cache->source_row[state] != matrix->row[state];
    }
    if (changed_count > cache->row_capacity - rows->count) {
        return false;
    }
    for (int32_t state = 0; state < matrix->size; state++) {
        int32_t row = matrix->row[state];
        if (cache->source_row[state] == row) {
            continue;
        }
        int32_t offset = rows->start[rows->count];
        if (row_get_length(matrix->rows, row) > cache->nonzero_capacity - offset) {
            return false;
        }
        copy_entries(matrix->rows, row, rows, offset);
        cache->source_row[state] = row;
        cache->row[state] = rows->count;
        rows->start[++rows->count] = offset + row_get_length(matrix->rows, row);
    }
    return true;
}

mdp_code policy_matrix_cache_update(PolicyMatrixCache *cache, CsrView *matrix) {
    if (!should_cache(matrix)) {
        return MDP_OK;
    }
    mdp_code code = cache->source_row && copy_changed_rows(cache, matrix)
                        ? MDP_OK
                        : copy_all_rows(cache, matrix);
    matrix->rows = &cache->rows;
    matrix->row = cache->row;
    return code;
}
