/* A parallel loop that its owner runs and any thread may join, without a lock. */
#pragma once

#include "core/mdp.h"

#include <stdatomic.h>

enum { CACHE_LINE = 64 };

/* Zero-initialize. Reused for successive loops; must outlive every helper. */
typedef struct {
    /* The range of unclaimed blocks: its start in the low half and its end in the high half. */
    alignas(CACHE_LINE) _Atomic uint64_t unclaimed;
    atomic_size_t helper_block_count; /* blocks that helpers have finished */
    size_t blocks;                    /* 0 between loops */
    mdp_block_function *run;
    void *argument;
} ParallelLoop;

/* The owner publishes up to UINT32_MAX blocks, then runs those that helpers do not claim and waits
 * for the rest. */
void loop_publish(ParallelLoop *loop, size_t blocks, mdp_block_function *run, void *argument);
void loop_finish(ParallelLoop *loop);

/* Runs one unclaimed block. Returns false if there is none. */
bool loop_run_block(ParallelLoop *loop);
/* Executes the processor's spin-wait hint. */
void cpu_relax(void);
