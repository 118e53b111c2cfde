/* The tasks that find an optimal policy. */
#include "core/linalg/vector.h"
#include "core/model/model.h"
#include "core/model/policy.h"
#include "core/simulation/q_learning.h"
#include "core/tasks/infinite_states.h"
#include "core/tasks/task.h"
#include "core/tasks/validation.h"

#include <string.h>

static constexpr unsigned POLICY_ANALYSES =
    MDP_INCLUDE_POLICY_CHAIN | MDP_INCLUDE_CONDITION | MDP_INCLUDE_OCCUPANCY;

/* Copies the policy that the analyses need, with the first action in each infinite state. Occupancy
 * needs every period, and the others only the first. */
static mdp_code copy_optimal_policy(Arena *arena, const mdp_problem *problem,
                                    const mdp_result *result, bool by_period, mdp_policy *policy) {
    int32_t period_count = by_period ? problem->horizon : 1;
    size_t state_count = (size_t)problem->models[0]->states;
    const int32_t *source = by_period ? result->policy_by_period : result->policy;
    int32_t *actions = ARENA_ARRAY(arena, int32_t, (size_t)period_count *state_count);
    RETURN_IF_ERROR(arena_get_status(arena));
    memcpy(actions, source, (size_t)period_count * state_count * sizeof *actions);
    policy_fill_missing_actions(problem, actions, period_count);
    *policy = (mdp_policy){.actions = actions, .periods = period_count};
    return MDP_OK;
}

/* Returns the selected columns of a matrix, which it frees, or nullptr on allocation failure. */
static void *select_columns(const mdp_context *context, void *matrix, size_t row_count,
                            size_t column_count, PeriodSelection selection, size_t size) {
    size_t count = (size_t)selection.count;
    char *selected = mdp_allocate(context, row_count * count, size);
    for (size_t row = 0; selected && row < row_count; row++) {
        gather_elements(selected + row * count * size, (char *)matrix + row * column_count * size,
                        selection.states, count, size);
    }
    mdp_free(matrix);
    return selected;
}

static mdp_code run_solve(Arena *arena, const mdp_problem *problem, const mdp_settings *settings,
                          PeriodSelection selection, mdp_policy *optimal, mdp_result *result,
                          mdp_error *error) {
    const mdp_context *context = arena->context;
    RETURN_IF_ERROR(validate_arguments(problem, nullptr, settings, error));
    RETURN_IF_ERROR(validate_states(problem, selection.states, selection.count, error));
    bool needs_all_periods =
        problem->criterion == MDP_FINITE && settings->include & MDP_INCLUDE_OCCUPANCY;
    RETURN_IF_ERROR(task_run(context, problem, nullptr, settings,
                             needs_all_periods ? (PeriodSelection){} : selection, result, error));
    if (!result->value || !(settings->include & POLICY_ANALYSES)) {
        return MDP_OK;
    }
    RETURN_IF_ERROR(copy_optimal_policy(arena, problem, result, needs_all_periods, optimal));
    if (!needs_all_periods || !selection.states) {
        return MDP_OK;
    }
    size_t horizon = (size_t)problem->horizon;
    size_t states = (size_t)problem->models[0]->states;
    result->value_by_period = select_columns(context, result->value_by_period, horizon + 1, states,
                                             selection, sizeof(double));
    result->policy_by_period = select_columns(context, result->policy_by_period, horizon, states,
                                              selection, sizeof(int32_t));
    return result->value_by_period && result->policy_by_period ? MDP_OK : MDP_OUT_OF_MEMORY;
}

mdp_code mdp_solve_at(const mdp_context *context, const mdp_problem *problem,
                      const mdp_settings *settings, const int32_t *states, int32_t count,
                      mdp_result *result, mdp_error *error) {
    double start_time = mdp_now();
    *result = (mdp_result){};
    SCOPED_ARENA arena = {.context = context};
    mdp_policy optimal = {};
    PeriodSelection selection = {.states = states, .count = count};
    mdp_code code = run_solve(&arena, problem, settings, selection, &optimal, result, error);
    return task_finish(context, problem, &optimal, settings, start_time, code, result, error);
}

mdp_code mdp_solve(const mdp_context *context, const mdp_problem *problem,
                   const mdp_settings *settings, mdp_result *result, mdp_error *error) {
    return mdp_solve_at(context, problem, settings, nullptr, 0, result, error);
}

mdp_code mdp_learn(const mdp_context *context, const mdp_problem *problem,
                   const mdp_settings *settings, mdp_result *result, mdp_error *error) {
    double start_time = mdp_now();
    *result = (mdp_result){};
    mdp_code code = validate_arguments(problem, nullptr, settings, error);
    code = code == MDP_OK ? require_rows(problem, error) : code;
    code = code == MDP_OK ? reject_infinite_rewards(problem, error) : code;
    if (code == MDP_OK) {
        code = q_learning_run(context, problem, nullptr, settings, result, error);
    }
    mdp_policy learned = {.actions = result->policy, .periods = 1};
    return task_finish(context, problem, &learned, settings, start_time, code, result, error);
}
