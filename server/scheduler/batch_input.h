/* Converts the body of a batch to the form that batch_start reads: JSON Lines, or a JSON text
 * sequence (RFC 7464), in which RECORD_SEPARATOR precedes each request. */
#pragma once

#include "server/scheduler/execution.h"

constexpr char RECORD_SEPARATOR = '\x1e';

/* Decompresses the body, and rewrites a JSON array as a sequence. On false, `response` holds an
 * error and the call can be repeated. */
[[nodiscard]] bool batch_read(ExecutionContext *execution, ApiRequest *request,
                              ApiResponse *response);
