/* Client operations on jobs: submission, retrieval, cancellation, deletion and expiry. */
#include "server/store/internal.h"

#include <string.h>

#define JOB_COLUMNS                                                                                \
    "id, task, state, created_at, started_at, finished_at, expires_at, attempt_count,"             \
    " cancel_requested, status, code, progress, bytes, progress_bytes, fingerprint"
#define JOB_PAGE "(created_at, id) < ($1, $2) ORDER BY created_at DESC, id DESC LIMIT $3"

enum { COLUMN_PROGRESS_BYTES = 13, COLUMN_FINGERPRINT };

constexpr double SWEEP_SECONDS = 0.02;

static void read_row(Session *session, Job *job) {
    column_copy_string(session, 0, job->id, sizeof job->id);
    column_copy_string(session, 1, job->task, sizeof job->task);
    job->state = (JobState)column_get_enum(session, 2, JOB_STATE_NAMES, JOB_STATE_COUNT);
    job->created_at = column_get_integer(session, 3);
    job->started_at = column_get_integer(session, 4);
    job->finished_at = column_get_integer(session, 5);
    job->expires_at = column_get_integer(session, 6);
    job->attempts = column_get_integer(session, 7);
    job->cancel_requested = column_get_integer(session, 8) != 0;
    job->status = (int)column_get_integer(session, 9);
    column_copy_string(session, 10, job->code, sizeof job->code);
    column_copy_string(session, 11, job->progress, sizeof job->progress);
    job->bytes = (size_t)column_get_integer(session, 12);
}

static bool select_job(Session *session, const char *id, Job *job) {
    bool row = SQL(session, "SELECT " JOB_COLUMNS " FROM mdpd_jobs WHERE id = $1", bind_text(id));
    if (row) {
        read_row(session, job);
    }
    return session_require_row(session, row);
}

static void select_by_idempotency_key(Session *session, const Idempotency *idempotency, Job *job) {
    bool row = SQL(session, "SELECT " JOB_COLUMNS " FROM mdpd_jobs WHERE idempotency_key = $1",
                   bind_text(idempotency->key));
    if (session_require_row(session, row)) {
        char fingerprint[STORE_ID_SIZE];
        column_copy_string(session, COLUMN_FINGERPRINT, fingerprint, sizeof fingerprint);
        read_row(session, job);
        if (strcmp(fingerprint, idempotency->fingerprint) != 0) {
            session_fail(session, STORE_CONFLICT, nullptr);
        }
    }
}

/* The row lock makes a concurrent deletion wait until the pin is visible. */
static void pin_model(Session *session, const char *job_id, const char *model_id) {
    session_require_row(
        session, SQL(session, "SELECT 1 FROM mdpd_models WHERE id = $1 AND deleted = 0 FOR SHARE",
                     bind_text(model_id)));
    SQL(session, "INSERT INTO mdpd_pins VALUES ($1, $2) ON CONFLICT DO NOTHING", bind_text(job_id),
        bind_text(model_id));
}

StoreStatus store_submit_job(Store *store, const NewJob *new_job, Job *job) {
    const Idempotency *idempotency = new_job->idempotency;
    Session session = session_begin_with_quota(store, new_job->request->body.length, true);
    if (SQL(&session,
            "INSERT INTO mdpd_jobs (id, task, state, created_at, idempotency_key, fingerprint,"
            " " REQUEST_COLUMNS ") VALUES ($1, $2, 'queued', mdpd_now(), $3, $4, $5, $6, $7, $8,"
            " $9)"
            " ON CONFLICT DO NOTHING RETURNING " JOB_COLUMNS,
            bind_text(new_job->id), bind_text(new_job->task),
            bind_text(idempotency ? idempotency->key : nullptr),
            bind_text(idempotency ? idempotency->fingerprint : nullptr),
            REQUEST_VALUES(new_job->request))) {
        read_row(&session, job);
        for (size_t offset = 0; offset < new_job->pins_length;
             offset += strlen(new_job->pins + offset) + 1) {
            pin_model(&session, new_job->id, new_job->pins + offset);
        }
        chunks_write(&session, new_job->id, PART_REQUEST, &new_job->request->body, 0);
        session_publish_change(&session, CHANGE_QUEUED, new_job->id);
    } else if (idempotency) {
        select_by_idempotency_key(&session, idempotency, job);
    } else {
        session_fail(&session, STORE_FAILED, "a job's id is taken");
    }
    return session_end(&session);
}

StoreStatus store_find_idempotent_job(Store *store, const Idempotency *idempotency, Job *job) {
    Session session = session_begin(store, SESSION_READ);
    select_by_idempotency_key(&session, idempotency, job);
    if (session_end(&session) != STORE_OK) {
        return session.status;
    }
    /* The first submission may not be durable yet. An empty write waits until it is. */
    session = session_begin(store, SESSION_WRITE);
    return session_end(&session);
}

StoreStatus store_get_job(Store *store, const char *id, Job *job) {
    Session session = session_begin(store, SESSION_READ);
    select_job(&session, id, job);
    return session_end(&session);
}

