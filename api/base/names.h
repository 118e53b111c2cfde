/* The names of a model's states or of its actions. */
#pragma once

#include "api/base/error_list.h"
#include "api/base/name.h"

/* Formats names on demand, for a set too large to list. */
typedef struct NameWriter {
    void (*write)(const struct NameWriter *writer, int32_t index, Buffer *buffer);
} NameWriter;

/* Zero-initialize. If `listed` is nullptr, the names are the integers from `first`. */
typedef struct {
    int32_t count;
    int32_t first;
    bool by_default;    /* the names are the indices, counted from index_base */
    bool base_unstated; /* P is in MATLAB's axis order and index_base is missing */
    struct NameList *listed;
    const NameWriter *writer; /* optional: takes precedence in names_write and names_format */
} Names;

/* Returns the index of `name`, appending it if it is new, or MDP_NONE on allocation failure. */
int32_t names_add(const mdp_context *context, Names *names, Name name);
/* Like names_add, but compares with the name at index `hint` first. */
int32_t names_add_with_hint(const mdp_context *context, Names *names, const Name *name,
                            int32_t hint);
/* Swaps the two most recently added names. */
void names_swap_last(Names *names);
/* `copy` must be zeroed. Returns false on allocation failure. */
bool names_copy(const mdp_context *context, const Names *names, Names *copy);
void names_free(Names *names);

Name names_get(const Names *names, int32_t index);
bool names_equal(const Names *left, const Names *right);
bool names_has_composite(const Names *names);
/* Returns the index of `name`, or MDP_NONE. */
int32_t names_find_exact(const Names *names, Name name);
/* Like names_find_exact, but failing that, 7 and "7" match each other, "[2, 3]" matches [2, 3], and
 * a string matches its trimmed NFC form. */
int32_t names_find(const Names *names, Name name);
/* Returns the index of the closest spelling other than `name` itself, or MDP_NONE. */
int32_t names_find_nearest(const Names *names, Name name);
/* Appends a name as JSON, or null for MDP_NONE. Thread-safe. */
void names_write(Buffer *text, const Names *names, int32_t index);

/* Like name_format, or "null" for MDP_NONE. */
ShortString names_format(const Names *names, int32_t index);

/* Adds an unknown_name error that suggests a close spelling or lists valid names. `noun` is "state"
 * or "action". Returns false. */
bool names_report_unknown(const Names *names, Name name, const char *noun, ErrorLocation location,
                          ErrorList *errors);

/* Resizes `array` to `count` elements. On allocation failure, leaves it unchanged and is false. */
#define RESIZE(context, array, count) resize_in_place(context, &(array), count, sizeof *(array))

static inline bool resize_in_place(const mdp_context *context, void *variable, size_t count,
                                   size_t size) {
    void *block = nullptr;
    memcpy(&block, variable, sizeof block);
    block = mdp_resize(context, block, count, size);
    if (block) {
        memcpy(variable, &block, sizeof block);
    }
    return block != nullptr;
}

static inline void *allocate_zeroed(const mdp_context *context, size_t count, size_t size) {
    void *block = mdp_allocate(context, count, size);
    return block ? memset(block, 0, count * size) : nullptr;
}
