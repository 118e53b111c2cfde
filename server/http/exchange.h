/* One HTTP request and its response, as seen by a handler. */
#pragma once

#include "server/base/stream.h"
#include "server/http/server.h"

#define EVENT_STREAM_TYPE "text/event-stream"

enum { REQUEST_ID_LENGTH = 64, MAX_RESPONSE_HEADERS = 12 };

struct Exchange {
    Server *server;
    const Route *route;
    void *route_data;           /* as passed to router_add_routes */
    char id[MAX_ID_LENGTH + 1]; /* what "{id}" or "{path}" matched */
    char request_id[REQUEST_ID_LENGTH + 1];
    ExecutionContext execution;
    /* The body, its format, the query as options, and the limits; `task` is nullptr. The exchange
     * owns the body, so `keep_body` is set. */
    ApiRequest request;
    /* Initially an empty 200 under the request's budget. A 503 gets Retry-After automatically. */
    ApiResponse response;
    const char *content_type; /* static; JSON by default, and overridden for errors */
    bool accepts_gzip;
    bool must_retry; /* set by a handler that got API_RETRY, and so has no response */

    /* Set through the functions below. */
    struct {
        const char *name;
        char *value;
    } headers[MAX_RESPONSE_HEADERS];
    size_t header_count;
    const char *static_body;
    size_t static_length;
    Stream *stream;
    struct MHD_Connection *connection;
    double start_time;
    Task task;    /* runs the handler in a pool */
    bool resumed; /* the connection has been returned to the I/O thread */
};

/* Both return nullptr if `name` is absent. */
const char *exchange_get_header(const Exchange *exchange, const char *name);
const char *exchange_get_query(const Exchange *exchange, const char *name);

/* `name` is static text; `value` is copied. */
void exchange_add_header(Exchange *exchange, const char *name, const char *value);
/* Responds with bytes that outlive the request, such as an embedded file. */
void exchange_send_static(Exchange *exchange, const char *content_type, const char *body,
                          size_t length);
/* Responds 200 with a stream after the handler returns. The caller owns the writer's end and may
 * pass it to any thread. On nullptr, the response holds an error. */
Stream *exchange_send_stream(Exchange *exchange, const char *content_type);
/* Starts sending the stream while the handler is running, unless it runs speculatively. Afterwards
 * the handler must not read or add headers. */
void exchange_flush(Exchange *exchange);

/* Returns the request and transfers ownership of its body. */
ApiRequest exchange_take_request(Exchange *exchange);

/* ---- For server/http only ---- */

/* Resets the response to an empty 200 without a stream. */
void exchange_reset_response(Exchange *exchange);
void exchange_truncate_headers(Exchange *exchange, size_t count);
/* Returns the pool that the route's executor names. */
Pool *exchange_get_pool(const Exchange *exchange);
/* Returns the connection to the I/O thread, after which it may close at any time. */
void exchange_resume_connection(Exchange *exchange);
/* Cancels the handler. Thread-safe. */
void exchange_cancel(Exchange *exchange);
