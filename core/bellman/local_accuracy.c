#include "core/bellman/local_accuracy.h"

#include "core/bellman/explicit_backup.h"
#include "core/graph/components.h"
#include "core/linalg/vector.h"

#include <float.h>

/* Below this magnitude, rounding errors are subnormal and so no longer relative. */
static constexpr double MIN_NORMAL_MAGNITUDE = DBL_MIN / DBL_EPSILON;

typedef struct {
    const BellmanOperator *bellman;
    const int32_t *policy;
    const double *value, *next_magnitude;
    double limit; /* only states below it are processed */
    double *result;
} StatePass;

typedef struct {
    const TieTest *ties;
    const int32_t *policy;
    bool is_strict;
} AccuracyPass;

static size_t get_policy_work(const mdp_model *model) {
    return ((size_t)model->transitions / (size_t)model->first_pair[model->size] + 4) *
           (size_t)model->size;
}

/* A value near the largest one has no significant cancellation, so its row need not be read. */
static ReductionStats compute_magnitude_range(const void *argument, int32_t begin, int32_t end) {
    const StatePass pass = *(const StatePass *)argument;
    for (int32_t state = begin; state < end; state++) {
        double magnitude = fabs(pass.value[state]);
        pass.result[state] =
            magnitude < pass.limit
                ? compute_pair_magnitude(pass.bellman, pass.policy[state], pass.next_magnitude)
                : magnitude;
    }
    return REDUCTION_IDENTITY;
}

void compute_backup_magnitudes(const BellmanOperator *bellman, const int32_t *policy,
                               const double *value, double max_abs_value,
                               const double *next_magnitude, double *magnitude) {
    StatePass pass = {
        bellman,  policy, value, next_magnitude, max_abs_value / MAX_IGNORED_CANCELLATION,
        magnitude};
    parallel_reduce(bellman->context, bellman->model.size, 2 * (size_t)bellman->model.size,
                    compute_magnitude_range, &pass);
}

/* Sweeps in alternating directions until no magnitude doubles. */
void compute_stationary_magnitudes(const BellmanOperator *bellman, const int32_t *policy,
                                   const double *value, double *magnitude) {
    int32_t size = bellman->model.size;
    double limit = 0;
    for (int32_t state = 0; state < size; state++) {
        magnitude[state] = fabs(value[state]);
        limit = max_double(limit, magnitude[state] / MAX_IGNORED_CANCELLATION);
    }
    bool has_grown = true;
    for (int sweep = 0; has_grown && sweep < MAX_MAGNITUDE_SWEEPS; sweep++) {
        has_grown = false;
        for (int32_t i = 0; i < size; i++) {
            int32_t state = sweep % 2 == 0 ? i : size - 1 - i;
            if (magnitude[state] < limit || limit == 0) {
                double updated = compute_pair_magnitude(bellman, policy[state], magnitude);
                has_grown |= updated > 2 * magnitude[state];
                magnitude[state] = max_double(magnitude[state], updated);
            }
        }
    }
}

static ReductionStats count_inaccurate_states(const void *argument, int32_t begin, int32_t end) {
    const AccuracyPass *pass = argument;
    const TieTest *ties = pass->ties;
    ReductionStats stats = REDUCTION_IDENTITY;
    for (int32_t state = begin; state < end && stats.count == 0; state++) {
        double residual = fabs(ties->backed_up[state] - ties->value[state]);
        double allowed = resolve_tolerance(ties->tolerance, ties->magnitude[state]) / ties->horizon;
        if (residual <= allowed && !pass->is_strict) {
            continue;
        }
        double magnitude =
            compute_pair_magnitude(ties->bellman, pass->policy[state], ties->magnitude);
        double rounding = bellman_bound_rounding(ties->bellman, magnitude + MIN_NORMAL_MAGNITUDE);
        stats.count += residual > max_double(2 * rounding,
                                             min_double(allowed, TIE_ROUNDING_FACTOR * rounding));
    }
    return stats;
}

bool is_locally_accurate(const TieTest *ties, const int32_t *policy, bool is_strict) {
    const mdp_model *model = &ties->bellman->model;
    return parallel_reduce(ties->bellman->context, model->size, get_policy_work(model),
                           count_inaccurate_states, &(AccuracyPass){ties, policy, is_strict})
               .count == 0;
}

/* Sets the value to exactly 0 wherever `policy` never collects a reward. Corrections would only
 * approach 0, and so never be accurate relative to it. */
