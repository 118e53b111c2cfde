#include "server/jobs/store_errors.h"

#include "api/base/error_list.h"

static const struct {
    size_t digit_count;
    const char *not_found_detail;
} RECORD_KINDS[] = {
    [RECORD_JOB] = {JOB_ID_DIGITS, "No job has this id. It may have expired or been deleted."},
    [RECORD_MODEL] = {MODEL_ID_DIGITS, "No stored model has this id. It may have been deleted: "
                                       "POST it to /v1/models, and use the id in the reply."},
};

static const struct {
    int status;
    const char *code, *detail;
} STORE_ERRORS[] = {
    [STORE_CONFLICT] = {409, "conflict",
                        "This Idempotency-Key came before with a different request. Repeat that "
                        "request's body and query exactly, or use a new key."},
    [STORE_DISK_FULL] = {507, "storage_full",
                         "The store's disk is full, so this was not stored. What was stored "
                         "before is safe. Delete jobs or models, or free some space."},
    [STORE_UNAVAILABLE] = {503, "busy",
                           "The store of jobs and models cannot be reached; the server's log says "
                           "why. Try again shortly. Direct requests still work."},
    [STORE_FAILED] = {500, "internal_error", "The store failed; the server's log says why."},
};

bool check_store_status(const ExecutionContext *execution, StoreStatus status, RecordKind kind,
                        ApiResponse *response) {
    const Settings *settings = execution->engine->settings;
    switch (status) {
    case STORE_OK:
        return true;
    case STORE_MISSING:
        api_set_error(response, 404, "not_found", "%s", RECORD_KINDS[kind].not_found_detail);
        break;
    case STORE_OVER_QUOTA:
        api_set_error(response, 413, "too_large",
                      "With this, the store would pass its limit of %zu bytes. Delete jobs or "
                      "models, or raise --max-stored.",
                      settings->max_stored_bytes);
        break;
    case STORE_QUEUE_FULL:
        api_set_error(
            response, 503, "busy",
            "There are already %zu unfinished jobs. Try again later, or raise --max-jobs.",
            settings->max_jobs);
        break;
    case STORE_NO_MEMORY:
        report_out_of_memory(execution, response);
        break;
    case STORE_STOPPED:
        errors_write_response(&(ErrorList){.stopped = true}, &execution->engine->limits, response);
        break;
    default:
        api_set_error(response, STORE_ERRORS[status].status, STORE_ERRORS[status].code, "%s",
                      STORE_ERRORS[status].detail);
    }
    return false;
}

bool is_valid_id(const char *id, RecordKind kind) {
    size_t digit_count = strspn(id, "0123456789abcdef");
    return digit_count == RECORD_KINDS[kind].digit_count && id[digit_count] == '\0';
}
