/* The tasks that make at most one call to the core. */
#include "api/tasks/task_context.h"

static bool keep_solution(TaskContext *task, mdp_code code, const mdp_error *error) {
    if (code != MDP_OK) {
        task->solution = (mdp_result){};
    } else if (task->model->program) {
        mdp_program_convert_result(task->model->program->built, &task->solution);
    }
    return task_check_status(task, code, error);
}

bool task_solve(TaskContext *task, mdp_settings settings, const mdp_policy *policy) {
    settings.include |= MDP_INCLUDE_INFINITE_STATES;
    const int32_t *at = task_gathers_periods(task) ? task->at : nullptr;
    int32_t count = at ? (int32_t)task->row_count : 0;
    mdp_error error;
    mdp_code code = policy ? mdp_evaluate_at(task->context, &task->problem, policy, &settings, at,
                                             count, &task->solution, &error)
                           : mdp_solve_at(task->context, &task->problem, &settings, at, count,
                                          &task->solution, &error);
    return keep_solution(task, code, &error);
}

bool solve_execute(TaskContext *task) {
    return task_solve(task, task->settings, nullptr) && task_add_solution(task);
}

bool validate_execute(TaskContext *task) {
    task_add_common_fields(task);
    return task_check_infinite_states(task);
}

bool evaluate_prepare(TaskContext *task) {
    return task_allocate_policies(task, 1) &&
           task_read_policy(task, &task->document, task->policies);
}

bool evaluate_execute(TaskContext *task) {
    return task_solve(task, task->settings, task->policies) && task_add_solution(task);
}

bool learn_execute(TaskContext *task) {
    mdp_error error;
    mdp_code code =
        mdp_learn(task->context, &task->problem, &task->settings, &task->solution, &error);
    return keep_solution(task, code, &error) && task_add_solution(task);
}

bool verify_prepare(TaskContext *task) {
    if (!task_has_field(task, "value")) {
        return errors_add_at_field(
            &task->errors, ERROR_MISSING_FIELD, "value",
            "value is missing. Give the value to check: one number for each state.");
    }
    Shape shape = {1, {(size_t)task->model->states.count}};
    task->value = document_get_numbers(&task->document, "value", shape, "[state]", &task->errors);
    bool has_policy =
        task_has_field(task, "policy") || task_has_field(task, "policy_probabilities");
    return task->value && (!has_policy || evaluate_prepare(task));
}

bool verify_execute(TaskContext *task) {
    mdp_verdict verdict;
    mdp_error error;
    mdp_code code =
        mdp_verify(task->context, &task->problem, task->value, task->policies, &verdict, &error);
    RETURN_UNLESS(task_check_status(task, code, &error));
    task->verdict = verdict;
    Result *result = &task->result;
    result_add_number(result, "residual", verdict.residual);
    result_add_number(result, "span", verdict.span);
    result_add_number(result, "error_bound", verdict.error_bound);
    result_add_number(result, "policy_residual", verdict.policy_residual);
    result_add_by_state(result, "backup", RESULT_DOUBLE, verdict.backup);
    result_add_by_state(result, "greedy_policy", RESULT_ACTION, verdict.greedy_policy);
    task_add_criterion(task);
    task_add_common_fields(task);
    return true;
}
