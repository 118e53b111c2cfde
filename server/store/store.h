/* Persistent storage of models and jobs: SQLite in a directory, or PostgreSQL shared by several
 * daemons. Every call is blocking, thread-safe and atomic. */
#pragma once

#include "server/base/option_list.h"
#include "server/base/settings.h"

enum {
    STORE_FORMAT = 2,
    JOB_ID_DIGITS = 32,
    MODEL_ID_DIGITS = 64,
    STORE_ID_SIZE = MODEL_ID_DIGITS + 1,
    STORE_NAME_SIZE = 32,
    STORE_ENTRY_SIZE = 384,
    MICROSECONDS = 1000000,
};

typedef enum {
    STORE_OK,
    STORE_MISSING,     /* not found; for a lease, the attempt no longer owns the job */
    STORE_CONFLICT,    /* the idempotency key belongs to another request */
    STORE_OVER_QUOTA,  /* --max-stored */
    STORE_QUEUE_FULL,  /* --max-jobs */
    STORE_NO_MEMORY,   /* a Buffer's budget is exhausted */
    STORE_STOPPED,     /* a Buffer's context was cancelled */
    STORE_DISK_FULL,   /* this and the following statuses have been logged */
    STORE_UNAVAILABLE, /* transient */
    STORE_FAILED,
} StoreStatus;

typedef enum {
    JOB_QUEUED,
    JOB_RUNNING,
    JOB_SUCCEEDED,
    JOB_FAILED,
    JOB_CANCELLED,
    JOB_STATE_COUNT,
} JobState;

extern const char *const JOB_STATE_NAMES[JOB_STATE_COUNT];

/* A change to a job on any node. The values are sent between nodes. */
typedef enum {
    CHANGE_NONE = 0,
    CHANGE_QUEUED = 'q',
    CHANGE_UPDATED = 'a', /* it has new progress, or has ended */
    CHANGE_STOPPED = 's', /* it was cancelled or deleted */
} JobChange;

/* A best-effort notification that avoids waiting for the next poll. Called on any thread. */
typedef void JobObserver(void *user, JobChange change, const char *job_id);

typedef struct Store Store;
typedef struct StoreDriver StoreDriver;

/* Returns nullptr after logging the cause. A store that is not yet reachable is not an error. */
Store *store_open(const StoreDriver *driver, const Settings *settings, JobObserver *observer,
                  void *user);
void store_close(Store *store);
/* Returns true if a single-row read takes microseconds and never waits for another call. */
bool store_is_local(const Store *store);

typedef struct {
    bool reachable;
    int64_t jobs[JOB_STATE_COUNT], models, bytes;
} StoreUsage;

/* Returns the usage at the last refresh plus this node's additions since. Non-blocking. */
StoreUsage store_get_usage(Store *store);
StoreStatus store_refresh_usage(Store *store);
/* Removes expired jobs and unpinned deleted models, for a bounded time. Returns STORE_MISSING when
 * none remain. Call from one thread only. */
StoreStatus store_remove_expired(Store *store);

/* A request as received. To load one, set the context of both buffers. */
typedef struct {
    ApiFormat format;
    bool gzip;
    int reader_version; /* under which the request was accepted */
    Buffer options;     /* name, NUL, value, NUL... */
    Buffer body;
    OptionList option_list; /* set by stored_request_unpack */
} StoredRequest;

/* Lists are ordered newest first. Times are Unix microseconds on the store's clock. */
typedef struct {
    int64_t before_time; /* INT64_MAX for the first page */
    char before_id[STORE_ID_SIZE];
    int64_t limit;
} StorePage;

/* ---- Models ---- */

typedef struct {
    char id[STORE_ID_SIZE];
    int64_t created_at, bytes;
    const char *summary; /* the `model` object of a response; not NUL-terminated */
    size_t summary_length;
} StoredModel;

typedef void ModelVisitor(void *user, const StoredModel *model);

/* Keeps an existing model with the same id. Sets `created` if this call stored the model. */
StoreStatus store_put_model(Store *store, const char *id, const StoredRequest *request,
                            const Buffer *summary, bool *created);
/* A deleted model is visible only to a job that pins it. `job_id` may be nullptr. */
StoreStatus store_get_model(Store *store, const char *id, const char *job_id, ModelVisitor *visit,
                            void *user);
