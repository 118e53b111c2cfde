/* The store with its in-memory caches, and the resolution of `model_id` against them. */
#pragma once

#include "server/jobs/handoff.h"
#include "server/jobs/model_cache.h"
#include "server/scheduler/execution.h"

typedef struct {
    Engine *engine;
    Store *store;
    ModelCache cache;
    Handoff handoff;
    _Atomic uint64_t model_load_count;                /* cache misses */
    _Atomic uint64_t outcome_counts[JOB_STATE_COUNT]; /* of this node's attempts */
} Repository;

/* The `user` argument of repository_resolve_model. */
typedef struct {
    Repository *repository;
    ExecutionContext *execution;
    const char *job_id;   /* optional: the requesting job, which also sees deleted models it pins */
    Buffer *resolved_ids; /* optional: receives each resolved id, NUL-terminated */
} ModelLookup;

/* An ApiModelResolver. */
ApiStatus repository_resolve_model(void *user, const char *id, ApiModel **model,
                                   ApiResponse *response);
/* Implements Engine.resolve_model. */
ApiStatus repository_find_model(void *execution, const char *id, ApiModel **model,
                                ApiResponse *response);
/* Calls api_model_read. Sets `bytes` to the model's memory use. */
ApiModel *repository_read_model(ExecutionContext *execution, ApiRequest request,
                                ApiResponse *response, size_t *bytes);
