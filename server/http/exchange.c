#include "server/http/exchange.h"

#include <microhttpd.h>
#include <stdlib.h>

const char *exchange_get_header(const Exchange *exchange, const char *name) {
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

const char *exchange_get_query(const Exchange *exchange, const char *name) {
    for (size_t i = 0; i < exchange->request.option_count; i++) {
        if (strcmp(exchange->request.options[i].name, name) == 0) {
            return exchange->request.options[i].value;
        }
    }
    return nullptr;
}

void exchange_add_header(Exchange *exchange, const char *name, const char *value) {
    char *copy = exchange->header_count < MAX_RESPONSE_HEADERS ? strdup(value) : nullptr;
    if (!copy) {
        exchange->response.body.failed = true;
        return;
    }
    exchange->headers[exchange->header_count].name = name;
    exchange->headers[exchange->header_count++].value = copy;
}

void exchange_truncate_headers(Exchange *exchange, size_t count) {
    while (exchange->header_count > count) {
        free(exchange->headers[--exchange->header_count].value);
    }
}

void exchange_send_static(Exchange *exchange, const char *content_type, const char *body,
                          size_t length) {
    exchange->content_type = content_type;
    exchange->static_body = body;
    exchange->static_length = length;
}

Stream *exchange_send_stream(Exchange *exchange, const char *content_type) {
    exchange->content_type = content_type;
    exchange_add_header(exchange, "Cache-Control", "no-store");
    exchange_add_header(exchange, "X-Accel-Buffering", "no"); /* disables nginx buffering */
    exchange->stream = stream_open();
    if (!exchange->stream) {
        report_out_of_memory(&exchange->execution, &exchange->response);
    }
    return exchange->stream;
}

void exchange_reset_response(Exchange *exchange) {
    api_response_free(&exchange->response);
    exchange->response =
        (ApiResponse){.status = 200, .body = {.context = &exchange->execution.context}};
    exchange->content_type = "application/json";
    exchange->static_body = nullptr;
    if (exchange->stream) {
        stream_close_reader(exchange->stream);
        exchange->stream = nullptr;
    }
}

ApiRequest exchange_take_request(Exchange *exchange) {
    ApiRequest request = exchange->request;
    request.keep_body = false;
    exchange->request.body = nullptr;
    return request;
}

Pool *exchange_get_pool(const Exchange *exchange) {
    const Server *server = exchange->server;
    return exchange->route->executor == RUN_ON_STORE ? server->store_pool : server->engine.pool;
}

void exchange_resume_connection(Exchange *exchange) {
    if (!exchange->resumed) {
        exchange->resumed = true;
        MHD_resume_connection(exchange->connection);
    }
}

void exchange_flush(Exchange *exchange) {
    if (!exchange->execution.speculative_pool && exchange->execution.retry == RETRY_NONE) {
        exchange_resume_connection(exchange);
    }
}

void exchange_cancel(Exchange *exchange) {
    exchange->execution.cancelled = true;
    pool_expedite_task(exchange_get_pool(exchange), &exchange->task);
}
