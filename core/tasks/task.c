#include "core/tasks/task.h"

#include "core/bellman/explicit_operator.h"
#include "core/bellman/staged_operator.h"
#include "core/model/policy.h"
#include "core/solvers/criteria/criteria.h"
#include "core/solvers/criteria/finite.h"
#include "core/solvers/criteria/undiscounted.h"
#include "core/solvers/driver.h"
#include "core/solvers/methods/methods.h"
#include "core/tasks/infinite_states.h"
#include "core/tasks/policy_analysis.h"

#include <stdcountof.h>

enum {
    DISCOUNTED = 1 << MDP_DISCOUNTED,
    TOTAL = 1 << MDP_TOTAL,
    FINITE = 1 << MDP_FINITE,
    INFINITE_HORIZON = DISCOUNTED | TOTAL | 1 << MDP_AVERAGE,
};

enum { SOLVES = 1, EVALUATES = 2 };

/* MDP_AUTO selects the first entry that applies. Evaluation solves the model of the policy. */
static const struct {
    mdp_method name;
    unsigned tasks, criteria;
    const Method *method;
} METHODS[] = {
    {MDP_INEXACT_POLICY_ITERATION, SOLVES, DISCOUNTED, &INEXACT_POLICY_ITERATION},
    {MDP_POLICY_ITERATION, SOLVES, INFINITE_HORIZON, &POLICY_ITERATION},
    {MDP_MODIFIED_POLICY_ITERATION, SOLVES, INFINITE_HORIZON, &MODIFIED_POLICY_ITERATION},
    {MDP_VALUE_ITERATION, SOLVES, INFINITE_HORIZON, &VALUE_ITERATION},
    {MDP_GAUSS_SEIDEL, SOLVES, INFINITE_HORIZON, &GAUSS_SEIDEL},
    {MDP_LINEAR_PROGRAM, SOLVES, DISCOUNTED, &LINEAR_PROGRAM},
    {MDP_BACKWARD_INDUCTION, SOLVES | EVALUATES, FINITE, nullptr},
    {MDP_DIRECT, EVALUATES, INFINITE_HORIZON | FINITE, &POLICY_ITERATION},
    {MDP_ITERATIVE, EVALUATES, INFINITE_HORIZON | FINITE, &VALUE_ITERATION},
    {MDP_IN_PLACE, EVALUATES, INFINITE_HORIZON | FINITE, &GAUSS_SEIDEL},
    {MDP_TD0, 0, DISCOUNTED | TOTAL, nullptr},
    {MDP_Q_LEARNING, 0, DISCOUNTED | TOTAL, nullptr},
    {MDP_AUTO, 0, INFINITE_HORIZON | FINITE, nullptr},
};

/* The explicit operators of a problem's periods. */
typedef struct {
    PeriodIterator periods;
    BellmanOperator *bellman;
    Arena reward_arena;
    InfiniteMask mask; /* unused if no reward is infinite */
    bool is_mask_stable;
} PeriodOperators;

bool mdp_method_serves(mdp_method method, mdp_criterion criterion) {
    for (size_t i = 0; i < countof(METHODS) && (unsigned)criterion <= MDP_AVERAGE; i++) {
        if (METHODS[i].name == method) {
            return METHODS[i].criteria & 1U << criterion;
        }
    }
    return false;
}

mdp_code task_select_method(mdp_criterion criterion, const mdp_settings *settings, bool evaluates,
                            mdp_method *name, const Method **method, mdp_error *error) {
    bool implies_sweeps = settings->method == MDP_AUTO && evaluates && settings->theta > 0;
    mdp_method requested = implies_sweeps ? MDP_ITERATIVE : settings->method;
    for (size_t i = 0; i < countof(METHODS); i++) {
        if ((requested == MDP_AUTO || requested == METHODS[i].name) &&
            METHODS[i].tasks & (evaluates ? EVALUATES : SOLVES) &&
            METHODS[i].criteria & 1U << criterion) {
            *name = criterion == MDP_FINITE ? MDP_BACKWARD_INDUCTION : METHODS[i].name;
            *method = criterion == MDP_FINITE ? nullptr : METHODS[i].method;
            return MDP_OK;
        }
    }
    return error_add_invalid(error, "method", requested,
                             "method does not apply to this task and criterion");
}

