/* The PostgreSQL driver. Besides the pooled connections, one listener connection receives other
 * nodes' notifications and detects outages. */
#include "server/base/ticker.h"
#include "server/store/drivers/drivers.h"
#include "server/store/drivers/postgres_url.h"
#include "server/store/session.h"

#include <endian.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum {
    POLL_MILLISECONDS = 100,
    /* Timeouts count poll intervals without data, so time spent suspended is excluded. */
    STATEMENT_TIMEOUT_POLLS = 600,
    PING_TIMEOUT_POLLS = 30,
    POOLED_CONNECTIONS = 8,
    BINARY = 1,
    NAME_SIZE = 24,
};

constexpr double PING_SECONDS = 1;
constexpr double RECONNECT_SECONDS = 0.25;
constexpr double MIN_TRANSACTION_TIMEOUT_SECONDS = 5;
/* An older idle connection is not reused: a proxy may have dropped it while still acknowledging
 * keepalives. */
constexpr double MAX_IDLE_SECONDS = 5;

typedef struct {
    Connection base;
    PGconn *handle;
    PGresult *result;
    int row, timeout_polls;
    double idle_since;
    unsigned outage_count; /* the driver's count when the connection was opened */
} PostgresConnection;

typedef struct {
    Ticker ticker;
    Session listener; /* has no connection during an outage */
    double next_ping;
    atomic_uint outage_count;
} Postgres;

static const Oid TYPES[] = {[VALUE_INTEGER] = 20, [VALUE_TEXT] = 25, [VALUE_BYTES] = 17};

static const char *const BEGIN[] = {
    [SESSION_SNAPSHOT] = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
    [SESSION_WRITE] = "BEGIN",
    [SESSION_ASYNC_WRITE] = "BEGIN; SET LOCAL synchronous_commit = off",
};

/* The queue's size changes faster than its statistics, and a plan made for an empty table would
 * scan a large one. */
static const char SESSION_SETTINGS[] = "SET default_transaction_isolation = 'read committed';"
                                       "SET enable_seqscan = off; SET enable_bitmapscan = off;"
                                       "SET jit = off; SET plan_cache_mode = force_generic_plan";

static unsigned get_outage_count(const Store *store) {
    return ((Postgres *)store->driver_state)->outage_count;
}

static PostgresConnection *get_connection(const Session *session) {
    return (PostgresConnection *)session->connection;
}

/* ---- Statements ---- */

/* The SQLSTATE classes for connection, transaction, resource and operator errors are transient. */
static StoreStatus convert_sqlstate(const char *state) {
    static const char *const transient_classes[] = {"08", "25", "40", "53", "55", "57"};
    if (!state) {
        return STORE_UNAVAILABLE;
    }
    if (strcmp(state, "53100") == 0) {
        return STORE_DISK_FULL;
    }
    for (size_t i = 0; i < countof(transient_classes); i++) {
        if (strncmp(state, transient_classes[i], 2) == 0) {
            return STORE_UNAVAILABLE;
        }
    }
    return STORE_FAILED;
}

static bool is_readable(PGconn *handle, bool or_writable, int milliseconds) {
    struct pollfd socket = {PQsocket(handle), (short)(POLLIN | (or_writable ? POLLOUT : 0)), 0};
    return poll(&socket, 1, milliseconds) > 0;
}

/* libpq's blocking calls would wait indefinitely for an unresponsive server. */
static bool await_result(Session *session) {
    PostgresConnection *connection = get_connection(session);
    PGconn *handle = connection->handle;
    int idle_polls = 0;
    while (idle_polls < connection->timeout_polls &&
           connection->outage_count == get_outage_count(session->store)) {
        int unsent = PQflush(handle);
        if (unsent == 0 && !PQisBusy(handle)) {
            return true;
        }
        idle_polls = is_readable(handle, unsent != 0, POLL_MILLISECONDS) ? 0 : idle_polls + 1;
        if (unsent < 0 || !PQconsumeInput(handle)) {
            return session_fail(session, STORE_UNAVAILABLE, PQerrorMessage(handle));
        }
    }
    shutdown(PQsocket(handle), SHUT_RDWR);
    return session_fail(session, STORE_UNAVAILABLE, "the database does not answer");
}

/* Reads the results of what was sent, and keeps the last. */
static bool collect_results(Session *session, int was_sent) {
    PostgresConnection *connection = get_connection(session);
    if (!was_sent) {
        return session_fail(session, STORE_UNAVAILABLE, PQerrorMessage(connection->handle));
    }
    PGresult *result = nullptr;
    while (await_result(session) && (result = PQgetResult(connection->handle))) {
        PQclear(connection->result);
        connection->result = result;
        connection->row = 0;
        if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
            const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
            session_fail(session, convert_sqlstate(PQresultErrorField(result, PG_DIAG_SQLSTATE)),
                         message ? message : PQresultErrorMessage(result));
        }
    }
    return session->status == STORE_OK;
}

