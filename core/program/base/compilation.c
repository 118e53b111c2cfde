#include "core/program/base/compilation.h"

#include "core/program/base/limits.h"

#include <stdckdint.h>
#include <stdio.h>
#include <string.h>

constexpr size_t CHUNK_BYTES = 16384;
constexpr int64_t STEPS_PER_POLL = 16384;
constexpr size_t MIN_SYMBOL_SLOT_COUNT = 256;

mdp_code compilation_run(Compilation *compilation, CompilationPhase *phase, void *argument) {
    compilation->node_keys = (TupleSet){.context = compilation->arena.context, .width = 4};
    if (setjmp(compilation->abort_target) != 0) {
        tuple_set_free(&compilation->node_keys);
        return diagnostic_finish(compilation->error, compilation->error->code);
    }
    phase(compilation, argument);
    tuple_set_free(&compilation->node_keys);
    return MDP_OK;
}

void compilation_free(Compilation *compilation) {
    arena_free(&compilation->arena);
}

void compilation_abort(Compilation *compilation) {
    longjmp(compilation->abort_target, 1);
}

void compilation_fail(Compilation *compilation, mdp_code code, Location location,
                      const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    diagnostic_set_list(compilation->error, code, location, format, arguments);
    va_end(arguments);
    compilation_abort(compilation);
}

void compilation_check_limit(Compilation *compilation, double count, double limit,
                             const char *subject) {
    if (!(count <= limit)) {
        compilation_fail(compilation, MDP_TOO_LARGE, compilation->location,
                         "too many %s: %.15g, and the limit is %.15g", subject, count, limit);
    }
}

void compilation_count_steps(Compilation *compilation, int64_t step_count) {
    compilation->step_count += step_count;
    if (compilation->step_count < compilation->next_poll + STEPS_PER_POLL) {
        return;
    }
    compilation_check_limit(compilation, (double)compilation->step_count, MAX_COMPILE_STEPS,
                            "steps to unroll the program's loops, calls and lists");
    size_t work = 16 * (size_t)(compilation->step_count - compilation->next_poll);
    compilation->next_poll = compilation->step_count;
    if (mdp_should_stop(compilation->arena.context, work)) {
        compilation->error->code = MDP_STOPPED;
        compilation_abort(compilation);
    }
}

static char *allocate_block(Compilation *compilation, size_t bytes) {
    char *block = arena_allocate_zeroed(&compilation->arena, bytes, 1);
    if (!block) {
        compilation->error->code = MDP_OUT_OF_MEMORY;
        compilation_abort(compilation);
    }
    return block;
}

void *compilation_allocate(Compilation *compilation, size_t count, size_t size) {
    size_t bytes = 0;
    if (ckd_mul(&bytes, count, size)) {
        bytes = SIZE_MAX;
    }
    if (bytes > CHUNK_BYTES / 4) {
        return allocate_block(compilation, bytes);
    }
    bytes = (bytes + alignof(max_align_t) - 1) / alignof(max_align_t) * alignof(max_align_t);
    if (bytes >= compilation->free_bytes) {
        compilation->free_space = allocate_block(compilation, CHUNK_BYTES);
        compilation->free_bytes = CHUNK_BYTES;
    }
    compilation->free_bytes -= bytes;
    compilation->free_space += bytes;
    return compilation->free_space - bytes;
}

void compilation_grow_array(Compilation *compilation, void *items, size_t *capacity, size_t size) {
    size_t new_capacity = (2 * *capacity) + 4;
    void *block = compilation_allocate(compilation, new_capacity, size);
    if (*capacity > 0) {
        void *old_block = nullptr;
        memcpy((void *)&old_block, items, sizeof old_block);
        memcpy(block, old_block, *capacity * size);
    }
    memcpy(items, (void *)&block, sizeof block);
    *capacity = new_capacity;
}

const char *compilation_format(Compilation *compilation, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(nullptr, 0, format, arguments) + 1;
    va_end(arguments);
    compilation_count_steps(compilation, (int64_t)size / 16);
    char *text = ALLOCATE(compilation, char, size);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

/* Each probe counts as a step, which bounds the cost of names that were made to collide. */
static Symbol *find_symbol_slot(Compilation *compilation, const char *text, size_t length) {
    uint64_t hash = 0xCBF29CE484222325U; /* FNV-1a */
    for (size_t i = 0; i < length; i++) {
        hash = (hash ^ (unsigned char)text[i]) * 0x100000001B3U;
    }
    for (hash ^= hash >> 32U;; hash++) {
        compilation_count_steps(compilation, 1 + ((int64_t)length / 16));
        Symbol *slot = &compilation->symbol_slots[hash & (compilation->symbol_slot_count - 1)];
        const char *known = *slot != 0 ? symbol_get_text(compilation, *slot - 1) : nullptr;
        if (!known || (strncmp(known, text, length) == 0 && known[length] == '\0')) {
            return slot;
        }
    }
}

static void grow_symbol_slots(Compilation *compilation) {
    size_t count = compilation->symbol_slot_count;
    compilation->symbol_slot_count = count > 0 ? 4 * count : MIN_SYMBOL_SLOT_COUNT;
    compilation->symbol_slots = ALLOCATE(compilation, Symbol, compilation->symbol_slot_count);
    for (Symbol symbol = 0; (size_t)symbol < compilation->strings.count; symbol++) {
        const char *text = symbol_get_text(compilation, symbol);
        *find_symbol_slot(compilation, text, strlen(text)) = symbol + 1;
    }
}

Symbol compilation_intern(Compilation *compilation, const char *text, size_t length) {
    if (2 * compilation->strings.count >= compilation->symbol_slot_count) {
        grow_symbol_slots(compilation);
    }
    Symbol *slot = find_symbol_slot(compilation, text, length);
    if (*slot == 0) {
        compilation_check_limit(compilation, (double)compilation->strings.count + 1, MAX_LENGTH,
                                "distinct names and strings");
        char *copy = ALLOCATE(compilation, char, length + 1);
        APPEND(compilation, &compilation->strings, memcpy(copy, text, length));
        *slot = (Symbol)compilation->strings.count;
    }
    return *slot - 1;
}
