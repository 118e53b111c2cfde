/* Reads the stored result of a job. */
#pragma once

#include "server/scheduler/execution.h"
#include "server/store/store.h"

/* Writes the response of the equivalent direct request, or an error if the job has no result.
 * Only the options of `query` are used. */
void job_result_read(Store *store, const ExecutionContext *execution, const char *id,
                     ApiRequest query, ApiResponse *response);
