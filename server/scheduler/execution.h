/* The execution context of one request, batch line or job: its memory budget, parallel loop and
 * cancellation. */
#pragma once

#include "api/api.h"
#include "server/base/settings.h"
#include "server/scheduler/budget.h"
#include "server/scheduler/pool.h"

/* The resources that all executions in the process share. */
typedef struct {
    const Settings *settings;
    Pool *pool; /* the solver threads */
    GlobalBudget memory;
    ApiLimits limits;
    ApiModelResolver *resolve_model; /* optional; its `user` is the ExecutionContext */
    void *models;                    /* for resolve_model */
} Engine;

/* Why a speculative execution was abandoned. Its response is discarded and the request reruns. */
typedef enum {
    RETRY_NONE,
    RETRY_LATER,    /* it yielded: in the same queue, where other tasks may overtake it */
    RETRY_LONG,     /* it exhausted its CPU budget */
    RETRY_BLOCKING, /* it needs a thread that may block */
} Retry;
enum { MAX_OVERTAKES = 128 };

typedef struct {
    mdp_context context; /* its `user` points to this struct, which must not move */
    Engine *engine;
    atomic_bool cancelled;                                      /* any thread may set it */
    const atomic_bool *parent_cancelled;                        /* optional: also cancels it */
    void (*progress)(void *user, const mdp_trace_entry *entry); /* optional */
    void *user;

    /* A speculative execution runs from QUEUE_SHORT until it exhausts its CPU budget. */
    Pool *speculative_pool; /* nullptr unless speculative */
    bool may_promote;       /* to a free slot of that pool; set by execution_begin */
    bool may_yield;         /* to other short tasks; cleared by execution_begin */
    bool must_not_block;
    Retry retry;
    size_t cost, next_check;
    double cpu_start_time;
} ExecutionContext;

/* Returns false if the threads cannot start. Release with pool_stop. */
[[nodiscard]] bool engine_start(Engine *engine, const Settings *settings);

/* Returns false on allocation failure. */
[[nodiscard]] bool execution_open(ExecutionContext *execution, Engine *engine);
/* Memory allocated under the context stays valid, and counted, until it is freed. */
void execution_close(ExecutionContext *execution);
/* Opens an empty budget for the next request. Returns false on allocation failure. */
[[nodiscard]] bool execution_renew_budget(ExecutionContext *execution);
/* Starts a run: speculative in `speculative_pool`, or without a CPU budget if it is nullptr. */
void execution_begin(ExecutionContext *execution, Pool *speculative_pool);
bool execution_is_cancelled(const ExecutionContext *execution);
/* Call before waiting on a disk or a database. If it returns false, return API_RETRY: the request
 * runs again on a thread that may block. */
bool execution_may_block(ExecutionContext *execution);

/* Runs the parse, resolve and build stages. `resolve` may be nullptr. Sets *task on API_OK only. */
ApiStatus execution_prepare_task(ExecutionContext *execution, ApiRequest request,
                                 ApiModelResolver *resolve, void *user, TaskContext **task,
                                 ApiResponse *response);
/* Runs the execute and encode stages, and frees `task`. */
ApiStatus execution_complete_task(ExecutionContext *execution, TaskContext *task,
                                  double queue_seconds, ApiEncoding encoding,
                                  ApiResponse *response);
/* Runs every stage, to JSON. API_RETRY leaves no usable response, and the reason in `retry`. */
ApiStatus execution_run_request(ExecutionContext *execution, ApiRequest request,
                                ApiResponse *response);
void report_body_too_large(const ExecutionContext *execution, ApiResponse *response);
void report_out_of_memory(const ExecutionContext *execution, ApiResponse *response);
/* Replaces `too_large` by 503 `busy` if other requests held the memory. */
void classify_memory_error(const ExecutionContext *execution, ApiResponse *response);
