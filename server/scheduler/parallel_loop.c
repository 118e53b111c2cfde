/* The owner claims blocks from the front and helpers from the back, so each core sees mostly the
 * same data in successive loops. */
#include "server/scheduler/parallel_loop.h"

#include <sched.h>
#include <time.h>

enum {
    HALF_BITS = 32,
    SPINS_BEFORE_YIELD = 2000,
    YIELDS_BEFORE_SLEEP = 2000,
    SLEEP_NANOSECONDS = 50000
};

static bool claim_block(ParallelLoop *loop, bool from_back, size_t *block) {
    uint64_t range = atomic_load_explicit(&loop->unclaimed, memory_order_relaxed);
    uint64_t remaining = 0;
    do {
        uint64_t first = range & UINT32_MAX;
        uint64_t end = range >> HALF_BITS;
        if (first == end) {
            return false;
        }
        *block = from_back ? end - 1 : first;
        remaining = from_back ? range - (UINT64_C(1) << HALF_BITS) : range + 1;
    } while (!atomic_compare_exchange_weak(&loop->unclaimed, &range, remaining));
    return true;
}

void cpu_relax(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#elifdef __aarch64__
    __asm__ volatile("yield");
#endif
}

void loop_publish(ParallelLoop *loop, size_t blocks, mdp_block_function *run, void *argument) {
    loop->blocks = blocks;
    loop->run = run;
    loop->argument = argument;
    atomic_store_explicit(&loop->helper_block_count, 0, memory_order_relaxed);
    atomic_store(&loop->unclaimed, (uint64_t)blocks << HALF_BITS);
}

/* A helper's last block usually ends within microseconds, unless its thread was preempted. */
static void await_helpers(ParallelLoop *loop, size_t blocks) {
    for (size_t tries = 0; atomic_load(&loop->helper_block_count) < blocks; tries++) {
        if (tries < SPINS_BEFORE_YIELD) {
            cpu_relax();
        } else if (tries < SPINS_BEFORE_YIELD + YIELDS_BEFORE_SLEEP) {
            sched_yield();
        } else {
            nanosleep(&(struct timespec){.tv_nsec = SLEEP_NANOSECONDS}, nullptr);
        }
    }
}

void loop_finish(ParallelLoop *loop) {
    size_t remaining = loop->blocks;
    for (size_t block = 0; claim_block(loop, false, &block); remaining--) {
        loop->run(loop->argument, block);
    }
    await_helpers(loop, remaining);
    loop->blocks = 0;
}

bool loop_run_block(ParallelLoop *loop) {
    size_t block = 0;
    if (!claim_block(loop, true, &block)) {
        return false;
    }
    /* The owner waits for the claimed block, so `run` cannot change during the call. */
    loop->run(loop->argument, block);
    atomic_fetch_add(&loop->helper_block_count, 1);
    return true;
}
