/* Average reward without rows, by sweeps of relative values. For any value, every state's optimal
 * gain lies between the minimum and the maximum of backup - value (Odoni). These meet unless the
 * optimal gain differs between states, in which case the result is a precision limit. */
#include "core/linalg/vector.h"
#include "core/solvers/criteria/criteria.h"

/* Sweeps without a smaller span before giving up: a long deterministic path takes that many. */
static constexpr int64_t MIN_STALL_ITERATIONS = 1000;
/* Likewise, once the span is down to rounding. */
static constexpr int64_t ROUNDING_STALL_ITERATIONS = 16;

static double get_gain(const Solver *solver) {
    return solver->change.low / 2 + solver->change.high / 2;
}

static void compute_residual(Solver *solver) {
    solver_back_up(solver);
    solver->residual = solver->change.high / 2 - solver->change.low / 2;
    solver->error_bound = solver->residual + solver->rounding;
    vector_combine(solver->context, solver->model->size, 0, solver->gain, 0, solver->value,
                   get_gain(solver));
}

static mdp_code check_convergence(Solver *solver, StepStatus *status) {
    const mdp_settings *settings = solver->settings;
    double scale = max_double(fabs(get_gain(solver)), solver->change.max_abs_reward);
    int64_t stall_iterations = solver->residual <= solver->rounding
                                   ? ROUNDING_STALL_ITERATIONS
                                   : MIN_STALL_ITERATIONS + solver->iterations / 4;
    if (settings->theta > 0 ? reduction_get_norm(&solver->value_change) <= settings->theta
                            : solver->error_bound <= get_target_tolerance(settings, scale)) {
        *status = STEP_CONVERGED;
    } else if (solver_has_stalled(solver, solver->residual, 0.999, stall_iterations)) {
        /* A large reward in a state that the policy avoids must not excuse a large error. */
        double gain_scale = max_double(fabs(get_gain(solver)), min_double(1, scale));
        bool is_accepted = solver->error_bound <= get_accepted_tolerance(settings, gain_scale);
        *status = is_accepted ? STEP_CONVERGED : STEP_PRECISION_LIMIT;
    }
    return MDP_OK;
}

/* The bias is relative to the last state. */
static void finalize_bias(Solver *solver) {
    int32_t size = solver->model->size;
    vector_combine(solver->context, size, 1, solver->value, 0, solver->gain,
                   -solver->value[size - 1]);
    compute_residual(solver);
}

/* It has no policy evaluation, so it serves only methods that sweep. */
const Criterion RELATIVE_VALUE_CRITERION = {.initialize = solver_import_start,
                                            .compute_residual = compute_residual,
                                            .check_convergence = check_convergence,
                                            .finalize = finalize_bias,
                                            .break_ties = solver_break_ties,
                                            .has_gain = true};