static void run_script(Session *session, const char *sql) {
    collect_results(session, PQsendQuery(get_connection(session)->handle, sql));
}

static bool prepare_statement(Session *session, size_t statement, const char *sql,
                              const SqlValue *values) {
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "s%zu", statement);
    Oid types[MAX_PARAMETERS];
    int count = 0;
    for (; values[count].type != VALUE_END; count++) {
        types[count] = TYPES[values[count].type];
    }
    return collect_results(session,
                           PQsendPrepare(get_connection(session)->handle, name, sql, count, types));
}

static bool run_statement(Session *session, size_t statement, const SqlValue *values) {
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "s%zu", statement);
    uint64_t integers[MAX_PARAMETERS];
    const char *data[MAX_PARAMETERS];
    int lengths[MAX_PARAMETERS];
    int formats[MAX_PARAMETERS];
    int count = 0;
    for (; values[count].type != VALUE_END; count++) {
        bool is_integer = values[count].type == VALUE_INTEGER;
        integers[count] = htobe64((uint64_t)values[count].integer);
        data[count] = is_integer ? (const char *)&integers[count] : values[count].data;
        lengths[count] = (int)(is_integer ? sizeof *integers : values[count].length);
        formats[count] = BINARY;
    }
    PostgresConnection *connection = get_connection(session);
    return collect_results(session, PQsendQueryPrepared(connection->handle, name, count, data,
                                                        lengths, formats, BINARY)) &&
           PQntuples(connection->result) > 0;
}

static bool next_row(Session *session) {
    PostgresConnection *connection = get_connection(session);
    return ++connection->row < PQntuples(connection->result);
}

static const char *get_bytes(Session *session, int column, size_t *length) {
    const PostgresConnection *connection = get_connection(session);
    *length = (size_t)PQgetlength(connection->result, connection->row, column);
    return PQgetvalue(connection->result, connection->row, column);
}

static int64_t get_integer(Session *session, int column) {
    size_t length = 0;
    const char *bytes = get_bytes(session, column, &length);
    uint64_t integer = 0;
    if (length == sizeof integer) {
        memcpy(&integer, bytes, sizeof integer);
    }
    return (int64_t)be64toh(integer);
}

static void begin_transaction(Session *session) {
    session_run_script(session, BEGIN[session->mode]);
}

static void end_transaction(Session *session) {
    PostgresConnection *connection = get_connection(session);
    if (session->changed_job[0]) {
        char notification[1 + STORE_ID_SIZE];
        snprintf(notification, sizeof notification, "%c%s", session->change, session->changed_job);
        SQL(session, "SELECT pg_notify('mdpd', $1)", bind_text(notification));
    }
    PGTransactionStatusType state = PQtransactionStatus(connection->handle);
    if (state == PQTRANS_INTRANS || state == PQTRANS_INERROR) {
        run_script(session, session->status == STORE_OK ? "COMMIT" : "ROLLBACK");
    }
    PQclear(connection->result);
    connection->result = nullptr;
    connection->idle_since = mdp_now();
}

/* ---- Connections ---- */

static void close_connection(Connection *base) {
    PostgresConnection *connection = (PostgresConnection *)base;
    PQclear(connection->result);
    PQfinish(connection->handle);
}

/* A session that starts read-only stays so after the database becomes writable again. */
static bool is_read_only(const PGconn *handle) {
    const char *setting = PQparameterStatus(handle, "default_transaction_read_only");
    return setting && strcmp(setting, "on") == 0;
}

/* An idle connection receives data only when the server closes it. An outage sends nothing. */
static bool is_alive(const Store *store, Connection *base) {
    const PostgresConnection *connection = (PostgresConnection *)base;
    return connection->outage_count == get_outage_count(store) &&
           mdp_now() - connection->idle_since < MAX_IDLE_SECONDS &&
           !is_read_only(connection->handle) &&
           PQtransactionStatus(connection->handle) == PQTRANS_IDLE &&
           !is_readable(connection->handle, false, 0);
}

static void ignore_notice(void *, const char *) {
}

static void open_connection(Session *session) {
    PostgresConnection *connection = get_connection(session);
    connection->timeout_polls = STATEMENT_TIMEOUT_POLLS;
    connection->outage_count = get_outage_count(session->store);
    PGconn *handle = connection->handle = postgres_connect(session->store->settings->database);
    if (PQstatus(handle) != CONNECTION_OK || PQsetnonblocking(handle, 1) != 0) {
        session_fail(session, STORE_UNAVAILABLE, PQerrorMessage(handle));
        return;
    }
    PQsetNoticeProcessor(handle, ignore_notice, nullptr);
    session_run_script(session, SESSION_SETTINGS);
    /* A node suspended in a transaction must lose its locks when it loses its leases. */
    double lease = session->store->settings->lease_seconds;
    SQL(session,
        "SELECT set_config('idle_in_transaction_session_timeout',"
        " CAST(LEAST($1 / 1000, 3600000) AS TEXT), false)",
        bind_seconds(lease > MIN_TRANSACTION_TIMEOUT_SECONDS ? lease
                                                             : MIN_TRANSACTION_TIMEOUT_SECONDS));
}

