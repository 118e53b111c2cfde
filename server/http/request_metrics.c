#include "server/http/request_metrics.h"

#include "server/base/scoped_lock.h"

#include <stdio.h>
#include <stdlib.h>

static const double BUCKETS[] = {0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25,
                                 1,       2.5,   10,     30,   120,   600};

enum { BUCKET_COUNT = countof(BUCKETS), STATUS_COUNT = 600, LABEL_BYTES = 128 };

/* Labelled by route pattern, not by path, so that clients cannot create new series. */
typedef struct {
    const Route *route;
    size_t count, by_status[STATUS_COUNT], by_bucket[BUCKET_COUNT];
    double seconds;
} RouteMetrics;

struct RequestMetrics {
    pthread_mutex_t lock;
    RouteMetrics routes[MAX_ROUTES + 1]; /* the last is for unmatched requests */
};

RequestMetrics *metrics_open(void) {
    RequestMetrics *metrics = calloc(1, sizeof *metrics);
    if (metrics) {
        pthread_mutex_init(&metrics->lock, nullptr);
    }
    return metrics;
}

void metrics_record_request(RequestMetrics *metrics, size_t index, const Route *route, int status,
                            double seconds) {
    RouteMetrics *entry = &metrics->routes[index];
    SCOPED_LOCK(&metrics->lock);
    entry->route = route;
    entry->count++;
    entry->by_status[status % STATUS_COUNT]++;
    entry->seconds += seconds;
    for (size_t i = 0; i < BUCKET_COUNT; i++) {
        entry->by_bucket[i] += seconds <= BUCKETS[i];
    }
}

static void write_statuses(Buffer *body, const char *name, const char *labels,
                           const RouteMetrics *entry) {
    for (int status = 0; status < STATUS_COUNT; status++) {
        if (entry->by_status[status] > 0) {
            buffer_format(body, "%s{%s,status=\"%d\"} %zu\n", name, labels, status,
                          entry->by_status[status]);
        }
    }
}

static void write_latency(Buffer *body, const char *name, const char *labels,
                          const RouteMetrics *entry) {
    for (size_t i = 0; i < BUCKET_COUNT; i++) {
        buffer_format(body, "%s_bucket{%s,le=\"%g\"} %zu\n", name, labels, BUCKETS[i],
                      entry->by_bucket[i]);
    }
    buffer_format(body, "%s_bucket{%s,le=\"+Inf\"} %zu\n", name, labels, entry->count);
    buffer_format(body, "%s_sum{%s} %.6f\n", name, labels, entry->seconds);
    buffer_format(body, "%s_count{%s} %zu\n", name, labels, entry->count);
}

void metrics_write_header(Buffer *body, const char *name, const char *type, const char *help) {
    buffer_format(body, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

typedef void SampleWriter(Buffer *body, const char *name, const char *labels,
                          const RouteMetrics *entry);

static void write_family(Buffer *body, const RequestMetrics *metrics, const char *name,
                         SampleWriter *write_samples) {
    for (const RouteMetrics *entry = metrics->routes; entry <= metrics->routes + MAX_ROUTES;
         entry++) {
        if (entry->count > 0) {
            char labels[LABEL_BYTES];
            snprintf(labels, sizeof labels, "method=\"%s\",route=\"%s\"",
                     entry->route ? entry->route->method : "other",
                     entry->route ? entry->route->path : "other");
            write_samples(body, name, labels, entry);
        }
    }
}

void metrics_write_requests(RequestMetrics *metrics, Buffer *body) {
    static const char count[] = "mdpd_requests_total";
    static const char duration[] = "mdpd_request_duration_seconds";
    SCOPED_LOCK(&metrics->lock);
    metrics_write_header(body, count, "counter", "Requests that have ended.");
    write_family(body, metrics, count, write_statuses);
    metrics_write_header(body, duration, "histogram",
                         "Time from a request's headers to the end of its response.");
    write_family(body, metrics, duration, write_latency);
}
