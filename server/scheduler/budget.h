/* Memory budgets: one per request, all drawing on one global budget. */
#pragma once

#include "core/mdp.h"

#include <stdatomic.h>

typedef struct {
    size_t limit;
    atomic_size_t used;
    /* Optional: frees reclaimable memory, such as a cache. Any allocation may call it. */
    void (*reclaim)(void *user);
    void *user;
} GlobalBudget;

/* Returns nullptr on allocation failure. */
mdp_budget *budget_open(GlobalBudget *memory, size_t limit);
/* The budget exists until its last block is freed, so a model or a response may outlive its
 * request. Accepts nullptr. */
void budget_close(mdp_budget *budget);
/* `budget` must still be open. */
size_t budget_get_used_bytes(const mdp_budget *budget);
/* Returns true if an allocation failed only because other requests held the memory. */
bool budget_exceeded_global_limit(const mdp_budget *budget);
