#include "core/solvers/criteria/undiscounted.h"

#include "core/base/error.h"
#include "core/model/convert.h"
#include "core/solvers/criteria/criteria.h"
#include "core/solvers/criteria/handover.h"
#include "core/solvers/driver.h"
#include "core/undiscounted/solution.h"

typedef struct {
    ProgressMonitor *monitor;
    BellmanOperator *bellman;
    mdp_criterion criterion;
    Decomposition decomposition;
    double *start_value;   /* [size] or nullptr for zeros */
    int32_t *start_policy; /* [size] or nullptr */
} UndiscountedRun;

/* Either array may be nullptr, which keeps the previous start. */
static mdp_code import_start(UndiscountedRun *run, const double *value, const int32_t *actions,
                             mdp_error *error) {
    Arena *arena = &run->decomposition.arena;
    const mdp_model *model = run->decomposition.model;
    run->start_value = value ? ARENA_ARRAY(arena, double, model->size) : run->start_value;
    run->start_policy = actions ? ARENA_ARRAY(arena, int32_t, model->size) : run->start_policy;
    RETURN_IF_ERROR(arena_get_status(arena));
    RETURN_IF_ERROR(value ? value_import(model, value, "initial_value", run->start_value, error)
                          : MDP_OK);
    return actions ? policy_import(model, actions, "initial_policy", run->start_policy, error)
                   : MDP_OK;
}

/* Sets the bound of a value that `theta` stopped, from its distance to the exact one. */
static void bound_iterate(const UndiscountedRun *run, mdp_result *result) {
    const Decomposition *decomposition = &run->decomposition;
    double distance = 0;
    for (int32_t state = 0; state < decomposition->model->size; state++) {
        distance =
            max_double(distance, fabs(run->start_value[state] - decomposition->value[state]));
    }
    bool is_proven = decomposition->solution.accuracy == ACCURACY_PROVEN;
    result->error_bound =
        is_proven ? (distance + decomposition->error) * (1 + 4 * DBL_EPSILON) : NAN;
}

static void set_status(const UndiscountedRun *run, mdp_result *result) {
    const Decomposition *decomposition = &run->decomposition;
    Accuracy accuracy =
        decomposition->is_complete ? decomposition->solution.accuracy : ACCURACY_UNKNOWN;
    bool is_accurate = accuracy <= ACCURACY_ESTIMATED &&
                       decomposition->error <=
                           get_accepted_tolerance(run->monitor->settings, decomposition->scale);
    mdp_status complete_status = is_accurate ? MDP_CONVERGED : MDP_PRECISION_LIMIT;
    result->status = decomposition->is_complete ? complete_status : run->monitor->stop_reason;
    result->residual = decomposition->residual;
    result->error_bound = accuracy == ACCURACY_PROVEN ? decomposition->error : NAN;
}

static mdp_code record_iteration(const UndiscountedRun *run, mdp_result *result) {
    const Decomposition *decomposition = &run->decomposition;
    mdp_trace_entry entry = {++result->iterations, result->residual,
                             .error_bound = result->error_bound};
    for (int32_t state = 0; state < decomposition->model->size; state++) {
        double change =
            decomposition->value[state] - (run->start_value ? run->start_value[state] : 0);
        entry.value_change = max_double(entry.value_change, isfinite(change) ? fabs(change) : 0);
    }
    return monitor_record_iteration(run->monitor, entry, run->bellman, decomposition->value,
                                    decomposition->solution.policy);
}

/* Sets *is_finished if `result` needs nothing more. */
static mdp_code run_method(UndiscountedRun *run, const Method *method, mdp_result *result,
                           mdp_error *error, bool *is_finished) {
    bool is_total = run->criterion == MDP_TOTAL;
    mdp_code code =
        solver_run(run->monitor, run->bellman, is_total ? &TOTAL_CRITERION : &AVERAGE_CRITERION,
                   method, result, error);
    if (code == MDP_UNBOUNDED_VALUE || code == MDP_NOT_FINITE) { /* the decomposition decides */
        error->count = 0;
        return MDP_OK;
    }
    *is_finished = code != MDP_OK || !(result->status == MDP_PRECISION_LIMIT ||
                                       (result->status == MDP_CONVERGED && is_total));
    return *is_finished ? code : import_start(run, result->value, result->policy, error);
}

static mdp_code run_stages(UndiscountedRun *run, const Method *method, mdp_result *result,
                           mdp_error *error) {
    const mdp_settings *settings = run->monitor->settings;
    bool is_finished = false;
    RETURN_IF_ERROR(import_start(run, settings->initial_value, settings->initial_policy, error));
    RETURN_IF_ERROR(method ? run_method(run, method, result, error, &is_finished) : MDP_OK);
    if (is_finished) {
        return MDP_OK;
    }
    mdp_code code = decomposition_solve(&run->decomposition, run->criterion, run->start_policy,
                                        settings->tolerance, error);
    if (code == MDP_NOT_FINITE && run->start_policy) { /* it may be only that policy's value */
        error->count = 0;
        code = decomposition_solve(&run->decomposition, run->criterion, nullptr,
                                   settings->tolerance, error);
    }
    if (result->value &&
        (code == MDP_STOPPED || (code == MDP_OK && !run->decomposition.is_complete))) {
        result->status = run->monitor->stop_reason;
        return MDP_OK;
    }
    RETURN_IF_ERROR(code);
    if (result->value && result->status == MDP_CONVERGED) {
        bound_iterate(run, result);
        return MDP_OK;
    }
    mdp_result iterated = *result;
    *result = (mdp_result){.method = iterated.method, .iterations = iterated.iterations};
    mdp_result_free(&iterated);
    set_status(run, result);
    RETURN_IF_ERROR(decomposition_export(&run->decomposition, settings->include, result));
    /* After policy iteration, the decomposition is only the check of its last iteration. */
    bool is_counted = result->iterations == 0 || (method && method->only_sweeps &&
                                                  result->iterations != settings->max_iterations);
    return is_counted ? record_iteration(run, result) : MDP_OK;
}

mdp_code solve_undiscounted(ProgressMonitor *monitor, BellmanOperator *bellman,
                            mdp_criterion criterion, const Method *method, mdp_result *result,
                            mdp_error *error) {
    mdp_model model = bellman->model; /* the average criterion masks the operator's rewards */
    UndiscountedRun run = {monitor, bellman, criterion,
                           .decomposition = {.arena.context = &monitor->context, .model = &model}};
    bool iterates = method->only_sweeps || monitor->settings->method == MDP_POLICY_ITERATION ||
                    (criterion == MDP_AVERAGE && has_wide_states(&model));
    mdp_code code = run_stages(&run, iterates ? method : nullptr, result, error);
    arena_free(&run.decomposition.arena);
    return code;
}
