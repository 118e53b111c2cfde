/* Each method first takes the expectation of a vector for all rows at once, by running the draws
 * backwards, and then looks up the rows of the pairs that it needs. */
#include "core/bellman/staged_operator.h"

#include "core/bellman/explicit_operator.h"
#include "core/model/convert.h"
#include "core/program/staged/staged_model.h"

#include <string.h>

typedef struct {
    BellmanOperator base;
    const mdp_model *pairs;
    const StagedRows *rows;
    Arena arena;
    StagedBuffers buffers;
    /* By row, of the latest backup's value; nullptr once another product has replaced them. */
    const double *backup_expectations;
    RowSelection policy_rows; /* of the latest policy operator */
} StagedOperator;

typedef struct {
    mdp_model pairs;
    double discount;
    const double *expectations, *value;
    const double *backed_up;
    double margin; /* or the largest gap of a tie */
    /* A state's own margin is smaller: `min_margin`, and this fraction of its terms. */
    double min_margin, relative_margin;
    int32_t *policy;
    double *result;
} StatePass;

static StatePass begin_pass(BellmanOperator *bellman, const double *value) {
    StagedOperator *staged = (StagedOperator *)bellman;
    staged->backup_expectations = nullptr;
    return (StatePass){*staged->pairs, bellman->discount,
                       staged_rows_apply(bellman->context, staged->rows, value, staged->buffers),
                       .value = value, .relative_margin = bellman_bound_rounding(bellman, 1)};
}

static inline double get_q(const StatePass *pass, int32_t pair) {
    return pass->pairs.reward[pair] + (pass->discount * pass->expectations[pass->pairs.row[pair]]);
}

/* Whether `pair` is within the margin of a state's `best` Q value. */
static inline bool is_within_margin(const StatePass *pass, int32_t pair, double best) {
    double magnitude = fabs(best) + fabs(pass->pairs.reward[pair]);
    double local_margin = pass->min_margin + (pass->relative_margin * magnitude);
    return !(best - get_q(pass, pair) > min_double(pass->margin, local_margin));
}

static ReductionStats run_over_pairs(const BellmanOperator *bellman, RangeFunction *run,
                                     const StatePass *pass) {
    return parallel_reduce(bellman->context, pass->pairs.size, 2 * (size_t)pass->pairs.pairs, run,
                           pass);
}

static ReductionStats back_up_range(const void *argument, int32_t begin, int32_t end) {
    const StatePass pass = *(const StatePass *)argument;
    ReductionStats stats = REDUCTION_IDENTITY;
    for (int32_t state = begin; state < end; state++) {
        double best = -INFINITY;
        double second = -INFINITY;
        for (int32_t pair = pass.pairs.first_pair[state]; pair < pass.pairs.first_pair[state + 1];
             pair++) {
            double q = get_q(&pass, pair);
            second = max_double(second, min_double(best, q));
            best = max_double(best, q);
        }
        if (!is_within_margin(&pass, pass.policy[state], best)) {
            int32_t pair = pass.pairs.first_pair[state];
            while (get_q(&pass, pair) != best) {
                pair++;
            }
            pass.policy[state] = pair;
            stats.count++;
        }
        pass.result[state] = best;
        reduction_add(&stats, best - pass.value[state], pass.value[state]);
        stats.min_action_gap = min_double(stats.min_action_gap, best - second);
        stats.max_abs_reward =
            max_double(stats.max_abs_reward, fabs(pass.pairs.reward[pass.policy[state]]));
    }
    return stats;
}

static ReductionStats back_up(BellmanOperator *bellman, const double *value, double margin,
                              int32_t *policy, double *backed_up) {
    StatePass pass = begin_pass(bellman, value);
    pass.margin = max_double(0, margin);
    pass.policy = policy;
    pass.result = backed_up;
    ((StagedOperator *)bellman)->backup_expectations = pass.expectations;
    return run_over_pairs(bellman, back_up_range, &pass);
}

static ReductionStats compute_residual_range(const void *argument, int32_t begin, int32_t end) {
    const StatePass pass = *(const StatePass *)argument;
    ReductionStats stats = REDUCTION_IDENTITY;
    for (int32_t state = begin; state < end; state++) {
        pass.result[state] = get_q(&pass, pass.policy[state]) - pass.value[state];
        reduction_add(&stats, pass.result[state], pass.value[state]);
        stats.max_abs_reward =
            max_double(stats.max_abs_reward, fabs(pass.pairs.reward[pass.policy[state]]));
    }
    return stats;
}

static ReductionStats compute_policy_residual(BellmanOperator *bellman, const int32_t *policy,
                                              const double *value, double *residual) {
    StatePass pass = begin_pass(bellman, value);
    pass.policy = (int32_t *)policy;
    pass.result = residual;
    return parallel_reduce(bellman->context, pass.pairs.size, 4 * (size_t)pass.pairs.size,
                           compute_residual_range, &pass);
}

static void apply_policy(void *state, const double *x, double *product) {
    StagedOperator *staged = state;
    staged->backup_expectations = nullptr;
    staged_rows_apply_selection(staged->base.context, staged->rows, &staged->policy_rows, x,
                                staged->buffers, product);
}

static mdp_code create_policy_operator(BellmanOperator *bellman, Arena *arena,
                                       const int32_t *policy, LinearOperator *transitions) {
    StagedOperator *staged = (StagedOperator *)bellman;
    int32_t size = bellman->model.size;
    staged->policy_rows = staged_rows_select(arena, staged->rows, staged->pairs->row, policy, size);
    size_t work = bellman->work - (size_t)staged->pairs->pairs + (size_t)size;
    *transitions = (LinearOperator){size, work, .apply = apply_policy, .state = staged};
    return arena_get_status(arena);
}

