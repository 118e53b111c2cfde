/* GET /v1/jobs/{id}/events. */
#include "server/resources/common.h"
#include "server/resources/resources.h"

static void get_events(Exchange *exchange) {
    Job job;
    if (!check_target(exchange, RECORD_JOB, nullptr) ||
        !check_store_result(exchange, store_get_job(get_store(exchange), exchange->id, &job),
                            RECORD_JOB)) {
        return;
    }
    const char *last_event_id = exchange_get_header(exchange, "Last-Event-ID");
    if (last_event_id && strcmp(last_event_id, DONE_EVENT_ID) == 0 && job_has_ended(&job)) {
        exchange_add_header(exchange, "Cache-Control", "no-store");
        exchange->response.status = 204; /* stops an EventSource from reconnecting */
        return;
    }
    Stream *stream = exchange_send_stream(exchange, EVENT_STREAM_TYPE);
    if (stream) {
        events_subscribe(&get_job_service(exchange)->events, job.id, last_event_id, stream);
    }
}

void job_events_register_routes(Router *router, JobService *jobs) {
    static const Route routes[] = {
        {"GET", "/v1/jobs/{id}/events", get_events, RUN_ON_STORE, false},
    };
    router_add_routes(router, routes, countof(routes), jobs);
}
