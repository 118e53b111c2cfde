/* Validates a request's headers and receives its body. */
#include "server/http/access.h"
#include "server/http/clients.h"
#include "server/http/negotiation.h"
#include "server/http/request_state.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>

/* Most clients read no response until they have sent the whole body, so a rejected body is read and
 * discarded, up to DISCARD_BYTES beyond --max-body. */
enum { DISCARD_BYTES = 1 << 30, MAX_OPTIONS = 200 };

typedef struct {
    int length_count, coding_count, host_count;
    bool has_invalid_name;
    const char *length, *coding;
} Framing;

static enum MHD_Result record_framing_header(void *user, enum MHD_ValueKind, const char *name,
                                             const char *value) {
    Framing *framing = user;
    if (strcasecmp(name, "Content-Length") == 0) {
        framing->length_count++;
        framing->length = value;
    } else if (strcasecmp(name, "Transfer-Encoding") == 0) {
        framing->coding_count++;
        framing->coding = value;
    }
    framing->host_count += strcasecmp(name, "Host") == 0;
    framing->has_invalid_name |= strpbrk(name, " \t") != nullptr;
    return MHD_YES;
}

/* libmicrohttpd accepts these, but a proxy might frame the body differently. */
static const char *find_framing_error(const Framing *framing) {
    if (framing->length_count + framing->coding_count > 1) {
        return "has more than one Content-Length or Transfer-Encoding header";
    }
    if (framing->coding && strcasecmp(framing->coding, "chunked") != 0) {
        return "has a Transfer-Encoding other than chunked (a gzip body takes Content-Encoding)";
    }
    if (framing->host_count > 1) {
        return "has more than one Host header";
    }
    return framing->has_invalid_name ? "has a header with white space in its name" : nullptr;
}

static bool read_body_format(Exchange *exchange) {
    const char *type = exchange_get_header(exchange, "Content-Type");
    const char *coding = exchange_get_header(exchange, "Content-Encoding");
    ApiRequest *request = &exchange->request;
    request->format = header_item_equals(type, "text/csv") ? API_CSV : API_JSON;
    request->format = header_item_equals(type, "application/x-npz") ? API_NPZ : request->format;
    request->format = header_item_equals(type, "text/x-python") ? API_PROGRAM : request->format;
    request->gzip = coding && (!strcasecmp(coding, "gzip") || !strcasecmp(coding, "x-gzip"));
    if (coding && *coding && !request->gzip && strcasecmp(coding, "identity") != 0) {
        api_set_error(&exchange->response, 415, "unsupported_media_type",
                      "The Content-Encoding is %.80s. Send the body as it is, or with gzip.",
                      coding);
        return false;
    }
    return true;
}

static enum MHD_Result add_option(void *user, enum MHD_ValueKind, const char *name,
                                  size_t name_length, const char *value, size_t value_length) {
    HttpRequestState *state = user;
    ApiResponse *response = &state->exchange.response;
    if (strlen(name) < name_length || (value && strlen(value) < value_length)) {
        api_set_error(response, 422, "invalid_field", "The query's \"%.80s\" holds a NUL byte.",
                      name);
    } else if (state->options.count == MAX_OPTIONS) {
        api_set_error(response, 413, "too_large", "The query has more than %d fields.",
                      MAX_OPTIONS);
    } else if (*name && !options_add(&state->options, name, value ? value : "true")) {
        report_out_of_memory(&state->exchange.execution, response);
    }
    return response->code ? MHD_NO : MHD_YES;
}

static bool read_query(HttpRequestState *state) {
    Exchange *exchange = &state->exchange;
    MHD_get_connection_values_n(exchange->connection, MHD_GET_ARGUMENT_KIND, add_option, state);
    exchange->request.options = state->options.items;
    exchange->request.option_count = state->options.count;
    return !exchange->response.code;
}

static bool resize_body(HttpRequestState *state, size_t capacity) {
    Exchange *exchange = &state->exchange;
    char *body = mdp_resize(&exchange->execution.context, exchange->request.body, capacity + 1, 1);
    if (!body) {
        report_out_of_memory(&exchange->execution, &exchange->response);
        return false;
    }
    exchange->request.body = body;
    state->capacity = capacity;
    return true;
}

static bool check_length(Exchange *exchange, size_t length) {
    size_t limit = exchange->server->settings->max_body;
    if (length > limit) {
        report_body_too_large(&exchange->execution, &exchange->response);
    }
    return length <= limit;
}

