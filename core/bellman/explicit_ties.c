#include "core/bellman/explicit_ties.h"

#include "core/bellman/explicit_backup.h"

typedef struct {
    const TieTest *ties, *wide_ties;
    const int32_t *policy;
    int32_t *new_policy;
    const double *gain;
    mdp_result *result;
    bool includes_later;
} TiePass;

/* The largest gap that is a tie, from the magnitudes of the two rows alone. A pair with a larger
 * magnitude than the best has more rounding error, but may not lose more than the tolerance. */
static double compute_local_window(const TieTest *ties, int32_t best_pair, int32_t pair,
                                   double distance) {
    const BellmanOperator *bellman = ties->bellman;
    double best_magnitude = compute_pair_magnitude(bellman, best_pair, ties->magnitude);
    double magnitude =
        max_double(best_magnitude, compute_pair_magnitude(bellman, pair, ties->magnitude));
    double rounding = bellman_bound_rounding(bellman, magnitude);
    double tolerance = resolve_tolerance(ties->tolerance, magnitude);
    double error = TIE_ROUNDING_FACTOR * rounding + min_double(ties->unsolved, tolerance);
    double window = rounding + min_double(ties->uncertainty, error) * distance;
    return max_double(bellman_bound_rounding(bellman, best_magnitude),
                      min_double(window, tolerance / ties->horizon));
}

/* Errors in the value cancel where two rows overlap, so any gap between equal rows is real. A pair
 * is not tied if an earlier, better one is not: *rejected_q tracks the best such Q value. */
static inline bool is_within_tolerance(const TieTest *ties, int32_t state, int32_t best_pair,
                                       int32_t pair, double *rejected_q) {
    const ExplicitOperator *explicit = (const ExplicitOperator *)ties->bellman;
    const mdp_model *model = &explicit->base.model;
    double best = ties->backed_up[state];
    double max_gap = ties->rounding + 2 * ties->uncertainty;
    if (explicit->q_upper_bound &&
        explicit_get_pair_bound(explicit, pair) + explicit->bound_rounding < best - max_gap) {
        return false;
    }
    double q = explicit_get_q(explicit, pair, ties->value);
    double gap = best - q;
    if (gap > max_gap || gap <= (ties->magnitude ? 0 : ties->rounding)) {
        return gap <= max_gap;
    }
    double distance = row_compute_distance(&model->rows, model->row[pair], model->row[best_pair]);
    double window = ties->magnitude ? compute_local_window(ties, best_pair, pair, distance)
                                    : ties->rounding + ties->uncertainty * distance;
    bool is_tied =
        (gap <= window && q > *rejected_q) || q >= explicit_get_q(explicit, best_pair, ties->value);
    *rejected_q = is_tied ? *rejected_q : max_double(*rejected_q, q);
    return is_tied;
}

bool explicit_is_tied(const TieTest *ties, int32_t state, int32_t best_pair, int32_t pair) {
    return pair == best_pair ||
           is_within_tolerance(ties, state, best_pair, pair, &(double){-INFINITY});
}

/* Whether action elimination proves that `state` has no tie. */
static inline bool has_unique_best(const TieTest *ties, int32_t state) {
    const ExplicitOperator *explicit = (const ExplicitOperator *)ties->bellman;
    double threshold = ties->backed_up[state] - ties->rounding - 2 * ties->uncertainty;
    return explicit->second_best_bound &&
           explicit_is_eliminated(explicit, explicit->second_best_bound[state], threshold);
}

/* Returns the first pair in [pair, end) of `state` that the global margins do not rule out, or
 * `end`. It skips only where Q values are cheap, and is the inner loop of models with many actions.
 */
static inline int32_t skip_distant_pairs(const TieTest *ties, int32_t state, int32_t pair,
                                         int32_t end) {
    const ExplicitOperator *explicit = (const ExplicitOperator *)ties->bellman;
    const double *expectation = explicit->row_expectation;
    const int32_t *row = explicit->base.model.row;
    double best = ties->backed_up[state];
    double max_gap = ties->rounding + 2 * ties->uncertainty;
    while (expectation && pair < end &&
           best - (explicit->reward[pair] + expectation[row[pair]]) > max_gap) {
        pair++;
    }
    return pair;
}

static bool may_have_ties(const TieTest *ties) {
    return !(((const ExplicitOperator *)ties->bellman)->min_action_gap >
             2 * (ties->rounding + ties->uncertainty));
}

int32_t explicit_find_first_tie(const TieTest *ties, int32_t state, int32_t best_pair,
                                int32_t first_pair) {
    int32_t pair = first_pair < best_pair && !has_unique_best(ties, state) ? first_pair : best_pair;
    pair = skip_distant_pairs(ties, state, pair, best_pair);
    double rejected_q = -INFINITY;
    while (pair < best_pair && !is_within_tolerance(ties, state, best_pair, pair, &rejected_q)) {
        pair++;
    }
    return pair;
}

