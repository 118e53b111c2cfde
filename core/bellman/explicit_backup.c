#include "core/bellman/explicit_backup.h"

#include "core/linalg/vector.h"

#include <string.h>

typedef enum {
    KERNEL_ZERO,        /* the value is 0, so Q is the reward */
    KERNEL_SHARED_ROWS, /* expectations are precomputed by row */
    KERNEL_PLAIN,
    KERNEL_ELIMINATE_STATES, /* skips a state whose current pair is proven best */
    KERNEL_ELIMINATE_PAIRS,  /* also skips single pairs */
} Kernel;

/* Each block copies this, which tells the compiler that no store in its loop changes it. */
typedef struct {
    ExplicitOperator explicit;
    const double *value;
    double margin;
    int32_t *policy;
    double *result;
} BackupPass;

typedef struct {
    int32_t best_pair;
    double best, second_best, current;
} Ranking;

/* Forces inlining, so that `kernel` is a compile-time constant. */
#define SPECIALIZED [[gnu::always_inline]] static inline

SPECIALIZED double compute_q(Kernel kernel, const BackupPass *pass, int32_t pair) {
    const ExplicitOperator *explicit = &pass->explicit;
    const mdp_model *model = &explicit->base.model;
    switch (kernel) {
    case KERNEL_ZERO:
        return explicit->reward[pair];
    case KERNEL_SHARED_ROWS:
        return explicit->reward[pair] + explicit->row_expectation[model->row[pair]];
    default:
        return explicit->reward[pair] +
               explicit->base.discount * row_dot(&model->rows, model->row[pair], pass->value);
    }
}

SPECIALIZED double compute_current_q(Kernel kernel, const BackupPass *pass, int32_t state) {
    const ExplicitOperator *explicit = &pass->explicit;
    const PolicyMatrixCache *cache = &explicit->cache;
    int32_t pair = pass->policy[state];
    if (kernel == KERNEL_ELIMINATE_STATES && cache->source_row &&
        cache->source_row[state] == explicit->base.model.row[pair]) {
        double expectation = row_dot(&cache->rows, cache->row[state], pass->value);
        return explicit->reward[pair] + explicit->base.discount * expectation;
    }
    return compute_q(kernel, pass, pair);
}

SPECIALIZED void update_ranking(Ranking *ranking, int32_t pair, double q) {
    /* Branchless, because a branch here is often mispredicted. */
    ranking->best_pair += (pair - ranking->best_pair) & -(int32_t)(q > ranking->best);
    ranking->second_best = max_double(ranking->second_best, min_double(ranking->best, q));
    ranking->best = max_double(ranking->best, q);
}

SPECIALIZED Ranking rank_pairs(Kernel kernel, const BackupPass *pass, int32_t state,
                               int32_t current_pair, double current_q) {
    const ExplicitOperator *explicit = &pass->explicit;
    double *bound = explicit->q_upper_bound;
    bool eliminates = kernel == KERNEL_ELIMINATE_PAIRS;
    Ranking ranking = {current_pair, kernel == KERNEL_SHARED_ROWS ? current_q : -INFINITY,
                       -INFINITY, current_q};
    int32_t end = explicit->base.model.first_pair[state + 1];
    for (int32_t pair = explicit->base.model.first_pair[state]; pair < end; pair++) {
        if (eliminates && pair != current_pair &&
            explicit_get_pair_bound(explicit, pair) + explicit->bound_rounding <
                max_double(ranking.best, current_q)) {
            ranking.second_best =
                max_double(ranking.second_best, explicit_get_pair_bound(explicit, pair));
            continue;
        }
        double q = eliminates && pair == current_pair ? current_q : compute_q(kernel, pass, pair);
        if (eliminates || (kernel == KERNEL_ZERO && bound)) {
            bound[pair] = eliminates ? q - explicit->window_increase[explicit->window[pair]] : q;
        }
        ranking.current = kernel == KERNEL_PLAIN && pair == current_pair ? q : ranking.current;
        if (kernel != KERNEL_SHARED_ROWS &&
            (kernel != KERNEL_ZERO || explicit->second_best_bound)) {
            update_ranking(&ranking, pair, q);
        } else if (q > ranking.best) { /* rarely taken if a state has many pairs */
            ranking = (Ranking){pair, q, -INFINITY, current_q};
        }
    }
    return ranking;
}