static mdp_code clear_unrewarded_states(const BellmanOperator *bellman, const int32_t *policy,
                                        double *value) {
    const mdp_model *model = &bellman->model;
    bool has_candidate = false;
    for (int32_t state = 0; state < model->size; state++) {
        has_candidate |= value[state] != 0 && model->reward[policy[state]] == 0;
    }
    if (!has_candidate) {
        return MDP_OK;
    }
    SCOPED_ARENA arena = {.context = bellman->context};
    CsrView matrix = create_policy_matrix(&arena, model, policy);
    bool *is_rewarded = ARENA_ZEROS(&arena, bool, model->size); /* by component */
    Components components;
    RETURN_IF_ERROR(components_find(&arena, &matrix, &components));
    for (int32_t i = 0; i < model->size; i++) {
        int32_t state = components.states[i];
        int32_t row = matrix.row[state];
        bool *rewarded = &is_rewarded[components.component_of[state]];
        *rewarded |= model->reward[policy[state]] != 0;
        for (int32_t k = model->rows.start[row]; !*rewarded && k < model->rows.start[row + 1];
             k++) {
            *rewarded = is_rewarded[components.component_of[model->rows.next[k]]];
        }
    }
    for (int32_t state = 0; state < model->size; state++) {
        value[state] = is_rewarded[components.component_of[state]] ? value[state] : 0;
    }
    return MDP_OK;
}

/* Summing differences also cancels the rounding error in the sum of the row's probabilities. */
static double compute_extended_residual(const BellmanOperator *bellman, int32_t pair,
                                        const double *value, long double state_value) {
    const mdp_model *model = &bellman->model;
    const mdp_rows *rows = &model->rows;
    long double sum = 0;
    for (int32_t k = rows->start[model->row[pair]]; k < rows->start[model->row[pair] + 1]; k++) {
        sum += rows->probability[k] * (value[rows->next[k]] - state_value);
    }
    return (double)(model->reward[pair] + bellman->discount * sum -
                    (1.0L - bellman->discount) * state_value);
}

/* Writes the extended-precision residual of each state whose magnitude is below the limit, and 0
 * for the others. `low` and `high` receive the range of those magnitudes, and `max_abs_value` the
 * largest residual. */
static ReductionStats compute_residuals_below(const void *argument, int32_t begin, int32_t end) {
    const StatePass pass = *(const StatePass *)argument;
    const mdp_model *model = &pass.bellman->model;
    /* Summed over the horizon, this relative residual is a small part of the tie window. */
    double negligible = bellman_bound_rounding(pass.bellman, TIE_ROUNDING_FACTOR / 8.0) *
                        (1 - pass.bellman->discount);
    ReductionStats stats = REDUCTION_IDENTITY;
    for (int32_t state = begin; state < end; state++) {
        int32_t pair = pass.policy[state];
        int32_t row = model->row[pair];
        double magnitude = fabs(model->reward[pair]) + fabs(pass.value[state]);
        for (int32_t k = model->rows.start[row]; k < model->rows.start[row + 1]; k++) {
            magnitude += model->rows.probability[k] * fabs(pass.value[model->rows.next[k]]);
        }
        pass.result[state] = 0;
        if (magnitude > MIN_NORMAL_MAGNITUDE && magnitude < pass.limit) {
            double residual =
                compute_extended_residual(pass.bellman, pair, pass.value, pass.value[state]);
            if (fabs(residual) > negligible * magnitude) {
                pass.result[state] = residual;
                reduction_add(&stats, magnitude, residual);
            }
        }
    }
    return stats;
}

/* A linear solve is accurate only relative to its largest right-hand side. So the states are
 * corrected in bands of decreasing magnitude, each with the residuals of the finished bands left
 * out. */
mdp_code evaluate_policy_locally(PolicyEvaluator *evaluator, const int32_t *policy, double *value) {
    const BellmanOperator *bellman = evaluator->bellman;
    const mdp_model *model = &bellman->model;
    RETURN_IF_ERROR(clear_unrewarded_states(bellman, policy, value));
    if (evaluator->linear
            .cache) { /* another policy's factors would spread errors into those zeros */
        evaluator->linear.cache->changed_row_count = model->size;
    }
    SCOPED_ARENA arena = {.context = bellman->context};
    StatePass pass = {bellman, policy, value, .limit = INFINITY,
                      .result = ARENA_ARRAY(&arena, double, model->size)};
    RETURN_IF_ERROR(arena_get_status(&arena));
    double previous_residual = INFINITY;
    for (int round = 0; round < MAX_LOCAL_ROUNDS; round++) {
        RETURN_IF_ERROR(check_cancellation(bellman->context, 4 * get_policy_work(model)));
        ReductionStats stats =
            parallel_reduce(bellman->context, model->size, 4 * get_policy_work(model),
                            compute_residuals_below, &pass);
        double residual = stats.max_abs_value;
        if (residual == 0) {
            break;
        }
        double band_end = stats.high / MAGNITUDE_BAND_RATIO;
        double tolerance = DBL_EPSILON * (1 - bellman->discount) * max_double(stats.low, band_end);
        RETURN_IF_ERROR(evaluator_correct(evaluator, policy, pass.result,
                                          (StoppingCriterion){.tolerance = tolerance}, value,
                                          nullptr));
        /* The correction was small enough to be accurate, or else corrections have stalled. */
        bool is_band_finished =
            residual <= MAX_FINAL_CORRECTION * band_end || !(residual < previous_residual / 2);
        pass.limit = is_band_finished ? band_end : pass.limit;
        previous_residual = is_band_finished ? INFINITY : residual;
    }
    return MDP_OK;
}
