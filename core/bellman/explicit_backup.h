/* The state and the backup kernels of the explicit operator. */
#pragma once

#include "core/bellman/operator.h"
#include "core/bellman/policy_matrix_cache.h"

typedef struct {
    BellmanOperator base;
    Arena arena;
    const double *reward;    /* [pairs] in use: that of base.model, or a masked copy */
    double *row_expectation; /* [rows] discount * expected value, if many pairs share each row */
    /* Action elimination. `value_increase` sums the largest increase of the value between
     * successive backups, which bounds that of any Q value. Bounds are stored minus that sum. */
    double *second_best_bound; /* [size] on the Q values of all pairs of a state but the best */
    double *q_upper_bound;     /* [pairs] if rows are long */
    /* For pairs, the increase is summed separately for each window of states that covers a row. */
    uint8_t *window; /* [pairs] the block of the pair's first successor, where its window starts */
    int32_t window_blocks;   /* the most blocks that a row spans */
    double *window_increase; /* [ELIMINATION_BLOCKS] */
    double *previous_value;
    double value_increase, bound_rounding;
    double relative_margin; /* limits the margin of a switch, as a fraction of the Q value */
    double min_action_gap;  /* in the latest backup; 0 if unknown */
    int64_t backup_count;
    PolicyMatrixCache cache; /* the rows of the policy that was last evaluated */
} ExplicitOperator;

/* These three implement the BellmanMethods of the same names. */
ReductionStats explicit_back_up(BellmanOperator *bellman, const double *value, double margin,
                                int32_t *policy, double *backed_up);
ReductionStats explicit_back_up_zero(BellmanOperator *bellman, const double *zeros, int32_t *policy,
                                     double *backed_up);
ReductionStats explicit_compute_policy_residual(BellmanOperator *bellman, const int32_t *policy,
                                                const double *value, double *residual);

/* Discards the bounds on Q values, which hold only for one reward vector. */
void explicit_reset_elimination(ExplicitOperator *explicit);

static inline double compute_pair_q(const mdp_model *model, double discount, int32_t pair,
                                    const double *value) {
    return model->reward[pair] + discount * row_dot(&model->rows, model->row[pair], value);
}

/* The size of the terms of a Q value, given those of the successors' values. */
static inline double compute_pair_magnitude(const BellmanOperator *bellman, int32_t pair,
                                            const double *magnitude) {
    const mdp_model *model = &bellman->model;
    return fabs(model->reward[pair]) +
           bellman->discount * row_dot(&model->rows, model->row[pair], magnitude);
}

/* Returns the backup of one state, for in-place methods, and updates *current_pair like back_up. */
static inline double back_up_state(const mdp_model *model, double discount, const double *value,
                                   double margin, int32_t state, int32_t *current_pair) {
    int32_t best_pair = *current_pair;
    double current_q = compute_pair_q(model, discount, best_pair, value);
    double best = current_q;
    for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
        double q = pair == *current_pair ? current_q : compute_pair_q(model, discount, pair, value);
        best_pair = q > best ? pair : best_pair;
        best = max_double(best, q);
    }
    *current_pair = best - current_q > margin ? best_pair : *current_pair;
    return best;
}

/* The discounted expectation of `value`, the input of the latest backup, under the row of `pair`.
 */
static inline double explicit_get_expectation(const ExplicitOperator *explicit, int32_t pair,
                                              const double *value) {
    const mdp_model *model = &explicit->base.model;
    return explicit->row_expectation
               ? explicit->row_expectation[model->row[pair]]
               : explicit->base.discount * row_dot(&model->rows, model->row[pair], value);
}

/* The Q value of `pair` in the latest backup: -INFINITY if it is masked. */
static inline double explicit_get_q(const ExplicitOperator *explicit, int32_t pair,
                                    const double *value) {
    return explicit->reward[pair] + explicit_get_expectation(explicit, pair, value);
}

/* Whether a stored bound proves that its Q values in the latest backup are below `threshold`. */
static inline bool explicit_is_eliminated(const ExplicitOperator *explicit, double bound,
                                          double threshold) {
    return bound + (explicit->value_increase + explicit->bound_rounding) < threshold;
}

/* An upper bound on the Q value of `pair` in the latest backup, up to `bound_rounding`. */
static inline double explicit_get_pair_bound(const ExplicitOperator *explicit, int32_t pair) {
    return explicit->q_upper_bound[pair] + explicit->window_increase[explicit->window[pair]];
}
