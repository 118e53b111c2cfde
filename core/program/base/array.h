/* Growable arrays under the context's budget. */
#pragma once

#include "core/mdp.h"

#include <string.h>

/* Start from zeros, and free `items` with mdp_free. */
#define ARRAY_OF(type)                                                                             \
    struct {                                                                                       \
        typeof(type) *items;                                                                       \
        size_t count, capacity;                                                                    \
    }

typedef ARRAY_OF(int32_t) IndexArray;
typedef ARRAY_OF(double) NumberArray;

/* `items` points to the array's pointer. On failure the array is unchanged. */
[[nodiscard]] bool array_grow(const mdp_context *context, void *items, size_t *capacity,
                              size_t required_count, size_t item_size);

/* Ensures capacity for `extra` more items. False on allocation failure. */
#define ARRAY_RESERVE(context, array, extra)                                                       \
    ((array)->count + (extra) <= (array)->capacity ||                                              \
     array_grow(context, (void *)&(array)->items, &(array)->capacity, (array)->count + (extra),    \
                sizeof *(array)->items))

static inline bool array_store(void *items, size_t *count, const void *item, size_t item_size) {
    memcpy((char *)items + ((*count)++ * item_size), item, item_size);
    return true;
}

/* Appends one item. False on allocation failure. */
#define ARRAY_PUSH(context, array, ...)                                                            \
    (ARRAY_RESERVE(context, array, 1) &&                                                           \
     array_store((array)->items, &(array)->count, (typeof (*(array)->items)[]){__VA_ARGS__},       \
                 sizeof *(array)->items))
