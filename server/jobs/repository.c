#include "server/jobs/repository.h"

#include "server/jobs/store_errors.h"
#include "server/jobs/stored_request.h"

ApiModel *repository_read_model(ExecutionContext *execution, ApiRequest request,
                                ApiResponse *response, size_t *bytes) {
    request.limits = execution->engine->limits;
    size_t other_bytes =
        budget_get_used_bytes(execution->context.budget) - (request.keep_body ? 0 : request.length);
    ApiModel *model = api_model_read(&execution->context, &request, response);
    classify_memory_error(execution, response);
    size_t used_bytes = budget_get_used_bytes(execution->context.budget);
    *bytes = used_bytes > other_bytes ? used_bytes - other_bytes : 0;
    return model;
}

static ApiModel *load_model(const ModelLookup *lookup, const char *id, int64_t created_at,
                            ApiResponse *response) {
    [[gnu::cleanup(stored_request_free)]] StoredRequest stored =
        stored_request_create(&lookup->execution->context);
    ApiRequest request = {};
    StoreStatus status = store_load_model(lookup->repository->store, id, &stored);
    if (status == STORE_OK) {
        status = stored_request_unpack(&stored, &request);
    }
    if (!check_store_status(lookup->execution, status, RECORD_MODEL, response)) {
        return nullptr;
    }
    [[gnu::cleanup(api_response_free)]] ApiResponse summary = {};
    size_t bytes = 0;
    ApiModel *model = repository_read_model(lookup->execution, request, &summary, &bytes);
    if (model) {
        lookup->repository->model_load_count++;
        cache_put(&lookup->repository->cache, id, created_at, model, bytes);
    } else {
        buffer_free(&response->body);
        summary.id = response->id;
        summary.task = response->task;
        *response = summary;
        summary = (ApiResponse){};
    }
    return model;
}

static void copy_creation_time(void *user, const StoredModel *model) {
    *(int64_t *)user = model->created_at;
}

ApiStatus repository_resolve_model(void *user, const char *id, ApiModel **model,
                                   ApiResponse *response) {
    const ModelLookup *lookup = user;
    Repository *repository = lookup->repository;
    /* Another node may have deleted the model, so a reachable store is authoritative. */
    int64_t created_at = CACHE_ANY_TIME;
    StoreStatus status = STORE_MISSING;
    if (is_valid_id(id, RECORD_MODEL)) {
        if (!store_is_local(repository->store) && !execution_may_block(lookup->execution)) {
            return API_RETRY;
        }
        status =
            store_get_model(repository->store, id, lookup->job_id, copy_creation_time, &created_at);
    }
    bool may_use_cache =
        status == STORE_OK || (status == STORE_UNAVAILABLE && !lookup->resolved_ids);
    *model = may_use_cache ? cache_get(&repository->cache, id, created_at) : nullptr;
    if (status == STORE_MISSING) {
        cache_remove(&repository->cache, id);
    } else if (!*model && status == STORE_OK && !execution_may_block(lookup->execution)) {
        return API_RETRY;
    }
    if (!*model && check_store_status(lookup->execution, status, RECORD_MODEL, response)) {
        *model = load_model(lookup, id, created_at, response);
    }
    if (*model && lookup->resolved_ids) {
        buffer_append(lookup->resolved_ids, id, strlen(id) + 1);
    }
    return *model ? API_OK : API_FAILED;
}

ApiStatus repository_find_model(void *execution, const char *id, ApiModel **model,
                                ApiResponse *response) {
    ModelLookup lookup = {.execution = execution};
    lookup.repository = lookup.execution->engine->models;
    return repository_resolve_model(&lookup, id, model, response);
}
