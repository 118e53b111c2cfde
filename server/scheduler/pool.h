/* A thread pool with two queues. A long task needs one of a fixed number of slots. There are more
 * threads than slots, so short tasks run however many long ones are running or queued. */
#pragma once

#include "core/mdp.h"

typedef struct Pool Pool;

typedef enum { QUEUE_SHORT, QUEUE_LONG, QUEUE_COUNT } QueueKind;

/* Owned by the submitter. The pool does not access it once `run` has been called. */
typedef struct Task {
    void (*run)(void *argument);
    void *argument;
    size_t max_overtakes; /* how many tasks with none may overtake it at the head of its queue */
    struct Task *next;
} Task;

typedef struct {
    size_t slots;   /* maximum concurrent long tasks */
    size_t reserve; /* additional threads, for short tasks */
    size_t cores;   /* 0 if tasks are I/O-bound */
} PoolSize;

typedef struct {
    size_t queued[QUEUE_COUNT], running[QUEUE_COUNT];
} PoolLoad;

Pool *pool_start(PoolSize size);
/* Runs the queued tasks, then frees the pool. Accepts nullptr. */
void pool_stop(Pool *pool);

/* Queues are FIFO, except for `max_overtakes`, and unbounded: callers limit what they submit. */
void pool_submit_task(Pool *pool, QueueKind kind, Task *task);
/* Converts the calling short task to a long one, if a slot is free and no task is queued for it. */
bool pool_promote_task(Pool *pool);
/* Moves `task` from QUEUE_LONG to QUEUE_SHORT, if it is there. For tasks that will only clean up.
 */
void pool_expedite_task(Pool *pool, Task *task);
PoolLoad pool_get_load(Pool *pool);
size_t pool_count_free_slots(Pool *pool);

/* The caller runs blocks itself, and idle workers join in. */
void pool_parallel_for(Pool *pool, size_t blocks, mdp_block_function *run, void *argument);
