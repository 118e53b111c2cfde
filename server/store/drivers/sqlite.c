/* The SQLite driver: one file in the data directory, which several daemons may share. */
#include "server/base/scoped_lock.h"
#include "server/store/drivers/drivers.h"
#include "server/store/drivers/sqlite_space.h"
#include "server/store/session.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    char path[PATH_MAX];
    int lock_file; /* a file on which every running daemon holds a shared lock */
} Sqlite;

typedef struct {
    Connection base;
    sqlite3 *handle;
    sqlite3_stmt *statements[MAX_STATEMENTS], *current;
} SqliteConnection;

/* These take the write lock, so only the connection that prepares the schema runs them. */
static const char FILE_PRAGMAS[] =
    "PRAGMA page_size = 16384;" /* larger suits large bodies, smaller suits small commits */
    "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL";

static const char CONNECTION_PRAGMAS[] =
    "PRAGMA synchronous = NORMAL;"   /* see flush_commit */
    "PRAGMA wal_autocheckpoint = 0;" /* see checkpoint_log */
    "PRAGMA journal_size_limit = 33554432;"
    "PRAGMA secure_delete = FAST"; /* Debian's default overwrites every deleted page */

static const char *const BEGIN[] = {
    [SESSION_SNAPSHOT] = "BEGIN",
    [SESSION_WRITE] = "BEGIN IMMEDIATE",
    [SESSION_ASYNC_WRITE] = "BEGIN IMMEDIATE",
};

/* Row-lock clauses, which are removed because a SQLite writer locks the whole database. */
static const char *const ROW_LOCKS[] = {"FOR UPDATE SKIP LOCKED", "FOR SHARE"};

static SqliteConnection *get_connection(const Session *session) {
    return (SqliteConnection *)session->connection;
}

static StoreStatus convert_error_code(int code) {
    switch (code) {
    case SQLITE_FULL:
    case SQLITE_IOERR_WRITE: /* a quota or a limit on file size */
    case SQLITE_IOERR_SHMSIZE:
        return STORE_DISK_FULL;
    default:
        code &= 0xff;
        return code == SQLITE_BUSY || code == SQLITE_NOMEM || code == SQLITE_CANTOPEN
                   ? STORE_UNAVAILABLE
                   : STORE_FAILED;
    }
}

static bool check_result(Session *session, int code) {
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) {
        return true;
    }
    const Sqlite *sqlite = session->store->driver_state;
    char reason[PATH_MAX + 200];
    sqlite3 *handle = get_connection(session)->handle;
    snprintf(reason, sizeof reason, "%s: %s", sqlite->path,
             code == sqlite3_extended_errcode(handle) ? sqlite3_errmsg(handle)
                                                      : sqlite3_errstr(code));
    return session_fail(session, convert_error_code(code), reason);
}

static void reset_statement(SqliteConnection *connection) {
    sqlite3_reset(connection->current);
    connection->current = nullptr;
}

static void run_script(Session *session, const char *sql) {
    reset_statement(get_connection(session));
    check_result(session,
                 sqlite3_exec(get_connection(session)->handle, sql, nullptr, nullptr, nullptr));
}

static void read_clock(sqlite3_context *context, int, sqlite3_value **) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    sqlite3_result_int64(context, (int64_t)now.tv_sec * MICROSECONDS + now.tv_nsec / 1000);
}

static void close_connection(Connection *base) {
    SqliteConnection *connection = (SqliteConnection *)base;
    for (size_t i = 0; i < base->statement_count; i++) {
        sqlite3_finalize(connection->statements[i]);
    }
    sqlite3_close(connection->handle);
}

static void open_connection(Session *session) {
    const Sqlite *sqlite = session->store->driver_state;
    SqliteConnection *connection = get_connection(session);
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_EXRESCODE;
    if (check_result(session, sqlite3_open_v2(sqlite->path, &connection->handle, flags, nullptr)) &&
        check_result(session, sqlite3_busy_timeout(connection->handle, BUSY_MILLISECONDS)) &&
        check_result(session,
                     sqlite3_create_function(connection->handle, "mdpd_now", 0, SQLITE_UTF8,
                                             nullptr, read_clock, nullptr, nullptr))) {
        session_run_script(session, session->store->reachable ? nullptr : FILE_PRAGMAS);
        session_run_script(session, CONNECTION_PRAGMAS);
    }
}

