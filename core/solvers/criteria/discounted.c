/* Discounted reward. A value with residual r is within r / (1 - discount) of the optimum, and
 * adding a constant to it centers the range of backup - value on 0 (MacQueen, Porteus). */
#include "core/bellman/explicit_ties.h"
#include "core/bellman/local_accuracy.h"
#include "core/linalg/vector.h"
#include "core/solvers/criteria/criteria.h"

#include <string.h>

static double get_shift(const Solver *solver) {
    return reduction_get_center(&solver->change) / (1 - solver->discount);
}

static double get_scale(const Solver *solver, double shift) {
    return max_double(solver->change.max_abs_value + fabs(shift), solver->change.max_abs_reward);
}

static double get_shifted_rounding(const Solver *solver) {
    return solver->rounding + bellman_bound_rounding(solver->bellman, fabs(get_shift(solver)));
}

static double get_unshifted_bound(const Solver *solver) {
    return compute_discounted_bound(solver->discount, solver->residual + solver->rounding);
}

/* The bound is that of the shifted value, which is the one that would be returned. */
static void compute_residual(Solver *solver) {
    solver_back_up(solver);
    double shifted_bound = compute_discounted_bound(
        solver->discount, reduction_get_radius(&solver->change) + get_shifted_rounding(solver));
    solver->error_bound = solver->settings->theta > 0 ? get_unshifted_bound(solver) : shifted_bound;
}

static void shift_to_center(Solver *solver) {
    double shift = get_shift(solver);
    if (shift != 0) {
        vector_combine(solver->context, solver->model->size, 1, solver->value, 0,
                       solver->previous_value, shift);
        compute_residual(solver);
    }
}

static mdp_code initialize_solver(Solver *solver) {
    RETURN_IF_ERROR(solver_import_start(solver));
    return solver_prepare_sweeps(solver);
}

/* Where values are tiny, an improvement may reach only one more state. Backups keep every state's
 * digits and are far cheaper than a local evaluation, so they get an equal share of the work. */
static mdp_code evaluate_policy(Solver *solver) {
    if (solver->phase != PHASE_REFINEMENT) {
        return solver_evaluate_policy(solver);
    }
    if (!bellman_has_rows(solver->bellman)) {
        vector_swap(&solver->value, &solver->backed_up);
        return MDP_OK;
    }
    RETURN_IF_ERROR(solver_repeat_backups(
        solver, (double)solver->evaluation_work / (double)solver->bellman->work, 0));
    size_t start_work = solver->monitor->total_work;
    RETURN_IF_ERROR(evaluate_policy_locally(&solver->evaluator, solver->policy, solver->value));
    solver->evaluation_work = solver->monitor->total_work - start_work;
    return MDP_OK;
}

/* Whether rounding dominates the bound, so that more iterations cannot reduce it. */
static bool is_at_precision_limit(Solver *solver, double scale) {
    double min_bound = compute_discounted_bound(solver->discount, solver->rounding);
    double radius = reduction_get_radius(&solver->change);
    /* Sweeps may need about 1 / (1 - discount) iterations to show any progress. */
    bool is_slow = solver->method->only_sweeps && solver->phase == PHASE_METHOD &&
                   radius > 4 * solver->rounding;
    double stall_iterations = is_slow ? 4 / (1 - solver->discount) : (double)solver->iterations / 4;
    bool has_stalled = solver_has_stalled(solver, radius, 1, 16 + (int64_t)stall_iterations);
    if (min_bound > get_accepted_tolerance(solver->settings, scale) &&
        solver->settings->max_iterations == 0 && solver->iterations >= MAX_UNPROVABLE_ITERATIONS) {
        return true;
    }
    return (min_bound > get_target_tolerance(solver->settings, scale) &&
            solver->residual <= solver->rounding) ||
           (has_stalled && radius <= 8 * min_bound);
}

static StepStatus get_final_status(const Solver *solver) {
    double accepted = get_accepted_tolerance(solver->settings, get_scale(solver, 0));
    return get_unshifted_bound(solver) <= accepted ? STEP_CONVERGED : STEP_PRECISION_LIMIT;
}

static mdp_code compute_magnitudes(Solver *solver) {
    if (!solver->magnitude) {
        solver->magnitude = ARENA_ARRAY(&solver->arena, double, solver->model->size);
        RETURN_IF_ERROR(arena_get_status(&solver->arena));
    }
    compute_stationary_magnitudes(solver->bellman, solver->policy, solver->value,
                                  solver->magnitude);
    solver->has_magnitude = true;
    return MDP_OK;
}

/* Whether the proven error of the value could explain a gap that is too large to count as a tie.
 * A later action cannot win a tie, so it matters only for local accuracy or to list the ties. */
static bool has_ambiguous_ties(const Solver *solver, const TieTest *ties) {
    const mdp_settings *settings = solver->settings;
    bool includes_later = settings->tolerance == 0 || solver->error_bound > settings->tolerance ||
                          settings->include & MDP_INCLUDE_OPTIMAL_ACTIONS;
    double error =
        ties->bellman->discount * max_double(ties->unsolved, ties->horizon * ties->rounding);
    return explicit_has_ambiguous_ties(ties, solver->policy, max_double(ties->uncertainty, error),
                                       includes_later);
}

