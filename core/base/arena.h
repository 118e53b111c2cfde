/* Working arrays that are allocated together, checked once and freed together. */
#pragma once

#include "core/base/error.h"

/* Start from {.context = context}. After one allocation failure, all later ones return nullptr. */
typedef struct {
    const mdp_context *context;
    struct ArenaBlock *last;
    bool failed;
} Arena;

void *arena_allocate(Arena *arena, size_t count, size_t size);
void *arena_allocate_zeroed(Arena *arena, size_t count, size_t size);
/* Frees every block and clears `failed`. The arena can be reused. */
void arena_free(Arena *arena);

static inline mdp_code arena_get_status(const Arena *arena) {
    return arena->failed ? MDP_OUT_OF_MEMORY : MDP_OK;
}

/* The type of a local arena that is freed when it goes out of scope. */
#define SCOPED_ARENA [[gnu::cleanup(arena_free)]] Arena
#define ARENA_ARRAY(arena, type, count) ((type *)arena_allocate(arena, count, sizeof(type)))
#define ARENA_ZEROS(arena, type, count) ((type *)arena_allocate_zeroed(arena, count, sizeof(type)))
