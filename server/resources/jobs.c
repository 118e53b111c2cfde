/* Listing, reading, cancelling and deleting jobs. */
#include "api/base/error_list.h"
#include "server/resources/common.h"
#include "server/resources/pagination.h"
#include "server/resources/resources.h"

#include <time.h>

/* A solver stops within milliseconds, so brief polling lets the response show the final state. */
enum { MAX_CANCEL_POLLS = 8, FIRST_POLL_NANOSECONDS = 1000000 };

static void send_job(Exchange *exchange, StoreStatus status, const Job *job) {
    if (status == STORE_OK) {
        write_job(&exchange->response.body, job);
    }
    check_store_result(exchange, status, RECORD_JOB);
}

static bool check_state(Exchange *exchange, const char *state) {
    for (int i = 0; i < JOB_STATE_COUNT; i++) {
        if (!state || strcmp(state, JOB_STATE_NAMES[i]) == 0) {
            return true;
        }
    }
    ErrorList errors = {};
    errors_add_at_field(
        &errors, ERROR_INVALID_FIELD, "state",
        "state is \"%.80s\", but must be queued, running, succeeded, failed or cancelled.", state);
    errors_write_response(&errors, nullptr, &exchange->response);
    return false;
}

static void append_job(void *user, const Job *job) {
    Page *page = user;
    if (page_add_item(page, job->created_at, job->id)) {
        write_job(page->json, job);
    }
}

static void list_jobs(Exchange *exchange) {
    const char *state = exchange_get_query(exchange, "state");
    Page page;
    if (check_query(exchange, (const char *[]){"limit", "cursor", "state", nullptr}) &&
        check_state(exchange, state) && page_open(&page, exchange, "jobs")) {
        StoreStatus status =
            store_list_jobs(get_store(exchange), &page.query, state, append_job, &page);
        page_close(&page);
        check_store_result(exchange, status, RECORD_JOB);
    }
}

static void get_job(Exchange *exchange) {
    Job job;
    if (check_target(exchange, RECORD_JOB, nullptr)) {
        send_job(exchange, store_get_job(get_store(exchange), exchange->id, &job), &job);
    }
}

static void delete_job(Exchange *exchange) {
    if (check_target(exchange, RECORD_JOB, nullptr) &&
        check_store_result(exchange, store_delete_job(get_store(exchange), exchange->id),
                           RECORD_JOB)) {
        exchange->response.status = 204;
    }
}

static void cancel_job(Exchange *exchange) {
    if (!check_target(exchange, RECORD_JOB, nullptr)) {
        return;
    }
    Job job;
    StoreStatus status = store_cancel_job(get_store(exchange), exchange->id, &job);
    for (int poll = 0; poll < MAX_CANCEL_POLLS && status == STORE_OK && !job_has_ended(&job);
         poll++) {
        nanosleep(&(struct timespec){.tv_nsec = (long)FIRST_POLL_NANOSECONDS << poll}, nullptr);
        status = store_get_job(get_store(exchange), exchange->id, &job);
    }
    send_job(exchange, status, &job);
}

void jobs_register_routes(Router *router, JobService *jobs) {
    static const Route routes[] = {
        {"GET", "/v1/jobs", list_jobs, RUN_ON_STORE, false},
        {"GET", "/v1/jobs/{id}", get_job, RUN_ON_STORE, false},
        {"DELETE", "/v1/jobs/{id}", delete_job, RUN_ON_STORE, false},
        {"POST", "/v1/jobs/{id}/cancel", cancel_job, RUN_ON_STORE, false},
    };
    router_add_routes(router, routes, countof(routes), jobs);
}
