/* The default behavior of an mdp_context whose callbacks are nullptr. */
#include "core/base/blas.h"
#include "core/mdp.h"

#include <time.h>

void mdp_parallel_for(const mdp_context *context, size_t blocks, mdp_block_function *run,
                      void *argument) {
    if (context->parallel_for && blocks > 1) {
        context->parallel_for(context->user, blocks, run, argument);
        return;
    }
    for (size_t block = 0; block < blocks; block++) {
        run(argument, block);
    }
}

bool mdp_should_stop(const mdp_context *context, size_t work) {
    return context->should_stop && context->should_stop(context->user, work);
}

double mdp_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

bool mdp_initialize(void) {
    return blas_initialize();
}
