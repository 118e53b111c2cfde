/* Runs a batch of requests, one per line, on the pool. Responses are written in request order. */
#pragma once

#include "server/base/stream.h"
#include "server/scheduler/batch_input.h"

typedef struct {
    Stream *stream; /* the writer's end, which the batch closes; aborting it cancels the batch */
    bool gzip;
    size_t runner_count; /* maximum concurrent lines */
} BatchOutput;

/* Call after batch_read. Takes ownership of the body, copies the options (which apply to every
 * line), and returns immediately. */
void batch_start(Engine *engine, const ApiRequest *request, BatchOutput output);
