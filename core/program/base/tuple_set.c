#include "core/program/base/tuple_set.h"

#include "core/program/base/limits.h"

#include <string.h>

constexpr size_t MIN_SLOT_COUNT = 64;
/* An array of this many cells for each access is no larger than a hash table. */
constexpr size_t CELLS_PER_ACCESS = 8;

static uint64_t get_bits(double number) {
    uint64_t bits = 0;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

/* Seeded by a randomized address, so that input cannot be made to collide. No index depends on it.
 */
static uint32_t hash_tuple(const double *tuple, int32_t width) {
    uint64_t hash = (uintptr_t)&MIN_SLOT_COUNT;
    for (int32_t i = 0; i < width; i++) {
        __uint128_t product = (__uint128_t)(hash ^ get_bits(tuple[i])) * 0x9E3779B97F4A7C15U;
        hash = (uint64_t)product ^ (uint64_t)(product >> 64U);
    }
    return (uint32_t)((hash * 0xD6E8FEB86659FD93U) >> 32U);
}

static bool are_tuples_equal(const double *a, const double *b, int32_t width) {
    uint64_t difference = 0;
    for (int32_t i = 0; i < width; i++) {
        difference |= get_bits(a[i]) ^ get_bits(b[i]);
    }
    return difference == 0;
}

/* The slot that holds `tuple`, or the empty one where it belongs. */
static uint64_t *find_slot(const TupleSet *set, const double *tuple, uint32_t hash) {
    for (size_t index = hash;; index++) {
        uint64_t *slot = &set->slots[index & (set->slot_count - 1)];
        if (*slot == 0 || (*slot >> 32U == hash &&
                           are_tuples_equal(tuple_set_get(set, (int32_t)(uint32_t)*slot - 1), tuple,
                                            set->width))) {
            return slot;
        }
    }
}

static bool grow_slots(TupleSet *set) {
    size_t slot_count = set->slot_count > 0 ? 2 * set->slot_count : MIN_SLOT_COUNT;
    uint64_t *slots = mdp_allocate(set->context, slot_count, sizeof *slots);
    if (!slots) {
        return false;
    }
    memset(slots, 0, slot_count * sizeof *slots);
    for (size_t old = 0; old < set->slot_count; old++) {
        size_t index = set->slots[old] >> 32U;
        while (set->slots[old] != 0 && slots[index & (slot_count - 1)] != 0) {
            index++;
        }
        slots[index & (slot_count - 1)] |= set->slots[old];
    }
    mdp_free(set->slots);
    set->slots = slots;
    set->slot_count = slot_count;
    return true;
}

int32_t tuple_set_add(TupleSet *set, const double *tuple) {
    if (set->width == 0 && set->count == 1) {
        return 0;
    }
    if (2 * (size_t)set->count >= set->slot_count && !grow_slots(set)) {
        return MDP_NONE;
    }
    uint32_t hash = hash_tuple(tuple, set->width);
    uint64_t *slot = find_slot(set, tuple, hash);
    if (*slot == 0) {
        size_t width = (size_t)set->width;
        if (set->count == MAX_ENTRIES || !ARRAY_RESERVE(set->context, &set->numbers, width + 1)) {
            return MDP_NONE;
        }
        memcpy(set->numbers.items + set->numbers.count, tuple, width * sizeof *tuple);
        set->numbers.count += width;
        *slot = (uint64_t)hash << 32U | (uint32_t)++set->count;
    }
    return (int32_t)(uint32_t)*slot - 1;
}

int32_t tuple_set_find(const TupleSet *set, const double *tuple) {
    if (set->count == 0) {
        return MDP_NONE;
    }
    return (int32_t)(uint32_t)*find_slot(set, tuple, hash_tuple(tuple, set->width)) - 1;
}

void tuple_set_find_all(const TupleSet *set, const double *tuples, size_t stride, size_t count,
                        int32_t *indices) {
    size_t mask = set->slot_count - 1;
    for (size_t i = 0; set->count > 0 && i < count; i++) {
        indices[i] = (int32_t)hash_tuple(tuples + (i * stride), set->width);
        __builtin_prefetch(&set->slots[(uint32_t)indices[i] & mask]);
    }
    for (size_t i = 0; set->count > 0 && i < count; i++) {
        uint32_t occupant = (uint32_t)set->slots[(uint32_t)indices[i] & mask];
        __builtin_prefetch(tuple_set_get(set, occupant > 0 ? (int32_t)occupant - 1 : 0));
    }
    for (size_t i = 0; i < count; i++) {
        indices[i] = set->count > 0 ? (int32_t)(uint32_t)*find_slot(set, tuples + (i * stride),
                                                                    (uint32_t)indices[i]) -
                                          1
                                    : MDP_NONE;
    }
}

void tuple_set_free(TupleSet *set) {
    mdp_free(set->numbers.items);
    mdp_free(set->slots);
    *set = (TupleSet){.context = set->context, .width = set->width};
}

bool grid_map_create(const mdp_context *context, size_t row_count, size_t column_count,
                     size_t access_count, GridMap *map) {
    *map = (GridMap){.column_count = column_count, .keys = {.context = context, .width = 2}};
    size_t cell_count = row_count * column_count;
    if (cell_count > CELLS_PER_ACCESS * access_count) {
        return true;
    }
    map->cells = mdp_allocate(context, cell_count, sizeof *map->cells);
    if (map->cells) {
        memset(map->cells, 0xFF, cell_count * sizeof *map->cells);
    }
    return map->cells != nullptr;
}

int32_t *grid_map_insert_hashed(GridMap *map, int32_t row, int32_t column) {
    int32_t index = tuple_set_add(&map->keys, (double[]){row, column});
    if (index == MDP_NONE || ((size_t)index == map->values.count &&
                              !ARRAY_PUSH(map->keys.context, &map->values, MDP_NONE))) {
        return nullptr;
    }
    return &map->values.items[index];
}

int32_t grid_map_get_hashed(const GridMap *map, int32_t row, int32_t column) {
    int32_t index = tuple_set_find(&map->keys, (double[]){row, column});
    return index == MDP_NONE ? MDP_NONE : map->values.items[index];
}

int32_t grid_map_number(GridMap *map, int32_t column, IndexArray *distinct) {
    int32_t *index = grid_map_insert(map, 0, column);
    if (index && *index == MDP_NONE && ARRAY_PUSH(map->keys.context, distinct, column)) {
        *index = (int32_t)distinct->count - 1;
    }
    return index ? *index : MDP_NONE;
}

void grid_map_free(GridMap *map) {
    mdp_free(map->cells);
    mdp_free(map->values.items);
    tuple_set_free(&map->keys);
    *map = (GridMap){};
}