static mdp_code get_period_operator(void *state, int32_t period, BellmanOperator **bellman,
                                    bool *is_new, mdp_error *error) {
    PeriodOperators *operators = state;
    PeriodIterator *periods = &operators->periods;
    const mdp_problem *problem = periods->problem;
    InfiniteMask *mask = &operators->mask;
    RETURN_IF_ERROR(period_iterator_seek(periods, period, is_new, error));
    const mdp_model *model = periods->model;
    if (*is_new) {
        bellman_destroy(&operators->bellman);
        RETURN_IF_ERROR(bellman_create(periods->context, model, problem->discount,
                                       problem->model_count == 1, &operators->bellman));
    }
    if (mask->is_infinite && (*is_new || !operators->is_mask_stable)) {
        arena_free(&operators->reward_arena);
        mask->reward =
            ARENA_ARRAY(&operators->reward_arena, double, model->first_pair[model->size]);
        RETURN_IF_ERROR(arena_get_status(&operators->reward_arena));
        operators->is_mask_stable = !mask_infinite_pairs(model, mask);
        explicit_operator_set_reward(operators->bellman, mask->reward);
    }
    *bellman = operators->bellman;
    return MDP_OK;
}

static mdp_code run_finite_horizon(ProgressMonitor *monitor, PeriodIterator periods,
                                   PeriodSelection selection, mdp_result *result,
                                   mdp_error *error) {
    const mdp_problem *problem = periods.problem;
    SCOPED_ARENA arena = {.context = periods.context};
    PeriodOperators operators = {periods, .reward_arena = arena};
    if (problem_has_infinite_reward(problem)) {
        operators.mask.is_infinite =
            ARENA_ZEROS(&arena, bool, (size_t)problem->models[0]->states + 1);
        RETURN_IF_ERROR(arena_get_status(&arena));
    }
    FiniteProblem finite = {problem->models[problem->model_count - 1],
                            problem->horizon,
                            !periods.policy,
                            get_period_operator,
                            &operators,
                            selection,
                            operators.mask.is_infinite};
    mdp_code code = finite_run(monitor, &finite, result, error);
    if (code == MDP_OK && finite.is_infinite) {
        export_infinite_pairs(problem->models[0], finite.is_infinite, result);
    }
    bellman_destroy(&operators.bellman);
    period_iterator_free(&operators.periods);
    arena_free(&operators.reward_arena);
    monitor_finish(monitor, result);
    return code;
}

/* Every reward of `model` is finite. */
static mdp_code run_criterion(ProgressMonitor *monitor, const mdp_problem *problem,
                              const mdp_model *model, const Method *method, mdp_result *result,
                              mdp_error *error) {
    SCOPED_BELLMAN *bellman = nullptr;
    RETURN_IF_ERROR(bellman_create(&monitor->context, model, problem->discount,
                                   problem->criterion != MDP_AVERAGE, &bellman));
    if (problem->criterion == MDP_DISCOUNTED) {
        return solver_run(monitor, bellman, &DISCOUNTED_CRITERION, method, result, error);
    }
    if (!bellman_has_rows(bellman)) { /* only sweeps serve the average criterion */
        if (!method->only_sweeps) {
            result->method = result->method == MDP_DIRECT ? MDP_ITERATIVE : MDP_VALUE_ITERATION;
            method = &VALUE_ITERATION;
        }
        return solver_run(monitor, bellman, &RELATIVE_VALUE_CRITERION, method, result, error);
    }
    return solve_undiscounted(monitor, bellman, problem->criterion, method, result, error);
}

