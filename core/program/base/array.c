#include "core/program/base/array.h"

#include <string.h>

constexpr size_t MIN_CAPACITY = 16;

bool array_grow(const mdp_context *context, void *items, size_t *capacity, size_t required_count,
                size_t item_size) {
    size_t new_capacity = *capacity + (*capacity / 2) + MIN_CAPACITY;
    new_capacity = new_capacity > required_count ? new_capacity : required_count;
    void *block = nullptr;
    memcpy((void *)&block, items, sizeof block);
    block = mdp_resize(context, block, new_capacity, item_size);
    if (!block) {
        return false;
    }
    memcpy(items, (void *)&block, sizeof block);
    *capacity = new_capacity;
    return true;
}
