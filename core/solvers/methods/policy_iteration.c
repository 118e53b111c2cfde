/* Inexact policy iteration evaluates each policy only as accurately as the next improvement needs.
 * An evaluation can cost many backups, so the policy is improved further before each one. */
#include "core/graph/dijkstra_initialization.h"
#include "core/solvers/methods/methods.h"
#include "core/solvers/methods/propagation.h"

typedef struct {
    double forcing_term; /* the fraction of its residual that an evaluation may leave */
    double best_residual;
    int32_t stall_iterations; /* since `best_residual` */

    Propagation propagation;
} InexactState;

/* Exact evaluations never lower a value. Inexact ones can, and near discount 1 that can cycle, so
 * each non-monotone step without progress reduces the forcing term. */
static void update_forcing_term(const Solver *solver, InexactState *state) {
    double radius = reduction_get_radius(&solver->change);
    if (solver->iterations <= 2) { /* the first values need not be those of any policy */
        state->forcing_term = MAX_FORCING_TERM;
        state->best_residual = INFINITY;
    }
    if (radius < 0.7 * state->best_residual) {
        state->best_residual = radius;
        state->stall_iterations = 0;
    } else if (++state->stall_iterations > MAX_FORCING_STALL_ITERATIONS ||
               -solver->value_change.low > radius / 4) {
        state->forcing_term /= 4;
    }
}

/* The fewer states changed their action, the likelier the policy is final and worth evaluating
 * fully. */
static double get_evaluation_tolerance(const Solver *solver, const InexactState *state,
                                       double changed_fraction) {
    const ReductionStats *change = &solver->change;
    double scale = max_double(change->max_abs_value, change->max_abs_reward);
    double target = get_target_tolerance(solver->settings, scale) * (1 - solver->discount) / 4;
    double forcing_term = min_double(state->forcing_term, changed_fraction);
    double final_tolerance = max_double(target, solver->rounding / 8);
    double tolerance = forcing_term * reduction_get_radius(change);
    return tolerance > MIN_TOLERANCE_STEP * final_tolerance ? tolerance : final_tolerance;
}

/* Whether the residual is confined to a few states that have just found a better action. */
static bool has_moving_front(const Solver *solver, double changed_fraction) {
    return changed_fraction > 0 && changed_fraction < FEW_POLICY_CHANGES &&
           solver->change.high > FRONT_RESIDUAL_RATIO * fabs(solver->change.low);
}

static mdp_code improve_and_evaluate(Solver *solver, InexactState *state) {
    BellmanOperator *bellman = solver->bellman;
    double changed_fraction =
        solver->iterations == 0 ? 1 : (double)solver->change.count / solver->model->size;
    PropagationStatus status = PROPAGATION_SKIPPED;
    if (has_moving_front(solver, changed_fraction)) {
        size_t max_work = bellman->work + solver->evaluation_work / PROPAGATION_WORK_DIVISOR;
        RETURN_IF_ERROR(propagate_from_residuals(solver, &state->propagation, max_work, &status));
    }
    /* A front that starts this early and keeps moving will cross the whole model. */
    if (status == PROPAGATION_TRUNCATED && solver->iterations == 1 &&
        !model_has_absorbing_state(solver->model)) {
        return propagate_from_goals(solver, &state->propagation, true, &status);
    }
    if (status == PROPAGATION_SKIPPED) {
        double affordable =
            EXTRA_BACKUP_WORK_FRACTION * (double)solver->evaluation_work / (double)bellman->work;
        RETURN_IF_ERROR(solver_repeat_backups(solver, min_double(MAX_EXTRA_BACKUPS, affordable),
                                              solver->change.count / EXTRA_BACKUP_CHANGE_DIVISOR));
    }
    StoppingCriterion stopping = {.tolerance =
                                      get_evaluation_tolerance(solver, state, changed_fraction)};
    size_t start_work = solver->monitor->total_work;
    if (status == PROPAGATION_SKIPPED) {
        RETURN_IF_ERROR(solver_correct_value(solver, stopping));
    } else {
        double *residual = solver->backed_up;
        bellman->methods->compute_policy_residual(bellman, solver->policy, solver->value, residual);
        RETURN_IF_ERROR(evaluator_correct(&solver->evaluator, solver->policy, residual, stopping,
                                          solver->value, nullptr));
    }
    solver->evaluation_work = solver->monitor->total_work - start_work;
    return MDP_OK;
}

static mdp_code step_inexact_policy_iteration(Solver *solver) {
    bool is_first = solver->iterations == 0;
    InexactState *state = solver->method_state =
        is_first ? ARENA_ZEROS(&solver->arena, InexactState, 1) : solver->method_state;
    RETURN_IF_ERROR(arena_get_status(&solver->arena));
    update_forcing_term(solver, state);
    if (is_first && solver->settings->initial_policy) {
        return solver->criterion->evaluate_policy(solver);
    }
    PropagationStatus status = PROPAGATION_SKIPPED;
    if (is_first && !solver->settings->initial_value) {
        RETURN_IF_ERROR(propagate_from_goals(solver, &state->propagation, false, &status));
    }
    return status == PROPAGATION_SKIPPED ? improve_and_evaluate(solver, state) : MDP_OK;
}

const Method POLICY_ITERATION = {.step = nullptr};
const Method INEXACT_POLICY_ITERATION = {.step = step_inexact_policy_iteration};
