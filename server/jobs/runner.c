/* A job is claimed only when a solver is free, so a busy node leaves the queue to other nodes. A
 * heartbeat thread renews and revokes leases. */
#include "server/jobs/runner.h"

#include "server/base/scoped_lock.h"
#include "server/base/ticker.h"
#include "server/jobs/attempt.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

constexpr double TICK_SECONDS = 0.1;
constexpr double POLL_SECONDS = 0.5;
constexpr double PAUSE_SECONDS = 0.5;
/* A renewal also detects a cancellation whose notification was lost. */
constexpr double MAX_RENEWAL_INTERVAL_SECONDS = 1;
/* Repeatedly interrupted jobs wait this long after startup, so that a crash loop with another cause
 * does not use up their attempts. */
constexpr double STARTUP_DELAY_SECONDS = 1;

typedef enum {
    SLOT_IDLE,
    SLOT_WAITING, /* for a solver, or for the claim to complete */
    SLOT_RUNNING, /* this and the following states have an attempt */
    SLOT_SAVING,  /* the write locks the job's row, so a renewal would block */
    SLOT_UNSAVED, /* storing the outcome failed; the heartbeat thread retries */
} SlotState;

typedef struct {
    JobRunner *runner;
    Task task;
    SlotState state;
    Attempt attempt;
    bool is_cancelled; /* by a client, not by the drain */
    double next_renewal;
} Slot;

struct JobRunner {
    Repository *repository;
    Ticker heartbeat;
    double start_time;
    double next_poll, earliest_revocation; /* used only by the heartbeat thread */

    pthread_mutex_t mutex; /* guards the following members */
    bool is_open, should_claim;
    double paused_until;
    size_t slot_count;
    Slot slots[];
};

/* ---- Slots (the caller holds the mutex) ---- */

static Slot *find_slot(JobRunner *runner, SlotState state) {
    for (size_t i = 0; i < runner->slot_count; i++) {
        if (runner->slots[i].state == state) {
            return &runner->slots[i];
        }
    }
    return nullptr;
}

static bool holds_lease(const Slot *slot, const Lease *lease) {
    return slot->state >= SLOT_RUNNING && slot->attempt.lease.started_at == lease->started_at &&
           strcmp(slot->attempt.lease.id, lease->id) == 0;
}

static bool is_running_interrupted_job(const JobRunner *runner) {
    for (size_t i = 0; i < runner->slot_count; i++) {
        if (runner->slots[i].state == SLOT_RUNNING &&
            runner->slots[i].attempt.lease.repeatedly_interrupted) {
            return true;
        }
    }
    return false;
}

/* One slot at a time tries to claim a job; on success it dispatches the next slot. */
static void dispatch_slot(JobRunner *runner) {
    if (!runner->is_open || !runner->should_claim || mdp_now() < runner->paused_until ||
        find_slot(runner, SLOT_WAITING)) {
        return;
    }
    Slot *slot = find_slot(runner, SLOT_IDLE);
    if (slot) {
        slot->state = SLOT_WAITING;
        pool_submit_task(runner->repository->engine->pool, QUEUE_LONG, &slot->task);
    }
}

static void cancel_slot(Slot *slot) {
    slot->is_cancelled = true;
    slot->attempt.execution.cancelled = true;
}

/* ---- Solver threads ---- */

/* Repeatedly interrupted jobs run one at a time, so that one which crashes the daemon does not use
 * up the attempts of the others. */
static bool claim_job(Slot *slot) {
    JobRunner *runner = slot->runner;
    pthread_mutex_lock(&runner->mutex);
    runner->should_claim = false;
    bool is_open = runner->is_open;
    bool include_interrupted = !is_running_interrupted_job(runner) &&
                               mdp_now() > runner->start_time + STARTUP_DELAY_SECONDS;
    pthread_mutex_unlock(&runner->mutex);

    Lease lease;
    bool has_job = is_open && store_claim_job(runner->repository->store, include_interrupted,
                                              &lease) == STORE_OK;
    bool can_run = has_job && attempt_open(&slot->attempt, runner->repository, &lease);

    pthread_mutex_lock(&runner->mutex);
    slot->state = SLOT_IDLE;
    if (has_job) {
        can_run = can_run && runner->is_open;
        slot->state = can_run ? SLOT_RUNNING : SLOT_UNSAVED;
        slot->is_cancelled = false;
        slot->next_renewal = 0;
        runner->should_claim = true;
    }
    dispatch_slot(runner);
    pthread_mutex_unlock(&runner->mutex);
    return can_run;
}

static void save_outcome(Slot *slot) {
    JobRunner *runner = slot->runner;
    Attempt *attempt = &slot->attempt;
    StoreStatus status = attempt_save_outcome(attempt);
    if (status == STORE_OK) {
        runner->repository->outcome_counts[attempt->outcome]++;
        log_message(LOG_INFO, "job", "Job %s is %s after attempt %" PRId64 ".", attempt->lease.id,
                    JOB_STATE_NAMES[attempt->outcome], attempt->lease.attempt);
    }
    SCOPED_LOCK(&runner->mutex);
    slot->state = SLOT_UNSAVED;
    if (status == STORE_OK || status == STORE_MISSING) {
        attempt_close(attempt);
        slot->state = SLOT_IDLE;
        runner->should_claim |= attempt->lease.repeatedly_interrupted;
        dispatch_slot(runner);
    }
}

