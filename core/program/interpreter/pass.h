/* A parallel pass over items whose results are consumed in order.
 *
 * Blocks of items depend only on the items' costs, so the outcome does not depend on the thread
 * count. They run in batches, between which the calling thread polls for cancellation. */
#pragma once

#include "core/program/interpreter/distribution.h"

/* One block's items and results, with scratch memory that later blocks reuse. */
typedef struct {
    const mdp_context *context;
    int32_t begin, end;
    NumberArray records; /* empty when a block starts */
    Workspace workspaces[2];
    Distribution distribution;
    NumberArray numbers;
    IndexArray indices;
    mdp_code code;
    Failure failure;
} Worker;

typedef struct {
    void *state;
    int32_t item_count;
    /* An item costs about this many operations, times the result of get_weight if there is one. */
    double unit_cost;
    double (*get_weight)(const void *state, int32_t item);
    mdp_code (*produce)(const void *state, Worker *worker); /* on any thread */
    mdp_code (*consume)(void *state, Worker *worker);       /* optional; on the calling thread */
    Location location;                                      /* for MDP_TOO_LARGE */
} Pass;

/* Returns the code of the first block that fails, and copies its failure. */
[[nodiscard]] mdp_code run_pass(const mdp_context *context, const Pass *pass, Failure *failure);

/* Sets a failure without a state, with up to two arguments, and returns `code`. */
mdp_code set_failure(Failure *failure, mdp_code code, Location location, const char *message,
                     double first, double second);