SPECIALIZED void select_greedy_pair(Kernel kernel, const BackupPass *pass, int32_t state,
                                    ReductionStats *stats) {
    int32_t current_pair = pass->policy[state];
    double current_q = kernel == KERNEL_PLAIN ? 0 : pass->result[state];
    Ranking ranking = rank_pairs(kernel, pass, state, current_pair, current_q);
    double margin = min_double(pass->margin, pass->explicit.relative_margin * fabs(ranking.best));
    bool switches = ranking.best - ranking.current > margin;
    pass->policy[state] = switches ? ranking.best_pair : current_pair;
    pass->result[state] = ranking.best;
    stats->count += switches;
    if (kernel == KERNEL_PLAIN) {
        stats->min_action_gap =
            min_double(stats->min_action_gap, ranking.best - ranking.second_best);
    } else if (pass->explicit.second_best_bound) {
        pass->explicit.second_best_bound[state] =
            ranking.second_best - pass->explicit.value_increase;
    }
}

SPECIALIZED void prefetch_state(const mdp_model *model, int32_t state) {
    int32_t first = model->first_pair[state];
    int32_t end = model->first_pair[state + 1];
    for (int32_t pair = first; pair < end && pair < first + 16; pair++) {
        int32_t begin = model->rows.start[model->row[pair]];
        __builtin_prefetch(model->rows.probability + begin);
        __builtin_prefetch(model->rows.next + begin);
    }
}

/* Computes each state's current Q value, then all Q values only where another might be higher. */
SPECIALIZED void back_up_chunk(Kernel kernel, const BackupPass *pass, int32_t begin, int32_t end,
                               ReductionStats *stats) {
    const ExplicitOperator *explicit = &pass->explicit;
    bool has_bounds =
        kernel != KERNEL_ZERO && explicit->second_best_bound && explicit->backup_count > 0;
    int32_t undecided[BACKUP_CHUNK_STATES] = {};
    int32_t count = 0;
    for (int32_t state = begin; state < end; state++) {
        if (kernel == KERNEL_PLAIN) {
            select_greedy_pair(kernel, pass, state, stats);
            continue;
        }
        if (kernel == KERNEL_ZERO) {
            pass->policy[state] = explicit->base.model.first_pair[state];
        }
        double q = pass->result[state] = compute_current_q(kernel, pass, state);
        undecided[count] = state;
        count += !(has_bounds &&
                   explicit_is_eliminated(explicit, explicit->second_best_bound[state], q));
    }
    for (int32_t i = 0; i < count; i++) {
        if (kernel == KERNEL_ELIMINATE_STATES && i + BACKUP_PREFETCH_STATES < count) {
            prefetch_state(&explicit->base.model, undecided[i + BACKUP_PREFETCH_STATES]);
        }
        select_greedy_pair(kernel, pass, undecided[i], stats);
    }
    for (int32_t state = begin; state < end; state++) {
        double reward = explicit->reward[pass->policy[state]];
        stats->max_abs_reward = max_double(stats->max_abs_reward, fabs(reward));
        reduction_add(stats, pass->result[state] - pass->value[state], pass->value[state]);
    }
}

#define DEFINE_RANGE_FUNCTION(name, kernel)                                                        \
    static ReductionStats name(const void *argument, int32_t begin, int32_t end) {                 \
        const BackupPass pass = *(const BackupPass *)argument;                                     \
        ReductionStats stats = REDUCTION_IDENTITY;                                                 \
        for (int32_t from = begin; from < end; from += BACKUP_CHUNK_STATES) {                      \
            int32_t to = end - from < BACKUP_CHUNK_STATES ? end : from + BACKUP_CHUNK_STATES;      \
            back_up_chunk(kernel, &pass, from, to, &stats);                                        \
        }                                                                                          \
        return stats;                                                                              \
    }

