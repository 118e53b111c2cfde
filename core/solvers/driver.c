#include "core/solvers/driver.h"

#include "core/linalg/vector.h"
#include "core/model/convert.h"

#include <string.h>

static mdp_code check_overflow(const Solver *solver) {
    return value_check(solver->model, &solver->change, solver->value, solver->error);
}

static bool is_at_iteration_limit(const Solver *solver) {
    return solver->iterations > 0 && solver->iterations == solver->settings->max_iterations;
}

static void set_termination_status(Solver *solver, mdp_status status) {
    solver->phase = PHASE_FINISHED;
    solver->status = status;
}

static void advance_phase(Solver *solver, StepStatus status) {
    const Method *method = solver->method;
    if (status == STEP_NEEDS_REFINEMENT) {
        solver->phase = PHASE_REFINEMENT;
        solver->evaluation_work = 0;
    } else if (status == STEP_CONVERGED || status == STEP_PRECISION_LIMIT) {
        set_termination_status(solver,
                               status == STEP_CONVERGED ? MDP_CONVERGED : MDP_PRECISION_LIMIT);
    } else if (solver->phase == PHASE_METHOD && method->is_finished &&
               method->is_finished(solver)) {
        solver->phase = PHASE_POLICY_ITERATION;
    }
}

/* `traced_policy`, unless nullptr, is a buffer for the policy that produced the value. */
static mdp_code run_iteration(Solver *solver, ProgressMonitor *monitor, int32_t *traced_policy) {
    int32_t size = solver->model->size;
    const Criterion *criterion = solver->criterion;
    RETURN_IF_ERROR(solver->phase == PHASE_METHOD ? solver->method->step(solver)
                                                  : criterion->evaluate_policy(solver));
    solver->value_change =
        vector_diff_and_copy(solver->context, size, solver->value, solver->previous_value);
    solver->iterations++;
    if (traced_policy) {
        memcpy(traced_policy, solver->policy, (size_t)size * sizeof *traced_policy);
    }
    criterion->compute_residual(solver);
    RETURN_IF_ERROR(check_overflow(solver));
    mdp_trace_entry entry = {
        .iteration = solver->iterations,
        .residual = solver->residual,
        .error_bound = solver->error_bound,
        .value_change = reduction_get_norm(&solver->value_change),
        .policy_changes = solver->change.count,
    };
    RETURN_IF_ERROR(
        monitor_record_iteration(monitor, entry, solver->bellman, solver->value, traced_policy));
    StepStatus status = STEP_CONTINUE;
    RETURN_IF_ERROR(criterion->check_convergence(solver, &status));
    advance_phase(solver, status);
    return MDP_OK;
}

static mdp_code run_iterations(Solver *solver, ProgressMonitor *monitor) {
    size_t size = (size_t)solver->model->size;
    bool traces_values = solver->settings->include & MDP_INCLUDE_TRACE_VALUES;
    int32_t *traced_policy = traces_values ? ARENA_ARRAY(&solver->arena, int32_t, size) : nullptr;
    RETURN_IF_ERROR(solver->arena.failed ? MDP_OUT_OF_MEMORY : check_overflow(solver));
    memcpy(solver->previous_value, solver->value, size * sizeof(double));
    solver->phase = solver->method->step ? PHASE_METHOD : PHASE_POLICY_ITERATION;
    while (solver->phase != PHASE_FINISHED) {
        if (is_at_iteration_limit(solver)) {
            set_termination_status(solver, MDP_ITERATION_LIMIT);
            break;
        }
        bool should_stop = mdp_should_stop(solver->context, solver->bellman->work);
        mdp_code code = should_stop ? MDP_STOPPED : run_iteration(solver, monitor, traced_policy);
        if (code == MDP_STOPPED) { /* possibly within a step, so the residual is stale */
            set_termination_status(solver, monitor->stop_reason);
            solver->criterion->compute_residual(solver);
        } else if (code != MDP_OK) {
            return code;
        }
    }
    return MDP_OK;
}

static mdp_code export_result(Solver *solver, mdp_result *result) {
    if (solver->criterion->finalize) {
        solver->criterion->finalize(solver);
    }
    RETURN_IF_ERROR(check_overflow(solver));
    TieTest ties = solver_create_tie_test(solver);
    RETURN_IF_ERROR(bellman_export_action_values(&ties, solver->policy, solver->gain,
                                                 solver->settings->include, result));
    RETURN_IF_ERROR(solver->criterion->break_ties(solver));
    result->status = solver->status;
    result->residual = solver->residual;
    result->error_bound = solver->error_bound;
    result->value = value_export(solver->context, solver->model, solver->value);
    result->policy = bellman_export_policy(solver->bellman, solver->policy);
    result->gain =
        solver->gain ? value_export(solver->context, solver->model, solver->gain) : nullptr;
    return result->value && result->policy && (!solver->gain || result->gain) ? MDP_OK
                                                                              : MDP_OUT_OF_MEMORY;
}

static mdp_code run_solver(Solver *solver, ProgressMonitor *monitor, mdp_result *result) {
    size_t size = (size_t)solver->model->size;
    Arena *arena = &solver->arena;
    solver->value = ARENA_ZEROS(arena, double, size);
    solver->previous_value = ARENA_ARRAY(arena, double, size);
    solver->backed_up = ARENA_ARRAY(arena, double, size);
    solver->gain = solver->criterion->has_gain ? ARENA_ZEROS(arena, double, size) : nullptr;
    solver->policy = ARENA_ARRAY(arena, int32_t, size);
    RETURN_IF_ERROR(arena_get_status(arena));
    RETURN_IF_ERROR(solver->criterion->initialize(solver));
    RETURN_IF_ERROR(run_iterations(solver, monitor));
    return export_result(solver, result);
}

mdp_code solver_run(ProgressMonitor *monitor, BellmanOperator *bellman, const Criterion *criterion,
                    const Method *method, mdp_result *result, mdp_error *error) {
    if (!bellman_has_rows(bellman) && (criterion->needs_rows || method->needs_rows)) {
        return error_report(error, MDP_TOO_LARGE, criterion->needs_rows ? "criterion" : "method",
                            "this criterion or method needs a stored transition matrix");
    }
    Solver solver = {
        .context = &monitor->context,
        .monitor = monitor,
        .bellman = bellman,
        .model = &bellman->model,
        .settings = monitor->settings,
        .criterion = criterion,
        .method = method,
        .error = error,
        .arena.context = &monitor->context,
        .evaluator = evaluator_create(bellman),
        .discount = bellman->discount,
        .best_residual = INFINITY,
    };
    PreconditionerCache cache = {{.context = solver.context}, .size = bellman->model.size};
    solver.evaluator.linear.cache = bellman->discount < 1 ? &cache : nullptr;
    mdp_code code = run_solver(&solver, monitor, result);
    result->iterations = solver.iterations;
    if (method->release) {
        method->release(&solver);
    }
    arena_free(&cache.arena);
    arena_free(&solver.arena);
    return code;
}
