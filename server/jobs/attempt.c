#include "server/jobs/attempt.h"

#include "server/base/scoped_lock.h"
#include "server/jobs/store_errors.h"
#include "server/jobs/stored_request.h"

#include <math.h>

/* A solver runs up to a million iterations per second. After the first entries the trace is sampled
 * at intervals proportional to the elapsed time, so a one-year job keeps 4,000. */
enum { MAX_UNSAMPLED_ENTRIES = 1000 };
constexpr double MIN_INTERVAL_SECONDS = 0.1;
constexpr double RELATIVE_INTERVAL = 0.005;

static void append_latest_entry(Attempt *attempt) {
    api_write_progress(&attempt->lines, &attempt->latest);
    buffer_append_string(&attempt->lines, "\n");
    attempt->line_count++;
    attempt->latest_is_written = true;
    attempt->written_seconds = attempt->latest.seconds;
}

static void record_progress(void *user, const mdp_trace_entry *entry) {
    Attempt *attempt = user;
    SCOPED_LOCK(&attempt->mutex);
    attempt->latest = *entry;
    attempt->latest.value = nullptr;
    attempt->latest.policy = nullptr;
    attempt->latest_is_written = false;
    attempt->has_update = true;
    double interval = entry->seconds - attempt->written_seconds;
    if (attempt->line_count < MAX_UNSAMPLED_ENTRIES ||
        (interval >= MIN_INTERVAL_SECONDS && interval >= RELATIVE_INTERVAL * entry->seconds)) {
        append_latest_entry(attempt);
    }
}

bool attempt_copy_progress(Attempt *attempt, bool only_if_updated, JobProgress *progress) {
    *progress = (JobProgress){.lines = {.context = &UNBUDGETED_CONTEXT}};
    [[gnu::cleanup(buffer_free)]] Buffer latest = {.context = &UNBUDGETED_CONTEXT};
    pthread_mutex_lock(&attempt->mutex);
    bool should_copy = attempt->has_update || !only_if_updated;
    if (should_copy && attempt->line_count > 0 && !attempt->lines.failed) {
        buffer_append(&progress->lines, attempt->lines.data, attempt->lines.length);
        api_write_progress(&latest, &attempt->latest);
    }
    attempt->has_update = false;
    pthread_mutex_unlock(&attempt->mutex);
    if (latest.data && !latest.failed && latest.length < sizeof progress->latest) {
        memcpy(progress->latest, latest.data, latest.length);
    }
    return should_copy;
}

bool attempt_open(Attempt *attempt, Repository *repository, const Lease *lease) {
    *attempt = (Attempt){.repository = repository,
                         .lease = *lease,
                         .outcome = JOB_QUEUED,
                         .mutex = PTHREAD_MUTEX_INITIALIZER,
                         .lines = {.context = &UNBUDGETED_CONTEXT},
                         .latest_is_written = true};
    bool is_open = execution_open(&attempt->execution, repository->engine);
    attempt->execution.progress = record_progress;
    attempt->execution.user = attempt;
    return is_open;
}

void attempt_close(Attempt *attempt) {
    api_response_free(&attempt->response);
    buffer_free(&attempt->lines);
    execution_close(&attempt->execution);
    pthread_mutex_destroy(&attempt->mutex);
}

static double get_queue_seconds(const Lease *lease) {
    return fmax(0, (double)(lease->started_at - lease->created_at) / MICROSECONDS);
}

/* Returns nullptr with an error in attempt->response. */
static TaskContext *load_task(Attempt *attempt, StoredRequest *stored) {
    ExecutionContext *execution = &attempt->execution;
    ApiRequest request = {};
    StoreStatus status = store_load_job(attempt->repository->store, &attempt->lease, stored);
    if (status == STORE_OK) {
        status = stored_request_unpack(stored, &request);
    }
    TaskContext *task = nullptr;
    if (check_store_status(execution, status, RECORD_JOB, &attempt->response)) {
        ModelLookup lookup = {attempt->repository, execution, .job_id = attempt->lease.id};
        execution_prepare_task(execution, request, repository_resolve_model, &lookup, &task,
                               &attempt->response);
    }
    return task;
}

void attempt_execute(Attempt *attempt) {
    [[gnu::cleanup(stored_request_free)]] StoredRequest stored =
        stored_request_create(&attempt->execution.context);
    TaskContext *task = handoff_take(&attempt->repository->handoff, attempt->lease.id);
    task = task ? task : load_task(attempt, &stored);
    if (task) {
        execution_complete_task(&attempt->execution, task, get_queue_seconds(&attempt->lease),
                                API_ENCODE_STORED, &attempt->response);
    }
    pthread_mutex_lock(&attempt->mutex);
    if (!attempt->latest_is_written) {
        append_latest_entry(attempt);
    }
    pthread_mutex_unlock(&attempt->mutex);
    if (attempt->response.status == 503) {
        attempt->outcome = JOB_QUEUED; /* a transient failure is retried */
    } else if (execution_is_cancelled(&attempt->execution)) {
        attempt->outcome = JOB_CANCELLED;
    } else {
        attempt->outcome = attempt->response.status == 200 ? JOB_SUCCEEDED : JOB_FAILED;
    }
}

StoreStatus attempt_save_outcome(Attempt *attempt) {
    Store *store = attempt->repository->store;
    if (attempt->outcome == JOB_QUEUED) {
        return store_release_lease(store, &attempt->lease);
    }
    JobProgress progress;
    attempt_copy_progress(attempt, false, &progress);
    StoreStatus status =
        store_finish_job(store, &attempt->lease, &progress, attempt->outcome, &attempt->response);
    if (status == STORE_OVER_QUOTA || status == STORE_DISK_FULL || status == STORE_FAILED) {
        /* Store the error instead: it is smaller than the result, and the request is freed. */
        ApiResponse error = {};
        check_store_status(&attempt->execution, status, RECORD_JOB, &error);
        JobState outcome = attempt->outcome == JOB_CANCELLED ? JOB_CANCELLED : JOB_FAILED;
        progress.lines.length = 0;
        status = store_finish_job(store, &attempt->lease, &progress, outcome, &error);
        attempt->outcome = status == STORE_OK ? outcome : attempt->outcome;
        api_response_free(&error);
    }
    buffer_free(&progress.lines);
    return status;
}
