/* An LRU cache of parsed stored models. */
#pragma once

#include "api/api.h"

#include <pthread.h>
#include <sys/queue.h>

typedef struct {
    size_t max_bytes;
    pthread_mutex_t mutex;
    void *by_id;                     /* a tsearch tree */
    TAILQ_HEAD(, CacheEntry) by_use; /* least recently used first */
    _Atomic size_t bytes;
} ModelCache;

/* `created_at` distinguishes a model from one with the same id that was deleted and stored again.
 */
enum { CACHE_ANY_TIME = -1 };

/* Release with cache_clear. */
void cache_initialize(ModelCache *cache, size_t max_bytes);
/* Returns a new reference, or nullptr. */
ApiModel *cache_get(ModelCache *cache, const char *id, int64_t created_at);
/* Retains `model` if it fits in the cache. */
void cache_put(ModelCache *cache, const char *id, int64_t created_at, ApiModel *model,
               size_t bytes);
void cache_remove(ModelCache *cache, const char *id);
void cache_clear(ModelCache *cache);
