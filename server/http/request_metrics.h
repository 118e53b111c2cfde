/* Request counts and latencies by route, in the Prometheus text format. */
#pragma once

#include "api/base/buffer.h"
#include "server/http/router.h"

typedef struct RequestMetrics RequestMetrics;

/* Release it with free. */
RequestMetrics *metrics_open(void);
/* `route` and `index` are from router_find_route. */
void metrics_record_request(RequestMetrics *metrics, size_t index, const Route *route, int status,
                            double seconds);
void metrics_write_requests(RequestMetrics *metrics, Buffer *body);
/* Writes the HELP and TYPE lines of a metric. */
void metrics_write_header(Buffer *body, const char *name, const char *type, const char *help);
