#include "server/http/request_state.h"

#include "api/base/json_writer.h"
#include "server/http/clients.h"
#include "server/http/request_metrics.h"

#include <math.h>
#include <stdlib.h>

static void copy_truncated(char *copy, size_t size, const char *text) {
    size_t length = strnlen(text, size - 1);
    memcpy(copy, text, length);
    copy[length] = '\0';
}

/* Reuses a proxy's request id, so that the two logs can be correlated. */
static void assign_request_id(HttpRequestState *state) {
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";
    char *id = state->exchange.request_id;
    const char *header = exchange_get_header(&state->exchange, "X-Request-Id");
    if (header && *header && strlen(header) <= REQUEST_ID_LENGTH &&
        !header[strspn(header, allowed)]) {
        copy_truncated(id, REQUEST_ID_LENGTH + 1, header);
        return;
    }
    uint64_t number = atomic_fetch_add(&state->exchange.server->next_request_id, 1);
    for (int digit = 2 * sizeof number - 1; digit >= 0; digit--, number >>= 4) {
        id[digit] = "0123456789abcdef"[number & 0xf];
    }
}

HttpRequestState *request_state_open(Server *server, struct MHD_Connection *connection,
                                     const char *method, const char *path) {
    Client *client =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    HttpRequestState *state = client ? calloc(1, sizeof *state) : nullptr;
    if (!state || !execution_open(&state->exchange.execution, &server->engine)) {
        free(state);
        return nullptr;
    }
    Exchange *exchange = &state->exchange;
    exchange->server = server;
    exchange->connection = connection;
    exchange->request.keep_body = true;
    exchange->request.limits = server->engine.limits;
    exchange_reset_response(exchange);
    state->references = 1;
    state->route_index = MAX_ROUTES;
    state->client = client;
    state->exchange.start_time = mdp_now();
    copy_truncated(state->method, sizeof state->method, method);
    copy_truncated(state->path, sizeof state->path, path);
    assign_request_id(state);
    return state;
}

/* Omits the query string, which may contain secrets. */
static void log_request(const HttpRequestState *state, int status, double seconds, bool delivered) {
    Buffer line;
    if (!log_begin(&line, status >= 500 ? LOG_WARNING : LOG_INFO, "request")) {
        return;
    }
    json_write_string_member(&line, "request_id", state->exchange.request_id);
    json_write_string_member(&line, "client", client_get_address(state->client));
    json_write_string_member(&line, "method", state->method);
    json_write_string_member(&line, "path", state->path);
    json_write_integer_member(&line, "status", status);
    if (state->code) {
        json_write_string_member(&line, "code", state->code);
    }
    json_write_number_member(&line, "seconds", round(seconds * 1e6) / 1e6);
    json_write_integer_member(&line, "bytes_in", (int64_t)state->received);
    json_write_integer_member(&line, "bytes_out", (int64_t)state->sent);
    if (!delivered) {
        buffer_append_string(&line, ",\"cut_short\":true");
    }
    log_end(&line);
}

void request_state_finish(HttpRequestState *state, bool delivered) {
    Server *server = state->exchange.server;
    client_set_state(state->client, CLIENT_IDLE, nullptr);
    state->exchange.execution.cancelled = true;
    if (state->exchange.stream) {
        stream_abort(state->exchange.stream);
    }
    int status = state->status ? state->status : STATUS_CLIENT_CLOSED;
    double seconds = mdp_now() - state->exchange.start_time;
    log_request(state, status, seconds, delivered);
    metrics_record_request(server->metrics, state->route_index, state->exchange.route, status,
                           seconds);
    request_state_release(state);
}

void request_state_release(HttpRequestState *state) {
    if (atomic_fetch_sub(&state->references, 1) > 1) {
        return;
    }
    Exchange *exchange = &state->exchange;
    exchange_reset_response(exchange);
    exchange_truncate_headers(exchange, 0);
    mdp_free(exchange->request.body);
    options_free(&state->options);
    execution_close(&exchange->execution);
    if (state->in_flight) {
        exchange->server->in_flight_count--;
    }
    free(state);
}
