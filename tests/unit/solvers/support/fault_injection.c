#include "tests/unit/solvers/support/fault_injection.h"

#include "tests/unit/solvers/support/property_test.h"

#include <pthread.h>
#include <stdatomic.h>

enum { EXTRA_THREAD_COUNT = 2 };

typedef struct {
    mdp_budget budget;
    atomic_size_t reserved_bytes, allocations;
    size_t failing_allocation; /* from 1; 0 for none */
    size_t polls, cancelling_poll;
    size_t blocks;
} FaultInjector;

void digest_array(OperationResult *outcome, const void *items, size_t count, size_t size) {
    const unsigned char *bytes = items;
    for (size_t i = 0; bytes && i < count * size; i++) {
        outcome->digest = (outcome->digest ^ bytes[i]) * 0x100000001b3U + 1;
    }
}

static bool reserve_bytes(mdp_budget *budget, size_t bytes) {
    FaultInjector *injector = (FaultInjector *)budget;
    if (++injector->allocations == injector->failing_allocation) {
        return false;
    }
    injector->reserved_bytes += bytes;
    return true;
}

static void release_bytes(mdp_budget *budget, size_t bytes) {
    ((FaultInjector *)budget)->reserved_bytes -= bytes;
}

static bool should_stop(void *user, size_t work) {
    (void)work;
    FaultInjector *injector = user;
    return ++injector->polls >= injector->cancelling_poll && injector->cancelling_poll > 0;
}

static OperationResult run_with_injector(Operation *operation, const void *argument,
                                         FaultInjector *injector) {
    injector->budget = (mdp_budget){reserve_bytes, release_bytes};
    mdp_context context = {injector, .should_stop = should_stop, .budget = &injector->budget};
    OperationResult outcome = operation(&context, argument);
    REQUIRE(injector->reserved_bytes == 0,
            "%zu bytes leak when allocation %zu fails or poll %zu cancels",
            (size_t)injector->reserved_bytes, injector->failing_allocation,
            injector->cancelling_poll);
    return outcome;
}

static bool are_results_equal(OperationResult left, OperationResult right) {
    return left.code == right.code && left.digest == right.digest;
}

void inject_allocation_failures(Operation *operation, const void *argument, size_t max_runs) {
    FaultInjector baseline = {0};
    OperationResult expected = run_with_injector(operation, argument, &baseline);
    REQUIRE(baseline.allocations > 0, "nothing was allocated under the budget");
    for (size_t failing = 1; failing <= baseline.allocations;
         failing += 1 + baseline.allocations / max_runs) {
        OperationResult outcome =
            run_with_injector(operation, argument, &(FaultInjector){.failing_allocation = failing});
        REQUIRE(outcome.code == MDP_OUT_OF_MEMORY || are_results_equal(outcome, expected),
                "failing allocation %zu of %zu gives code %d, or a different result", failing,
                (size_t)baseline.allocations, outcome.code);
    }
}

void inject_cancellations(Operation *operation, const void *argument, size_t max_runs) {
    FaultInjector baseline = {0};
    OperationResult expected = run_with_injector(operation, argument, &baseline);
    for (size_t poll = 1; poll <= baseline.polls; poll += 1 + baseline.polls / max_runs) {
        OperationResult outcome =
            run_with_injector(operation, argument, &(FaultInjector){.cancelling_poll = poll});
        REQUIRE(outcome.code == MDP_STOPPED || outcome.cancelled ||
                    are_results_equal(outcome, expected),
                "cancelling at poll %zu of %zu gives code %d, or a different result", poll,
                baseline.polls, outcome.code);
    }
}

static void run_in_reverse(void *user, size_t blocks, mdp_block_function *run, void *argument) {
    ((FaultInjector *)user)->blocks += blocks;
    while (blocks-- > 0) {
        run(argument, blocks);
    }
}

typedef struct {
    atomic_size_t next;
    size_t blocks;
    mdp_block_function *run;
    void *argument;
} ParallelLoop;

static void *run_pending_blocks(void *argument) {
    ParallelLoop *loop = argument;
    for (size_t block = loop->next++; block < loop->blocks; block = loop->next++) {
        loop->run(loop->argument, block);
    }
    return nullptr;
}

static void run_on_threads(void *user, size_t blocks, mdp_block_function *run, void *argument) {
    (void)user;
    ParallelLoop loop = {0, blocks, run, argument};
    pthread_t threads[EXTRA_THREAD_COUNT];
    for (int i = 0; i < EXTRA_THREAD_COUNT; i++) {
        REQUIRE(pthread_create(&threads[i], nullptr, run_pending_blocks, &loop) == 0,
                "pthread_create failed");
    }
    run_pending_blocks(&loop);
    for (int i = 0; i < EXTRA_THREAD_COUNT; i++) {
        pthread_join(threads[i], nullptr);
    }
}

size_t check_block_order_independence(Operation *operation, const void *argument) {
    FaultInjector injector = {0};
    OperationResult expected = operation(&(mdp_context){0}, argument);
    OperationResult reversed =
        operation(&(mdp_context){&injector, .parallel_for = run_in_reverse}, argument);
    OperationResult threaded =
        operation(&(mdp_context){&injector, .parallel_for = run_on_threads}, argument);
    REQUIRE(are_results_equal(reversed, expected),
            "running the blocks backwards changes the result");
    REQUIRE(are_results_equal(threaded, expected),
            "running the blocks on threads changes the result");
    return injector.blocks;
}
