#include "server/jobs/job_result.h"

#include "server/jobs/store_errors.h"

typedef struct {
    Store *store;
    const char *job_id;
    StoreStatus status;
} ResultReader;

static bool read_range(void *user, size_t offset, size_t length, Buffer *buffer) {
    ResultReader *reader = user;
    reader->status = store_read_result(reader->store, reader->job_id, offset, length, buffer);
    return reader->status == STORE_OK;
}

void job_result_read(Store *store, const ExecutionContext *execution, const char *id,
                     ApiRequest query, ApiResponse *response) {
    Job job;
    if (!check_store_status(execution, store_get_job(store, id, &job), RECORD_JOB, response)) {
        return;
    }
    if (job.status != 0) {
        ResultReader reader = {store, id, STORE_OK};
        query.limits = execution->engine->limits;
        response->status = job.status;
        api_read_result(&execution->context, &(ApiResultSource){job.bytes, read_range, &reader},
                        &query, response);
        if (check_store_status(execution, reader.status, RECORD_JOB, response)) {
            classify_memory_error(execution, response);
        }
    } else if (job.state == JOB_FAILED) {
        api_set_error(response, 500, "interrupted",
                      "The server died too often while running this job (--job-attempts), so the "
                      "job may be the cause. The server's log and memory limit are where to look.");
    } else if (job.state == JOB_CANCELLED) {
        api_set_error(response, 409, "conflict", "The job was cancelled before it had a result.");
    } else {
        api_set_error(response, 409, "conflict",
                      "The job is %s, so it has no result yet. Ask again, or follow its events.",
                      JOB_STATE_NAMES[job.state]);
    }
}
