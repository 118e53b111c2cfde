/* Accessors for text maps. Cells outside the map are walls. */
#pragma once

#include "core/templates/templates.h"

static inline char map_get_cell(const mdp_map *map, int32_t row, int32_t column) {
    if (row < 0 || row >= map->height || column < 0 || column >= map->width) {
        return '#';
    }
    return map->cells[row * map->width + column];
}

static inline int32_t map_count_cells(const mdp_map *map, char symbol) {
    int32_t count = 0;
    for (int32_t cell = 0; cell < map->height * map->width; cell++) {
        count += map->cells[cell] == symbol;
    }
    return count;
}
