/* A parallel loop over rows. Their lengths may differ widely, so blocks are split by work. */
#include "core/model/builder.h"

typedef struct {
    Builder *builder;
    RowRangeFunction *run;
    size_t first_block;
} BlockBatch;

/* Binary search for a block's first row. Each row and each entry is one unit of work. */
static int32_t find_first_row(const mdp_model_data *data, size_t block) {
    int32_t low = 0;
    int32_t high = data->rows;
    while (low < high) {
        int32_t middle = low + (high - low) / 2;
        if ((size_t)data->row_start[middle] + (size_t)middle < block * BUILD_BLOCK_WORK) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static void run_block(void *argument, size_t index) {
    const BlockBatch *batch = argument;
    const mdp_model_data *data = batch->builder->data;
    size_t block = batch->first_block + index;
    batch->run(batch->builder, find_first_row(data, block), find_first_row(data, block + 1));
}

mdp_code builder_for_each_row(Builder *builder, RowRangeFunction *run) {
    const mdp_model_data *data = builder->data;
    size_t work = (size_t)data->row_start[data->rows] + (size_t)data->rows;
    size_t block_count = work / BUILD_BLOCK_WORK + 1;
    for (BlockBatch batch = {builder, run, 0}; batch.first_block < block_count;
         batch.first_block += MAX_PARALLEL_BLOCKS) {
        size_t remaining = block_count - batch.first_block;
        size_t count = remaining < MAX_PARALLEL_BLOCKS ? remaining : MAX_PARALLEL_BLOCKS;
        RETURN_IF_ERROR(check_cancellation(builder->context, work / block_count * count));
        mdp_parallel_for(builder->context, count, run_block, &batch);
    }
    return MDP_OK;
}
