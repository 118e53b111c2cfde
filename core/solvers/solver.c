#include "core/solvers/solver.h"

#include "core/linalg/vector.h"
#include "core/model/convert.h"

double get_target_tolerance(const mdp_settings *settings, double scale) {
    return resolve_tolerance(settings->tolerance, scale > 0 ? scale : 1);
}

double get_accepted_tolerance(const mdp_settings *settings, double scale) {
    return settings->tolerance > 0 ? settings->tolerance : 1e-6 * (scale > 0 ? scale : 1);
}

static void record_backup(Solver *solver, ReductionStats change) {
    solver->change = change;
    solver->has_magnitude = false;
    if (solver->evaluator.linear.cache) {
        solver->evaluator.linear.cache->changed_row_count += change.count;
    }
    solver->residual = reduction_get_norm(&change);
    solver->rounding =
        bellman_bound_rounding(solver->bellman, change.max_abs_value + solver->residual);
    solver->error_bound = NAN;
}

void solver_back_up(Solver *solver) {
    BellmanOperator *bellman = solver->bellman;
    double scale = solver->change.max_abs_value;
    if (solver->discount == 1) { /* a switch caused by rounding can make the policy improper */
        scale = vector_compute_range(solver->model->size, solver->value).max_abs_value;
        scale = 2 * max_double(scale, solver->change.max_abs_reward);
    }
    double margin = bellman_bound_rounding(bellman, scale);
    record_backup(solver, bellman->methods->back_up(bellman, solver->value, margin, solver->policy,
                                                    solver->backed_up));
}

mdp_code solver_import_start(Solver *solver) {
    const mdp_settings *settings = solver->settings;
    BellmanOperator *bellman = solver->bellman;
    const BellmanMethods *methods = bellman->methods;
    if (settings->initial_value) {
        RETURN_IF_ERROR(value_import(solver->model, settings->initial_value, "initial_value",
                                     solver->value, solver->error));
    }
    if (settings->initial_value || !methods->back_up_zero) {
        methods->reset_policy(bellman, solver->policy);
        solver_back_up(solver);
    } else {
        record_backup(solver, methods->back_up_zero(bellman, solver->value, solver->policy,
                                                    solver->backed_up));
    }
    return settings->initial_policy
               ? methods->import_policy(bellman, settings->initial_policy, "initial_policy",
                                        solver->policy, solver->error)
               : MDP_OK;
}

mdp_code solver_prepare_sweeps(Solver *solver) {
    if (!solver->method->only_sweeps || !solver->settings->initial_policy) {
        return MDP_OK;
    }
    mdp_code code =
        solver->settings->initial_value ? MDP_OK : solver->criterion->evaluate_policy(solver);
    solver->criterion->compute_residual(solver);
    return code;
}

mdp_code solver_repeat_backups(Solver *solver, double max_count, int64_t min_changes) {
    for (int64_t count = 1; (double)count <= max_count && solver->change.count > min_changes;
         count++) {
        RETURN_IF_ERROR(check_cancellation(solver->context, solver->bellman->work));
        vector_swap(&solver->value, &solver->backed_up);
        solver_back_up(solver);
    }
    return MDP_OK;
}

mdp_code solver_evaluate_policy(Solver *solver) {
    return evaluator_solve(&solver->evaluator, solver->policy, solver->value, solver->gain);
}

mdp_code solver_correct_value(Solver *solver, StoppingCriterion stopping) {
    double *residual = solver->backed_up;
    vector_combine(solver->context, solver->model->size, 1, residual, -1, solver->value, 0);
    return evaluator_correct(&solver->evaluator, solver->policy, residual, stopping, solver->value,
                             nullptr);
}

TieTest solver_create_tie_test(const Solver *solver) {
    double bound = solver->gain ? NAN : solver->error_bound; /* which would bound only the gain */
    bool is_accurate = solver->status == MDP_CONVERGED || solver->has_magnitude;
    TieTest ties =
        bellman_create_tie_test(solver->bellman, solver->value, solver->backed_up, &solver->change,
                                solver->residual, is_accurate ? bound : 0);
    if (solver->discount < 1) {
        double scale = max_double(solver->change.max_abs_value, solver->change.max_abs_reward);
        ties.magnitude = solver->has_magnitude ? solver->magnitude : nullptr;
        tie_test_limit_loss(&ties, solver->settings->tolerance, scale, 1 / (1 - solver->discount));
    }
    return ties;
}

mdp_code solver_break_ties(Solver *solver) {
    TieTest ties = solver_create_tie_test(solver);
    solver->bellman->methods->break_ties(&ties, solver->policy);
    return MDP_OK;
}

bool solver_has_stalled(Solver *solver, double residual, double factor,
                        int64_t max_stall_iterations) {
    if (residual < factor * solver->best_residual) {
        solver->best_residual = residual;
        solver->best_iteration = solver->iterations;
    }
    return solver->iterations - solver->best_iteration >= max_stall_iterations;
}
bool solver_detect_policy_cycle(Solver *solver) {
    return cycle_detector_add(&solver->cycle_detector, solver->policy, solver->model->size);
}