StoreStatus store_list_models(Store *store, const StorePage *page, ModelVisitor *visit, void *user);
StoreStatus store_load_model(Store *store, const char *id, StoredRequest *request);
StoreStatus store_delete_model(Store *store, const char *id);

/* ---- Jobs: client operations ---- */

typedef struct {
    char id[STORE_ID_SIZE], task[STORE_NAME_SIZE];
    JobState state;
    int64_t created_at, started_at, finished_at, expires_at; /* 0 if unset */
    int64_t attempts;
    size_t bytes; /* of the request or, once the job has ended, of the result */
    bool cancel_requested;
    int status;                      /* of the result; 0 if the job ended without one */
    char code[STORE_NAME_SIZE];      /* the result's error code, or empty */
    char progress[STORE_ENTRY_SIZE]; /* the latest trace entry, or empty */
} Job;

/* Hashes, in hex, of a client's idempotency key and of the request that came with it. */
typedef struct {
    char key[STORE_ID_SIZE], fingerprint[STORE_ID_SIZE];
} Idempotency;

typedef struct {
    const char *id, *task;
    const StoredRequest *request;
    const Idempotency *idempotency; /* may be nullptr */
    const char *pins;               /* NUL-terminated ids of the models that the job uses */
    size_t pins_length;
} NewJob;

/* A subscriber's offset in a job's trace. Zero-initialize. */
typedef struct {
    int64_t started_at, offset;
} ProgressCursor;

typedef void JobVisitor(void *user, const Job *job);

static inline bool job_has_ended(const Job *job) {
    return job->state > JOB_RUNNING;
}

/* Returns the new job, or the existing one with the same idempotency key. STORE_MISSING means that
 * a pinned model was deleted. */
StoreStatus store_submit_job(Store *store, const NewJob *new_job, Job *job);
StoreStatus store_find_idempotent_job(Store *store, const Idempotency *idempotency, Job *job);
StoreStatus store_get_job(Store *store, const char *id, Job *job);
/* `state` is a state's name, or nullptr for all. */
StoreStatus store_list_jobs(Store *store, const StorePage *page, const char *state,
                            JobVisitor *visit, void *user);
/* Appends `length` bytes from `offset` of the result of a job that has ended. */
StoreStatus store_read_result(Store *store, const char *id, size_t offset, size_t length,
                              Buffer *buffer);
/* Appends the trace entries after `cursor`, one per line. Each attempt has its own trace. */
StoreStatus store_read_progress(Store *store, const char *id, ProgressCursor *cursor, Job *job,
                                Buffer *lines);
/* Cancels a queued job, or requests cancellation of a running one. */
StoreStatus store_cancel_job(Store *store, const char *id, Job *job);
StoreStatus store_delete_job(Store *store, const char *id);

/* ---- Jobs: worker operations. A lease becomes invalid when its job is requeued. ---- */

typedef struct {
    char id[STORE_ID_SIZE];
    int64_t attempt, created_at, started_at;
    bool repeatedly_interrupted; /* the job was running during more than one crash */
} Lease;

typedef struct {
    Buffer lines; /* the attempt's full trace; the store appends the missing suffix */
    char latest[STORE_ENTRY_SIZE];
} JobProgress;

/* Returns STORE_MISSING if no job is queued. Does not wait for writers. */
StoreStatus store_find_queued_job(Store *store);
/* Claims the oldest queued job. `include_interrupted` admits repeatedly interrupted jobs. */
StoreStatus store_claim_job(Store *store, bool include_interrupted, Lease *lease);
StoreStatus store_load_job(Store *store, const Lease *lease, StoredRequest *request);
StoreStatus store_renew_lease(Store *store, const Lease *lease, const JobProgress *progress,
                              bool *cancel_requested);
StoreStatus store_finish_job(Store *store, const Lease *lease, const JobProgress *progress,
                             JobState state, const ApiResponse *result);
/* Requeues the job without counting an interruption. */
StoreStatus store_release_lease(Store *store, const Lease *lease);
/* Advances `lease` to the next expired lease. Zero-initialize it for the first call. */
StoreStatus store_find_expired_lease(Store *store, Lease *lease);
/* Revokes an expired lease. The job is requeued, or fails after --job-attempts interruptions. */
StoreStatus store_revoke_lease(Store *store, const Lease *lease);
