/* The state that all HTTP requests share. */
#pragma once

#include "server/http/router.h"
#include "server/scheduler/execution.h"

typedef struct {
    const Settings *settings;
    Engine engine;
    Pool *store_pool; /* threads that may block on the store */
    Router router;
    struct RequestMetrics *metrics;
    struct ClientList *clients;
    struct AccessPolicy *access;
    _Atomic uint64_t next_request_id; /* starts at a random value */
    atomic_bool draining;
    atomic_size_t
        in_flight_count;        /* pool requests, from their headers to the end of the response */
    atomic_size_t queued_count; /* requests in a QUEUE_LONG */
} Server;
