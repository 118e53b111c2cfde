/* A binary max-heap of the items 0..capacity-1, whose keys can be changed. */
#pragma once

#include "core/base/arena.h"

typedef struct {
    double key;
    int32_t item;
} HeapEntry;

typedef struct {
    HeapEntry *entries; /* from index 1 */
    int32_t *index_of;  /* by item: its index in `entries`, or 0 */
    int32_t count;
} IndexedHeap;

/* Sets `arena->failed` on allocation failure. */
static inline IndexedHeap heap_create(Arena *arena, int32_t capacity) {
    IndexedHeap heap = {.entries = ARENA_ARRAY(arena, HeapEntry, (size_t)capacity + 1)};
    heap.index_of = ARENA_ZEROS(arena, int32_t, capacity);
    return heap;
}

static inline bool heap_contains(const IndexedHeap *heap, int32_t item) {
    return heap->index_of[item] > 0;
}

static inline double heap_get_key(const IndexedHeap *heap, int32_t item) {
    return heap->entries[heap->index_of[item]].key;
}

static inline void heap_store(IndexedHeap *heap, int32_t index, HeapEntry entry) {
    heap->entries[index] = entry;
    heap->index_of[entry.item] = index;
}

/* Moves `entry` from the vacant `index` to where it belongs. */
static inline void heap_sift(IndexedHeap *heap, int32_t index, HeapEntry entry) {
    const HeapEntry *entries = heap->entries;
    for (; index > 1 && entries[index / 2].key < entry.key; index /= 2) {
        heap_store(heap, index, entries[index / 2]);
    }
    while (index <= heap->count / 2) {
        int32_t child = 2 * index;
        child += child < heap->count && entries[child + 1].key > entries[child].key;
        if (!(entries[child].key > entry.key)) {
            break;
        }
        heap_store(heap, index, entries[child]);
        index = child;
    }
    heap_store(heap, index, entry);
}

/* Inserts `item`, or changes its key. */
static inline void heap_set_key(IndexedHeap *heap, int32_t item, double key) {
    int32_t index = heap_contains(heap, item) ? heap->index_of[item] : ++heap->count;
    heap_sift(heap, index, (HeapEntry){key, item});
}

/* Removes and returns the entry with the largest key. The heap must not be empty. */
static inline HeapEntry heap_pop(IndexedHeap *heap) {
    HeapEntry top = heap->entries[1];
    HeapEntry last = heap->entries[heap->count--];
    heap->index_of[top.item] = 0;
    if (heap->count > 0) {
        heap_sift(heap, 1, last);
    }
    return top;
}