/* Only a chunked body has to grow. */
static bool ensure_capacity(HttpRequestState *state, size_t length) {
    size_t limit = state->exchange.server->settings->max_body;
    return length <= state->capacity || (check_length(&state->exchange, length) &&
                                         resize_body(state, MIN(length + length / 4, limit)));
}

static bool may_discard(const HttpRequestState *state, size_t length) {
    return length <= state->exchange.server->settings->max_body + DISCARD_BYTES;
}

/* Increments the count before checking `draining`, so that a drain cannot miss the request. */
static bool check_capacity(HttpRequestState *state) {
    Exchange *exchange = &state->exchange;
    Server *server = exchange->server;
    server->in_flight_count++;
    state->in_flight = true;
    if (server->draining) {
        api_set_error(&exchange->response, 503, "busy", "The server is shutting down.");
    } else if (state->close_connection) {
        api_set_error(&exchange->response, 503, "busy",
                      "All %zu connections that --max-connections allows are in use.",
                      server->settings->max_connections);
    }
    return !exchange->response.code;
}

static bool find_route(HttpRequestState *state, const char *method, const char *host,
                       const char *path) {
    Exchange *exchange = &state->exchange;
    RouteMatch match = router_find_route(&exchange->server->router, method, path, exchange->id);
    exchange->route = match.route;
    exchange->route_data = match.data;
    state->route_index = match.index;
    if (!access_check_source(exchange, host)) {
        return false;
    }
    if (*match.methods && strcmp(method, "OPTIONS") == 0) {
        exchange->response.status = 204;
        exchange_add_header(exchange, "Allow", match.methods);
        access_add_preflight_headers(exchange, match.methods);
        return false;
    }
    if (!(match.route && match.route->is_public) && !access_check_key(exchange)) {
        return false;
    }
    if (!match.route && *match.methods) {
        exchange_add_header(exchange, "Allow", match.methods);
        api_set_error(&exchange->response, 405, "method_not_allowed", "%.200s takes %s, not %.20s.",
                      path, match.methods, method);
    } else if (!match.route) {
        api_set_error(&exchange->response, 404, "not_found",
                      "There is nothing at %.200s. /openapi.json lists the endpoints.", path);
    }
    return match.route != nullptr;
}

static bool admit_request(HttpRequestState *state, const char *method, const char *host,
                          const char *path, size_t length) {
    Exchange *exchange = &state->exchange;
    exchange->accepts_gzip = negotiate_gzip(exchange);
    if (!find_route(state, method, host, path) || !read_query(state)) {
        return false;
    }
    /* Inline routes take no body, so probes are answered even when memory is exhausted. */
    return exchange->route->executor == RUN_INLINE ||
           (check_capacity(state) && read_body_format(exchange) && check_length(exchange, length) &&
            resize_body(state, length));
}

bool request_read_headers(HttpRequestState *state, const char *method, const char *host,
                          const char *path) {
    Exchange *exchange = &state->exchange;
    client_set_state(state->client, CLIENT_UPLOADING, exchange);
    state->close_connection = client_exceeds_limit(state->client);
    Framing framing = {};
    MHD_get_connection_values(exchange->connection, MHD_HEADER_KIND, record_framing_header,
                              &framing);
    const char *error = find_framing_error(&framing);
    if (error) {
        api_set_error(&exchange->response, 400, "malformed_body", "The request %s.", error);
        state->has_response = true;
        return true;
    }
    size_t length = framing.length ? strtoull(framing.length, nullptr, 10) : 0;
    state->has_response = !admit_request(state, method, host, path, length);
    return state->has_response &&
           (exchange_get_header(exchange, "Expect") || !may_discard(state, length));
}

bool request_append_body(HttpRequestState *state, const char *bytes, size_t length) {
    ApiRequest *request = &state->exchange.request;
    state->received += length;
    client_record_activity(state->client);
    if (request->body && !ensure_capacity(state, state->received)) {
        state->has_response = true;
        mdp_free(exchange_take_request(&state->exchange).body);
    }
    if (!request->body) {
        return may_discard(state, state->received);
    }
    memcpy(request->body + request->length, bytes, length);
    request->length += length;
    return true;
}

bool request_finish_body(HttpRequestState *state) {
    ApiRequest *request = &state->exchange.request;
    if (!request->body) {
        return true;
    }
    request->body[request->length] = '\0';
    return request->length == state->capacity || resize_body(state, request->length);
}
