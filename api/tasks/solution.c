/* The result of the iterative tasks: solve, evaluate and learn. */
#include "api/result/sparse_model.h"
#include "api/result/trace.h"
#include "api/tasks/task_context.h"

#include <inttypes.h>

static const struct {
    const char *name, *cause, *advice;
} STATUSES[] = {
    [MDP_CONVERGED] = {"converged", "", ""},
    [MDP_ITERATION_LIMIT] = {"iteration_limit", "The iteration limit was reached",
                             " Raise max_iterations, loosen tolerance or leave method at auto."},
    [MDP_TIME_LIMIT] = {"time_limit", "The time limit was reached",
                        " Raise time_limit, which the server's --max-seconds caps, or reduce the "
                        "problem size."},
    [MDP_PRECISION_LIMIT] = {"precision_limit", "The method reached its floating-point precision",
                             " Loosen tolerance, leave method at auto, or move the discount "
                             "further from 1."},
    [MDP_CANCELLED] = {"cancelled", "The request was cancelled", ""},
};

/* Returns the detail of not_converged, ending with `outcome`. */
static const char *format_detail(TaskContext *task, const char *outcome) {
    const mdp_result *solution = &task->solution;
    ShortString bound = {};
    if (solution->value && isfinite(solution->error_bound)) {
        bound =
            short_string_format(", with the error proven to be within %.3g", solution->error_bound);
    }
    Buffer *detail = &task->detail;
    *detail = (Buffer){.context = &UNBUDGETED_CONTEXT};
    buffer_format(detail, "%s after %" PRId64 " iteration%s%s.%s %s",
                  STATUSES[solution->status].cause, solution->iterations,
                  solution->iterations == 1 ? "" : "s", bound.text,
                  STATUSES[solution->status].advice, outcome);
    return detail->failed ? "" : detail->data;
}

bool task_reject_unconverged(TaskContext *task) {
    const char *outcome = task->solution.value
                              ? "The optimal policy was not found, so nothing was simulated."
                              : "An unfinished finite horizon has no partial result.";
    return errors_set_not_converged(&task->errors, format_detail(task, outcome));
}

mdp_policy task_get_solution_policy(const TaskContext *task) {
    const mdp_result *solution = &task->solution;
    return solution->policy_by_period
               ? (mdp_policy){solution->policy_by_period, .periods = task->problem.horizon}
               : (mdp_policy){solution->policy, .periods = 1};
}

static void add_by_period(TaskContext *task, const char *name, ResultType type, const void *data,
                          size_t period_count) {
    bool is_gathered = task_gathers_periods(task);
    size_t state_count = is_gathered ? task->row_count : (size_t)task->model->states.count;
    if (data) {
        result_add_field(&task->result,
                         (ResultField){name, type, AXIS_ITEM | AXIS_STATE, .data = data,
                                       period_count, state_count * result_get_element_size(type),
                                       .is_gathered = is_gathered});
    }
}

static void add_periods(TaskContext *task) {
    size_t horizon = (size_t)task->problem.horizon;
    add_by_period(task, "policy_by_period", RESULT_ACTION, task->solution.policy_by_period,
                  horizon);
    add_by_period(task, "value_by_period", RESULT_DOUBLE, task->solution.value_by_period,
                  horizon + 1);
    int32_t *steps_to_go = ARENA_ARRAY(&task->result.arena, int32_t, horizon);
    for (size_t period = 0; steps_to_go && period < horizon; period++) {
        steps_to_go[period] = (int32_t)(horizon - period);
    }
    result_add_vector(&task->result, "steps_to_go", RESULT_INT32, steps_to_go, horizon);
}

static void add_summary(TaskContext *task) {
    Result *result = &task->result;
    const mdp_inventory_summary *summary = &task->summary.inventory;
    result_begin_group(result, "summary", RESULT_OBJECT);
    result_add_number(result, "reorder_point", summary->reorder_point[0]);
    result_add_number(result, "order_up_to", summary->order_up_to[0]);
    result_add_number(result, "fill_rate", summary->fill_rate);
    result_add_number(result, "cost_per_period", summary->cost_per_period);
    result_add_boolean(result, "bound_binding", summary->bound_binding);
    if (task->problem.criterion == MDP_FINITE) {
        size_t horizon = (size_t)task->problem.horizon;
        result_add_vector(result, "reorder_point_by_period", RESULT_DOUBLE, summary->reorder_point,
                          horizon);
        result_add_vector(result, "order_up_to_by_period", RESULT_DOUBLE, summary->order_up_to,
                          horizon);
    }
    result_end_group(result);
}

static void add_by_pair(TaskContext *task, const char *name, ResultType type, const void *data) {
    const mdp_model *model = task->problem.models[0];
    if (data) {
        result_add_field(&task->result,
                         (ResultField){name, type, AXIS_STATE | AXIS_PAIR, .data = data,
                                       .first_pair = model->first_pair, model->action});
    }
}