DEFINE_RANGE_FUNCTION(back_up_zero_range, KERNEL_ZERO)
DEFINE_RANGE_FUNCTION(back_up_shared_range, KERNEL_SHARED_ROWS)
DEFINE_RANGE_FUNCTION(back_up_plain_range, KERNEL_PLAIN)
DEFINE_RANGE_FUNCTION(back_up_eliminating_states, KERNEL_ELIMINATE_STATES)
DEFINE_RANGE_FUNCTION(back_up_eliminating_pairs, KERNEL_ELIMINATE_PAIRS)

static ReductionStats compute_row_expectations(const void *argument, int32_t begin, int32_t end) {
    const BackupPass pass = *(const BackupPass *)argument;
    const BellmanOperator *base = &pass.explicit.base;
    for (int32_t row = begin; row < end; row++) {
        pass.explicit.row_expectation[row] =
            base->discount * row_dot(&base->model.rows, row, pass.value);
    }
    return REDUCTION_IDENTITY;
}

static int32_t get_block(const mdp_model *model, int32_t state) {
    return (int32_t)((int64_t)state * ELIMINATION_BLOCKS / model->size);
}

/* Returns the most blocks that a row spans in `high`. */
static ReductionStats assign_windows(const void *argument, int32_t begin, int32_t end) {
    const ExplicitOperator *explicit = argument;
    const mdp_model *model = &explicit->base.model;
    ReductionStats stats = REDUCTION_IDENTITY;
    for (int32_t pair = begin; pair < end; pair++) {
        const int32_t *start = model->rows.start + model->row[pair];
        int32_t first = get_block(model, model->rows.next[start[0]]);
        explicit->window[pair] = (uint8_t)first;
        stats.high =
            max_double(stats.high, get_block(model, model->rows.next[start[1] - 1]) - first + 1);
    }
    return stats;
}

/* Adds the largest increase within each window, before `previous_value` is updated. */
static void update_window_increases(ExplicitOperator *explicit, const double *value) {
    const BellmanOperator *base = &explicit->base;
    const mdp_model *model = &base->model;
    if (explicit->window_blocks == 0) {
        int32_t pair_count = model->first_pair[model->size];
        explicit->window_blocks =
            (int32_t)parallel_reduce(base->context, pair_count, 16 * (size_t)pair_count,
                                     assign_windows, explicit)
                .high;
    }
    double block_increase[ELIMINATION_BLOCKS];
    for (int32_t block = 0; block < ELIMINATION_BLOCKS; block++) {
        block_increase[block] = -INFINITY;
    }
    for (int32_t state = 0; state < model->size; state++) {
        double *increase = &block_increase[get_block(model, state)];
        *increase = max_double(*increase, value[state] - explicit->previous_value[state]);
    }
    for (int32_t first = 0; first < ELIMINATION_BLOCKS; first++) {
        double increase = block_increase[first];
        for (int32_t block = first;
             block < first + explicit->window_blocks && block < ELIMINATION_BLOCKS; block++) {
            increase = max_double(increase, block_increase[block]);
        }
        explicit->window_increase[first] += isinf(increase) ? 0 : base->discount * increase;
    }
}

static void update_elimination_bounds(ExplicitOperator *explicit, const double *value) {
    const BellmanOperator *base = &explicit->base;
    if (explicit->window) {
        update_window_increases(explicit, value);
    }
    ReductionStats change =
        vector_diff_and_copy(base->context, base->model.size, value, explicit->previous_value);
    double magnitude =
        change.max_abs_value + reduction_get_norm(&change) + fabs(explicit->value_increase);
    for (int32_t block = 0; explicit->window && block < ELIMINATION_BLOCKS; block++) {
        magnitude = max_double(magnitude, change.max_abs_value + reduction_get_norm(&change) +
                                              fabs(explicit->window_increase[block]));
    }
    double rounding = bellman_bound_rounding(base, magnitude);
    for (int32_t block = 0; explicit->window && block < ELIMINATION_BLOCKS; block++) {
        explicit->window_increase[block] += 2 * rounding;
    }
    explicit->value_increase += base->discount * change.high + 2 * rounding;
    explicit->bound_rounding = max_double(explicit->bound_rounding, 4 * rounding);
    if (explicit->backup_count == 0 && explicit->q_upper_bound) { /* `previous_value` was 0 */
        size_t pair_count = (size_t)base->model.first_pair[base->model.size];
        memcpy(explicit->q_upper_bound, explicit->reward, pair_count * sizeof(double));
    }
}

