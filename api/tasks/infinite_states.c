/* States from which every policy has the worst infinite value. The core solves around them, and the
 * request's `at` and `allow_infinite` determine whether they are an error. */
#include "api/tasks/task_context.h"
#include "core/model/policy.h"

static bool is_infinite_state(const TaskContext *task, int32_t state) {
    const mdp_result *solution = &task->solution;
    return isinf(solution->value[state]) || (solution->gain && isinf(solution->gain[state]));
}

static bool has_infinite_reward(const mdp_problem *problem) {
    for (int32_t period = 0; period < problem->model_count; period++) {
        for (int32_t state = 0; state < problem->models[period]->states; state++) {
            if (has_only_infinite_rewards(problem->models[period], state)) {
                return true;
            }
        }
    }
    return false;
}

static void report_infinite_state(TaskContext *task, int32_t state, bool has_infinite_rewards) {
    if (task->errors.count >= MDP_MAX_FAULTS) {
        task->errors.count++;
        return;
    }
    const char *subject = task->kind == TASK_EVALUATE ? "this policy" : "every policy";
    ShortString cause = short_string_format("%s loses without limit from it", subject);
    ErrorCode code = ERROR_UNBOUNDED_VALUE;
    if (has_only_infinite_rewards(task->problem.models[0], state)) {
        cause = (ShortString){"all its rewards are the worst infinity"};
        code = ERROR_NO_ACTION;
    } else if (has_infinite_rewards && task->problem.criterion != MDP_TOTAL) {
        cause = short_string_format("%s risks a state whose rewards are all infinite", subject);
        code = ERROR_NO_ACTION;
    } else if (has_infinite_rewards) {
        cause =
            short_string_format("%s, or risks a state whose rewards are all infinite", cause.text);
    }
    ShortString name = names_format(&task->model->states, state);
    const char *advice =
        task->kind == TASK_SIMULATE
            ? "Start in another state; solve with allow_infinite lists such states."
            : "Set allow_infinite to get null for such states, or name only finite states in at.";
    errors_add(&task->errors, code, (ErrorLocation){.pointer = "", .state = name.text},
               "State %s has no finite value: %s. %s%s", name.text, cause.text, advice,
               code == ERROR_UNBOUNDED_VALUE ? task_get_unbounded_advice(task).text : "");
}

static bool is_reported_infinite(const TaskContext *task, int32_t state) {
    if (task->kind == TASK_VALIDATE) {
        return has_only_infinite_rewards(task->problem.models[0], state);
    }
    return is_infinite_state(task, state) &&
           (task->kind != TASK_SIMULATE || task->start[state] > 0);
}

/* Reports the infinite states whose own rewards are all infinite if `is_cause`, or else the others.
 */
static void report_infinite_states(TaskContext *task, bool is_cause) {
    bool is_first = true;
    bool has_infinite_rewards = false;
    for (size_t row = 0; row < task->row_count; row++) {
        int32_t state = result_get_row_state(&task->result, row);
        if (is_reported_infinite(task, state) &&
            has_only_infinite_rewards(task->problem.models[0], state) == is_cause) {
            has_infinite_rewards |= is_first && has_infinite_reward(&task->problem);
            is_first = false;
            report_infinite_state(task, state, has_infinite_rewards);
        }
    }
}

static void check_null_actions(TaskContext *task) {
    for (int32_t state = 0; state < task->model->states.count; state++) {
        if (task->given_actions[state] != task->policies->actions[state] &&
            !is_infinite_state(task, state)) {
            ShortString name = names_format(&task->model->states, state);
            errors_add(&task->errors, ERROR_INVALID_FIELD,
                       (ErrorLocation){.pointer = "/policy", .state = name.text},
                       "policy is null in state %s, which is neither terminal nor infinite. Name "
                       "an action.",
                       name.text);
            return;
        }
    }
}

bool task_check_infinite_states(TaskContext *task) {
    if (task->given_actions && task->kind == TASK_EVALUATE) {
        check_null_actions(task);
    }
    if (!task->options.allow_infinite) { /* the causes first, then the states that risk them */
        report_infinite_states(task, true);
        report_infinite_states(task, false);
    }
    return !errors_has_any(&task->errors);
}

void task_add_infinite_states(TaskContext *task) {
    bool *is_infinite = ARENA_ARRAY(&task->result.arena, bool, task->row_count);
    for (size_t row = 0; is_infinite && row < task->row_count; row++) {
        is_infinite[row] = is_infinite_state(task, result_get_row_state(&task->result, row));
    }
    result_add_field(&task->result, (ResultField){"infinite_states", RESULT_BOOLEAN, AXIS_STATE,
                                                  .data = is_infinite, .is_gathered = true});
}

bool task_accept_null_actions(TaskContext *task, const mdp_policy *policy) {
    if (!task->options.allow_infinite || !policy->actions || policy->periods > 1) {
        return true;
    }
    size_t count = (size_t)task->model->states.count;
    int32_t *given = ARENA_ARRAY(&task->inputs, int32_t, count);
    CHECK_ALLOCATION(&task->errors, given);
    task->given_actions = memcpy(given, policy->actions, count * sizeof *given);
    policy_fill_missing_actions(&task->problem, (int32_t *)policy->actions, 1);
    return true;
}