static void run_next_job(void *argument) {
    Slot *slot = argument;
    JobRunner *runner = slot->runner;
    if (!claim_job(slot)) {
        return;
    }
    attempt_execute(&slot->attempt);
    pthread_mutex_lock(&runner->mutex);
    slot->state = SLOT_SAVING;
    if (slot->attempt.outcome == JOB_CANCELLED && !slot->is_cancelled) {
        slot->attempt.outcome = JOB_QUEUED;
    }
    if (slot->attempt.outcome == JOB_QUEUED) {
        runner->paused_until = mdp_now() + PAUSE_SECONDS;
    }
    pthread_mutex_unlock(&runner->mutex);
    save_outcome(slot);
}

/* ---- Heartbeat thread ---- */

static void maintain_slot(Slot *slot) {
    JobRunner *runner = slot->runner;
    double now = mdp_now();
    double lease_seconds = runner->repository->engine->settings->lease_seconds;
    JobProgress progress = {};
    Lease lease;
    pthread_mutex_lock(&runner->mutex);
    SlotState state = slot->state;
    bool should_renew = state == SLOT_RUNNING &&
                        attempt_copy_progress(&slot->attempt, now < slot->next_renewal, &progress);
    if (should_renew) {
        lease = slot->attempt.lease;
        slot->next_renewal = now + fmin(lease_seconds / 4, MAX_RENEWAL_INTERVAL_SECONDS);
    }
    pthread_mutex_unlock(&runner->mutex);
    if (state == SLOT_UNSAVED) {
        save_outcome(slot);
    } else if (should_renew) {
        bool cancel_requested = false;
        StoreStatus status =
            store_renew_lease(runner->repository->store, &lease, &progress, &cancel_requested);
        pthread_mutex_lock(&runner->mutex);
        if ((cancel_requested || status == STORE_MISSING) && holds_lease(slot, &lease)) {
            cancel_slot(slot);
        }
        pthread_mutex_unlock(&runner->mutex);
    }
    buffer_free(&progress.lines);
}

static bool is_local_lease(JobRunner *runner, const Lease *lease) {
    bool found = false;
    SCOPED_LOCK(&runner->mutex);
    for (size_t i = 0; i < runner->slot_count; i++) {
        found |= holds_lease(&runner->slots[i], lease);
    }
    return found;
}

static void revoke_expired_leases(JobRunner *runner) {
    Store *store = runner->repository->store;
    for (Lease lease = {}; store_find_expired_lease(store, &lease) == STORE_OK;) {
        if (!is_local_lease(runner, &lease) && store_revoke_lease(store, &lease) == STORE_OK) {
            log_message(LOG_WARNING, "job", "Job %s was interrupted in attempt %" PRId64 ".",
                        lease.id, lease.attempt);
        }
    }
}

static void maintain_slots(JobRunner *runner) {
    for (size_t i = 0; i < runner->slot_count; i++) {
        maintain_slot(&runner->slots[i]);
    }
}

static double run_heartbeat(void *user) {
    JobRunner *runner = user;
    maintain_slots(runner);
    double now = mdp_now();
    if (!store_get_usage(runner->repository->store).reachable) {
        /* After an outage, every node gets one lease period to renew its leases. */
        runner->earliest_revocation = now + runner->repository->engine->settings->lease_seconds;
    } else if (now >= runner->next_poll) {
        runner->next_poll = now + POLL_SECONDS;
        if (now >= runner->earliest_revocation) {
            revoke_expired_leases(runner);
        }
        if (store_find_queued_job(runner->repository->store) == STORE_OK) {
            runner_wake(runner);
        }
    }
    return TICK_SECONDS;
}

/* ---- Public functions ---- */

JobRunner *runner_open(Repository *repository) {
    size_t slot_count = repository->engine->settings->workers;
    JobRunner *runner = malloc(sizeof *runner + slot_count * sizeof(Slot));
    if (!runner) {
        return nullptr;
    }
    *runner = (JobRunner){.repository = repository,
                          .start_time = mdp_now(),
                          .mutex = PTHREAD_MUTEX_INITIALIZER,
                          .slot_count = slot_count};
    for (size_t i = 0; i < slot_count; i++) {
        Slot *slot = &runner->slots[i];
        *slot = (Slot){.runner = runner, .task = {.run = run_next_job, .argument = slot}};
    }
    return runner;
}

bool runner_start(JobRunner *runner) {
    SCOPED_LOCK(&runner->mutex);
    runner->is_open = ticker_start(&runner->heartbeat, run_heartbeat, runner);
    return runner->is_open;
}

void runner_wake(JobRunner *runner) {
    SCOPED_LOCK(&runner->mutex);
    runner->should_claim = true;
    dispatch_slot(runner);
}

void runner_cancel_job(JobRunner *runner, const char *job_id) {
    SCOPED_LOCK(&runner->mutex);
    for (size_t i = 0; i < runner->slot_count; i++) {
        Slot *slot = &runner->slots[i];
        if (slot->state == SLOT_RUNNING && strcmp(slot->attempt.lease.id, job_id) == 0) {
            cancel_slot(slot);
        }
    }
}

void runner_drain(JobRunner *runner) {
    SCOPED_LOCK(&runner->mutex);
    runner->is_open = false;
    for (size_t i = 0; i < runner->slot_count; i++) {
        if (runner->slots[i].state == SLOT_RUNNING) {
            runner->slots[i].attempt.execution.cancelled = true;
        }
    }
}

void runner_stop(JobRunner *runner) {
    ticker_stop(&runner->heartbeat);
    maintain_slots(runner);
}

void runner_close(JobRunner *runner) {
    for (size_t i = 0; runner && i < runner->slot_count; i++) {
        if (runner->slots[i].state == SLOT_UNSAVED) {
            attempt_close(&runner->slots[i].attempt);
        }
    }
    free(runner);
}
