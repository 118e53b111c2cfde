/* Helpers for resources whose routes are registered with the JobService. */
#pragma once

#include "server/http/exchange.h"
#include "server/jobs/service.h"
#include "server/jobs/store_errors.h"

static inline JobService *get_job_service(const Exchange *exchange) {
    return exchange->route_data;
}

static inline Store *get_store(const Exchange *exchange) {
    return get_job_service(exchange)->repository.store;
}

/* Each check writes an error response if it returns false. */
bool check_store_result(Exchange *exchange, StoreStatus status, RecordKind kind);
/* Checks the id in the path, and that the query has no field except `field` (may be nullptr). */
bool check_target(Exchange *exchange, RecordKind kind, const char *field);
/* Checks that the query has only the nullptr-terminated `fields`. */
bool check_query(Exchange *exchange, const char *const *fields);

void set_location_header(Exchange *exchange, const char *collection, const char *id);
/* Writes an RFC 3339 timestamp, or null if `microseconds` is 0. */
void write_time_member(Buffer *json, const char *key, int64_t microseconds);
void write_job(Buffer *json, const Job *job);
