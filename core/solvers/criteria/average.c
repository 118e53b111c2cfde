/* Average reward, for the methods that iterate over all states. Policy iteration is Howard's for
 * multichain models: actions are compared by expected next gain, and then by reward plus bias. For
 * any value, every state's optimal gain lies between the minimum and the maximum of backup - value
 * (Odoni). Unless that suffices, the decomposition finishes and proves the result. */
#include "core/base/error.h"
#include "core/bellman/explicit_operator.h"
#include "core/linalg/vector.h"
#include "core/solvers/criteria/criteria.h"
#include "core/solvers/criteria/handover.h"

#include <string.h>

typedef struct {
    double *masked_reward;
    bool is_value_reliable;
} AverageState;

/* Sweeps estimate one gain for all states: the midrange, or 0 if the process can terminate. */
static void estimate_gain(Solver *solver) {
    const ReductionStats *change = &solver->change;
    bool can_terminate = solver->model->size > solver->model->states;
    double gain = can_terminate ? 0 : change->low / 2 + change->high / 2;
    for (int32_t state = 0; state < solver->model->size; state++) {
        solver->gain[state] = gain;
    }
    solver->error_bound = max_double(change->high - gain, gain - change->low) + solver->rounding;
}

static void compute_residual(Solver *solver) {
    const AverageState *average = solver->criterion_state;
    int32_t size = solver->model->size;
    ReductionStats gains = vector_compute_range(size, solver->gain);
    explicit_operator_set_reward(solver->bellman, solver->model->reward);
    bool is_multichain = solver_is_value_exact(solver) &&
                         explicit_operator_mask_by_gain(solver->bellman, solver->value,
                                                        solver->gain, 2, average->masked_reward);
    solver_back_up(solver);
    if (!solver_is_value_exact(solver)) {
        estimate_gain(solver);
    } else if (!is_multichain) {
        solver->error_bound =
            max_double(solver->change.high - gains.low, gains.high - solver->change.low) +
            solver->rounding;
    }
    solver->residual = 0;
    for (int32_t state = 0; state < size; state++) {
        double excess = solver->backed_up[state] - solver->value[state] - solver->gain[state];
        solver->residual = max_double(solver->residual, fabs(excess));
    }
}

/* The bias is relative to the last state, which is the hidden terminal state if there is one. */
static mdp_code evaluate_gain_and_bias(Solver *solver) {
    int32_t size = solver->model->size;
    AverageState *average = solver->criterion_state;
    if (!average->is_value_reliable) { /* each recurrent class would keep its arbitrary offset */
        memset(solver->value, 0, (size_t)size * sizeof(double));
    }
    mdp_code code = solver_evaluate_policy(solver);
    vector_combine(solver->context, size, 1, solver->value, 0, solver->gain,
                   -solver->value[size - 1]);
    ReductionStats bias = vector_compute_range(size, solver->value);
    double max_reward = 0;
    for (int32_t state = 0; state < size; state++) {
        max_reward = max_double(max_reward, fabs(solver->model->reward[solver->policy[state]]));
    }
    average->is_value_reliable =
        reduction_get_norm(&bias) <= MAX_BIAS_RATIO * max_reward &&
        solver->evaluator.final_residual <= MAX_RESIDUAL_RATIO * max_reward;
    return code;
}

static mdp_code initialize_solver(Solver *solver) {
    AverageState *average = solver->criterion_state = ARENA_ARRAY(&solver->arena, AverageState, 1);
    double *reward =
        ARENA_ARRAY(&solver->arena, double, solver->model->first_pair[solver->model->size]);
    RETURN_IF_ERROR(arena_get_status(&solver->arena));
    *average = (AverageState){.masked_reward = reward};
    RETURN_IF_ERROR(solver_import_start(solver));
    RETURN_IF_ERROR(solver_prepare_sweeps(solver));
    estimate_gain(solver);
    return MDP_OK;
}

/* Whether Odoni's bounds prove a stable policy, allowing for the rounding within which it ties. */
static bool is_span_sufficient(const Solver *solver) {
    double error = PROOF_RELATIVE_ERROR * fabs(solver->gain[0]);
    double tolerance = solver->settings->tolerance;
    return solver_is_value_exact(solver) && solver->change.count == 0 &&
           has_wide_states(solver->model) &&
           2 * TIE_ROUNDING_FACTOR * solver->error_bound <=
               (tolerance > 0 ? min_double(tolerance, 8 * error) : 8 * error);
}

static mdp_code check_convergence(Solver *solver, StepStatus *status) {
    const AverageState *average = solver->criterion_state;
    const mdp_settings *settings = solver->settings;
    double scale = max_double(vector_compute_range(solver->model->size, solver->gain).max_abs_value,
                              solver->change.max_abs_reward);
    if (!solver_is_value_exact(solver) && settings->theta > 0 &&
        reduction_get_norm(&solver->value_change) <= settings->theta) {
        *status = STEP_CONVERGED;
    } else if (solver_is_value_exact(solver) && !average->is_value_reliable) {
        *status = STEP_HAND_OVER;
    } else if (should_hand_over(solver, scale)) {
        *status = is_span_sufficient(solver) ? STEP_CONVERGED : STEP_HAND_OVER;
    }
    return MDP_OK;
}

/* Any tied actions attain this gain, and this bias up to a constant in each recurrent class. */
const Criterion AVERAGE_CRITERION = {
    initialize_solver, evaluate_gain_and_bias, compute_residual, check_convergence,
    nullptr,           solver_break_ties,      .has_gain = true, .needs_rows = true};
