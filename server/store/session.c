#include "server/store/session.h"

#include "server/base/scoped_lock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

constexpr double LOG_INTERVAL_SECONDS = 5;
constexpr double CONNECT_BACKOFF_SECONDS = 1;

/* One fault fails every call, so logging is rate-limited. */
static void log_store_error(Store *store, const char *reason) {
    double now = mdp_now();
    pthread_mutex_lock(&store->mutex);
    bool is_due = now >= store->next_log_time;
    if (is_due) {
        store->next_log_time = now + LOG_INTERVAL_SECONDS;
    }
    pthread_mutex_unlock(&store->mutex);
    if (is_due) {
        log_message(LOG_ERROR, "store", "The store cannot be used: %s", reason);
    }
}

bool session_fail(Session *session, StoreStatus status, const char *reason) {
    if (session->status == STORE_OK) {
        session->status = status;
        if (reason) {
            log_store_error(session->store, reason);
        }
    }
    return false;
}

bool session_connect(Session *session) {
    session->connection = calloc(1, session->store->driver->connection_size);
    if (!session->connection) {
        return session_fail(session, STORE_UNAVAILABLE, "out of memory");
    }
    session->store->driver->connect(session);
    if (session->status != STORE_OK) {
        session_disconnect(session);
    }
    return session->status == STORE_OK;
}

void session_disconnect(Session *session) {
    if (session->connection) {
        session->store->driver->disconnect(session->connection);
        free(session->connection);
        session->connection = nullptr;
    }
}

static bool may_connect(const Store *store) {
    size_t count = store->open_count + store->connecting_count;
    return count == 0 ||
           (count < store->driver->max_connections && mdp_now() >= store->next_connect_time);
}

/* Waits for an idle connection, or returns nullptr after reserving a slot for a new one. */
static Connection *wait_for_connection(Store *store) {
    SCOPED_LOCK(&store->mutex);
    while (store->idle_count == 0 && !may_connect(store)) {
        pthread_cond_wait(&store->connection_released, &store->mutex);
    }
    store->connecting_count += store->idle_count == 0;
    return store->idle_count > 0 ? store->idle[--store->idle_count] : nullptr;
}

/* Returns true if a server refused the connection but others exist, as when it has no free slot.
 * The session then waits for one of those. */
static bool record_connect_attempt(Store *store, bool succeeded) {
    SCOPED_LOCK(&store->mutex);
    store->connecting_count--;
    store->open_count += succeeded;
    pthread_cond_broadcast(&store->connection_released);
    if (succeeded || store->driver->is_local || !store->reachable) {
        return false;
    }
    store->next_connect_time = mdp_now() + CONNECT_BACKOFF_SECONDS;
    return store->open_count > 0 || store->connecting_count > 0;
}

static void discard_connection(Session *session) {
    session_disconnect(session);
    SCOPED_LOCK(&session->store->mutex);
    session->store->open_count--;
    pthread_cond_broadcast(&session->store->connection_released);
}

/* Sets session->connection, or fails the session. */
static bool acquire_connection(Session *session) {
    Store *store = session->store;
    for (;;) {
        session->connection = wait_for_connection(store);
        if (!session->connection) {
            if (!record_connect_attempt(store, session_connect(session))) {
                return session->status == STORE_OK;
            }
            session->status = STORE_OK;
        } else if (store->driver->is_alive(store, session->connection)) {
            return true;
        } else {
            discard_connection(session);
        }
    }
}

static void release_connection(Store *store, Connection *connection) {
    SCOPED_LOCK(&store->mutex);
    store->idle[store->idle_count++] = connection;
    pthread_cond_signal(&store->connection_released);
}

/* Writers to a local store wait on a mutex before taking a connection, so that readers can still
 * get one. SQLite's busy handler would sleep and retry instead. */
static bool needs_writer_mutex(const Session *session) {
    return session->store->driver->is_local && session->mode >= SESSION_WRITE;
}

/* Called after commit or rollback. */
static void finish_transaction(const Session *session) {
    Store *store = session->store;
    if (session->delta.bytes > 0) {
        pthread_mutex_lock(&store->mutex);
        store->completed.bytes += session->delta.bytes;
        store->completed.jobs += session->delta.jobs;
        pthread_mutex_unlock(&store->mutex);
    }
    if (needs_writer_mutex(session)) {
        pthread_mutex_unlock(&store->writer_mutex);
    }
}

Session session_begin_unchecked(Session session) {
    Store *store = session.store;
    if (needs_writer_mutex(&session)) {
        pthread_mutex_lock(&store->writer_mutex);
    }
    if (acquire_connection(&session)) {
        store->driver->begin(&session);
    } else {
        finish_transaction(&session);
    }
    return session;
}

