#include "core/bellman/explicit_sampler.h"

#include "core/sparse/categorical.h"

typedef struct {
    TransitionSampler base;
    CategoricalSampler rows; /* over model->outcomes if present, else model->rows */
    const int32_t *next;
    const int32_t *row;   /* by pair; nullptr when sampling model->outcomes */
    const double *reward; /* by pair, or by outcome if `row` is nullptr */
} ExplicitSampler;

static inline int32_t get_row(const ExplicitSampler *sampler, int32_t pair) {
    return sampler->row ? sampler->row[pair] : pair;
}

static inline void set_outcome(const ExplicitSampler *sampler, int32_t entry, Transition *result) {
    result->state = sampler->next[entry];
    result->reward = sampler->reward[sampler->row ? result->choice : entry];
}

static void sample_serially(const TransitionSampler *base, Transition *transitions, size_t count) {
    const ExplicitSampler sampler = *(const ExplicitSampler *)base; /* cannot alias the stores */
    for (size_t i = 0; i < count; i++) {
        int32_t row = get_row(&sampler, transitions[i].choice);
        int32_t entry = categorical_sample(&sampler.rows, row, transitions[i].uniform);
        set_outcome(&sampler, entry, &transitions[i]);
    }
}

/* Each level of indirection has its own loop, so that the cache misses in a loop overlap. */
static void sample_pipelined(const TransitionSampler *base, Transition *transitions, size_t count) {
    const ExplicitSampler sampler = *(const ExplicitSampler *)base;
    int32_t rows[MAX_SAMPLE_BATCH];
    PendingSample samples[MAX_SAMPLE_BATCH];
    for (size_t i = 0; i < count; i++) {
        rows[i] = get_row(&sampler, transitions[i].choice);
        __builtin_prefetch(sampler.rows.start + rows[i]);
        __builtin_prefetch(sampler.reward + transitions[i].choice);
    }
    for (size_t i = 0; i < count; i++) {
        samples[i] = categorical_begin_sample(&sampler.rows, rows[i], transitions[i].uniform);
        __builtin_prefetch(sampler.next + samples[i].begin);
    }
    for (size_t i = 0; i < count; i++) {
        int32_t entry = categorical_finish_sample(&sampler.rows, samples[i]);
        set_outcome(&sampler, entry, &transitions[i]);
    }
}

mdp_code explicit_create_sampler(const BellmanOperator *bellman, Arena *arena,
                                 const TransitionSampler **result) {
    ExplicitSampler *sampler = ARENA_ARRAY(arena, ExplicitSampler, 1);
    RETURN_IF_ERROR(arena_get_status(arena));
    const mdp_model *model = &bellman->model;
    bool by_outcome = model->outcomes.count > 0;
    const mdp_rows *rows = by_outcome ? &model->outcomes : &model->rows;
    bool fits_cache = rows->start[rows->count] < MIN_PIPELINED_SAMPLE_NONZEROS;
    *sampler = (ExplicitSampler){.base.sample = fits_cache ? sample_serially : sample_pipelined,
                                 .next = rows->next,
                                 .row = by_outcome ? nullptr : model->row,
                                 .reward = by_outcome ? model->outcome_reward : model->reward};
    *result = &sampler->base;
    return categorical_create(arena, rows->count, rows->start, rows->probability, &sampler->rows);
}
