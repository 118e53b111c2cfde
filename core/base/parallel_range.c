#include "core/base/parallel_range.h"

#include "core/base/tuning.h"

typedef struct {
    RangeFunction *run;
    const void *argument;
    size_t count, blocks;
    ReductionStats *block_stats;
} ParallelLoop;

static void run_block(void *argument, size_t block) {
    const ParallelLoop *loop = argument;
    int32_t begin = (int32_t)(loop->count * block / loop->blocks);
    int32_t end = (int32_t)(loop->count * (block + 1) / loop->blocks);
    loop->block_stats[block] = loop->run(loop->argument, begin, end);
}

ReductionStats parallel_reduce(const mdp_context *context, int32_t count, size_t work,
                               RangeFunction *run, const void *argument) {
    size_t blocks = work / MIN_BLOCK_WORK;
    blocks = blocks < MAX_PARALLEL_BLOCKS ? blocks : MAX_PARALLEL_BLOCKS;
    if (blocks < 2) {
        return run(argument, 0, count);
    }
    ReductionStats block_stats[MAX_PARALLEL_BLOCKS];
    ParallelLoop loop = {run, argument, (size_t)count, blocks, block_stats};
    mdp_parallel_for(context, blocks, run_block, &loop);
    ReductionStats total = REDUCTION_IDENTITY;
    for (size_t block = 0; block < blocks; block++) {
        const ReductionStats *part = &block_stats[block];
        total.low = min_double(total.low, part->low);
        total.high = max_double(total.high, part->high);
        total.max_abs_value = max_double(total.max_abs_value, part->max_abs_value);
        total.max_abs_reward = max_double(total.max_abs_reward, part->max_abs_reward);
        total.min_action_gap = min_double(total.min_action_gap, part->min_action_gap);
        total.nan_accumulator += part->nan_accumulator;
        total.product += part->product;
        total.square += part->square;
        total.count += part->count;
    }
    return total;
}
