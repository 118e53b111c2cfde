/* The result fields that all tasks share. */
#include "api/result/sparse_model.h"
#include "api/tasks/task_context.h"

void task_add_criterion(TaskContext *task) {
    const mdp_problem *problem = &task->problem;
    result_add_string(&task->result, "criterion",
                      choice_get_name(CRITERION_CHOICES, (int)problem->criterion));
    if (problem->criterion != MDP_AVERAGE) {
        result_add_number(&task->result, "discount", task->discount);
    }
    if (problem->criterion == MDP_FINITE) {
        result_add_integer(&task->result, "horizon", problem->horizon);
    }
}

void result_add_model_description(Result *result, const ApiModel *model) {
    ModelDescription description = model_describe(model);
    result_add_integer(result, "states", description.states);
    result_add_integer(result, "actions", description.actions);
    result_add_integer(result, "pairs", description.pairs);
    result_add_integer(result, "transitions", description.transitions);
    if (description.stages > 0) {
        result_add_integer(result, "stages", description.stages);
    }
    if (description.axes) {
        result_add_string(result, "axes", description.axes);
    }
    if (description.representation) {
        result_add_string(result, "representation", description.representation);
    }
    result_add_string(result, "objective", description.objective);
    result_add_integer(result, "index_base", description.index_base);
    result_add_integer(result, "rows_normalized", description.rows_normalized);
    if (description.censored_rows != MDP_NONE) {
        result_add_integer(result, "censored_rows", description.censored_rows);
    }
}

void task_add_common_fields(TaskContext *task) {
    Result *result = &task->result;
    double solve_seconds = task->kind == TASK_VALIDATE ? 0 : mdp_now() - task->start_time;
    result_add_state_list(result);
    if (task->model->program) {
        result_add_variables(result, task->model->program);
    } else {
        result_add_vector(result, "actions", RESULT_ACTION, nullptr,
                          (size_t)result->actions->count);
    }
    if (task->options.include & INCLUDE_SPARSE_MODEL) {
        result_begin_group(result, "sparse_model", RESULT_OBJECT);
        result_add_sparse_model(result, task->model);
        task_add_uniformized_discount(task);
        result_end_group(result);
    }
    result_begin_group(result, "model", RESULT_OBJECT);
    result_add_model_description(result, task->model);
    result_end_group(result);
    result_begin_group(result, "timing", RESULT_OBJECT);
    result_add_number(result, "queue", round_to_nanoseconds(task->queue_seconds));
    result_add_number(result, "read", round_to_nanoseconds(task->read_seconds));
    result_add_number(result, "solve", round_to_nanoseconds(solve_seconds));
    result_end_group(result);
}
