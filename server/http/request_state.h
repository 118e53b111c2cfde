/* The state of one HTTP request, and the stages that it passes through:
 *
 *   request_reader.c   validates the headers and receives the body        I/O thread
 *   dispatch.c         runs the handler, with the connection suspended    a pool
 *   response_writer.c  sends the response                                 I/O thread
 *   request_state.c    logs and frees the request                         I/O thread */
#pragma once

#include "server/base/option_list.h"
#include "server/http/exchange.h"

#include <microhttpd.h>

enum { METHOD_SIZE = 16, LOGGED_PATH_SIZE = 200, STATUS_CLIENT_CLOSED = 499 };

typedef struct HttpRequestState {
    Exchange exchange;
    atomic_int references; /* held by the connection and by a worker */
    struct Client *client;
    char method[METHOD_SIZE], path[LOGGED_PATH_SIZE];
    size_t route_index;
    OptionList options; /* copied, as a worker may outlive the connection */

    size_t received, capacity; /* bytes of body */
    bool has_response;         /* any further body data is discarded */
    bool close_connection;
    bool in_flight; /* counted in Server.in_flight_count */

    Pool *pool; /* where the task is queued or running; only its current owner may read this */
    QueueKind queue;
    double queue_time;
    bool has_yielded; /* to other short tasks, which it does at most once */

    int status;       /* as sent; 0 until then */
    const char *code; /* the error code that was sent */
    size_t sent;      /* bytes of body */
} HttpRequestState;

/* Returns nullptr on allocation failure. */
HttpRequestState *request_state_open(Server *server, struct MHD_Connection *connection,
                                     const char *method, const char *path);
/* Logs the request and releases the connection's reference. */
void request_state_finish(HttpRequestState *state, bool delivered);
void request_state_release(HttpRequestState *state);

/* `host` is the request's authority, or nullptr. Returns true if the response must be sent without
 * reading the body. */
bool request_read_headers(HttpRequestState *state, const char *method, const char *host,
                          const char *path);
/* Returns false if the connection must be closed. */
bool request_append_body(HttpRequestState *state, const char *bytes, size_t length);
/* On false, the response holds an error. */
bool request_finish_body(HttpRequestState *state);

/* Runs an inline handler and returns true, or suspends the connection until a pool has run it. */
bool request_dispatch(HttpRequestState *state);

/* Compresses a large response if the client accepts gzip. Call on a worker, not an I/O thread. */
void response_compress(Exchange *exchange);
enum MHD_Result response_send(HttpRequestState *state);
