/* /v1/models. */
#include "api/base/json_writer.h"
#include "server/jobs/stored_request.h"
#include "server/resources/common.h"
#include "server/resources/pagination.h"
#include "server/resources/resources.h"

#include <sodium.h>

static void write_model(void *user, const StoredModel *model) {
    Buffer *json = user;
    buffer_append_string(json, "{");
    json_write_string_member(json, "id", model->id);
    write_time_member(json, "created_at", model->created_at);
    json_write_integer_member(json, "bytes", model->bytes);
    json_write_key(json, "model");
    buffer_append(json, model->summary, model->summary_length);
    buffer_append_string(json, "}");
}

typedef struct {
    Exchange *exchange;
    ApiModel *model;
    size_t bytes;
    bool created;
} Upload;

/* Of two uploads with the same id, only the stored one may be cached. */
static void finish_upload(void *user, const StoredModel *stored) {
    const Upload *upload = user;
    if (upload->created) {
        cache_put(&get_job_service(upload->exchange)->repository.cache, stored->id,
                  stored->created_at, upload->model, upload->bytes);
    }
    write_model(&upload->exchange->response.body, stored);
}

static void store_upload(Upload *upload) {
    Exchange *exchange = upload->exchange;
    Store *store = get_store(exchange);
    unsigned char digest[MODEL_ID_DIGITS / 2];
    char id[STORE_ID_SIZE];
    api_model_compute_digest(upload->model, digest);
    sodium_bin2hex(id, sizeof id, digest, sizeof digest);
    StoredRequest stored = stored_request_pack(&exchange->request);
    Buffer *body = &exchange->response.body;
    StoreStatus status = stored.options.failed
                             ? STORE_NO_MEMORY
                             : store_put_model(store, id, &stored, body, &upload->created);
    buffer_free(&stored.options);
    buffer_free(body);
    if (status == STORE_OK) {
        status = store_get_model(store, id, nullptr, finish_upload, upload);
    }
    if (check_store_result(exchange, status, RECORD_MODEL)) {
        exchange->response.status = 201;
        set_location_header(exchange, "/v1/models", id);
    }
}

static void post_model(Exchange *exchange) {
    Upload upload = {.exchange = exchange};
    upload.model = repository_read_model(&exchange->execution, exchange->request,
                                         &exchange->response, &upload.bytes);
    if (!upload.model) {
        return;
    }
    bool must_stop = mdp_should_stop(&exchange->execution.context, exchange->request.length);
    if (check_store_result(exchange, must_stop ? STORE_STOPPED : STORE_OK, RECORD_MODEL)) {
        store_upload(&upload);
    }
    api_model_release(upload.model);
}

static void append_model(void *user, const StoredModel *model) {
    Page *page = user;
    if (page_add_item(page, model->created_at, model->id)) {
        write_model(page->json, model);
    }
}

static void list_models(Exchange *exchange) {
    Page page;
    if (check_query(exchange, (const char *[]){"limit", "cursor", nullptr}) &&
        page_open(&page, exchange, "models")) {
        StoreStatus status =
            store_list_models(get_store(exchange), &page.query, append_model, &page);
        page_close(&page);
        check_store_result(exchange, status, RECORD_MODEL);
    }
}

static void get_model(Exchange *exchange) {
    if (check_target(exchange, RECORD_MODEL, nullptr)) {
        StoreStatus status = store_get_model(get_store(exchange), exchange->id, nullptr,
                                             write_model, &exchange->response.body);
        check_store_result(exchange, status, RECORD_MODEL);
    }
}

static void delete_model(Exchange *exchange) {
    if (check_target(exchange, RECORD_MODEL, nullptr) &&
        check_store_result(exchange, store_delete_model(get_store(exchange), exchange->id),
                           RECORD_MODEL)) {
        cache_remove(&get_job_service(exchange)->repository.cache, exchange->id);
        exchange->response.status = 204;
    }
}

void models_register_routes(Router *router, JobService *jobs) {
    static const Route routes[] = {
        {"POST", "/v1/models", post_model, RUN_ON_STORE, false},
        {"GET", "/v1/models", list_models, RUN_ON_STORE, false},
        {"GET", "/v1/models/{id}", get_model, RUN_ON_STORE, false},
        {"DELETE", "/v1/models/{id}", delete_model, RUN_ON_STORE, false},
    };
    router_add_routes(router, routes, countof(routes), jobs);
}
