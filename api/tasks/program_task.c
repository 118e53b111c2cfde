/* What a task does only for a program: building it, and the fields that describe its variables. */
#include "api/tasks/task_context.h"

/* validate needs no discount, but continuous time needs one to uniformize. */
constexpr double PLACEHOLDER_DISCOUNT = 0.5;

bool task_compile_program(TaskContext *task) {
    Program *program = task->model->program;
    if (!program) {
        return !(task->options.include & INCLUDE_MARGINALS) ||
               errors_add_at_field(&task->errors, ERROR_INVALID_FIELD, "include",
                                   "marginals needs the variables of a program. For the share of "
                                   "time in each state, include occupancy.");
    }
    int32_t horizon = (int32_t)fmin(task->options.horizon, INT32_MAX);
    return program_compile(task->context, program, horizon, &task->errors);
}

/* Only what is known to work without rows and measures may be staged. */
static bool allows_stages(const TaskContext *task) {
    unsigned includes = MDP_INCLUDE_Q | MDP_INCLUDE_OPTIMAL_ACTIONS | MDP_INCLUDE_TRACE_VALUES;
    int method = task->options.method;
    bool is_exact = method == MDP_POLICY_ITERATION || method == MDP_DIRECT;
    return !is_exact && task->kind != TASK_LEARN && (task->options.include & ~includes) == 0 &&
           !task_has_field(task, "policy_probabilities") && method != MDP_GAUSS_SEIDEL &&
           method != MDP_IN_PLACE && method != MDP_LINEAR_PROGRAM && method != MDP_TD0;
}

bool task_build_program(TaskContext *task) {
    if (!task->model->program) {
        return true;
    }
    if (task->problem.criterion == MDP_DISCOUNTED && !task_has_field(task, "discount")) {
        task->discount = PLACEHOLDER_DISCOUNT;
    }
    mdp_program_options options = {task->problem.criterion, task->discount,
                                   allows_stages(task) ? MDP_PROGRAM_AUTO : MDP_PROGRAM_EXPLICIT};
    monitor_start(&task->build_monitor, task->context, &task->settings);
    if (!model_build_program(&task->build_monitor.context, task->model, options, &task->errors)) {
        return false;
    }
    task->problem = task->model->program->model_info->problem;
    return true;
}

/* Adds the values of one variable as a JSON array. */
static void add_values(Result *result, const Names *values) {
    Buffer json = {.context = result->arena.context};
    buffer_append_string(&json, "[");
    for (int32_t i = 0; i < values->count; i++) {
        json_write_comma(&json);
        names_write(&json, values, i);
    }
    buffer_append_string(&json, "]");
    ResultString text = result_adopt_buffer(result, &json);
    result_add_field(result, (ResultField){"values", RESULT_JSON, .value.string = text});
}

static void add_variable_list(Result *result, const char *name, const ObjectNames *objects,
                              const mdp_program_variable *variables, bool has_values) {
    result_begin_group(result, name, RESULT_LIST);
    for (int32_t i = 0; i < objects->variable_count; i++) {
        result_begin_group(result, nullptr, RESULT_OBJECT);
        result_add_string(result, "name", variables[i].name);
        if (has_values) {
            add_values(result, &objects->values[i]);
        }
        result_end_group(result);
    }
    result_end_group(result);
}

void result_add_variables(Result *result, const Program *program) {
    result_begin_group(result, "variables", RESULT_OBJECT);
    add_variable_list(result, "state", &program->states, program->info->state_variables, true);
    add_variable_list(result, "decision", &program->actions, program->info->decisions, false);
    result_end_group(result);
}

bool task_compute_marginals(TaskContext *task, const mdp_policy *policy) {
    const Program *program = task->model->program;
    mdp_error error;
    double *shares = nullptr;
    mdp_code code = mdp_program_compute_marginals(task->context, program->built, policy,
                                                  task->start, &shares, &error);
    task->marginals = code == MDP_OK ? shares : nullptr;
    return code == MDP_STOPPED || task_check_status(task, code, &error);
}

/* Returns the shares that follow those of these variables. */
static const double *add_shares(Result *result, const ObjectNames *objects,
                                const mdp_program_variable *variables, const double *shares) {
    for (int32_t i = 0; i < objects->variable_count; i++) {
        size_t count = (size_t)variables[i].value_count;
        result_begin_group(result, variables[i].name, RESULT_OBJECT);
        add_values(result, &objects->values[i]);
        result_add_vector(result, "shares", RESULT_DOUBLE, shares, count);
        result_end_group(result);
        shares += count;
    }
    return shares;
}

void result_add_marginals(Result *result, const Program *program, const double *shares) {
    result_begin_group(result, "marginals", RESULT_OBJECT);
    shares = add_shares(result, &program->states, program->info->state_variables, shares);
    add_shares(result, &program->actions, program->model_info->decisions, shares);
    result_end_group(result);
}

void task_add_uniformized_discount(TaskContext *task) {
    if (task->problem.discount != task->discount) {
        result_add_number(&task->result, "discount", task->problem.discount);
    }
}