StoreStatus store_list_jobs(Store *store, const StorePage *page, const char *state,
                            JobVisitor *visit, void *user) {
    Session session = session_begin(store, SESSION_READ);
    const char *sql = state ? "SELECT " JOB_COLUMNS " FROM mdpd_jobs WHERE state = $4 AND " JOB_PAGE
                            : "SELECT " JOB_COLUMNS " FROM mdpd_jobs WHERE " JOB_PAGE;
    for (bool row = SQL(&session, sql, bind_integer(page->before_time), bind_text(page->before_id),
                        bind_integer(page->limit),
                        state ? bind_text(state) : (SqlValue){.type = VALUE_END});
         row; row = session_next_row(&session)) {
        Job job;
        read_row(&session, &job);
        visit(user, &job);
    }
    return session_end(&session);
}

/* A result never changes, so no snapshot is needed: a missing chunk means a deleted job. */
StoreStatus store_read_result(Store *store, const char *id, size_t offset, size_t length,
                              Buffer *buffer) {
    Session session = session_begin(store, SESSION_READ);
    session_require_row(&session, chunks_try_read(&session, id, PART_RESULT, (int64_t)offset,
                                                  (int64_t)(offset + length), buffer));
    return session_end(&session);
}

StoreStatus store_read_progress(Store *store, const char *id, ProgressCursor *cursor, Job *job,
                                Buffer *lines) {
    ProgressCursor next = {};
    Session session = session_begin(store, SESSION_SNAPSHOT);
    if (select_job(&session, id, job)) {
        int64_t end = column_get_integer(&session, COLUMN_PROGRESS_BYTES);
        int64_t start = job->started_at == cursor->started_at ? cursor->offset : 0;
        chunks_read(&session, id, PART_PROGRESS, start, end, lines);
        /* A database crash can roll back progress, which is then written again. */
        next = (ProgressCursor){job->started_at, end > start ? end : start};
    }
    StoreStatus status = session_end(&session);
    if (status == STORE_OK) {
        *cursor = next;
    }
    return status;
}

static void delete_request(Session *session, const char *id) {
    chunks_delete(session, id, PART_REQUEST);
    SQL(session, "DELETE FROM mdpd_pins WHERE job = $1", bind_text(id));
}

void job_row_end(Session *session, const char *id, JobState state, const ApiResponse *result) {
    static const ApiResponse empty_result = {};
    result = result ? result : &empty_result;
    SQL(session,
        "UPDATE mdpd_jobs SET state = $2, finished_at = mdpd_now(), expires_at = mdpd_now() + $3,"
        " lease_until = NULL, status = $4, code = $5, bytes = $6 WHERE id = $1",
        bind_text(id), bind_text(JOB_STATE_NAMES[state]),
        bind_seconds(session->store->settings->job_expiry_seconds), bind_integer(result->status),
        bind_text(result->code), bind_integer((int64_t)result->body.length));
    delete_request(session, id);
    chunks_write(session, id, PART_RESULT, &result->body, 0);
    session_publish_change(session, CHANGE_UPDATED, id);
}

StoreStatus store_cancel_job(Store *store, const char *id, Job *job) {
    Session session = session_begin(store, SESSION_WRITE);
    if (SQL(&session,
            "UPDATE mdpd_jobs SET cancel_requested = 1"
            " WHERE id = $1 AND state IN ('queued', 'running') RETURNING state",
            bind_text(id))) {
        if (column_get_enum(&session, 0, JOB_STATE_NAMES, JOB_STATE_COUNT) == JOB_QUEUED) {
            job_row_end(&session, id, JOB_CANCELLED, nullptr);
        }
        session_publish_change(&session, CHANGE_STOPPED, id);
    }
    select_job(&session, id, job);
    return session_end(&session);
}

static void remove_job(Session *session, const char *id) {
    session_require_row(
        session, SQL(session, "DELETE FROM mdpd_jobs WHERE id = $1 RETURNING id", bind_text(id)));
    delete_request(session, id);
    chunks_delete(session, id, PART_RESULT);
    chunks_delete(session, id, PART_PROGRESS);
}

StoreStatus store_delete_job(Store *store, const char *id) {
    Session session = session_begin(store, SESSION_WRITE);
    remove_job(&session, id);
    session_publish_change(&session, CHANGE_STOPPED, id);
    return session_end(&session);
}

static bool remove_expired_job(Session *session) {
    /* The clock is a subquery so that PostgreSQL reads it once, and can use the index. */
    if (!SQL(session, "SELECT id FROM mdpd_jobs WHERE expires_at <= (SELECT mdpd_now())"
                      " ORDER BY expires_at LIMIT 1 FOR UPDATE SKIP LOCKED")) {
        return false;
    }
    char id[STORE_ID_SIZE];
    column_copy_string(session, 0, id, sizeof id);
    remove_job(session, id);
    return true;
}

StoreStatus store_remove_expired(Store *store) {
    if (store->driver->maintain) {
        store->driver->maintain(store);
    }
    Session session = session_begin(store, SESSION_ASYNC_WRITE);
    double deadline = mdp_now() + SWEEP_SECONDS;
    bool has_more = true;
    while (has_more && mdp_now() < deadline) {
        has_more = remove_expired_job(&session) || model_row_purge(&session);
    }
    StoreStatus status = session_end(&session);
    return status == STORE_OK && !has_more ? STORE_MISSING : status;
}
