/* Runs a request's handler in a pool. A request with a small body first runs speculatively. */
#include "server/http/clients.h"
#include "server/http/request_state.h"

enum { MAX_SPECULATIVE_BODY_BYTES = 256 << 10 };

static void run_handler(Exchange *exchange) {
    exchange->route->handle(exchange);
    if (exchange->response.body.failed) {
        report_out_of_memory(&exchange->execution, &exchange->response);
    }
    classify_memory_error(&exchange->execution, &exchange->response);
}

static bool check_queue_limit(Exchange *exchange) {
    const Server *server = exchange->server;
    Pool *pool = exchange_get_pool(exchange);
    size_t limit = server->settings->max_queue;
    if (server->queued_count < limit + pool_count_free_slots(pool)) {
        return true;
    }
    api_set_error(&exchange->response, 503, "busy",
                  "Every worker is busy, and the queue is at the %zu requests that --max-queue "
                  "allows. Try again shortly, or submit a job.",
                  limit);
    return false;
}

/* On false, the response holds an error. */
static bool submit_request(HttpRequestState *state, Pool *pool, QueueKind queue) {
    Exchange *exchange = &state->exchange;
    if (queue == QUEUE_LONG) {
        if (!check_queue_limit(exchange)) {
            return false;
        }
        exchange->server->queued_count++;
    }
    state->pool = pool;
    state->queue = queue;
    state->queue_time = mdp_now();
    pool_submit_task(pool, queue, &exchange->task);
    return true;
}

static bool retry_request(HttpRequestState *state, size_t header_count) {
    Exchange *exchange = &state->exchange;
    exchange_reset_response(exchange);
    exchange_truncate_headers(exchange, header_count);
    exchange->task.max_overtakes = 0;
    if (exchange->execution.retry == RETRY_LATER) {
        state->has_yielded = true;
        exchange->task.max_overtakes = MAX_OVERTAKES;
        return submit_request(state, state->pool, QUEUE_SHORT);
    }
    if (exchange->execution.retry == RETRY_BLOCKING) {
        return submit_request(state, exchange->server->store_pool, QUEUE_SHORT);
    }
    return submit_request(state, exchange_get_pool(exchange), QUEUE_LONG);
}

static void report_cancellation(Exchange *exchange) {
    exchange_reset_response(exchange);
    if (exchange->server->draining) {
        api_set_error(&exchange->response, 503, "busy",
                      "The server shut down before the request was done. Send it again.");
    } else {
        api_set_error(&exchange->response, STATUS_CLIENT_CLOSED, "not_converged",
                      "The client closed its side of the connection, which cancels a request.");
    }
}

static void run_request(void *argument) {
    HttpRequestState *state = argument;
    Exchange *exchange = &state->exchange;
    ExecutionContext *execution = &exchange->execution;
    if (state->queue == QUEUE_LONG) {
        exchange->server->queued_count--;
    }
    exchange->request.queue_seconds += mdp_now() - state->queue_time;
    execution_begin(execution, state->queue == QUEUE_SHORT ? state->pool : nullptr);
    execution->may_promote = state->pool == exchange_get_pool(exchange);
    execution->may_yield = state->pool == exchange->server->engine.pool && !state->has_yielded;
    size_t header_count = exchange->header_count;
    bool ran = !execution_is_cancelled(execution);
    if (ran) {
        run_handler(exchange);
    }
    /* A handler that succeeded as its CPU budget ran out may have had side effects: never rerun it.
     */
    bool must_retry =
        exchange->must_retry || (execution->retry != RETRY_NONE && exchange->response.code);
    exchange->must_retry = false;
    if (exchange->resumed) {
        /* The response is already being sent. */
    } else if (execution_is_cancelled(execution) &&
               (!ran || exchange->response.partial || exchange->response.code)) {
        report_cancellation(exchange);
    } else if (must_retry && retry_request(state, header_count)) {
        return;
    } else {
        response_compress(exchange);
    }
    mdp_free(exchange_take_request(exchange).body);
    exchange_resume_connection(exchange);
    request_state_release(state);
}

bool request_dispatch(HttpRequestState *state) {
    Exchange *exchange = &state->exchange;
    if (exchange->route->executor == RUN_INLINE) {
        run_handler(exchange);
        return true;
    }
    exchange->task = (Task){.run = run_request, .argument = state};
    state->has_response = true; /* before the I/O thread sees the request again */
    state->references++;
    client_set_state(state->client, CLIENT_WAITING, exchange);
    MHD_suspend_connection(exchange->connection);
    QueueKind queue =
        exchange->request.length <= MAX_SPECULATIVE_BODY_BYTES ? QUEUE_SHORT : QUEUE_LONG;
    if (!submit_request(state, exchange_get_pool(exchange), queue)) {
        state->references--;
        exchange_resume_connection(exchange);
    }
    return false;
}
