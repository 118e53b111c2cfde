/* Claims jobs from the store and runs them on the solver pool. */
#pragma once

#include "server/jobs/repository.h"

typedef struct JobRunner JobRunner;

JobRunner *runner_open(Repository *repository);
bool runner_start(JobRunner *runner);
/* Signals that a job may be queued. */
void runner_wake(JobRunner *runner);
/* Cancels the job if it is running on this node. */
void runner_cancel_job(JobRunner *runner, const char *job_id);
/* Stops claiming jobs and requeues the running ones. */
void runner_drain(JobRunner *runner);
/* Makes a final attempt to store unsaved outcomes. */
void runner_stop(JobRunner *runner);
void runner_close(JobRunner *runner);