void explicit_reset_elimination(ExplicitOperator *explicit) {
    explicit->backup_count = 0;
    explicit->value_increase = explicit->bound_rounding = 0;
    if (explicit->window) {
        memset(explicit->window_increase, 0, ELIMINATION_BLOCKS * sizeof(double));
    }
    if (explicit->previous_value) {
        memset(explicit->previous_value, 0, (size_t)explicit->base.model.size * sizeof(double));
    }
}

ReductionStats explicit_back_up(BellmanOperator *bellman, const double *value, double margin,
                                int32_t *policy, double *backed_up) {
    ExplicitOperator *explicit = (ExplicitOperator *)bellman;
    const mdp_model *model = &bellman->model;
    RangeFunction *run = back_up_plain_range;
    if (explicit->second_best_bound) {
        update_elimination_bounds(explicit, value);
        run = explicit->q_upper_bound ? back_up_eliminating_pairs : back_up_eliminating_states;
    }
    BackupPass pass = {*explicit, value, margin, policy, backed_up};
    if (explicit->row_expectation) {
        size_t work = (size_t)model->rows.start[model->rows.count];
        parallel_reduce(bellman->context, model->rows.count, work, compute_row_expectations, &pass);
        run = back_up_shared_range;
    }
    ReductionStats stats =
        parallel_reduce(bellman->context, model->size, bellman->work, run, &pass);
    explicit->min_action_gap =
        run == back_up_plain_range && stats.min_action_gap > margin ? stats.min_action_gap : 0;
    explicit->backup_count++;
    return stats;
}

ReductionStats explicit_back_up_zero(BellmanOperator *bellman, const double *zeros, int32_t *policy,
                                     double *backed_up) {
    ExplicitOperator *explicit = (ExplicitOperator *)bellman;
    const mdp_model *model = &bellman->model;
    size_t work = (size_t)model->first_pair[model->size] + (size_t)model->size;
    if (explicit->backup_count > 0) {
        explicit_reset_elimination(explicit);
    }
    explicit->backup_count++;
    return parallel_reduce(bellman->context, model->size, work, back_up_zero_range,
                           &(BackupPass){*explicit, zeros, 0, policy, backed_up});
}

static ReductionStats compute_residual_range(const void *argument, int32_t begin, int32_t end) {
    const BackupPass pass = *(const BackupPass *)argument;
    ReductionStats stats = REDUCTION_IDENTITY;
    for (int32_t state = begin; state < end; state++) {
        int32_t pair = pass.policy[state];
        pass.result[state] = compute_q(KERNEL_PLAIN, &pass, pair) - pass.value[state];
        stats.max_abs_reward = max_double(stats.max_abs_reward, fabs(pass.explicit.reward[pair]));
        reduction_add(&stats, pass.result[state], pass.value[state]);
    }
    return stats;
}

ReductionStats explicit_compute_policy_residual(BellmanOperator *bellman, const int32_t *policy,
                                                const double *value, double *residual) {
    const mdp_model *model = &bellman->model;
    size_t row_work = (size_t)model->transitions / (size_t)model->first_pair[model->size] + 4;
    BackupPass pass = {*(ExplicitOperator *)bellman, value, 0, (int32_t *)policy, residual};
    return parallel_reduce(bellman->context, model->size, row_work * (size_t)model->size,
                           compute_residual_range, &pass);
}