/* ---- The listener ---- */

static StoreStatus attach_store(Store *store) {
    Postgres *postgres = store->driver_state;
    Session *listener = &postgres->listener;
    *listener = (Session){.store = store};
    if (session_connect(listener)) {
        get_connection(listener)->timeout_polls = PING_TIMEOUT_POLLS;
        run_script(listener, "LISTEN mdpd");
    }
    StoreStatus status =
        listener->status == STORE_OK ? store_prepare_schema(store) : listener->status;
    store->reachable = status == STORE_OK;
    if (status != STORE_OK) {
        session_disconnect(&postgres->listener);
    }
    return status;
}

static void receive_notifications(Session *listener) {
    const Store *store = listener->store;
    PGconn *handle = get_connection(listener)->handle;
    if (is_readable(handle, false, POLL_MILLISECONDS) && !PQconsumeInput(handle)) {
        session_fail(listener, STORE_UNAVAILABLE, PQerrorMessage(handle));
    }
    for (PGnotify *notification = PQnotifies(handle); notification;
         notification = PQnotifies(handle)) {
        if (notification->extra[0]) {
            store->observer(store->observer_data, (JobChange)notification->extra[0],
                            notification->extra + 1);
        }
        PQfreemem(notification);
    }
}

static double poll_listener(void *user) {
    Store *store = user;
    Postgres *postgres = store->driver_state;
    if (!postgres->listener.connection) {
        if (attach_store(store) != STORE_OK) {
            return RECONNECT_SECONDS;
        }
        log_message(LOG_INFO, "store", "The database can be reached.");
    }
    if (mdp_now() >= postgres->next_ping) {
        run_script(&postgres->listener, "SELECT 1");
        postgres->next_ping = mdp_now() + PING_SECONDS;
    }
    receive_notifications(&postgres->listener);
    if (postgres->listener.status != STORE_OK) {
        store->reachable = false;
        postgres->outage_count++;
        session_disconnect(&postgres->listener);
    }
    return 0;
}

static bool open_store(Store *store) {
    const char *url = store->settings->database;
    if (!postgres_is_valid_url(url)) {
        log_message(LOG_ERROR, "store",
                    "--database is not a PostgreSQL URL. Write it as "
                    "postgresql://USER:PASSWORD@HOST:PORT/NAME, with special characters "
                    "percent-encoded: %%40 for @, %%2F for / and %%25 for %%.");
        return false;
    }
    Postgres *postgres = store->driver_state = calloc(1, sizeof *postgres);
    if (!postgres) {
        return false;
    }
    /* Only a configuration error is fatal. A server that is down or full is retried. */
    StoreStatus status = postgres_ping(url) ? attach_store(store) : STORE_OK;
    if (status == STORE_FAILED || (status != STORE_OK && postgres_is_rejected(url))) {
        return false;
    }
    return ticker_start(&postgres->ticker, poll_listener, store);
}

static void close_store(Store *store) {
    Postgres *postgres = store->driver_state;
    if (postgres) {
        ticker_stop(&postgres->ticker);
        session_disconnect(&postgres->listener);
        free(postgres);
    }
}

const StoreDriver POSTGRES_DRIVER = {
    .connection_size = sizeof(PostgresConnection),
    .max_connections = POOLED_CONNECTIONS,
    .open = open_store,
    .close = close_store,
    .connect = open_connection,
    .is_alive = is_alive,
    .disconnect = close_connection,
    .begin = begin_transaction,
    .end = end_transaction,
    .run_script = run_script,
    .prepare = prepare_statement,
    .run = run_statement,
    .next_row = next_row,
    .get_integer = get_integer,
    .get_bytes = get_bytes,
    .find_table = "SELECT 1 WHERE to_regclass($1) IS NOT NULL",
    .setup_lock = "SELECT pg_advisory_xact_lock(1835298916)", /* "mdpd" in ASCII */
    /* Chunks are written once and read about once: compressing them costs more than it saves. */
    .schema_extras = "ALTER TABLE mdpd_chunks ALTER data SET STORAGE EXTERNAL;"
                     "CREATE OR REPLACE FUNCTION mdpd_now() RETURNS BIGINT LANGUAGE SQL AS"
                     " 'SELECT CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000000 AS BIGINT)'",
};