/* Without rows, their distance is taken to be the largest possible. */
static StatePass begin_tie_pass(const TieTest *ties, const int32_t *policy) {
    StagedOperator *staged = (StagedOperator *)ties->bellman;
    if (!staged->backup_expectations) {
        staged->backup_expectations = begin_pass(ties->bellman, ties->value).expectations;
    }
    double max_loss = ties->horizon > 0 ? INFINITY : resolve_tolerance(0, 1);
    return (StatePass){*staged->pairs,
                       ties->bellman->discount,
                       staged->backup_expectations,
                       .backed_up = ties->backed_up,
                       .margin = bellman_get_max_tie_gap(ties),
                       .min_margin = min_double(2 * ties->uncertainty, max_loss),
                       .relative_margin = bellman_bound_rounding(ties->bellman, 4),
                       .policy = (int32_t *)policy};
}

static inline bool is_tied(const StatePass *pass, int32_t state, int32_t pair) {
    return pair == pass->policy[state] || is_within_margin(pass, pair, pass->backed_up[state]);
}

static ReductionStats break_ties_in_range(const void *argument, int32_t begin, int32_t end) {
    const StatePass pass = *(const StatePass *)argument;
    ReductionStats stats = REDUCTION_IDENTITY;
    for (int32_t state = begin; state < end; state++) {
        int32_t pair = pass.pairs.first_pair[state];
        while (!is_tied(&pass, state, pair)) {
            pair++;
        }
        stats.count += pair != pass.policy[state];
        pass.policy[state] = pair;
    }
    return stats;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the pass writes to `policy`. */
static int64_t break_ties(const TieTest *ties, int32_t *policy) {
    StatePass pass = begin_tie_pass(ties, policy);
    return run_over_pairs(ties->bellman, break_ties_in_range, &pass).count;
}

static mdp_code export_action_values(const TieTest *ties, const int32_t *policy, const double *gain,
                                     unsigned include, mdp_result *result) {
    const mdp_context *context = ties->bellman->context;
    StatePass pass = begin_tie_pass(ties, policy);
    size_t count = (size_t)pass.pairs.pairs;
    bool has_q = include & MDP_INCLUDE_Q;
    bool has_optimal = include & MDP_INCLUDE_OPTIMAL_ACTIONS;
    result->q = has_q ? mdp_allocate(context, count, sizeof(double)) : nullptr;
    result->optimal = has_optimal ? mdp_allocate(context, count, sizeof(bool)) : nullptr;
    if ((has_q && !result->q) || (has_optimal && !result->optimal)) {
        return MDP_OUT_OF_MEMORY;
    }
    for (int32_t state = 0; state < pass.pairs.size; state++) {
        for (int32_t pair = pass.pairs.first_pair[state]; pair < pass.pairs.first_pair[state + 1];
             pair++) {
            if (result->q) {
                result->q[pair] =
                    (pass.pairs.sense * (get_q(&pass, pair) - (gain ? gain[state] : 0))) + 0;
            }
            if (result->optimal) {
                result->optimal[pair] = is_tied(&pass, state, pair);
            }
        }
    }
    return MDP_OK;
}

static const mdp_model *get_pairs(const BellmanOperator *bellman) {
    return ((const StagedOperator *)bellman)->pairs;
}

static void reset_policy(const BellmanOperator *bellman, int32_t *policy) {
    memcpy(policy, get_pairs(bellman)->first_pair, (size_t)bellman->model.size * sizeof *policy);
}

static mdp_code import_policy(const BellmanOperator *bellman, const int32_t *actions,
                              const char *field, int32_t *policy, mdp_error *error) {
    return policy_import(get_pairs(bellman), actions, field, policy, error);
}

static void export_policy(const BellmanOperator *bellman, const int32_t *policy, int32_t *actions) {
    policy_write(bellman->context, get_pairs(bellman), policy, actions);
}

static void destroy_operator(BellmanOperator *bellman) {
    arena_free(&((StagedOperator *)bellman)->arena);
    mdp_free(bellman);
}

static const BellmanMethods METHODS = {
    .back_up = back_up,
    .compute_policy_residual = compute_policy_residual,
    .create_policy_operator = create_policy_operator,
    .break_ties = break_ties,
    .export_action_values = export_action_values,
    .reset_policy = reset_policy,
    .import_policy = import_policy,
    .export_policy = export_policy,
    .destroy = destroy_operator,
};

mdp_code bellman_create(const mdp_context *context, const mdp_model *model, double discount,
                        bool is_reused, BellmanOperator **bellman) {
    if (model_has_rows(model)) {
        return explicit_operator_create(context, model, model->reward, discount, is_reused,
                                        bellman);
    }
    StagedOperator *staged = mdp_allocate(context, 1, sizeof *staged);
    *bellman = (BellmanOperator *)staged;
    if (!staged) {
        return MDP_OUT_OF_MEMORY;
    }
    const StagedRows *rows = ((const StagedModel *)model)->rows;
    mdp_model header = {model->states, model->size, model->actions, .sense = model->sense};
    size_t work = (size_t)model->pairs + (size_t)(rows->cell_count + (rows->product_count / 4));
    /* After the draws, a term is rounded by the discount, the reward and the final difference. */
    *staged =
        (StagedOperator){{&METHODS, context, header, discount, work, rows->rounding_count + 3},
                         model,
                         rows,
                         .arena = {.context = context}};
    staged->buffers = staged_buffers_allocate(&staged->arena, rows);
    return arena_get_status(&staged->arena);
}
