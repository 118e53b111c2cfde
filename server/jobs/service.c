#include "server/jobs/service.h"

#include <math.h>
#include <stdlib.h>

constexpr double MAINTENANCE_SECONDS = 0.5;
constexpr double BACKLOG_SECONDS = 0.02;
/* Refreshing the usage scans every row, so the interval grows with the scan time. */
constexpr double USAGE_REFRESH_DUTY_CYCLE = 0.005;

static void handle_job_change(void *user, JobChange change, const char *job_id) {
    JobService *jobs = user;
    if (change == CHANGE_QUEUED) {
        runner_wake(jobs->runner);
        return;
    }
    if (change == CHANGE_STOPPED) {
        runner_cancel_job(jobs->runner, job_id);
    }
    events_notify_subscribers(&jobs->events, job_id);
}

static void reclaim_memory(void *user) {
    JobService *jobs = user;
    handoff_expire(&jobs->repository.handoff, INFINITY);
    cache_clear(&jobs->repository.cache);
}

static double run_maintenance(void *user) {
    JobService *jobs = user;
    handoff_expire(&jobs->repository.handoff, mdp_now());
    bool has_more = store_remove_expired(jobs->repository.store) == STORE_OK;
    double start_time = mdp_now();
    if (start_time >= jobs->next_usage_refresh &&
        store_refresh_usage(jobs->repository.store) == STORE_OK) {
        jobs->next_usage_refresh = start_time + (mdp_now() - start_time) / USAGE_REFRESH_DUTY_CYCLE;
    }
    return has_more ? BACKLOG_SECONDS : MAINTENANCE_SECONDS;
}

static bool start_components(JobService *jobs, const StoreDriver *driver) {
    Engine *engine = jobs->repository.engine;
    cache_initialize(&jobs->repository.cache, engine->settings->model_cache);
    jobs->runner = runner_open(&jobs->repository);
    jobs->repository.store =
        jobs->runner ? store_open(driver, engine->settings, handle_job_change, jobs) : nullptr;
    if (!jobs->repository.store) {
        return false;
    }
    engine->resolve_model = repository_find_model;
    engine->models = &jobs->repository;
    engine->memory.reclaim = reclaim_memory;
    engine->memory.user = jobs;
    return ticker_start(&jobs->maintenance, run_maintenance, jobs) && events_start(&jobs->events) &&
           runner_start(jobs->runner);
}

bool job_service_open(JobService *jobs, Engine *engine, const StoreDriver *driver) {
    *jobs = (JobService){.repository = {engine, .handoff = {.mutex = PTHREAD_MUTEX_INITIALIZER}},
                         .events = {&jobs->repository, .mutex = PTHREAD_MUTEX_INITIALIZER}};
    if (!start_components(jobs, driver)) {
        log_message(LOG_ERROR, "store", "Cannot start without the store of jobs and models.");
        job_service_close(jobs);
        return false;
    }
    return true;
}

void job_service_drain(JobService *jobs) {
    runner_drain(jobs->runner);
    events_stop(&jobs->events);
}

void job_service_close(JobService *jobs) {
    ticker_stop(&jobs->maintenance);
    if (jobs->repository.store) {
        events_stop(&jobs->events);
        runner_stop(jobs->runner);
        store_close(jobs->repository.store);
    }
    jobs->repository.engine->memory.reclaim = nullptr;
    reclaim_memory(jobs);
    runner_close(jobs->runner);
}
