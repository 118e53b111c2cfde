/* Runs an operation under allocation failures, cancellation and reordered parallel blocks. */
#pragma once

#include "core/mdp.h"

typedef struct {
    mdp_code code;
    bool cancelled;  /* it returned a partial result */
    uint64_t digest; /* a hash of the result's bytes */
} OperationResult;

/* Runs the operation and frees everything that it allocated. */
typedef OperationResult Operation(const mdp_context *context, const void *argument);

/* Adds an array, which may be nullptr, to the digest. */
void digest_array(OperationResult *outcome, const void *items, size_t count, size_t size);

/* Each compares with a fault-free run. The first two inject a fault at every allocation or poll, or
 * at about max_runs evenly spaced ones, and require that no memory leaks. */
void inject_allocation_failures(Operation *operation, const void *argument, size_t max_runs);
void inject_cancellations(Operation *operation, const void *argument, size_t max_runs);
/* Runs the blocks in reverse, and then on several threads. Returns the block count. */
size_t check_block_order_independence(Operation *operation, const void *argument);
