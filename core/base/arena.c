#include "core/base/arena.h"

#include <string.h>

struct ArenaBlock {
    struct ArenaBlock *previous;
    max_align_t data[];
};

void *arena_allocate(Arena *arena, size_t count, size_t size) {
    struct ArenaBlock *block = nullptr;
    if (!arena->failed && count <= PTRDIFF_MAX / size) {
        block = mdp_allocate(arena->context, sizeof *block + count * size, 1);
    }
    if (!block) {
        arena->failed = true;
        return nullptr;
    }
    block->previous = arena->last;
    arena->last = block;
    return block->data;
}

void *arena_allocate_zeroed(Arena *arena, size_t count, size_t size) {
    void *data = arena_allocate(arena, count, size);
    return data ? memset(data, 0, count * size) : nullptr;
}

void arena_free(Arena *arena) {
    while (arena->last) {
        struct ArenaBlock *previous = arena->last->previous;
        mdp_free(arena->last);
        arena->last = previous;
    }
    arena->failed = false;
}