[[gnu::flatten]] static ReductionStats break_ties_range(const void *argument, int32_t begin,
                                                        int32_t end) {
    const TiePass *pass = argument;
    const int32_t *first_pair = pass->ties->bellman->model.first_pair;
    ReductionStats stats = REDUCTION_IDENTITY;
    for (int32_t state = begin; state < end; state++) {
        int32_t best_pair = pass->new_policy[state];
        pass->new_policy[state] =
            explicit_find_first_tie(pass->ties, state, best_pair, first_pair[state]);
        stats.count += pass->new_policy[state] != best_pair;
    }
    return stats;
}

int64_t explicit_break_ties(const TieTest *ties, int32_t *policy) {
    const BellmanOperator *bellman = ties->bellman;
    if (!may_have_ties(ties)) {
        return 0;
    }
    return parallel_reduce(bellman->context, bellman->model.size, bellman->work / 2,
                           break_ties_range, &(TiePass){.ties = ties, .new_policy = policy})
        .count;
}

[[gnu::flatten]] static ReductionStats count_ambiguous_ties(const void *argument, int32_t begin,
                                                            int32_t end) {
    const TiePass *pass = argument;
    const int32_t *first_pair = pass->ties->bellman->model.first_pair;
    ReductionStats stats = REDUCTION_IDENTITY;
    for (int32_t state = begin; state < end; state++) {
        int32_t best = pass->policy[state];
        int32_t end_pair = pass->includes_later ? first_pair[state + 1] : best;
        int32_t last = has_unique_best(pass->wide_ties, state) ? 0 : end_pair;
        for (int32_t pair = first_pair[state];
             (pair = skip_distant_pairs(pass->wide_ties, state, pair, last)) < last; pair++) {
            stats.count += explicit_is_tied(pass->wide_ties, state, best, pair) &&
                           !explicit_is_tied(pass->ties, state, best, pair);
        }
    }
    return stats;
}

bool explicit_has_ambiguous_ties(const TieTest *ties, const int32_t *policy, double uncertainty,
                                 bool includes_later) {
    const BellmanOperator *bellman = ties->bellman;
    TieTest wide_ties = *ties;
    wide_ties.uncertainty = uncertainty;
    wide_ties.magnitude = nullptr;
    TiePass pass = {
        .ties = ties, .wide_ties = &wide_ties, .policy = policy, .includes_later = includes_later};
    return (ties->magnitude || uncertainty > ties->uncertainty) && may_have_ties(&wide_ties) &&
           parallel_reduce(bellman->context, bellman->model.size, bellman->work,
                           count_ambiguous_ties, &pass)
                   .count > 0;
}

static ReductionStats export_action_range(const void *argument, int32_t begin, int32_t end) {
    const TiePass *pass = argument;
    const ExplicitOperator *explicit = (const ExplicitOperator *)pass->ties->bellman;
    const mdp_model *model = &explicit->base.model;
    for (int32_t state = begin; state < end; state++) {
        double rejected_q = -INFINITY;
        int32_t best = pass->policy[state];
        double gain = pass->gain ? pass->gain[state] : 0;
        for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
            if (pass->result->q) {
                double q = model->reward[pair] +
                           explicit_get_expectation(explicit, pair, pass->ties->value);
                pass->result->q[pair] = model->sense * (q - gain) + 0.0; /* turns -0 into 0 */
            }
            if (pass->result->optimal) {
                pass->result->optimal[pair] =
                    pair == best || is_within_tolerance(pass->ties, state, best, pair, &rejected_q);
            }
        }
    }
    return REDUCTION_IDENTITY;
}

mdp_code explicit_export_action_values(const TieTest *ties, const int32_t *policy,
                                       const double *gain, unsigned include, mdp_result *result) {
    const BellmanOperator *bellman = ties->bellman;
    size_t pair_count = (size_t)bellman->model.first_pair[bellman->model.size];
    bool includes_q = include & MDP_INCLUDE_Q;
    bool includes_optimal = include & MDP_INCLUDE_OPTIMAL_ACTIONS;
    result->q = includes_q ? mdp_allocate(bellman->context, pair_count, sizeof(double)) : nullptr;
    result->optimal =
        includes_optimal ? mdp_allocate(bellman->context, pair_count, sizeof(bool)) : nullptr;
    if ((includes_q && !result->q) || (includes_optimal && !result->optimal)) {
        return MDP_OUT_OF_MEMORY;
    }
    parallel_reduce(bellman->context, bellman->model.size, bellman->work, export_action_range,
                    &(TiePass){.ties = ties, .policy = policy, .gain = gain, .result = result});
    return MDP_OK;
}
