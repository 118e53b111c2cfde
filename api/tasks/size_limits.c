/* Rejects a request before solving, if a lower bound on its result's size exceeds the limit. */
#include "api/tasks/task_context.h"

#include <stdcountof.h>

/* One period of a finite horizon: its arrays, steps_to_go, and two bytes for each encoded element
 * and array. */
static double compute_period_bytes(const TaskContext *task) {
    if (!(task->kind & (TASK_SOLVE | TASK_VALIDATE | TASK_EVALUATE))) {
        return 0;
    }
    bool has_policy = task->kind != TASK_EVALUATE;
    double state_bytes = (double)(sizeof(double) + (has_policy ? sizeof(int32_t) : 0));
    size_t kept_count =
        task_gathers_periods(task) ? task->row_count : (size_t)task->model->states.count;
    return (double)kept_count * state_bytes + (1 + has_policy) * (2 * (double)task->row_count + 2) +
           sizeof(int32_t);
}

bool task_check_size(TaskContext *task) {
    const Options *options = &task->options;
    ModelDescription model = model_describe(task->model);
    bool writes_q = task->kind == TASK_LEARN ||
                    (task->kind != TASK_VALIDATE && (options->include & MDP_INCLUDE_Q));
    bool writes_model = options->include & INCLUDE_SPARSE_MODEL;
    const struct {
        double bytes;
        const char *field, *subject, *advice;
    } sizes[] = {
        {options->horizon * compute_period_bytes(task), "horizon", "This horizon",
         "Shorten it, use a discount in its place"},
        {writes_q && !task->model->program ? 2 * (double)task->row_count * model.actions : 0,
         "include", "q", "Choose some states with at"},
        {writes_model ? 4 * (double)model.transitions : 0, "include", "sparse_model",
         "Leave it out"},
        {(double)options->episodes * sizeof(double), "episodes", "This many episodes", "Use fewer"},
    };
    double limit = (double)task->request.limits.max_memory;
    for (size_t i = 0; i < countof(sizes); i++) {
        if (limit > 0 && sizes[i].bytes > limit) {
            return errors_add_at_field(&task->errors, ERROR_TOO_LARGE, sizes[i].field,
                                       "%s would need more memory than the limit of %.6g MiB. %s, "
                                       "or raise --max-request-memory.",
                                       sizes[i].subject, limit / (1 << 20), sizes[i].advice);
        }
    }
    return options->horizon < INT32_MAX ||
           errors_add_at_field(&task->errors, ERROR_TOO_LARGE, "horizon",
                               "horizon is %.15g, but must be below %d whatever "
                               "--max-request-memory allows. Use a discount or the average "
                               "criterion in its place.",
                               options->horizon, INT32_MAX);
}