static void add_extras(TaskContext *task) {
    const mdp_result *solution = &task->solution;
    add_by_pair(task, "q", RESULT_DOUBLE, solution->q);
    add_by_pair(task, "optimal_actions", RESULT_BOOLEAN, solution->optimal);
    result_add_by_state(&task->result, "occupancy", RESULT_DOUBLE, solution->occupancy);
    if (task->options.include & MDP_INCLUDE_CONDITION) {
        result_add_number(&task->result, "condition", solution->condition);
    }
    if (solution->chain) {
        result_begin_group(&task->result, "policy_chain", RESULT_OBJECT);
        result_add_policy_chain(&task->result, solution->chain, task->model->index_base);
        task_add_uniformized_discount(task);
        result_end_group(&task->result);
    }
    if (task->marginals) {
        result_add_marginals(&task->result, task->model->program, task->marginals);
    }
}

/* For a log: how often it shows the action that is chosen, or evaluated, in each state. */
static void add_observation_counts(TaskContext *task) {
    const ApiModel *model = task->model;
    const int32_t *policy =
        task->kind == TASK_EVALUATE ? task->policies->actions : task->solution.policy;
    if (!model->log.pairs || !policy) {
        return;
    }
    int64_t *counts = ARENA_ARRAY(&task->result.arena, int64_t, (size_t)model->states.count);
    for (int32_t state = 0; counts && state < model->states.count; state++) {
        counts[state] = model_get_observation_count(model, state, policy[state]);
    }
    result_add_by_state(&task->result, "observation_counts", RESULT_INT64, counts);
}

static void add_solution_fields(TaskContext *task) {
    Result *result = &task->result;
    const mdp_result *solution = &task->solution;
    result_add_string(result, "status", STATUSES[solution->status].name);
    result_add_by_state(result, task->kind == TASK_EVALUATE ? "improved_policy" : "policy",
                        RESULT_ACTION, solution->policy);
    result_add_by_state(result, "value", RESULT_DOUBLE, solution->value);
    result_add_by_state(result, "gain", RESULT_DOUBLE, solution->gain);
    result_add_by_state(result, "improvement", RESULT_DOUBLE, solution->improvement);
    add_observation_counts(task);
    if (task->options.allow_infinite) {
        task_add_infinite_states(task);
    }
    if (task->problem.criterion == MDP_FINITE) {
        add_periods(task);
    }
    if (task->summary.is_present) {
        add_summary(task);
    }
    result_add_number(result, "residual", solution->residual);
    result_add_number(result, "error_bound", solution->error_bound);
    task_add_criterion(task);
    result_add_string(result, "method", choice_get_name(METHOD_CHOICES, (int)solution->method));
    result_add_integer(result, "iterations", solution->iterations);
    add_extras(task);
    result_add_trace(result, solution->trace, (size_t)solution->trace_length);
    task_add_common_fields(task);
}

/* These need further solving, so they are skipped after a timeout or a cancellation. */
static bool compute_policy_statistics(TaskContext *task) {
    if (task->solution.status == MDP_CANCELLED || task->solution.status == MDP_TIME_LIMIT) {
        return true;
    }
    mdp_policy policy =
        task->kind == TASK_EVALUATE ? task->policies[0] : task_get_solution_policy(task);
    return task->options.include & INCLUDE_MARGINALS
               ? task_compute_marginals(task, &policy)
               : template_summarize(task->context, task->model, &task->problem, &policy,
                                    &task->summary, &task->errors);
}

/* A sampling method has no tolerance: it is complete once it has run its steps. */
static bool is_complete(const mdp_result *solution) {
    bool is_sampled = solution->method == MDP_TD0 || solution->method == MDP_Q_LEARNING;
    return solution->status == MDP_CONVERGED ||
           (is_sampled && solution->status == MDP_ITERATION_LIMIT);
}

static void add_problem_details(TaskContext *task) {
    const char *outcome = "The best result so far is under partial; allow_partial makes it a 200.";
    result_add_string(&task->result, "type", "/openapi.json#not_converged");
    result_add_string(&task->result, "title", "Not converged");
    result_add_integer(&task->result, "status", 422);
    result_add_string(&task->result, "code", "not_converged");
    result_add_string(&task->result, "detail", format_detail(task, outcome));
}

bool task_add_solution(TaskContext *task) {
    if (!task->solution.value) {
        return task_reject_unconverged(task);
    }
    RETURN_UNLESS(task_check_infinite_states(task) && compute_policy_statistics(task));
    task->is_unconverged = !is_complete(&task->solution);
    if (task->is_unconverged && !task->options.allow_partial) {
        add_problem_details(task);
        result_begin_group(&task->result, "partial", RESULT_OBJECT);
        add_solution_fields(task);
        result_end_group(&task->result);
    } else {
        add_solution_fields(task);
    }
    return true;
}
