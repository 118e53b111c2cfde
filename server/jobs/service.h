/* Stored models and background jobs: owns the store and the threads that use it. */
#pragma once

#include "server/jobs/events.h"
#include "server/jobs/runner.h"

typedef struct {
    Repository repository;
    JobRunner *runner;
    EventPublisher events;
    Ticker maintenance;
    double next_usage_refresh;
} JobService;

/* Returns false, after logging the cause and closing `jobs`, if the daemon must not start. */
bool job_service_open(JobService *jobs, Engine *engine, const StoreDriver *driver);
/* Stops claiming jobs, requeues the running ones and closes event streams. */
void job_service_drain(JobService *jobs);
/* Call after the pools have stopped. */
void job_service_close(JobService *jobs);
