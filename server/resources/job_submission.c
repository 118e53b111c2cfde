/* POST /v1/jobs: validates the request, stores it, and only then responds with 202. */
#include "api/parsers/gzip.h"
#include "server/jobs/stored_request.h"
#include "server/resources/common.h"
#include "server/resources/resources.h"

#include <endian.h>
#include <sodium.h>

/* The handoff keeps a parsed request for this base time plus the time to store its body. */
constexpr double HANDOFF_SECONDS = 0.5;
constexpr double MIN_DISK_BYTES_PER_SECOND = 50e6;

typedef struct {
    Exchange *exchange;
    Repository *repository;
    StoredRequest request;
    const Idempotency *idempotency;
} Submission;

/* Hashes each buffer with its length, so that the concatenation is unambiguous. */
static void hash_buffers(const Buffer *buffers, size_t count, char hex[STORE_ID_SIZE]) {
    unsigned char hash[crypto_generichash_BYTES];
    crypto_generichash_state state;
    crypto_generichash_init(&state, nullptr, 0, sizeof hash);
    for (size_t i = 0; i < count; i++) {
        uint64_t length = htole64(buffers[i].length);
        crypto_generichash_update(&state, (const unsigned char *)&length, sizeof length);
        crypto_generichash_update(&state, (const unsigned char *)buffers[i].data,
                                  buffers[i].length);
    }
    crypto_generichash_final(&state, hash, sizeof hash);
    sodium_bin2hex(hex, STORE_ID_SIZE, hash, sizeof hash);
}

static void accept_job(Exchange *exchange, const Job *job) {
    /* The job is already stored, so an exhausted budget must not turn this into an error. */
    buffer_free(&exchange->response.body);
    exchange->response.body.context = &UNBUDGETED_CONTEXT;
    write_job(&exchange->response.body, job);
    exchange->response.status = 202;
    set_location_header(exchange, "/v1/jobs", job->id);
}

static void store_job(const Submission *submission, TaskContext *task, const Buffer *pins) {
    Exchange *exchange = submission->exchange;
    unsigned char random[JOB_ID_DIGITS / 2];
    char id[STORE_ID_SIZE];
    randombytes_buf(random, sizeof random);
    sodium_bin2hex(id, sizeof id, random, sizeof random);
    NewJob new_job = {.id = id,
                      .task = exchange->response.task,
                      .request = &submission->request,
                      .idempotency = submission->idempotency,
                      .pins = pins->data,
                      .pins_length = pins->length};
    double timeout =
        HANDOFF_SECONDS + (double)submission->request.body.length / MIN_DISK_BYTES_PER_SECOND;
    handoff_offer(&submission->repository->handoff, id, task, mdp_now() + timeout);
    Job job;
    StoreStatus status = STORE_NO_MEMORY;
    if (mdp_should_stop(&exchange->execution.context, submission->request.body.length)) {
        status = STORE_STOPPED;
    } else if (!pins->failed) {
        status = store_submit_job(submission->repository->store, &new_job, &job);
    }
    if (check_store_result(exchange, status, RECORD_MODEL)) {
        accept_job(exchange, &job);
    }
}

static void validate_and_store_job(const Submission *submission) {
    Exchange *exchange = submission->exchange;
    ExecutionContext *execution = &exchange->execution;
    [[gnu::cleanup(buffer_free)]] Buffer pins = {.context = &execution->context};
    ModelLookup lookup = {submission->repository, execution, .resolved_ids = &pins};
    TaskContext *task = nullptr;
    ApiStatus status =
        execution_prepare_task(execution, exchange->request, repository_resolve_model, &lookup,
                               &task, &exchange->response);
    exchange->must_retry = status == API_RETRY;
    if (status == API_OK) {
        store_job(submission, task, &pins);
    }
}

/* Hashes the decompressed body, because gzip output varies with the time and the library. */
static bool compute_fingerprint(const Submission *submission, char fingerprint[STORE_ID_SIZE]) {
    const StoredRequest *request = &submission->request;
    ExecutionContext *execution = &submission->exchange->execution;
    const ApiLimits *limits = &execution->engine->limits;
    [[gnu::cleanup(buffer_free)]] Buffer plain = {.context = &execution->context};
    ErrorList errors = {};
    if (request->gzip && !gzip_inflate(&execution->context, request->body.data,
                                       request->body.length, limits->max_body, &plain, &errors)) {
        errors_write_response(&errors, limits, &submission->exchange->response);
        return false;
    }
    hash_buffers((Buffer[]){request->options, request->gzip ? plain : request->body}, 2,
                 fingerprint);
    return true;
}

/* A repeated request is not validated again, because its model may have been deleted since. */
static void submit_idempotent_job(Submission submission, const char *key) {
    const StoredRequest *request = &submission.request;
    Idempotency idempotency;
    hash_buffers(&(Buffer){.data = (char *)key, .length = strlen(key)}, 1, idempotency.key);
    if (!compute_fingerprint(&submission, idempotency.fingerprint)) {
        return;
    }
    Job job;
    Store *store = submission.repository->store;
    StoreStatus status = store_find_idempotent_job(store, &idempotency, &job);
    if (status == STORE_CONFLICT && request->gzip) {
        /* A job stored in format 1 has the fingerprint of the compressed body. */
        Idempotency compressed = idempotency;
        hash_buffers((Buffer[]){request->options, request->body}, 2, compressed.fingerprint);
        status = store_find_idempotent_job(store, &compressed, &job);
    }
    if (status == STORE_MISSING) {
        submission.idempotency = &idempotency;
        validate_and_store_job(&submission);
    } else if (check_store_result(submission.exchange, status, RECORD_JOB)) {
        accept_job(submission.exchange, &job);
    }
}

static void post_job(Exchange *exchange) {
    Submission submission = {.exchange = exchange,
                             .repository = &get_job_service(exchange)->repository,
                             .request = stored_request_pack(&exchange->request)};
    const char *key = exchange_get_header(exchange, "Idempotency-Key");
    if (submission.request.options.failed) {
        check_store_result(exchange, STORE_NO_MEMORY, RECORD_JOB);
    } else if (key && *key) {
        submit_idempotent_job(submission, key);
    } else {
        validate_and_store_job(&submission);
    }
    buffer_free(&submission.request.options);
}

void job_submission_register_routes(Router *router, JobService *jobs) {
    static const Route routes[] = {{"POST", "/v1/jobs", post_job, RUN_ON_STORE, false}};
    router_add_routes(router, routes, countof(routes), jobs);
}