static bool is_alive(const Store *, Connection *connection) {
    return sqlite3_get_autocommit(((SqliteConnection *)connection)->handle);
}

static void begin_transaction(Session *session) {
    if (session->mode >= SESSION_WRITE &&
        !ensure_disk_space(get_connection(session)->handle, (size_t)session->delta.bytes)) {
        check_result(session, SQLITE_FULL);
    }
    session_run_script(session, BEGIN[session->mode]);
}

static void end_transaction(Session *session) {
    const Store *store = session->store;
    sqlite3 *handle = get_connection(session)->handle;
    reset_statement(get_connection(session));
    if (session->mode != SESSION_READ) {
        session_run_script(session, "COMMIT");
    }
    if (!sqlite3_get_autocommit(handle)) {
        sqlite3_exec(handle, "ROLLBACK", nullptr, nullptr, nullptr);
    }
    if (session->status == STORE_DISK_FULL) {
        truncate_log(handle);
    }
    if (session->status == STORE_OK && session->changed_job[0]) {
        store->observer(store->observer_data, session->change, session->changed_job);
    }
}

/* Does the sync that synchronous = FULL would add, but after the writer mutex is released, so that
 * concurrent commits share it. SQLite holds no lock on the log that closing it could drop. */
static void flush_commit(Session *session) {
    const char *path = sqlite3_db_filename(get_connection(session)->handle, "main");
    int log = open(sqlite3_filename_wal(path), O_WRONLY | O_CLOEXEC);
    if (log < 0 || fdatasync(log) != 0) {
        check_result(session, log < 0 ? SQLITE_CANTOPEN : SQLITE_IOERR_FSYNC);
    }
    if (log >= 0) {
        close(log);
    }
}

static bool prepare_statement(Session *session, size_t statement, const char *sql,
                              const SqlValue *) {
    char *dialect = strdup(sql);
    if (!dialect) {
        return session_fail(session, STORE_UNAVAILABLE, "out of memory");
    }
    for (size_t i = 0; i < countof(ROW_LOCKS); i++) {
        char *clause = strstr(dialect, ROW_LOCKS[i]);
        if (clause) {
            memset(clause, ' ', strlen(ROW_LOCKS[i]));
        }
    }
    SqliteConnection *connection = get_connection(session);
    int code = sqlite3_prepare_v3(connection->handle, dialect, -1, SQLITE_PREPARE_PERSISTENT,
                                  &connection->statements[statement], nullptr);
    free(dialect);
    return check_result(session, code);
}

static int bind_value(sqlite3_stmt *statement, int index, const SqlValue *value) {
    if (value->type == VALUE_INTEGER) {
        return sqlite3_bind_int64(statement, index, value->integer);
    }
    if (value->type == VALUE_TEXT) {
        return sqlite3_bind_text(statement, index, value->data, (int)value->length, SQLITE_STATIC);
    }
    return sqlite3_bind_blob64(statement, index, value->data, value->length, SQLITE_STATIC);
}

static bool next_row(Session *session) {
    int code = sqlite3_step(get_connection(session)->current);
    return check_result(session, code) && code == SQLITE_ROW;
}

static bool run_statement(Session *session, size_t statement, const SqlValue *values) {
    SqliteConnection *connection = get_connection(session);
    reset_statement(connection);
    sqlite3_stmt *current = connection->current = connection->statements[statement];
    /* SQLite treats "$2" as a name and numbers it by first occurrence. */
    for (int index = 1; index <= sqlite3_bind_parameter_count(current); index++) {
        long number = strtol(sqlite3_bind_parameter_name(current, index) + 1, nullptr, 10);
        if (!check_result(session, bind_value(current, index, &values[number - 1]))) {
            return false;
        }
    }
    return next_row(session);
}

static int64_t get_integer(Session *session, int column) {
    return sqlite3_column_int64(get_connection(session)->current, column);
}

static const char *get_bytes(Session *session, int column, size_t *length) {
    const char *bytes = sqlite3_column_blob(get_connection(session)->current, column);
    *length = bytes ? (size_t)sqlite3_column_bytes(get_connection(session)->current, column) : 0;
    return bytes;
}

static int open_private(const char *directory, const char *name, char path[PATH_MAX]) {
    if (snprintf(path, PATH_MAX, "%s/%s", directory, name) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return -1;
    }
    return open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
}

