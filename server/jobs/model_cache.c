#include "server/jobs/model_cache.h"

#include "server/base/scoped_lock.h"
#include "server/store/store.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct CacheEntry {
    char id[STORE_ID_SIZE]; /* first member, so that an entry pointer is also its key */
    int64_t created_at;
    ApiModel *model;
    size_t bytes;
    TAILQ_ENTRY(CacheEntry) link;
} CacheEntry;

static int compare_ids(const void *left, const void *right) {
    return strcmp(left, right);
}

static CacheEntry *find_entry(ModelCache *cache, const char *id) {
    CacheEntry **node = tfind(id, &cache->by_id, compare_ids);
    return node ? *node : nullptr;
}

static void evict_entry(ModelCache *cache, CacheEntry *entry) {
    if (entry) {
        tdelete(entry, &cache->by_id, compare_ids);
        TAILQ_REMOVE(&cache->by_use, entry, link);
        cache->bytes -= entry->bytes;
        api_model_release(entry->model);
        free(entry);
    }
}

static void shrink_cache(ModelCache *cache, size_t bytes) {
    while (cache->bytes > bytes) {
        evict_entry(cache, TAILQ_FIRST(&cache->by_use));
    }
}

void cache_initialize(ModelCache *cache, size_t max_bytes) {
    *cache = (ModelCache){.max_bytes = max_bytes, .mutex = PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&cache->by_use);
}

ApiModel *cache_get(ModelCache *cache, const char *id, int64_t created_at) {
    ApiModel *model = nullptr;
    SCOPED_LOCK(&cache->mutex);
    CacheEntry *entry = find_entry(cache, id);
    if (entry && (created_at == CACHE_ANY_TIME || created_at == entry->created_at)) {
        TAILQ_REMOVE(&cache->by_use, entry, link);
        TAILQ_INSERT_TAIL(&cache->by_use, entry, link);
        model = api_model_retain(entry->model);
    }
    return model;
}

void cache_put(ModelCache *cache, const char *id, int64_t created_at, ApiModel *model,
               size_t bytes) {
    bytes += sizeof(CacheEntry);
    CacheEntry *entry = bytes <= cache->max_bytes ? malloc(sizeof *entry) : nullptr;
    if (!entry) {
        return;
    }
    *entry = (CacheEntry){.created_at = created_at, .bytes = bytes};
    snprintf(entry->id, sizeof entry->id, "%s", id);
    SCOPED_LOCK(&cache->mutex);
    evict_entry(cache, find_entry(cache, id));
    shrink_cache(cache, cache->max_bytes - bytes);
    if (tsearch(entry, &cache->by_id, compare_ids)) {
        entry->model = api_model_retain(model);
        TAILQ_INSERT_TAIL(&cache->by_use, entry, link);
        cache->bytes += bytes;
    } else {
        free(entry);
    }
}

void cache_remove(ModelCache *cache, const char *id) {
    SCOPED_LOCK(&cache->mutex);
    evict_entry(cache, find_entry(cache, id));
}

void cache_clear(ModelCache *cache) {
    SCOPED_LOCK(&cache->mutex);
    shrink_cache(cache, 0);
}
