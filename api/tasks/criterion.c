/* Determines the criterion and the method, and rejects options that conflict with them. */
#include "api/tasks/task_context.h"

#include <stdcountof.h>

static bool reject_field(TaskContext *task, const char *name, const char *detail) {
    return errors_add_at_field(&task->errors, ERROR_INVALID_FIELD, name, "%s", detail);
}

static bool has_horizon(const TaskContext *task) {
    return task->options.horizon > 0 || task->model->has_periods;
}

static mdp_criterion infer_criterion(const TaskContext *task) {
    if (has_horizon(task)) {
        return MDP_FINITE;
    }
    return task->options.discount == 1 ? MDP_TOTAL : MDP_DISCOUNTED;
}

static bool check_horizon(TaskContext *task) {
    double horizon = task->options.horizon;
    int32_t periods = task->model->model_count;
    if (task->kind & (TASK_VERIFY | TASK_LEARN)) {
        return errors_add(&task->errors, ERROR_INVALID_FIELD, (ErrorLocation){.pointer = ""},
                          "This model changes by period, which %s cannot take. Send one "
                          "period's model, or use solve or evaluate.",
                          task_get_name(task));
    }
    if (!has_horizon(task)) {
        return errors_add_at_field(&task->errors, ERROR_MISSING_FIELD, "horizon",
                                   "The finite criterion needs horizon, the number of periods.");
    }
    if (task->model->has_periods && horizon > 0 && horizon != periods) {
        return errors_add_at_field(
            &task->errors, ERROR_INVALID_FIELD, "horizon",
            "horizon is %.15g, but the model has %d periods. To solve all of them, leave horizon "
            "out; for another horizon, give the model that many periods.",
            horizon, periods);
    }
    return true;
}

static bool require_discount(TaskContext *task) {
    if (task_has_field(task, "discount") || task->kind == TASK_VALIDATE) {
        return true;
    }
    return errors_add_at_field(&task->errors, ERROR_MISSING_FIELD, "discount",
                               "discount is missing. Give a factor below 1, such as 0.95 (1 / (1 + "
                               "r) for an interest rate r)%s.",
                               task->kind & (TASK_VERIFY | TASK_LEARN)
                                   ? ""
                                   : "; or 1 for the total reward; or a horizon; or \"criterion\": "
                                     "\"average\"");
}

static bool check_criterion(TaskContext *task, mdp_criterion criterion) {
    bool has_discount = task_has_field(task, "discount");
    if (criterion == MDP_FINITE) {
        return check_horizon(task);
    }
    if (has_horizon(task)) {
        return reject_field(
            task, "criterion",
            "With a horizon, or a model for each period, the criterion is finite. Leave "
            "out either criterion or the horizon.");
    }
    if (criterion == MDP_AVERAGE) {
        return !has_discount ||
               reject_field(task, "discount",
                            "The average criterion takes no discount. For the long-run average, "
                            "leave discount out; for a discounted sum, leave criterion out.");
    }
    if (has_discount && criterion != infer_criterion(task)) {
        return reject_field(
            task, "discount",
            "The discounted criterion needs a discount below 1, and the total criterion "
            "a discount of 1. Change whichever of the two is wrong, or leave criterion out to let "
            "the discount determine it.");
    }
    return criterion == MDP_TOTAL || require_discount(task);
}

static bool check_method(TaskContext *task, mdp_criterion criterion) {
    int method = task->options.method;
    if (mdp_method_serves((mdp_method)method, criterion)) {
        return true;
    }
    return errors_add_at_field(&task->errors, ERROR_INVALID_FIELD, "method",
                               "%s does not apply under the %s criterion. Leave method out%s.",
                               choice_get_name(METHOD_CHOICES, method),
                               choice_get_name(CRITERION_CHOICES, (int)criterion),
                               method == MDP_BACKWARD_INDUCTION ? ", or give a horizon" : "");
}

/* Ignoring one of these options would silently change the meaning of the request. */
static bool check_conflicts(TaskContext *task, mdp_criterion criterion) {
    const Options *options = &task->options;
    bool finite = criterion == MDP_FINITE;
    bool td0 = options->method == MDP_TD0;
    bool is_exact_evaluation = task->kind == TASK_EVALUATE && !td0;
    const char *td0_reason = "does not apply to td0, which runs for its steps. Leave it out.";
    const struct {
        bool applies;
        const char *name, *reason;
    } conflicts[] = {
        {finite, "initial_value",
         "does not apply to a finite horizon. For values at the horizon, use terminal_value."},
        {options->tolerance > 0, "theta", "replaces tolerance. Give only one of them."},
        {is_exact_evaluation, "steps",
         "applies only to \"method\": \"td0\". For the value over some periods, give horizon."},
        {td0, "tolerance", td0_reason},
        {td0, "theta", td0_reason},
        {task_has_field(task, "start"), "start_distribution",
         "replaces start. Give only one of them."},
    };
    for (size_t i = 0; i < countof(conflicts); i++) {
        if (conflicts[i].applies && task_has_field(task, conflicts[i].name)) {
            errors_add_at_field(&task->errors, ERROR_INVALID_FIELD, conflicts[i].name, "%s %s",
                                conflicts[i].name, conflicts[i].reason);
        }
    }
    return !errors_has_any(&task->errors);
}

static mdp_settings create_settings(const Options *options, mdp_criterion criterion,
                                    double max_seconds) {
    bool finite = criterion == MDP_FINITE;
    /* A finite horizon has no linear system, so its condition is null. */
    unsigned not_computed =
        INCLUDE_SPARSE_MODEL | INCLUDE_MARGINALS | (finite ? MDP_INCLUDE_CONDITION : 0);
    bool is_capped =
        max_seconds > 0 && (options->time_limit == 0 || options->time_limit > max_seconds);
    return (mdp_settings){
        .method = (mdp_method)options->method,
        .tolerance = options->tolerance,
        .theta = finite || options->method == MDP_DIRECT ? 0 : options->theta,
        .max_iterations = options->max_iterations,
        .time_limit = is_capped ? max_seconds : options->time_limit,
        .trace_limit = (int32_t)fmin((double)options->trace_limit, INT32_MAX),
        .include = options->include & ~not_computed,
        .steps = options->steps,
        .episodes = options->episodes,
        .seed = (uint64_t)options->seed,
        .exploration = options->exploration,
        .learning_rate = options->learning_rate,
    };
}

bool task_select_criterion(TaskContext *task) {
    const Options *options = &task->options;
    const ApiModel *model = task->model;
    mdp_criterion criterion = task_has_field(task, "criterion") ? (mdp_criterion)options->criterion
                                                                : infer_criterion(task);
    task->problem = (mdp_problem){
        .models = (const mdp_model *const *)model->models,
        .model_count = model->model_count,
        .criterion = criterion,
        /* Only validate accepts a missing discount, and it does not use the value. */
        .discount =
            task_has_field(task, "discount") || criterion == MDP_DISCOUNTED ? options->discount : 1,
        .horizon =
            model->has_periods ? model->model_count : (int32_t)fmin(options->horizon, INT32_MAX),
    };
    task->discount = task->problem.discount;
    task->settings = create_settings(options, criterion, task->request.limits.max_seconds);
    return check_criterion(task, criterion) && check_method(task, criterion) &&
           check_conflicts(task, criterion);
}
