/* Maps store statuses to error responses. */
#pragma once

#include "server/scheduler/execution.h"
#include "server/store/store.h"

typedef enum { RECORD_JOB, RECORD_MODEL } RecordKind;

/* Returns true for STORE_OK. Otherwise writes the error for `status` to `response`. */
bool check_store_status(const ExecutionContext *execution, StoreStatus status, RecordKind kind,
                        ApiResponse *response);
/* Only a well-formed id may be passed to the store. */
bool is_valid_id(const char *id, RecordKind kind);
