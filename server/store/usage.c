/* Usage accounting and quotas. */
#include "server/base/scoped_lock.h"
#include "server/store/session.h"

/* Fixed overhead per job or model, so that the quota also limits small records. */
enum { ROW_BYTES = 512 };

StoreUsage store_get_usage(Store *store) {
    pthread_mutex_lock(&store->mutex);
    StoreUsage usage = store->usage;
    pthread_mutex_unlock(&store->mutex);
    usage.reachable = store->reachable;
    return usage;
}

/* The count may miss writes that were incomplete when it began, so they are added to it. */
static StoreStatus count_rows(Store *store) {
    pthread_mutex_lock(&store->mutex);
    UsageDelta completed = store->completed;
    pthread_mutex_unlock(&store->mutex);
    StoreUsage usage = {};
    Session session = session_begin(store, SESSION_READ);
    for (bool row = SQL(&session, "SELECT state, COUNT(*), CAST(SUM(bytes + progress_bytes) AS "
                                  "BIGINT) FROM mdpd_jobs GROUP BY state");
         row; row = session_next_row(&session)) {
        int64_t count = column_get_integer(&session, 1);
        usage.jobs[column_get_enum(&session, 0, JOB_STATE_NAMES, JOB_STATE_COUNT)] = count;
        usage.bytes += column_get_integer(&session, 2) + count * ROW_BYTES;
    }
    if (SQL(&session, "SELECT COUNT(*), CAST(SUM(bytes) AS BIGINT) FROM mdpd_models")) {
        usage.models = column_get_integer(&session, 0);
        usage.bytes += column_get_integer(&session, 1) + usage.models * ROW_BYTES;
    }
    StoreStatus status = session_end(&session);
    if (status == STORE_OK) {
        pthread_mutex_lock(&store->mutex);
        usage.bytes += store->reserved.bytes - completed.bytes;
        usage.jobs[JOB_QUEUED] += store->reserved.jobs - completed.jobs;
        store->usage = usage;
        pthread_mutex_unlock(&store->mutex);
    }
    return status;
}

/* Concurrent callers share one refresh. */
StoreStatus store_refresh_usage(Store *store) {
    double call_time = mdp_now();
    StoreStatus status = STORE_OK;
    SCOPED_LOCK(&store->usage_refresh_mutex);
    if (store->usage_refresh_time <= call_time) {
        double start_time = mdp_now();
        status = count_rows(store);
        store->usage_refresh_time = status == STORE_OK ? start_time : 0;
    }
    return status;
}

static StoreStatus reserve_usage(Store *store, UsageDelta delta) {
    StoreStatus status = STORE_OK;
    SCOPED_LOCK(&store->mutex);
    int64_t unfinished = store->usage.jobs[JOB_QUEUED] + store->usage.jobs[JOB_RUNNING];
    if ((size_t)(store->usage.bytes + delta.bytes) > store->settings->max_stored_bytes) {
        status = STORE_OVER_QUOTA;
    } else if (delta.jobs > 0 && (size_t)unfinished >= store->settings->max_jobs) {
        status = STORE_QUEUE_FULL;
    } else {
        store->usage.bytes += delta.bytes;
        store->usage.jobs[JOB_QUEUED] += delta.jobs;
        store->reserved.bytes += delta.bytes;
        store->reserved.jobs += delta.jobs;
    }
    return status;
}

/* A total in the database would serialize all writers on one row. This estimate only grows between
 * refreshes, so a rejection is confirmed against a refreshed value. */
Session session_begin_with_quota(Store *store, size_t bytes, bool is_new_job) {
    Session session = {
        .store = store, .mode = SESSION_WRITE, .delta = {(int64_t)bytes + ROW_BYTES, is_new_job}};
    if (!store->reachable) {
        session.status = STORE_UNAVAILABLE;
    } else if (reserve_usage(store, session.delta) != STORE_OK) {
        StoreStatus status = store_refresh_usage(store);
        session.status = status == STORE_OK ? reserve_usage(store, session.delta) : status;
    }
    return session.status == STORE_OK ? session_begin_unchecked(session) : session;
}