/* `settings` is that of `monitor`. */
static mdp_code run_infinite_horizon(ProgressMonitor *monitor, PeriodIterator unopened,
                                     mdp_settings *settings, const Method *method,
                                     mdp_result *result, mdp_error *error) {
    [[gnu::cleanup(period_iterator_free)]] PeriodIterator periods = unopened;
    RETURN_IF_ERROR(period_iterator_seek(&periods, 0, &(bool){}, error));
    SCOPED_ARENA arena = {.context = periods.context};
    FiniteSubmodel submodel = {};
    if (problem_has_infinite_reward(periods.problem)) {
        RETURN_IF_ERROR(submodel_create(&arena, periods.model, &submodel));
        RETURN_IF_ERROR(submodel_convert_settings(&arena, &submodel, settings));
    }
    const mdp_model *model = submodel.original ? &submodel.model : periods.model;
    mdp_code code = run_criterion(monitor, periods.problem, model, method, result, error);
    monitor_finish(monitor, result);
    return code == MDP_OK && submodel.original
               ? submodel_convert_result(arena.context, &submodel, result)
               : code;
}

mdp_code task_run(const mdp_context *context, const mdp_problem *problem, const mdp_policy *policy,
                  const mdp_settings *settings, PeriodSelection selection, mdp_result *result,
                  mdp_error *error) {
    const Method *method = nullptr;
    RETURN_IF_ERROR(task_select_method(problem->criterion, settings, policy != nullptr,
                                       &result->method, &method, error));
    bool allows_infinite = settings->include & MDP_INCLUDE_INFINITE_STATES;
    RETURN_IF_ERROR(allows_infinite ? MDP_OK : reject_infinite_rewards(problem, error));
    mdp_settings effective = *settings;
    effective.theta = policy && method && method->only_sweeps ? settings->theta : 0;
    if (policy) { /* the policy's model has no choice of actions */
        effective.include &= ~(unsigned)(MDP_INCLUDE_Q | MDP_INCLUDE_OPTIMAL_ACTIONS);
        effective.initial_policy = nullptr;
    }
    ProgressMonitor monitor;
    monitor_start(&monitor, context, &effective);
    PeriodIterator periods = {.context = &monitor.context, .problem = problem, .policy = policy};
    RETURN_IF_ERROR(method
                        ? run_infinite_horizon(&monitor, periods, &effective, method, result, error)
                        : run_finite_horizon(&monitor, periods, selection, result, error));
    if (problem->criterion != MDP_TOTAL && !problem_has_infinite_reward(problem)) {
        return MDP_OK;
    }
    clear_infinite_actions(problem, selection.states ? selection.count : problem->models[0]->states,
                           result);
    return allows_infinite ? MDP_OK : reject_infinite_values(problem, result, error);
}

mdp_code task_finish(const mdp_context *context, const mdp_problem *problem,
                     const mdp_policy *policy, const mdp_settings *settings, double start_time,
                     mdp_code code, mdp_result *result, mdp_error *error) {
    result->condition = NAN;
    if (code == MDP_OK && result->value) {
        ProgressMonitor monitor;
        monitor_start(&monitor, context, settings);
        monitor.start_time = start_time;
        code = analyze_policy(&monitor.context, problem, policy, settings, result, error);
        if (code == MDP_STOPPED) { /* the solution is valid, but an analysis is missing */
            mdp_free(result->occupancy);
            result->occupancy = nullptr;
            result->status = monitor.stop_reason;
            code = MDP_OK;
        }
    }
    if (code != MDP_OK) {
        mdp_result_free(result);
    }
    return error_finish(error, code);
}

void mdp_result_free(mdp_result *result) {
    for (int32_t i = 0; i < result->trace_length; i++) {
        mdp_free(result->trace[i].value);
        mdp_free(result->trace[i].policy);
    }
    void *arrays[] = {
        result->value,           result->policy,           result->improvement, result->gain,
        result->value_by_period, result->policy_by_period, result->trace,       result->q,
        result->optimal,         result->occupancy};
    for (size_t i = 0; i < countof(arrays); i++) {
        mdp_free(arrays[i]);
    }
    mdp_model_free(result->chain);
    *result = (mdp_result){};
}
