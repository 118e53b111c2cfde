#include "server/scheduler/pool.h"

#include "server/base/system.h"
#include "server/scheduler/parallel_loop.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A solver's loops start microseconds apart, and many are shorter than a thread wake-up. */
constexpr double SPIN_SECONDS = 200e-6;

constexpr size_t BACKLOG_PER_THREAD = 8; /* short tasks that finish faster than a thread wakes */

typedef struct Worker {
    ParallelLoop loop;
    Pool *pool;
    pthread_t thread;
    sem_t wake;
    bool ran_task;  /* since it last woke */
    QueueKind kind; /* of the task that it runs */
    struct Worker *next_asleep;
} Worker;

typedef struct {
    Task *first, *last;
} Queue;

struct Pool {
    PoolSize size;
    size_t max_awake; /* helpers stop when more threads than this are awake */
    Worker *workers;
    size_t started;

    pthread_mutex_t lock;
    Queue queues[QUEUE_COUNT];
    PoolLoad load;
    Worker *sleepers;        /* most recent first, for cache locality */
    Worker *pending_wakeups; /* to be woken after the lock is released */
    size_t waking;           /* woken workers that have not yet checked the queues */
    bool stopping;

    /* Written under the lock, and read by helpers without it. */
    atomic_size_t awake;
    atomic_bool needs_thread;
};

static thread_local Worker *current_worker;

/* ---- Queues and sleeping workers (the caller holds the lock) ---- */

static void enqueue_task(Pool *pool, QueueKind kind, Task *task) {
    Queue *queue = &pool->queues[kind];
    task->next = nullptr;
    *(queue->last ? &queue->last->next : &queue->first) = task;
    queue->last = task;
    pool->load.queued[kind]++;
}

static bool dequeue_task(Pool *pool, QueueKind kind, const Task *task) {
    Queue *queue = &pool->queues[kind];
    Task *previous = nullptr;
    for (Task *current = queue->first; current; previous = current, current = current->next) {
        if (current == task) {
            *(previous ? &previous->next : &queue->first) = current->next;
            queue->last = current->next ? queue->last : previous;
            pool->load.queued[kind]--;
            return true;
        }
    }
    return false;
}

static void wake_worker(Pool *pool) {
    Worker *worker = pool->sleepers;
    pool->sleepers = worker->next_asleep;
    worker->next_asleep = pool->pending_wakeups;
    pool->pending_wakeups = worker;
    pool->waking++;
    pool->awake++;
}

/* Wakes workers after unlocking: otherwise they would preempt the caller and block on the lock. */
static void unlock_and_wake(Pool *pool) {
    Worker *pending_wakeups = pool->pending_wakeups;
    pool->pending_wakeups = nullptr;
    pthread_mutex_unlock(&pool->lock);
    while (pending_wakeups) {
        Worker *worker = pending_wakeups;
        pending_wakeups = worker->next_asleep;
        sem_post(&worker->wake);
    }
}

/* Threads may use different malloc arenas. A worker that only helped sleeps behind the one that ran
 * the task, so that successive requests reuse the same memory. */
static void sleep_until_woken(Pool *pool, Worker *worker) {
    Worker **link = &pool->sleepers;
    if (!worker->ran_task && *link && (*link)->ran_task) {
        link = &(*link)->next_asleep;
    }
    worker->next_asleep = *link;
    *link = worker;
    pool->awake--;
    unlock_and_wake(pool);
    while (sem_wait(&worker->wake) != 0) {
    }
    pthread_mutex_lock(&pool->lock);
    pool->waking--;
    worker->ran_task = false;
}

static size_t count_ready_long_tasks(const Pool *pool) {
    return MIN(pool->load.queued[QUEUE_LONG], pool->size.slots - pool->load.running[QUEUE_LONG]);
}

static size_t count_needed_short_threads(const Pool *pool) {
    size_t queued = pool->load.queued[QUEUE_SHORT];
    size_t running = pool->load.running[QUEUE_SHORT];
    if (queued == 0 || pool->size.cores == 0) {
        return queued;
    }
    /* One core is left for the submitting thread. */
    bool has_idle_core = pool->awake + 1 < pool->size.cores;
    return running == 0 || (has_idle_core && queued >= running * BACKLOG_PER_THREAD);
}

/* Call after every change to the queues or the running tasks. */
static void wake_needed_workers(Pool *pool) {
    size_t needed = count_ready_long_tasks(pool) + count_needed_short_threads(pool);
    while (pool->waking < needed && pool->sleepers) {
        wake_worker(pool);
    }
    atomic_store_explicit(&pool->needs_thread, pool->waking < needed, memory_order_relaxed);
}

/* ---- Worker threads ---- */

static Task *choose_short_task(Pool *pool) {
    Task *first = pool->queues[QUEUE_SHORT].first;
    for (Task *task = first; task && first->max_overtakes > 0; task = task->next) {
        if (task->max_overtakes == 0) {
            first->max_overtakes--;
            return task;
        }
    }
    return first;
}

/* Long tasks have priority: they cannot use reserve threads, but short tasks can use any. */
static bool run_next_task(Pool *pool, Worker *worker) {
    worker->kind = count_ready_long_tasks(pool) > 0 ? QUEUE_LONG : QUEUE_SHORT;
    Task *task =
        worker->kind == QUEUE_LONG ? pool->queues[QUEUE_LONG].first : choose_short_task(pool);
    if (!dequeue_task(pool, worker->kind, task)) {
        return false;
    }
    pool->load.running[worker->kind]++;
    wake_needed_workers(pool);
    unlock_and_wake(pool);
    task->run(task->argument);
    pthread_mutex_lock(&pool->lock);
    pool->load.running[worker->kind]--;
    worker->ran_task = true;
    return true;
}

