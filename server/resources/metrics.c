/* GET /metrics, in the Prometheus text format. */
#include "server/base/system.h"
#include "server/http/clients.h"
#include "server/http/request_metrics.h"
#include "server/resources/common.h"
#include "server/resources/resources.h"

#include <inttypes.h>

static void write_gauges(Server *server, Repository *repository, Buffer *body) {
    StoreUsage usage = store_get_usage(repository->store);
    const Settings *settings = server->settings;
    PoolLoad load = pool_get_load(server->engine.pool);
    const struct {
        const char *name, *help;
        size_t value;
    } gauges[] = {
        {"mdpd_requests_in_flight", "Requests being received, run or sent.",
         server->in_flight_count},
        {"mdpd_queue_length", "Long requests that wait for a worker.", server->queued_count},
        {"mdpd_queue_limit", "--max-queue.", settings->max_queue},
        {"mdpd_workers", "--workers.", settings->workers},
        {"mdpd_workers_busy", "Workers on long requests, batches or jobs.",
         load.running[QUEUE_LONG]},
        {"mdpd_connections", "Open connections.", server->clients->count},
        {"mdpd_memory_reserved_bytes", "Memory held by requests, jobs and cached models.",
         server->engine.memory.used},
        {"mdpd_memory_limit_bytes", "--max-memory.", settings->max_memory},
        {"mdpd_draining", "1 once the daemon is shutting down.", server->draining},
        {"process_resident_memory_bytes", "Resident memory.", system_get_resident_memory()},
        {"mdpd_store_up", "Whether the store can be reached.", usage.reachable},
        {"mdpd_stored_bytes", "What counts against --max-stored.", (size_t)usage.bytes},
        {"mdpd_stored_models", "Models in the store.", (size_t)usage.models},
        {"mdpd_model_cache_bytes", "Memory of cached models.", repository->cache.bytes},
    };
    for (size_t i = 0; i < countof(gauges); i++) {
        metrics_write_header(body, gauges[i].name, "gauge", gauges[i].help);
        buffer_format(body, "%s %zu\n", gauges[i].name, gauges[i].value);
    }
}

static void write_job_metrics(JobService *jobs, Buffer *body) {
    StoreUsage usage = store_get_usage(jobs->repository.store);
    metrics_write_header(body, "mdpd_model_loads_total", "counter",
                         "Models read back from the store.");
    buffer_format(body, "mdpd_model_loads_total %" PRIu64 "\n", jobs->repository.model_load_count);
    metrics_write_header(body, "mdpd_jobs", "gauge", "Jobs in the store.");
    for (JobState state = 0; state < JOB_STATE_COUNT; state++) {
        buffer_format(body, "mdpd_jobs{state=\"%s\"} %" PRId64 "\n", JOB_STATE_NAMES[state],
                      usage.jobs[state]);
    }
    metrics_write_header(body, "mdpd_jobs_finished_total", "counter",
                         "Jobs that this node ran to their end.");
    for (JobState state = JOB_SUCCEEDED; state < JOB_STATE_COUNT; state++) {
        buffer_format(body, "mdpd_jobs_finished_total{state=\"%s\"} %" PRIu64 "\n",
                      JOB_STATE_NAMES[state], jobs->repository.outcome_counts[state]);
    }
}

static void get_metrics(Exchange *exchange) {
    JobService *jobs = get_job_service(exchange);
    Buffer *body = &exchange->response.body;
    body->context = &UNBUDGETED_CONTEXT; /* metrics must be available when memory is exhausted */
    exchange->content_type = "text/plain; version=0.0.4; charset=utf-8";
    metrics_write_requests(exchange->server->metrics, body);
    write_gauges(exchange->server, &jobs->repository, body);
    write_job_metrics(jobs, body);
}

void metrics_register_routes(Router *router, JobService *jobs) {
    static const Route routes[] = {
        {"GET", "/metrics", get_metrics, RUN_INLINE, false},
    };
    router_add_routes(router, routes, countof(routes), jobs);
}
