/* One attempt at one job, from its lease to its stored result. */
#pragma once

#include "server/jobs/repository.h"

typedef struct {
    Repository *repository;
    Lease lease;
    ExecutionContext execution;
    JobState outcome; /* JOB_QUEUED requeues the job */
    ApiResponse response;

    pthread_mutex_t mutex; /* guards the trace, which the heartbeat thread copies */
    Buffer lines;
    size_t line_count;
    mdp_trace_entry latest;
    bool latest_is_written, has_update;
    double written_seconds;
} Attempt;

/* Returns false on allocation failure. Call attempt_close in either case. */
bool attempt_open(Attempt *attempt, Repository *repository, const Lease *lease);
void attempt_close(Attempt *attempt);
/* Runs the request, and sets `response` and `outcome`. */
void attempt_execute(Attempt *attempt);
/* Copies the trace, unless `only_if_updated` is set and it is unchanged. Thread-safe. The caller
 * frees `progress->lines`. */
bool attempt_copy_progress(Attempt *attempt, bool only_if_updated, JobProgress *progress);
/* Stores the outcome. Returns STORE_MISSING if the lease was lost. */
StoreStatus attempt_save_outcome(Attempt *attempt);
