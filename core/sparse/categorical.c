#include "core/sparse/categorical.h"

#include "core/base/error.h"
#include "core/base/parallel_range.h"

static void write_checkpoints(const CategoricalSampler *sampler, int32_t begin, int32_t end) {
    double sum = 0;
    for (int32_t k = begin; k < end; sum += sampler->probability[k++]) {
        if (k > begin && k % CHECKPOINT_STRIDE == 0) {
            sampler->checkpoints[k / CHECKPOINT_STRIDE] = sum;
        }
    }
}

mdp_code categorical_create(Arena *arena, int32_t count, const int32_t *start,
                            const double *probability, CategoricalSampler *sampler) {
    size_t entries = (size_t)start[count];
    *sampler = (CategoricalSampler){start, probability,
                                    ARENA_ARRAY(arena, double, entries / CHECKPOINT_STRIDE + 1)};
    RETURN_IF_ERROR(arena_get_status(arena));
    size_t work = entries / (size_t)count + 1;
    for (int32_t row = 0; row < count; row++) {
        RETURN_IF_ERROR(poll_cancellation(arena->context, row, work));
        if (start[row + 1] - start[row] > MAX_LINEAR_SEARCH_LENGTH) {
            write_checkpoints(sampler, start[row], start[row + 1]);
        }
    }
    return MDP_OK;
}