/* SQLite creates its log with the mode of the database file. */
static bool create_files(Sqlite *sqlite, const Settings *settings) {
    char lock_path[PATH_MAX];
    int file = settings_create_data_dir(settings)
                   ? open_private(settings->data_dir, "store.sqlite3", sqlite->path)
                   : -1;
    if (file < 0 || close(file) != 0) {
        return false;
    }
    sqlite->lock_file = open_private(settings->data_dir, "store.lock", lock_path);
    return sqlite->lock_file >= 0;
}

/* Expires all leases; called when no other daemon is running. */
static void expire_all_leases(Store *store) {
    Session session = session_begin(store, SESSION_ASYNC_WRITE);
    SQL(&session, "UPDATE mdpd_jobs SET lease_until = 0 WHERE state = 'running'");
    session_end(&session);
}

static StoreStatus attach_store(Store *store) {
    Sqlite *sqlite = store->driver_state;
    if (sqlite->lock_file < 0 && !create_files(sqlite, store->settings)) {
        return STORE_UNAVAILABLE;
    }
    bool is_alone = flock(sqlite->lock_file, LOCK_EX | LOCK_NB) == 0;
    if (!is_alone) {
        flock(sqlite->lock_file, LOCK_SH);
    }
    StoreStatus status = store_prepare_schema(store);
    store->reachable = status == STORE_OK;
    if (is_alone && status == STORE_OK) {
        expire_all_leases(store);
    }
    flock(sqlite->lock_file, LOCK_SH);
    return status;
}

/* Direct requests need no store, so an unwritable directory does not stop the daemon. */
static bool open_store(Store *store) {
    Sqlite *sqlite = store->driver_state = malloc(sizeof *sqlite);
    if (!sqlite) {
        return false;
    }
    *sqlite = (Sqlite){.lock_file = -1};
    StoreStatus status = attach_store(store);
    if (sqlite->lock_file < 0) {
        const char *directory = store->settings->data_dir;
        log_message(LOG_ERROR, "store",
                    "Jobs and stored models are unavailable, because %s cannot be written (%s). "
                    "Name another directory with --data-dir.",
                    directory ? directory : "the home directory", strerror(errno));
    }
    return status != STORE_FAILED;
}

/* Replaces SQLite's automatic checkpoint, which would delay the commit of each large write.
 * Before 3.51.3, commits can be lost if another process restarts the log just as a checkpoint
 * begins. An open read prevents that: it blocks either the restart or the checkpoint. */
static void checkpoint_log(Store *store) {
    SCOPED_LOCK(&store->writer_mutex);
    Session reader = session_begin(store, SESSION_SNAPSHOT);
    Session session = session_begin(store, SESSION_READ);
    if (SQL(&reader, "SELECT 1 FROM mdpd_format")) {
        session_run_script(&session, "PRAGMA wal_checkpoint(PASSIVE)");
    }
    session_end(&session);
    session_end(&reader);
}

static void maintain_store(Store *store) {
    if (!store->reachable) {
        attach_store(store);
    }
    Session session = session_begin(store, SESSION_ASYNC_WRITE);
    if (session.status == STORE_OK) {
        check_result(&session, run_incremental_vacuum(get_connection(&session)->handle));
    }
    session_end(&session);
    checkpoint_log(store);
}

static void close_store(Store *store) {
    Sqlite *sqlite = store->driver_state;
    if (sqlite && sqlite->lock_file >= 0) {
        close(sqlite->lock_file);
    }
    free(sqlite);
}

const StoreDriver SQLITE_DRIVER = {
    .is_local = true,
    .connection_size = sizeof(SqliteConnection),
    .max_connections = MAX_CONNECTIONS,
    .open = open_store,
    .maintain = maintain_store,
    .close = close_store,
    .connect = open_connection,
    .is_alive = is_alive,
    .disconnect = close_connection,
    .begin = begin_transaction,
    .end = end_transaction,
    .flush = flush_commit,
    .run_script = run_script,
    .prepare = prepare_statement,
    .run = run_statement,
    .next_row = next_row,
    .get_integer = get_integer,
    .get_bytes = get_bytes,
    .find_table = "SELECT 1 FROM sqlite_schema WHERE name = $1",
};
