#include "server/scheduler/budget.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    /* The global count changes only by whole granules, to avoid contention on small allocations. */
    GRANULE_BYTES = 16 << 10,
    /* The last 1/16 of memory is reserved for small budgets, so large ones cannot starve them. */
    HEADROOM_DIVISOR = 16,
    SMALL_BUDGET_BYTES = 1 << 20,
};

typedef struct {
    mdp_budget budget;
    GlobalBudget *memory;
    size_t limit;
    atomic_size_t used_bytes; /* bytes, plus one until the budget is closed */
    atomic_bool exceeded_global_limit;
} RequestBudget;

static size_t get_granule_difference(size_t low, size_t high) {
    return (high / GRANULE_BYTES - low / GRANULE_BYTES) * GRANULE_BYTES;
}

static bool try_reserve_global(GlobalBudget *memory, size_t bytes, size_t limit) {
    size_t used = atomic_load(&memory->used);
    do {
        if (used + bytes > limit) {
            return false;
        }
    } while (!atomic_compare_exchange_weak(&memory->used, &used, used + bytes));
    return true;
}

/* `used_bytes` is the request's total after this reservation. */
static bool reserve_global(GlobalBudget *memory, size_t bytes, size_t used_bytes) {
    size_t shared = memory->limit - memory->limit / HEADROOM_DIVISOR;
    /* A request that needs more than the shared part may use the headroom: waiting would not help.
     */
    size_t limit = used_bytes <= SMALL_BUDGET_BYTES || used_bytes > shared ? memory->limit : shared;
    if (try_reserve_global(memory, bytes, limit)) {
        return true;
    }
    if (!memory->reclaim) {
        return false;
    }
    memory->reclaim(memory->user);
    return try_reserve_global(memory, bytes, limit);
}

static bool reserve_bytes(mdp_budget *budget, size_t bytes) {
    RequestBudget *request = (RequestBudget *)budget;
    size_t used_bytes = atomic_load_explicit(&request->used_bytes, memory_order_relaxed);
    while (bytes <= request->limit - used_bytes) {
        size_t global_bytes = get_granule_difference(used_bytes, used_bytes + bytes);
        if (global_bytes > 0 &&
            !reserve_global(request->memory, global_bytes, used_bytes + bytes)) {
            atomic_store(&request->exceeded_global_limit, true);
            return false;
        }
        if (atomic_compare_exchange_strong(&request->used_bytes, &used_bytes, used_bytes + bytes)) {
            return true;
        }
        atomic_fetch_sub(&request->memory->used, global_bytes);
    }
    return false;
}

static void release_bytes(mdp_budget *budget, size_t bytes) {
    RequestBudget *request = (RequestBudget *)budget;
    GlobalBudget *memory = request->memory;
    size_t used_bytes = atomic_fetch_sub(&request->used_bytes, bytes);
    size_t global_bytes = get_granule_difference(used_bytes - bytes, used_bytes);
    if (global_bytes > 0) {
        atomic_fetch_sub(&memory->used, global_bytes);
    }
    if (used_bytes == bytes) {
        free(request);
    }
}

mdp_budget *budget_open(GlobalBudget *memory, size_t limit) {
    RequestBudget *request = malloc(sizeof *request);
    if (!request) {
        return nullptr;
    }
    *request = (RequestBudget){.budget = {reserve_bytes, release_bytes},
                               .memory = memory,
                               .limit = MIN(limit, memory->limit),
                               .used_bytes = 1};
    return &request->budget;
}

void budget_close(mdp_budget *budget) {
    if (budget) {
        release_bytes(budget, 1);
    }
}

bool budget_exceeded_global_limit(const mdp_budget *budget) {
    return atomic_load(&((const RequestBudget *)budget)->exceeded_global_limit);
}

size_t budget_get_used_bytes(const mdp_budget *budget) {
    return atomic_load(&((const RequestBudget *)budget)->used_bytes) - 1;
}
