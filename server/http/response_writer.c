/* Sends the response of an exchange. */
#include "server/base/gzip_writer.h"
#include "server/http/clients.h"
#include "server/http/request_state.h"

/* A response that fits in one packet gains nothing from gzip. */
enum { MIN_GZIP_BYTES = 1400, STREAM_BLOCK_BYTES = 32 << 10 };

void response_compress(Exchange *exchange) {
    Buffer *body = &exchange->response.body;
    if (!exchange->accepts_gzip || body->length < MIN_GZIP_BYTES ||
        exchange->header_count == MAX_RESPONSE_HEADERS) {
        return;
    }
    Buffer compressed = {.context = &exchange->execution.context};
    GzipWriter gzip = {};
    gzip_write(&gzip, body->data, body->length, &compressed);
    gzip_finish(&gzip, &compressed);
    if (compressed.failed) {
        buffer_free(&compressed); /* falls back to the uncompressed body */
        return;
    }
    buffer_free(body);
    *body = compressed;
    exchange_add_header(exchange, "Content-Encoding", "gzip");
}

static void suspend_connection(void *connection) {
    MHD_suspend_connection(connection);
}

static void resume_connection(void *connection) {
    MHD_resume_connection(connection);
}

static ssize_t read_stream(void *user, uint64_t, char *buffer, size_t capacity) {
    HttpRequestState *state = user;
    struct MHD_Connection *connection = state->exchange.connection;
    ptrdiff_t count = stream_read(state->exchange.stream, buffer, capacity,
                                  (StreamCallback){suspend_connection, connection},
                                  (StreamCallback){resume_connection, connection});
    if (count < 0) {
        return count == STREAM_ENDED ? MHD_CONTENT_READER_END_OF_STREAM
                                     : MHD_CONTENT_READER_END_WITH_ERROR;
    }
    state->sent += (size_t)count;
    return count;
}

/* Does not access exchange->response, which the stream's worker may still be writing. */
static struct MHD_Response *create_stream_response(HttpRequestState *state) {
    client_set_state(state->client, CLIENT_STREAMING, &state->exchange);
    state->status = 200;
    return MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES, read_stream,
                                             state, nullptr);
}

/* The request state, and thus the body, stays valid until libmicrohttpd completes the request. */
static struct MHD_Response *create_buffer_response(HttpRequestState *state) {
    Exchange *exchange = &state->exchange;
    const ApiResponse *response = &exchange->response;
    client_set_state(state->client, CLIENT_DOWNLOADING, exchange);
    state->status = response->status;
    state->code = response->code;
    if (response->status >= 400) {
        exchange->content_type = "application/problem+json";
        exchange->static_body = nullptr;
    }
    const char *body = exchange->static_body ? exchange->static_body : response->body.data;
    state->sent = exchange->static_body ? exchange->static_length : response->body.length;
    return MHD_create_response_from_buffer(state->sent, (char *)body, MHD_RESPMEM_PERSISTENT);
}

static bool add_headers(const HttpRequestState *state, struct MHD_Response *response) {
    const Exchange *exchange = &state->exchange;
    const struct {
        bool applies;
        const char *name, *value;
    } standard[] = {
        {state->status != 204, "Content-Type", exchange->content_type},
        {true, "X-Request-Id", exchange->request_id},
        {true, "X-Content-Type-Options", "nosniff"},
        {true, "Vary", "Origin, Accept, Accept-Encoding"},
        {state->status == 503, "Retry-After", "1"},
        {state->close_connection || exchange->server->draining, "Connection", "close"},
    };
    bool added = true;
    for (size_t i = 0; i < countof(standard); i++) {
        added &= !standard[i].applies ||
                 MHD_add_response_header(response, standard[i].name, standard[i].value);
    }
    for (size_t i = 0; i < exchange->header_count; i++) {
        added &= MHD_add_response_header(response, exchange->headers[i].name,
                                         exchange->headers[i].value) == MHD_YES;
    }
    return added;
}

enum MHD_Result response_send(HttpRequestState *state) {
    struct MHD_Response *response =
        state->exchange.stream ? create_stream_response(state) : create_buffer_response(state);
    if (!response) {
        return MHD_NO;
    }
    enum MHD_Result queued =
        add_headers(state, response)
            ? MHD_queue_response(state->exchange.connection, (unsigned)state->status, response)
            : MHD_NO;
    MHD_destroy_response(response);
    return queued;
}