static bool may_help(const Pool *pool) {
    return !atomic_load_explicit(&pool->needs_thread, memory_order_relaxed) &&
           atomic_load_explicit(&pool->awake, memory_order_relaxed) <= pool->max_awake;
}

/* Helps with other workers' loops until idle for SPIN_SECONDS or the thread or core is needed. */
static void help_with_loops(Pool *pool) {
    size_t threads = pool->size.slots + pool->size.reserve;
    double idle_since = mdp_now();
    while (may_help(pool) && mdp_now() - idle_since < SPIN_SECONDS) {
        bool ran_block = false;
        for (size_t i = 0; i < threads; i++) {
            while (may_help(pool) && loop_run_block(&pool->workers[i].loop)) {
                ran_block = true;
            }
        }
        if (ran_block) {
            idle_since = mdp_now();
        }
        cpu_relax();
    }
}

static void *run_worker(void *argument) {
    Worker *worker = argument;
    Pool *pool = worker->pool;
    current_worker = worker;
    bool woken_to_help = false;
    pthread_mutex_lock(&pool->lock);
    for (;;) {
        if (run_next_task(pool, worker)) {
            woken_to_help = false;
        } else if (pool->stopping) {
            break;
        } else if (woken_to_help) {
            woken_to_help = false;
            unlock_and_wake(pool);
            help_with_loops(pool);
            pthread_mutex_lock(&pool->lock);
        } else {
            sleep_until_woken(pool, worker);
            woken_to_help = pool->load.running[QUEUE_LONG] + pool->load.running[QUEUE_SHORT] > 0;
        }
    }
    unlock_and_wake(pool);
    return nullptr;
}

/* ---- Public functions ---- */

static bool start_worker(Pool *pool, Worker *worker) {
    worker->pool = pool;
    sem_init(&worker->wake, 0, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, POOL_STACK_BYTES);
    bool started = pthread_create(&worker->thread, &attributes, run_worker, worker) == 0;
    pthread_attr_destroy(&attributes);
    return started;
}

Pool *pool_start(PoolSize size) {
    size_t threads = size.slots + size.reserve;
    Pool *pool = malloc(sizeof *pool);
    Worker *workers = aligned_alloc(alignof(Worker), threads * sizeof *workers);
    if (!pool || !workers) {
        free(pool);
        free(workers);
        return nullptr;
    }
    memset(workers, 0, threads * sizeof *workers);
    *pool = (Pool){.size = size,
                   .max_awake = MIN(size.cores, size.slots),
                   .workers = workers,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .awake = threads};
    for (; pool->started < threads; pool->started++) {
        if (!start_worker(pool, &workers[pool->started])) {
            pool_stop(pool);
            return nullptr;
        }
    }
    return pool;
}

void pool_stop(Pool *pool) {
    if (!pool) {
        return;
    }
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    while (pool->sleepers) {
        wake_worker(pool);
    }
    unlock_and_wake(pool);
    for (size_t i = 0; i < pool->started; i++) {
        pthread_join(pool->workers[i].thread, nullptr);
        sem_destroy(&pool->workers[i].wake);
    }
    free(pool->workers);
    free(pool);
}

void pool_submit_task(Pool *pool, QueueKind kind, Task *task) {
    pthread_mutex_lock(&pool->lock);
    enqueue_task(pool, kind, task);
    wake_needed_workers(pool);
    unlock_and_wake(pool);
}

bool pool_promote_task(Pool *pool) {
    pthread_mutex_lock(&pool->lock);
    PoolLoad *load = &pool->load;
    bool promoted = load->running[QUEUE_LONG] + load->queued[QUEUE_LONG] < pool->size.slots;
    if (promoted) {
        load->running[current_worker->kind]--;
        current_worker->kind = QUEUE_LONG;
        load->running[QUEUE_LONG]++;
        wake_needed_workers(pool);
    }
    unlock_and_wake(pool);
    return promoted;
}

void pool_expedite_task(Pool *pool, Task *task) {
    pthread_mutex_lock(&pool->lock);
    if (dequeue_task(pool, QUEUE_LONG, task)) {
        enqueue_task(pool, QUEUE_SHORT, task);
        wake_needed_workers(pool);
    }
    unlock_and_wake(pool);
}

PoolLoad pool_get_load(Pool *pool) {
    pthread_mutex_lock(&pool->lock);
    PoolLoad load = pool->load;
    unlock_and_wake(pool);
    return load;
}

size_t pool_count_free_slots(Pool *pool) {
    return pool->size.slots - pool_get_load(pool).running[QUEUE_LONG];
}

static void wake_helpers(Pool *pool, size_t blocks) {
    size_t needed = MIN(pool->max_awake, blocks);
    if (atomic_load_explicit(&pool->awake, memory_order_relaxed) < needed) {
        pthread_mutex_lock(&pool->lock);
        while (pool->awake < needed && pool->sleepers) {
            wake_worker(pool);
        }
        unlock_and_wake(pool);
    }
}

void pool_parallel_for(Pool *pool, size_t blocks, mdp_block_function *run, void *argument) {
    Worker *worker = current_worker;
    if (!worker || worker->pool != pool || worker->loop.blocks > 0 || blocks > UINT32_MAX) {
        mdp_parallel_for(&(mdp_context){}, blocks, run, argument);
        return;
    }
    loop_publish(&worker->loop, blocks, run, argument);
    wake_helpers(pool, blocks);
    loop_finish(&worker->loop);
}