Session session_begin(Store *store, SessionMode mode) {
    return store->reachable ? session_begin_unchecked((Session){.store = store, .mode = mode})
                            : (Session){.store = store, .status = STORE_UNAVAILABLE};
}

StoreStatus session_end(Session *session) {
    const StoreDriver *driver = session->store->driver;
    if (session->connection) {
        driver->end(session);
        finish_transaction(session);
        if (driver->flush && session->mode == SESSION_WRITE && session->status == STORE_OK) {
            driver->flush(session);
        }
        release_connection(session->store, session->connection);
    }
    return session->status;
}

void session_publish_change(Session *session, JobChange change, const char *job_id) {
    session->change = change;
    snprintf(session->changed_job, sizeof session->changed_job, "%s", job_id);
}

void session_run_script(Session *session, const char *sql) {
    if (sql && session->status == STORE_OK) {
        session->store->driver->run_script(session, sql);
    }
}

bool session_run_statement(Session *session, const char *sql, const SqlValue *values) {
    if (session->status != STORE_OK) {
        return false;
    }
    const StoreDriver *driver = session->store->driver;
    Connection *connection = session->connection;
    size_t statement = 0;
    while (statement < connection->statement_count && connection->statements[statement] != sql) {
        statement++;
    }
    if (statement == MAX_STATEMENTS) {
        return session_fail(session, STORE_FAILED, "there are more statements than MAX_STATEMENTS");
    }
    if (statement == connection->statement_count) {
        if (!driver->prepare(session, statement, sql, values)) {
            return false;
        }
        connection->statements[connection->statement_count++] = sql;
    }
    return driver->run(session, statement, values);
}

bool session_next_row(Session *session) {
    return session->status == STORE_OK && session->store->driver->next_row(session);
}

bool session_require_row(Session *session, bool has_row) {
    return has_row || session_fail(session, STORE_MISSING, nullptr);
}

SqlValue bind_integer(int64_t integer) {
    return (SqlValue){.type = VALUE_INTEGER, .integer = integer};
}

SqlValue bind_seconds(double seconds) {
    /* The limit keeps timestamps within RFC 3339's year range. */
    return bind_integer((int64_t)(fmin(seconds, 100 * 365.25 * 86400) * MICROSECONDS));
}

SqlValue bind_text(const char *string) {
    return (SqlValue){.type = VALUE_TEXT, .data = string, .length = string ? strlen(string) : 0};
}

SqlValue bind_bytes(const char *data, size_t length) {
    return (SqlValue){.type = VALUE_BYTES, .data = data ? data : "", .length = length};
}

int64_t column_get_integer(Session *session, int column) {
    return session->store->driver->get_integer(session, column);
}

const char *column_get_bytes(Session *session, int column, size_t *length) {
    const char *bytes = session->store->driver->get_bytes(session, column, length);
    return bytes ? bytes : "";
}

void column_copy_string(Session *session, int column, char *string, size_t size) {
    size_t length = 0;
    const char *bytes = column_get_bytes(session, column, &length);
    snprintf(string, size, "%.*s", (int)length, bytes);
}

int column_get_enum(Session *session, int column, const char *const *names, int count) {
    char name[STORE_NAME_SIZE];
    column_copy_string(session, column, name, sizeof name);
    for (int i = 0; i < count; i++) {
        if (strcmp(name, names[i]) == 0) {
            return i;
        }
    }
    session_fail(session, STORE_FAILED, "a column holds an unknown enumeration value");
    return 0;
}

Store *store_open(const StoreDriver *driver, const Settings *settings, JobObserver *observer,
                  void *user) {
    Store *store = malloc(sizeof *store);
    if (!store) {
        log_message(LOG_ERROR, "store", "There is no memory for the store.");
        return nullptr;
    }
    *store = (Store){
        .settings = settings,
        .observer = observer,
        .observer_data = user,
        .writer_mutex = PTHREAD_MUTEX_INITIALIZER,
        .usage_refresh_mutex = PTHREAD_MUTEX_INITIALIZER,
        .driver = driver,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .connection_released = PTHREAD_COND_INITIALIZER,
    };
    if (!store->driver->open(store)) {
        store_close(store);
        return nullptr;
    }
    store_refresh_usage(store);
    return store;
}

void store_close(Store *store) {
    if (!store) {
        return;
    }
    store->driver->close(store);
    for (size_t i = 0; i < store->idle_count; i++) {
        session_disconnect(&(Session){.store = store, .connection = store->idle[i]});
    }
    free(store);
}

bool store_is_local(const Store *store) {
    return store->driver->is_local;
}
