/* Helpers shared by the fuzz targets. */
#pragma once

#include "api/api.h"
#include "api/model/model.h"

#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition) require_condition(condition, #condition, __FILE__, __LINE__)

static inline void require_condition(bool holds, const char *condition, const char *file,
                                     int line) {
    if (!holds) {
        fprintf(stderr, "%s:%d: %s\n", file, line, condition);
        abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

typedef void FuzzOperation(const mdp_context *context, const void *argument);

/* Runs `operation` with limited memory and work, then again with one failing allocation, which
 * `input_length` selects. Requires that no memory leaks. */
void fuzz_under_budget(FuzzOperation *operation, const void *argument, size_t input_length);
/* Creates a request with a copy of `bytes`. Free it with mdp_free(request.body). */
ApiRequest create_fuzz_request(ApiFormat format, const void *bytes, size_t length);
/* Reads the request's model, then again with one failing allocation. Requires a model that
 * satisfies the invariants in mdp.h or a JSON error response, and no leaked memory. */
void fuzz_model(const ApiRequest *request);
/* Likewise for a whole task up to, but excluding, its execution. */
void fuzz_task_inputs(const ApiRequest *request);
