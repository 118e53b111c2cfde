/* Creates the tables, and migrates them to the current format. */
#include "server/store/session.h"

#include <inttypes.h>

const char *const JOB_STATE_NAMES[JOB_STATE_COUNT] = {"queued", "running", "succeeded", "failed",
                                                      "cancelled"};

/* docs/jobs.md describes the columns. A new store is created in format 1 and then migrated. */
static const char FORMAT_1_SCHEMA[] =
    "CREATE TABLE mdpd_models ("
    " id TEXT PRIMARY KEY, created_at BIGINT NOT NULL, deleted BIGINT NOT NULL DEFAULT 0,"
    " format TEXT NOT NULL, gzip BIGINT NOT NULL, options BYTEA NOT NULL,"
    " bytes BIGINT NOT NULL,"
    " summary BYTEA NOT NULL);"
    "CREATE INDEX mdpd_models_by_age ON mdpd_models (deleted, created_at, id);"
    "CREATE TABLE mdpd_jobs ("
    " id TEXT PRIMARY KEY, task TEXT NOT NULL, state TEXT NOT NULL,"
    " created_at BIGINT NOT NULL, started_at BIGINT, finished_at BIGINT, expires_at BIGINT,"
    " lease_until BIGINT, attempts BIGINT NOT NULL DEFAULT 0,"
    " interruptions BIGINT NOT NULL DEFAULT 0, cancel_requested BIGINT NOT NULL DEFAULT 0,"
    " idempotency_key TEXT, fingerprint TEXT,"
    " format TEXT NOT NULL, gzip BIGINT NOT NULL, options BYTEA NOT NULL,"
    " bytes BIGINT NOT NULL,"
    " status BIGINT, code TEXT, progress TEXT, progress_bytes BIGINT NOT NULL DEFAULT 0);"
    "CREATE INDEX mdpd_jobs_by_age ON mdpd_jobs (created_at, id);"
    "CREATE INDEX mdpd_jobs_by_state ON mdpd_jobs (state, created_at, id);"
    "CREATE INDEX mdpd_jobs_by_expiry ON mdpd_jobs (expires_at) WHERE expires_at IS NOT NULL;"
    "CREATE UNIQUE INDEX mdpd_jobs_by_key ON mdpd_jobs (idempotency_key)"
    " WHERE idempotency_key IS NOT NULL;"
    "CREATE TABLE mdpd_pins ("
    " job TEXT NOT NULL, model TEXT NOT NULL, PRIMARY KEY (job, model));"
    "CREATE INDEX mdpd_pins_by_model ON mdpd_pins (model);"
    "CREATE TABLE mdpd_chunks ("
    " owner TEXT NOT NULL, part TEXT NOT NULL, start BIGINT NOT NULL, data BYTEA NOT NULL,"
    " PRIMARY KEY (owner, part, start));";

/* By the format that each migrates from. */
static const char *const MIGRATIONS[STORE_FORMAT] = {
    /* Results of format 1 stay JSON, which api_read_result recognizes. The renamed column makes a
     * format 1 daemon that is still running fail on jobs, instead of serving binary results. */
    [1] = "ALTER TABLE mdpd_models ADD COLUMN reader_version BIGINT NOT NULL DEFAULT 1;"
          "ALTER TABLE mdpd_jobs ADD COLUMN reader_version BIGINT NOT NULL DEFAULT 1;"
          "ALTER TABLE mdpd_jobs RENAME COLUMN attempts TO attempt_count",
};

static void migrate_format(Session *session, int64_t format) {
    if (format < 1 || format > STORE_FORMAT) {
        char reason[200];
        snprintf(reason, sizeof reason,
                 "it has format %" PRId64 ", from a newer mdpd, and this one reads format %d. "
                 "Upgrade mdpd, or give it another --data-dir or --database.",
                 format, STORE_FORMAT);
        session_fail(session, STORE_FAILED, reason);
        return;
    }
    for (; format < STORE_FORMAT; format++) {
        session_run_script(session, MIGRATIONS[format]);
        SQL(session, "UPDATE mdpd_format SET version = $1", bind_integer(format + 1));
    }
}

/* One transaction under an exclusive lock, so a crash or a second daemon sees all of it or none. */
StoreStatus store_prepare_schema(Store *store) {
    Session session = session_begin_unchecked((Session){.store = store, .mode = SESSION_WRITE});
    session_run_script(&session, store->driver->setup_lock);
    /* Even CREATE TABLE IF NOT EXISTS needs the CREATE privilege and a writable database. */
    if (!SQL(&session, store->driver->find_table, bind_text("mdpd_format"))) {
        session_run_script(&session, "CREATE TABLE mdpd_format (version BIGINT NOT NULL)");
    }
    int64_t format = 1;
    if (SQL(&session, "SELECT version FROM mdpd_format")) {
        format = column_get_integer(&session, 0);
    } else {
        session_run_script(&session, FORMAT_1_SCHEMA);
        session_run_script(&session, store->driver->schema_extras);
        SQL(&session, "INSERT INTO mdpd_format VALUES (1)");
    }
    migrate_format(&session, format);
    return session_end(&session);
}
