/* Hash sets that number their members in order of insertion. */
#pragma once

#include "core/program/base/array.h"

/* Tuples of `width` doubles, compared bitwise. Start from {.context = ..., .width = ...}. */
typedef struct {
    const mdp_context *context;
    int32_t width, count;
    NumberArray numbers; /* [count][width] */
    uint64_t *slots;     /* 0, or 32 bits of hash above an index plus 1 */
    size_t slot_count;   /* a power of 2, or 0 */
} TupleSet;

/* The index of `tuple`, which is added if it is new. MDP_NONE on allocation failure. */
[[nodiscard]] int32_t tuple_set_add(TupleSet *set, const double *tuple);
/* The index of `tuple`, or MDP_NONE. */
int32_t tuple_set_find(const TupleSet *set, const double *tuple);
/* The same for `count` tuples that are `stride` numbers apart, with their cache misses overlapped.
 */
void tuple_set_find_all(const TupleSet *set, const double *tuples, size_t stride, size_t count,
                        int32_t *indices);
void tuple_set_free(TupleSet *set);

static inline const double *tuple_set_get(const TupleSet *set, int32_t index) {
    // NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): a valid index implies an array
    return set->numbers.items + ((size_t)index * (size_t)set->width);
}

/* A map from a grid's cells to indices: an array if the grid is small, and else a hash table. */
typedef struct {
    int32_t *cells; /* [rows][column_count], or nullptr */
    size_t column_count;
    TupleSet keys;
    IndexArray values;
} GridMap;

/* `access_count` is about how often the map will be used. False on allocation failure. */
[[nodiscard]] bool grid_map_create(const mdp_context *context, size_t row_count,
                                   size_t column_count, size_t access_count, GridMap *map);
int32_t *grid_map_insert_hashed(GridMap *map, int32_t row, int32_t column);
int32_t grid_map_get_hashed(const GridMap *map, int32_t row, int32_t column);
void grid_map_free(GridMap *map);
/* The index of `column` in `distinct`, to which it is appended if it is new. The map has one row,
 * and serves only this. MDP_NONE on allocation failure. */
int32_t grid_map_number(GridMap *map, int32_t column, IndexArray *distinct);

/* The cell's entry, which is MDP_NONE at first, until the next insertion. nullptr on allocation
 * failure. */
static inline int32_t *grid_map_insert(GridMap *map, int32_t row, int32_t column) {
    return map->cells ? &map->cells[((size_t)row * map->column_count) + (size_t)column]
                      : grid_map_insert_hashed(map, row, column);
}

static inline int32_t grid_map_get(const GridMap *map, int32_t row, int32_t column) {
    return map->cells ? map->cells[((size_t)row * map->column_count) + (size_t)column]
                      : grid_map_get_hashed(map, row, column);
}
