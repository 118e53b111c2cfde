/* Worker operations on jobs. Every update is fenced by the attempt, so a node that lost its lease
 * changes nothing. A database crash can roll back a claim and repeat its attempt number but not its
 * start time, so a claim need not be durable. */
#include "server/store/internal.h"

#define LEASE_COLUMNS "id, attempt_count, interruptions, started_at, created_at"
#define WHERE_LEASE_HELD                                                                           \
    " WHERE id = $1 AND attempt_count = $2 AND started_at = $3 AND state = 'running'"
#define LEASE_VALUES(lease)                                                                        \
    bind_text((lease)->id), bind_integer((lease)->attempt), bind_integer((lease)->started_at)

/* A single crash does not implicate the job. */
enum { REPEATED_INTERRUPTIONS = 2 };

static StoreStatus end_with_lease(Session *session, bool has_row, Lease *lease) {
    if (session_require_row(session, has_row)) {
        column_copy_string(session, 0, lease->id, sizeof lease->id);
        lease->attempt = column_get_integer(session, 1);
        lease->repeatedly_interrupted = column_get_integer(session, 2) >= REPEATED_INTERRUPTIONS;
        lease->started_at = column_get_integer(session, 3);
        lease->created_at = column_get_integer(session, 4);
    }
    return session_end(session);
}

StoreStatus store_find_queued_job(Store *store) {
    Session session = session_begin(store, SESSION_READ);
    session_require_row(&session,
                        SQL(&session, "SELECT 1 FROM mdpd_jobs WHERE state = 'queued' LIMIT 1"));
    return session_end(&session);
}

StoreStatus store_claim_job(Store *store, bool include_interrupted, Lease *lease) {
    Session session = session_begin(store, SESSION_ASYNC_WRITE);
    bool row = SQL(&session,
                   "UPDATE mdpd_jobs SET state = 'running',"
                   " attempt_count = attempt_count + 1,"
                   " started_at = mdpd_now(), lease_until = mdpd_now() + $1"
                   " WHERE id = (SELECT id FROM mdpd_jobs WHERE state = 'queued'"
                   " AND interruptions < $2 ORDER BY created_at, id LIMIT 1 FOR UPDATE SKIP LOCKED)"
                   " RETURNING " LEASE_COLUMNS,
                   bind_seconds(store->settings->lease_seconds),
                   bind_integer(include_interrupted ? INT64_MAX : REPEATED_INTERRUPTIONS));
    return end_with_lease(&session, row, lease);
}

StoreStatus store_load_job(Store *store, const Lease *lease, StoredRequest *request) {
    Session session = session_begin(store, SESSION_SNAPSHOT);
    bool row = SQL(&session, "SELECT " REQUEST_COLUMNS " FROM mdpd_jobs" WHERE_LEASE_HELD,
                   LEASE_VALUES(lease));
    if (session_require_row(&session, row)) {
        chunks_read_request(&session, lease->id, request);
    }
    return session_end(&session);
}

/* Locks the job's row and appends new progress. Returns true if cancellation was requested. */
static bool renew_lease(Session *session, const Lease *lease, const JobProgress *progress) {
    bool row =
        SQL(session,
            "UPDATE mdpd_jobs SET lease_until = mdpd_now() + $4, progress = $5" WHERE_LEASE_HELD
            " RETURNING cancel_requested, progress_bytes",
            LEASE_VALUES(lease), bind_seconds(session->store->settings->lease_seconds),
            bind_text(progress->latest));
    if (!session_require_row(session, row)) {
        return false;
    }
    bool cancel_requested = column_get_integer(session, 0) != 0;
    size_t stored_bytes = (size_t)column_get_integer(session, 1);
    if (progress->lines.length > stored_bytes) {
        chunks_write(session, lease->id, PART_PROGRESS, &progress->lines, stored_bytes);
        SQL(session, "UPDATE mdpd_jobs SET progress_bytes = $2 WHERE id = $1", bind_text(lease->id),
            bind_integer((int64_t)progress->lines.length));
        session_publish_change(session, CHANGE_UPDATED, lease->id);
    }
    return cancel_requested;
}

StoreStatus store_renew_lease(Store *store, const Lease *lease, const JobProgress *progress,
                              bool *cancel_requested) {
    Session session = session_begin(store, SESSION_ASYNC_WRITE);
    *cancel_requested = renew_lease(&session, lease, progress);
    return session_end(&session);
}

StoreStatus store_finish_job(Store *store, const Lease *lease, const JobProgress *progress,
                             JobState state, const ApiResponse *result) {
    /* Small results are exempt from the quota, so that a full store can still finish jobs. */
    const size_t max_exempt_bytes = 4096;
    Session session = result->body.length > max_exempt_bytes
                          ? session_begin_with_quota(store, result->body.length, false)
                          : session_begin(store, SESSION_WRITE);
    renew_lease(&session, lease, progress);
    job_row_end(&session, lease->id, state, result);
    return session_end(&session);
}

/* Call after a statement that locked the row and returned cancel_requested and interruptions. */
static StoreStatus end_attempt(Session *session, bool has_row, const char *id) {
    if (!session_require_row(session, has_row)) {
        return session_end(session);
    }
    if (column_get_integer(session, 0) != 0) {
        job_row_end(session, id, JOB_CANCELLED, nullptr);
    } else if ((size_t)column_get_integer(session, 1) >= session->store->settings->max_attempts) {
        job_row_end(session, id, JOB_FAILED, &(ApiResponse){.code = "interrupted"});
    } else {
        SQL(session,
            "UPDATE mdpd_jobs SET state = 'queued', started_at = NULL, lease_until = NULL,"
            " progress = NULL, progress_bytes = 0 WHERE id = $1",
            bind_text(id));
        chunks_delete(session, id, PART_PROGRESS);
        session_publish_change(session, CHANGE_QUEUED, id);
    }
    return session_end(session);
}

StoreStatus store_release_lease(Store *store, const Lease *lease) {
    Session session = session_begin(store, SESSION_WRITE);
    bool row = SQL(&session,
                   "UPDATE mdpd_jobs SET lease_until = NULL" WHERE_LEASE_HELD
                   " RETURNING cancel_requested, CAST(0 AS BIGINT)",
                   LEASE_VALUES(lease));
    return end_attempt(&session, row, lease->id);
}

StoreStatus store_find_expired_lease(Store *store, Lease *lease) {
    const Lease previous = *lease;
    Session session = session_begin(store, SESSION_READ);
    bool row = SQL(&session,
                   "SELECT " LEASE_COLUMNS " FROM mdpd_jobs"
                   " WHERE state = 'running' AND lease_until < mdpd_now()"
                   " AND (created_at, id) > ($1, $2) ORDER BY created_at, id LIMIT 1",
                   bind_integer(previous.created_at), bind_text(previous.id));
    return end_with_lease(&session, row, lease);
}

/* Skips a row that is still locked by a node suspended in the middle of a write. */
StoreStatus store_revoke_lease(Store *store, const Lease *lease) {
    Session session = session_begin(store, SESSION_WRITE);
    bool row = SQL(&session,
                   "UPDATE mdpd_jobs SET interruptions = interruptions + 1"
                   " WHERE id = (SELECT id FROM mdpd_jobs" WHERE_LEASE_HELD
                   " AND lease_until < mdpd_now() FOR UPDATE SKIP LOCKED)"
                   " RETURNING cancel_requested, interruptions",
                   LEASE_VALUES(lease));
    return end_attempt(&session, row, lease->id);
}
