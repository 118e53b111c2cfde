/* Transactions over a connection pool, with SQL that is shared by all drivers. */
#pragma once

#include "server/store/store.h"

#include <pthread.h>
#include <stdatomic.h>

enum { MAX_CONNECTIONS = 64, MAX_STATEMENTS = 64, MAX_PARAMETERS = 12 };

typedef enum {
    SESSION_READ,        /* each statement sees the latest state */
    SESSION_SNAPSHOT,    /* all statements see one state */
    SESSION_WRITE,       /* durable when session_end returns */
    SESSION_ASYNC_WRITE, /* a write that may be lost on power failure */
} SessionMode;

typedef struct {
    enum { VALUE_END, VALUE_INTEGER, VALUE_TEXT, VALUE_BYTES } type;
    int64_t integer;
    const char *data; /* nullptr binds NULL */
    size_t length;
} SqlValue;

/* The first member of each driver's connection struct. */
typedef struct {
    const char *statements[MAX_STATEMENTS]; /* prepared statements, keyed by SQL address */
    size_t statement_count;
} Connection;

/* An increase in the quantities that the store's quotas limit. */
typedef struct {
    int64_t bytes, jobs;
} UsageDelta;

/* One transaction. After a failure, `status` stays set and statements are no-ops that return no
 * rows, so callers check only the result of session_end. */
typedef struct {
    Store *store;
    Connection *connection;
    SessionMode mode;
    UsageDelta delta; /* reserved against the quotas; zero if the write is exempt */
    StoreStatus status;
    JobChange change; /* published on commit if `changed_job` is set */
    char changed_job[STORE_ID_SIZE];
} Session;

/* Driver functions report errors through session_fail. */
struct StoreDriver {
    bool is_local; /* implies a single writer */
    size_t max_connections, connection_size;
    /* Calls store_prepare_schema and sets `reachable` once the database is available. */
    bool (*open)(Store *store);
    /* Optional maintenance, called about twice per second. */
    void (*maintain)(Store *store);
    void (*close)(Store *store);
    /* Initializes session->connection, which is zeroed. `disconnect` follows even a failure. */
    void (*connect)(Session *session);
    bool (*is_alive)(const Store *store, Connection *connection);
    void (*disconnect)(Connection *connection);
    void (*begin)(Session *session);
    /* Commits and publishes the change, or rolls back after a failure. */
    void (*end)(Session *session);
    /* Optional: makes a committed write durable without blocking other writers. */
    void (*flush)(Session *session);
    /* Runs statements that have no parameters. */
    void (*run_script)(Session *session, const char *sql);
    bool (*prepare)(Session *session, size_t statement, const char *sql, const SqlValue *values);
    /* Both return true if there is a row. */
    bool (*run)(Session *session, size_t statement, const SqlValue *values);
    bool (*next_row)(Session *session);
    /* Read a column of the current row. NULL reads as 0 or as empty. */
    int64_t (*get_integer)(Session *session, int column);
    const char *(*get_bytes)(Session *session, int column, size_t *length);
    const char *find_table; /* a query that has a row if table $1 exists */
    /* Optional scripts: one serializes schema creation, the other runs after it. */
    const char *setup_lock, *schema_extras;
};

struct Store {
    const Settings *settings;
    JobObserver *observer;
    void *observer_data;
    const StoreDriver *driver;
    void *driver_state;
    atomic_bool reachable;               /* while false, sessions fail immediately */
    pthread_mutex_t writer_mutex;        /* serializes the writers of a local store */
    pthread_mutex_t usage_refresh_mutex; /* guards usage_refresh_time */
    double usage_refresh_time;
    pthread_mutex_t mutex; /* guards the following members */
    pthread_cond_t connection_released;
    Connection *idle[MAX_CONNECTIONS];
    size_t idle_count, open_count, connecting_count;
    double next_connect_time; /* after a failure to connect; ignored if there is no connection */
    StoreUsage usage;
    UsageDelta reserved, completed; /* cumulative totals of started and of ended sessions */
    double next_log_time;
};

/* Checks the store's format, and creates its tables if it has none. */
StoreStatus store_prepare_schema(Store *store);
/* Begins a write that adds `bytes`. The session has already failed if that exceeds a quota. */
Session session_begin_with_quota(Store *store, size_t bytes, bool is_new_job);

/* Opens and closes session->connection, without the pool. */
bool session_connect(Session *session);
void session_disconnect(Session *session);
Session session_begin(Store *store, SessionMode mode);
/* Begins `session` (store, mode and delta set) even if the store is marked unreachable. */
Session session_begin_unchecked(Session session);
StoreStatus session_end(Session *session);
/* Records the first failure and logs `reason` unless it is nullptr. Returns false. */
bool session_fail(Session *session, StoreStatus status, const char *reason);
void session_publish_change(Session *session, JobChange change, const char *job_id);
void session_run_script(Session *session, const char *sql);

/* Runs static SQL with $1, $2... bound. Returns true if there is a row. */
#define SQL(session, ...) SQL_WITH(session, __VA_ARGS__, (SqlValue){.type = VALUE_END})
#define SQL_WITH(session, sql, ...) session_run_statement(session, sql, (SqlValue[]){__VA_ARGS__})
bool session_run_statement(Session *session, const char *sql, const SqlValue *values);
bool session_next_row(Session *session);
/* Returns `has_row`, and fails the session with STORE_MISSING if it is false. */
bool session_require_row(Session *session, bool has_row);

SqlValue bind_integer(int64_t integer);
SqlValue bind_seconds(double seconds);
SqlValue bind_text(const char *string);
SqlValue bind_bytes(const char *data, size_t length);

int64_t column_get_integer(Session *session, int column);
/* Valid until the session's next call. */
const char *column_get_bytes(Session *session, int column, size_t *length);
void column_copy_string(Session *session, int column, char *string, size_t size);
/* Returns the index of the column's text in `names`. Any other text fails the session. */
int column_get_enum(Session *session, int column, const char *const *names, int count);
