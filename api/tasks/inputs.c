/* Reads the options that are arrays by state or lists of names. */
#include "api/document/expansion.h"
#include "api/tasks/task_context.h"

static Shape get_state_shape(const TaskContext *task) {
    return (Shape){1, {(size_t)task->model->states.count}};
}

/* Whether `state` is terminal in `period`; for a stationary policy, in every period. */
static bool is_terminal_state(const ApiModel *model, int32_t periods, size_t period, size_t state) {
    bool own_model = periods > 1 && model->model_count > 1;
    size_t end = own_model ? period + 1 : (size_t)model->model_count;
    for (size_t i = own_model ? period : 0; i < end; i++) {
        if (model->models[i]->action[model->models[i]->first_pair[state]] != MDP_NONE) {
            return false;
        }
    }
    return true;
}

/* Entries at terminal states are not validated, since clients put placeholders such as "NA" there.
 */
static void clear_terminal_entries(const TaskContext *task, Array *policy, int32_t periods,
                                   size_t width) {
    size_t states = (size_t)task->model->states.count;
    size_t rows = (size_t)periods * states;
    for (size_t row = 0; policy->count == rows * width && row < rows; row++) {
        if (!is_terminal_state(task->model, periods, row / states, row % states)) {
            continue;
        }
        if (policy->numbers) {
            memset(policy->numbers + row * width, 0, width * sizeof *policy->numbers);
        } else {
            policy->integers[row] = MDP_NONE;
        }
    }
}

static bool read_actions(TaskContext *task, const Document *document, Field *field,
                         mdp_policy *policy) {
    bool by_period = policy->periods > 1;
    Shape shape = {2, {(size_t)policy->periods, (size_t)task->model->states.count}};
    clear_terminal_entries(task, &field->array, policy->periods, 1);
    policy->actions = document_get_indices(
        document, field->name, by_period ? shape : get_state_shape(task),
        by_period ? "[period][state]" : "[state]", &task->model->actions, "action", &task->errors);
    return policy->actions != nullptr;
}

/* Under a horizon, an array with more than `elements_per_period` elements is indexed by period. */
static int32_t count_policy_periods(const TaskContext *task, const Field *field,
                                    size_t elements_per_period) {
    bool finite = task->problem.criterion == MDP_FINITE;
    return finite && field->array.count > elements_per_period ? task->problem.horizon : 1;
}

static bool read_probabilities(TaskContext *task, const Document *document, Field *field,
                               mdp_policy *policy) {
    size_t states = (size_t)task->model->states.count;
    size_t actions = (size_t)task->model->actions.count;
    bool by_period = policy->periods > 1;
    Shape shape = by_period ? (Shape){3, {(size_t)policy->periods, states, actions}}
                            : (Shape){2, {states, actions}};
    clear_terminal_entries(task, &field->array, policy->periods, actions);
    policy->probabilities = document_get_numbers(
        document, field->name, shape, by_period ? "[period][state][action]" : "[state][action]",
        &task->errors);
    return policy->probabilities != nullptr;
}

/* Reads a field of actions or of probabilities. The caller frees policy->actions. */
static bool read_policy_field(TaskContext *task, const Document *document, Field *field,
                              mdp_policy *policy) {
    const ApiModel *model = task->model;
    bool is_randomized = field->rule->layout == LAYOUT_BY_STATE_ACTION;
    if (model->program) {
        RETURN_UNLESS(program_read_policy(task, document, field, policy));
    } else {
        size_t width = is_randomized ? (size_t)model->actions.count : 1;
        policy->periods = count_policy_periods(task, field, (size_t)model->states.count * width);
        RETURN_UNLESS(
            (is_randomized ? read_probabilities : read_actions)(task, document, field, policy));
    }
    return task_accept_null_actions(task, policy) &&
           task_check_policy(task, document, field->name, policy);
}

bool task_read_policy(TaskContext *task, const Document *document, mdp_policy *policy) {
    Field *actions = document_find_field(document, "policy");
    Field *probabilities = document_find_field(document, "policy_probabilities");
    if (actions && probabilities) {
        return document_report_error(document, "policy_probabilities", &task->errors,
                                     ERROR_INVALID_FIELD,
                                     "policy_probabilities replaces policy. Give only one.");
    }
    if (!actions && !probabilities) {
        return document_report_error(
            document, "policy", &task->errors, ERROR_MISSING_FIELD,
            "policy is missing. Give %sone action for each state, or policy_probabilities.",
            task->model->program ? "a rule, " : "");
    }
    return read_policy_field(task, document, actions ? actions : probabilities, policy);
}