/* Without rows, refinement is plain backups, whose rounding is local to each state. Returns whether
 * some state's residual is above both the default tolerance and its own rounding, and still falls.
 */
static bool needs_more_backups(Solver *solver) {
    double target = get_target_tolerance(solver->settings, get_scale(solver, 0));
    if (solver->settings->tolerance > 0 || get_unshifted_bound(solver) <= target) {
        return false;
    }
    double relative_rounding = bellman_bound_rounding(solver->bellman, ROWLESS_ROUNDING_FACTOR);
    double max_residual = 0;
    for (int32_t state = 0; state < solver->model->size; state++) {
        double residual = fabs(solver->backed_up[state] - solver->value[state]);
        if (residual > relative_rounding * fabs(solver->value[state])) {
            max_residual = max_double(max_residual, residual);
        }
    }
    if (solver->phase != PHASE_REFINEMENT) {
        solver->best_residual = INFINITY;
    }
    return max_residual > target * (1 - solver->discount) &&
           !solver_has_stalled(solver, max_residual, 1, 16 + (int64_t)(1 / (1 - solver->discount)));
}

/* The global bound is final here. It says nothing about states far below the largest value, unless
 * it meets a tolerance that the caller gave. */
static mdp_code check_local_accuracy(Solver *solver, StepStatus *status) {
    *status = get_final_status(solver);
    if (!bellman_has_rows(solver->bellman)) {
        *status = *status == STEP_CONVERGED && needs_more_backups(solver) ? STEP_NEEDS_REFINEMENT
                                                                          : *status;
        return MDP_OK;
    }
    bool is_local = solver->settings->tolerance == 0 || *status != STEP_CONVERGED;
    RETURN_IF_ERROR(is_local ? compute_magnitudes(solver) : MDP_OK);
    TieTest ties = solver_create_tie_test(solver);
    bool can_iterate = solver->iterations != solver->settings->max_iterations;
    if ((is_local && !is_locally_accurate(&ties, solver->policy, false)) ||
        (can_iterate && has_ambiguous_ties(solver, &ties))) {
        *status = STEP_NEEDS_REFINEMENT;
    }
    return MDP_OK;
}

/* The value is exact for the previous policy, so the residual is what the improvement gains. */
static mdp_code check_refinement(Solver *solver, StepStatus *status) {
    const int32_t *policy = solver->policy;
    RETURN_IF_ERROR(compute_magnitudes(solver));
    TieTest ties = solver_create_tie_test(solver);
    if (solver->change.count == 0 || solver_detect_policy_cycle(solver) ||
        is_locally_accurate(&ties, policy, true) ||
        (is_locally_accurate(&ties, policy, false) && !has_ambiguous_ties(solver, &ties))) {
        *status = get_final_status(solver);
    }
    return MDP_OK;
}

static mdp_code check_convergence(Solver *solver, StepStatus *status) {
    if (solver->phase == PHASE_REFINEMENT) {
        return bellman_has_rows(solver->bellman) ? check_refinement(solver, status)
                                                 : check_local_accuracy(solver, status);
    }
    const mdp_settings *settings = solver->settings;
    if (settings->theta > 0) {
        double change = reduction_get_norm(&solver->value_change);
        if (change <= settings->theta ||
            solver_has_stalled(solver, change, 1, 1000 + solver->iterations / 4)) {
            *status = change <= settings->theta ? STEP_CONVERGED : STEP_PRECISION_LIMIT;
        }
        return MDP_OK;
    }
    if (solver->change.max_abs_reward == 0 && solver->change.max_abs_value > 0) {
        /* A policy without rewards has value 0, which iterations only approach. */
        memset(solver->value, 0, (size_t)solver->model->size * sizeof(double));
        compute_residual(solver);
    }
    if (get_unshifted_bound(solver) > get_target_tolerance(settings, get_scale(solver, 0)) &&
        (solver->error_bound <=
             get_target_tolerance(settings, get_scale(solver, get_shift(solver))) ||
         reduction_get_radius(&solver->change) <= get_shifted_rounding(solver) / 2)) {
        shift_to_center(solver);
    }
    double scale = get_scale(solver, 0);
    bool is_final = get_unshifted_bound(solver) <= get_target_tolerance(settings, scale) ||
                    is_at_precision_limit(solver, scale);
    return is_final ? check_local_accuracy(solver, status) : MDP_OK;
}

static void finalize_value(Solver *solver) {
    if (solver->status != MDP_CONVERGED && solver->settings->theta == 0 && !solver->has_magnitude) {
        shift_to_center(solver);
    }
    solver->error_bound = get_unshifted_bound(solver);
}

const Criterion DISCOUNTED_CRITERION = {initialize_solver,  evaluate_policy, compute_residual,
                                        check_convergence,  finalize_value,  solver_break_ties,
                                        .needs_rows = false};
