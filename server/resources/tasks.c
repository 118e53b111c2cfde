/* The task endpoints: POST /v1/solve and the others, and /v1/batch. */
#include "server/http/negotiation.h"
#include "server/resources/resources.h"
#include "server/scheduler/batch.h"

/* A small model runs up to a million iterations per second, so later progress events are throttled.
 */
enum { MAX_UNTHROTTLED_EVENTS = 1000 };
constexpr double EVENT_INTERVAL_SECONDS = 0.02;

static void run_task(Exchange *exchange) {
    /* A speculative run may be retried, so it keeps the body. Otherwise the body is freed once
     * parsed. */
    ApiRequest request =
        exchange->execution.speculative_pool ? exchange->request : exchange_take_request(exchange);
    request.task = strrchr(exchange->route->path, '/') + 1;
    request.drop_if_stopped = true;
    exchange->must_retry =
        execution_run_request(&exchange->execution, request, &exchange->response) == API_RETRY;
}

typedef struct {
    Exchange *exchange;
    Stream *stream;
    size_t sent_count;
    double sent_at;
    mdp_trace_entry skipped; /* the latest entry, unless it was sent */
} ProgressStream;

static void send_entry(ProgressStream *progress, const mdp_trace_entry *entry) {
    Buffer data = {.context = &UNBUDGETED_CONTEXT};
    api_write_progress(&data, entry);
    stream_write_event(progress->stream, "progress", nullptr, &data);
    *progress = (ProgressStream){progress->exchange, progress->stream, progress->sent_count + 1,
                                 .sent_at = entry->seconds};
}

static void handle_progress(void *user, const mdp_trace_entry *entry) {
    ProgressStream *progress = user;
    bool is_due = progress->sent_count < MAX_UNTHROTTLED_EVENTS ||
                  entry->seconds - progress->sent_at >= EVENT_INTERVAL_SECONDS;
    if (is_due && !stream_is_full(progress->stream)) {
        send_entry(progress, entry);
    } else {
        progress->skipped = *entry;
    }
    exchange_flush(progress->exchange);
}

static void stream_task(Exchange *exchange) {
    ProgressStream progress = {.exchange = exchange,
                               .stream = exchange_send_stream(exchange, EVENT_STREAM_TYPE)};
    if (!progress.stream) {
        return;
    }
    exchange_flush(exchange);
    exchange->execution.progress = handle_progress;
    exchange->execution.user = &progress;
    run_task(exchange);
    exchange->execution.progress = nullptr;
    if (progress.skipped.iteration > 0) {
        send_entry(&progress, &progress.skipped);
    }
    stream_write_event(progress.stream, "done", nullptr, &exchange->response.body);
    stream_close_writer(progress.stream);
}

static void post_task(Exchange *exchange) {
    if (negotiate_media_type(exchange, (const char *[]){EVENT_STREAM_TYPE, nullptr})) {
        stream_task(exchange);
    } else {
        run_task(exchange);
    }
}

static void post_batch(Exchange *exchange) {
    Server *server = exchange->server;
    /* Only decompression can exhaust the speculative CPU budget, and on failure it leaves the body
     * unchanged. */
    if (!batch_read(&exchange->execution, &exchange->request, &exchange->response)) {
        return;
    }
    Stream *stream = exchange_send_stream(exchange, "application/x-ndjson");
    if (!stream) {
        return;
    }
    if (exchange->accepts_gzip) {
        exchange_add_header(exchange, "Content-Encoding", "gzip");
    }
    ApiRequest request = exchange_take_request(exchange);
    batch_start(&server->engine, &request,
                (BatchOutput){stream, exchange->accepts_gzip, server->settings->workers});
}

void tasks_register_routes(Router *router) {
    static const Route routes[] = {
        {"POST", "/v1/solve", post_task, RUN_ON_SOLVERS, false},
        {"POST", "/v1/validate", post_task, RUN_ON_SOLVERS, false},
        {"POST", "/v1/evaluate", post_task, RUN_ON_SOLVERS, false},
        {"POST", "/v1/verify", post_task, RUN_ON_SOLVERS, false},
        {"POST", "/v1/simulate", post_task, RUN_ON_SOLVERS, false},
        {"POST", "/v1/learn", post_task, RUN_ON_SOLVERS, false},
        {"POST", "/v1/batch", post_batch, RUN_ON_SOLVERS, false},
    };
    router_add_routes(router, routes, countof(routes), nullptr);
}