bool task_allocate_policies(TaskContext *task, size_t count) {
    task->policies = mdp_allocate(task->context, count, sizeof *task->policies);
    CHECK_ALLOCATION(&task->errors, task->policies);
    task->policy_count = count;
    for (size_t i = 0; i < count; i++) {
        task->policies[i] = (mdp_policy){.periods = 1};
    }
    return true;
}

/* Returns the states that a field names, for mdp_free, and sets *count; or returns nullptr. */
static int32_t *read_states(TaskContext *task, const char *name, size_t *count) {
    if (task->model->program) {
        return program_read_states(task, name, count);
    }
    *count = document_find_field(&task->document, name)->array.count;
    return document_get_indices(&task->document, name, (Shape){1, {*count}}, "[state]",
                                &task->model->states, "state", &task->errors);
}

static bool read_at(TaskContext *task) {
    task->row_count = (size_t)task->model->states.count;
    if (task_has_field(task, "at")) {
        task->at = read_states(task, "at", &task->row_count);
    }
    return !errors_has_any(&task->errors);
}

static bool read_warm_start(TaskContext *task) {
    Field *field = document_find_field(&task->document, "initial_policy");
    if (field) {
        mdp_policy policy = {};
        bool is_valid = read_policy_field(task, &task->document, field, &policy);
        task->settings.initial_policy = task->initial_policy = (int32_t *)policy.actions;
        RETURN_UNLESS(is_valid);
    }
    if (task_has_field(task, "initial_value")) {
        task->settings.initial_value = document_get_numbers(
            &task->document, "initial_value", get_state_shape(task), "[state]", &task->errors);
    }
    double *value = (double *)task->settings.initial_value;
    for (int32_t state = 0; value && task->model->program && state < task->model->states.count;
         state++) {
        value[state] *= task->model->program->model_info->value_scale;
    }
    return !errors_has_any(&task->errors);
}

static bool read_start_state(TaskContext *task) {
    size_t count = 0;
    int32_t *states = read_states(task, "start", &count);
    RETURN_UNLESS(states);
    memset(task->start, 0, (size_t)task->model->states.count * sizeof *task->start);
    if (count == 1) {
        task->start[*states] = 1;
    }
    mdp_free(states);
    return count == 1 ||
           errors_add_at_field(
               &task->errors, ERROR_SHAPE_MISMATCH, "start",
               "start has %zu states, but must have one. For several, give start_distribution.",
               count);
}

static bool read_start_distribution(TaskContext *task) {
    const char *name = "start_distribution";
    const Names *states = &task->model->states;
    const double *probabilities = document_get_numbers(&task->document, name, get_state_shape(task),
                                                       "[state]", &task->errors);
    RETURN_UNLESS(probabilities);
    long double total = 0;
    for (int32_t state = 0; state < states->count; state++) {
        if (probabilities[state] < 0) {
            return errors_add_at_field(
                &task->errors, ERROR_NEGATIVE_PROBABILITY, name,
                "%s gives state %s a probability of %.15g; none may be negative.", name,
                names_format(states, state).text, probabilities[state]);
        }
        total += probabilities[state];
    }
    double sum = (double)total;
    if (!mdp_sums_to_one(sum)) {
        return errors_add_at_field(&task->errors, ERROR_ROW_SUM, name,
                                   "%s sums to %.15g, not 1. Add any missing state; divide by the "
                                   "sum only if these are weights.",
                                   name, sum);
    }
    for (int32_t state = 0; state < states->count; state++) {
        task->start[state] = probabilities[state] / sum;
    }
    return true;
}

static bool read_start(TaskContext *task) {
    bool one_state = task_has_field(task, "start");
    if (!one_state && !task_has_field(task, "start_distribution")) {
        return true;
    }
    task->start =
        mdp_allocate(task->context, (size_t)task->model->states.count, sizeof *task->start);
    CHECK_ALLOCATION(&task->errors, task->start);
    task->settings.start = task->start;
    return one_state ? read_start_state(task) : read_start_distribution(task);
}

/* Converts the fields that are keyed by state, or one number for all states, to arrays. */
static bool expand_fields(TaskContext *task) {
    const Document *document = &task->document;
    const ApiModel *model = task->model;
    if (!model->program) {
        return document_expand_fields(document, &model->states, &model->actions, &task->errors);
    }
    for (const char *const *name =
             (const char *[]){"value", "initial_value", "start_distribution", nullptr};
         *name; name++) {
        Field *field = document_find_field(document, *name);
        RETURN_UNLESS(
            program_expand_keys(task, document, field) &&
            document_expand_field(document, field, &model->states, &model->actions, &task->errors));
    }
    return true;
}

bool task_read_inputs(TaskContext *task) {
    return expand_fields(task) && read_at(task) && read_warm_start(task) && read_start(task);
}
