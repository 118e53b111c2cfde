/* What the phases of the compiler share: memory, interned strings, a step count and an error exit.
 *
 * All memory comes from one arena, so an error abandons the compilation with longjmp, and the
 * phases need no error checks of their own. */
#pragma once

#include "core/base/arena.h"
#include "core/program/base/diagnostic.h"
#include "core/program/base/tuple_set.h"

#include <setjmp.h>

/* The index of an interned name or string. */
typedef int32_t Symbol;

/* Start from {.arena = {.context = context}, .error = error}. */
typedef struct {
    Arena arena;
    char *free_space; /* the rest of the arena's latest chunk */
    size_t free_bytes;
    ARRAY_OF(const char *) strings; /* by symbol */
    Symbol *symbol_slots;           /* [symbol_slot_count] a symbol plus 1, or 0 */
    size_t symbol_slot_count;
    TupleSet node_keys; /* for the graph's value numbering */
    int64_t step_count, next_poll;
    Location location; /* of the latest construct, for errors that have no other */
    mdp_program_error *error;
    jmp_buf abort_target;
} Compilation;

typedef void CompilationPhase(Compilation *compilation, void *argument);

/* Runs `phase`, and returns the code of the error that ended it, or MDP_OK. The functions below
 * may be called only inside it. What they allocate lives until compilation_free. */
[[nodiscard]] mdp_code compilation_run(Compilation *compilation, CompilationPhase *phase,
                                       void *argument);
void compilation_free(Compilation *compilation);

/* Ends the phase with the error that `compilation->error` holds. */
[[noreturn]] void compilation_abort(Compilation *compilation);
[[noreturn, gnu::format(printf, 4, 5)]] void compilation_fail(Compilation *compilation,
                                                              mdp_code code, Location location,
                                                              const char *format, ...);
/* Fails with MDP_TOO_LARGE if `count` of `subject`, such as "draws", is above `limit`. */
void compilation_check_limit(Compilation *compilation, double count, double limit,
                             const char *subject);
/* Counts work against MAX_COMPILE_STEPS, and polls for cancellation. */
void compilation_count_steps(Compilation *compilation, int64_t step_count);

/* Zeroed memory. */
[[gnu::returns_nonnull]] void *compilation_allocate(Compilation *compilation, size_t count,
                                                    size_t size);
/* Moves a full array to a larger block. `items` points to the array's pointer. */
void compilation_grow_array(Compilation *compilation, void *items, size_t *capacity, size_t size);
[[gnu::format(printf, 2, 3)]] const char *compilation_format(Compilation *compilation,
                                                             const char *format, ...);
Symbol compilation_intern(Compilation *compilation, const char *text, size_t length);

#define ALLOCATE(compilation, type, count)                                                         \
    ((typeof(type) *)compilation_allocate(compilation, (size_t)(count), sizeof(type)))

/* Appends to an ARRAY_OF that lives in the compilation's arena. */
#define APPEND(compilation, array, ...)                                                            \
    do {                                                                                           \
        typeof(*(array)->items) appended_item = (__VA_ARGS__);                                     \
        if ((array)->count == (array)->capacity) {                                                 \
            compilation_grow_array(compilation, (void *)&(array)->items, &(array)->capacity,       \
                                   sizeof(typeof(appended_item)));                                 \
        }                                                                                          \
        (array)->items[(array)->count++] = appended_item;                                          \
    } while (false)

static inline const char *symbol_get_text(const Compilation *compilation, Symbol symbol) {
    return compilation->strings.items[symbol];
}
