#include "server/scheduler/execution.h"

#include "api/base/error_list.h"
#include "server/base/system.h"

#include <time.h>

/* The speculative CPU budget: in should_stop's units and, as those are estimates, in CPU time. */
enum { POLL_COST = 32, CHECK_INTERVAL = 1 << 15, MAX_COST = 1 << 25 };
constexpr double MAX_CPU_SECONDS = 0.008;

static double get_thread_cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* A speculative execution that proves long continues in place if a slot is free. */
static void check_cpu_budget(ExecutionContext *execution) {
    if (execution->may_promote && pool_promote_task(execution->speculative_pool)) {
        execution->speculative_pool = nullptr;
        execution->must_not_block = false;
        return;
    }
    if (execution->may_yield &&
        pool_get_load(execution->speculative_pool).queued[QUEUE_SHORT] > 0) {
        execution->retry = RETRY_LATER;
        return;
    }
    execution->may_yield = false;
    double now = get_thread_cpu_seconds();
    if (execution->cpu_start_time == 0) {
        execution->cpu_start_time = now;
    }
    if (execution->cost > MAX_COST || now - execution->cpu_start_time > MAX_CPU_SECONDS) {
        execution->retry = RETRY_LONG;
    }
    execution->next_check = execution->cost + CHECK_INTERVAL;
}

static bool should_stop(void *user, size_t amount) {
    ExecutionContext *execution = user;
    if (execution->speculative_pool && execution->retry == RETRY_NONE) {
        execution->cost += POLL_COST + (amount < MAX_COST ? amount : MAX_COST);
        if (execution->cost >= execution->next_check) {
            check_cpu_budget(execution);
        }
    }
    return execution->retry != RETRY_NONE || execution_is_cancelled(execution);
}

static void parallel_for(void *user, size_t blocks, mdp_block_function *run, void *argument) {
    const ExecutionContext *execution = user;
    pool_parallel_for(execution->engine->pool, blocks, run, argument);
}

static void report_progress(void *user, const mdp_trace_entry *entry) {
    const ExecutionContext *execution = user;
    if (execution->progress) {
        execution->progress(execution->user, entry);
    }
}

bool engine_start(Engine *engine, const Settings *settings) {
    PoolSize size = {settings->workers, 1, system_get_core_count()};
    *engine = (Engine){.settings = settings,
                       .pool = pool_start(size),
                       .memory = {.limit = settings->max_memory},
                       .limits = {.max_body = settings->max_body,
                                  .max_depth = (int)settings->max_depth,
                                  .max_seconds = settings->max_seconds,
                                  .max_memory = settings->max_request_memory}};
    return engine->pool != nullptr;
}

bool execution_open(ExecutionContext *execution, Engine *engine) {
    *execution = (ExecutionContext){.context = {.user = execution,
                                                .parallel_for = parallel_for,
                                                .should_stop = should_stop,
                                                .progress = report_progress},
                                    .engine = engine};
    return execution_renew_budget(execution);
}

void execution_close(ExecutionContext *execution) {
    budget_close(execution->context.budget);
    execution->context.budget = nullptr;
}

bool execution_renew_budget(ExecutionContext *execution) {
    mdp_budget *budget =
        budget_open(&execution->engine->memory, execution->engine->limits.max_memory);
    if (budget) {
        budget_close(execution->context.budget);
        execution->context.budget = budget;
    }
    return budget != nullptr;
}

void execution_begin(ExecutionContext *execution, Pool *speculative_pool) {
    execution->speculative_pool = speculative_pool;
    execution->may_promote = true;
    execution->may_yield = false;
    execution->must_not_block = speculative_pool == execution->engine->pool;
    execution->retry = RETRY_NONE;
    execution->cost = 0;
    execution->next_check = CHECK_INTERVAL;
    execution->cpu_start_time = 0;
}

bool execution_is_cancelled(const ExecutionContext *execution) {
    return atomic_load_explicit(&execution->cancelled, memory_order_relaxed) ||
           (execution->parent_cancelled &&
            atomic_load_explicit(execution->parent_cancelled, memory_order_relaxed));
}

bool execution_may_block(ExecutionContext *execution) {
    if (execution->must_not_block) {
        execution->retry = RETRY_BLOCKING;
    }
    return !execution->must_not_block;
}

ApiStatus execution_prepare_task(ExecutionContext *execution, ApiRequest request,
                                 ApiModelResolver *resolve, void *user, TaskContext **task,
                                 ApiResponse *response) {
    request.limits = execution->engine->limits;
    ApiStatus status = api_parse(&execution->context, &request, task, response);
    if (status == API_OK && resolve) {
        status = api_resolve(*task, resolve, user, response);
    }
    if (status == API_OK) {
        status = api_build(*task, response);
    }
    if (status != API_OK) {
        api_free_task(*task);
        *task = nullptr;
        classify_memory_error(execution, response);
    }
    return status;
}

ApiStatus execution_complete_task(ExecutionContext *execution, TaskContext *task,
                                  double queue_seconds, ApiEncoding encoding,
                                  ApiResponse *response) {
    ApiStatus status = api_execute(task, &execution->context, queue_seconds, response);
    if (status == API_OK) {
        status = execution->retry == RETRY_NONE ? api_encode(task, encoding, response) : API_RETRY;
    }
    api_free_task(task);
    classify_memory_error(execution, response);
    return status;
}

ApiStatus execution_run_request(ExecutionContext *execution, ApiRequest request,
                                ApiResponse *response) {
    ApiModelResolver *resolve = execution->engine->resolve_model;
    TaskContext *task = nullptr;
    ApiStatus status =
        execution_prepare_task(execution, request, resolve, execution, &task, response);
    if (status == API_OK) {
        status = execution_complete_task(execution, task, request.queue_seconds, API_ENCODE_JSON,
                                         response);
    }
    return execution->retry == RETRY_NONE ? status : API_RETRY;
}

void report_body_too_large(const ExecutionContext *execution, ApiResponse *response) {
    api_set_error(
        response, 413, "too_large",
        "The body is larger than the limit of %zu bytes. Send a smaller one (sparse pairs "
        "and npz are the most compact), or raise --max-body.",
        execution->engine->limits.max_body);
}

void report_out_of_memory(const ExecutionContext *execution, ApiResponse *response) {
    errors_write_response(&(ErrorList){.out_of_memory = true}, &execution->engine->limits,
                          response);
    classify_memory_error(execution, response);
}

void classify_memory_error(const ExecutionContext *execution, ApiResponse *response) {
    if (response->out_of_memory && budget_exceeded_global_limit(execution->context.budget)) {
        api_set_error(response, 503, "busy",
                      "Other requests hold too much of the %zu bytes that --max-memory allows. "
                      "Try again shortly.",
                      execution->engine->memory.limit);
        response->out_of_memory = false;
    }
}
