/* A Monte Carlo comparison of policies, of which some may be "optimal" or "random". */
#include "api/tasks/task_context.h"
#include "core/model/policy.h"

#include <float.h>

static const char *const QUANTILE_KEYS[MDP_QUANTILES] = {"p5", "p25", "p50", "p75", "p95"};

static const Document *get_policy_item(const TaskContext *task, size_t index) {
    return &document_find_field(&task->document, "policies")->items[index];
}

static bool is_named_policy(const Document *item, const char *keyword) {
    const Field *policy = document_find_field(item, "policy");
    return policy && field_equals_string(policy, keyword) &&
           !document_find_field(item, "policy_probabilities");
}

static bool check_item_fields(TaskContext *task, const Document *item) {
    for (size_t i = 0; i < item->count; i++) {
        const char *name = item->fields[i].name;
        if (strcmp(name, "name") != 0 && strcmp(name, "policy") != 0 &&
            strcmp(name, "policy_probabilities") != 0) {
            return document_report_error(
                item, name, &task->errors, ERROR_UNKNOWN_FIELD,
                "An entry of policies has no field \"%.80s\". It takes name, "
                "and policy or policy_probabilities.",
                name);
        }
    }
    const char *policy_name = nullptr;
    return document_get_string(item, "name", &policy_name, &task->errors);
}

static bool read_policy_item(TaskContext *task, const Document *item, mdp_policy *policy) {
    RETURN_UNLESS(check_item_fields(task, item));
    if (is_named_policy(item, "optimal") || is_named_policy(item, "random")) {
        return true;
    }
    const Field *given = document_find_field(item, "policy");
    if (given && !given->json && given->array.shape.rank == 0 && task->model->states.count > 1) {
        return document_report_error(
            item, "policy", &task->errors, ERROR_INVALID_FIELD,
            "policy must be \"optimal\", \"random\"%s or a list with an action "
            "for each of the %d states.",
            task->model->program ? ", a rule" : "", task->model->states.count);
    }
    return task_read_policy(task, item, policy);
}

static void set_sample_sizes(TaskContext *task) {
    mdp_settings *settings = &task->settings;
    int64_t horizon = task->problem.horizon;
    if (task->problem.criterion == MDP_FINITE) {
        settings->steps =
            settings->steps > 0 && settings->steps < horizon ? settings->steps : horizon;
    }
    settings->steps = settings->steps > 0 ? settings->steps : MDP_SIMULATED_STEPS;
    settings->episodes = settings->episodes > 0 ? settings->episodes : MDP_SIMULATED_EPISODES;
}

bool simulate_prepare(TaskContext *task) {
    const Field *policies = document_find_field(&task->document, "policies");
    if (!policies || policies->item_count == 0) {
        return errors_add_at_field(&task->errors,
                                   policies ? ERROR_INVALID_FIELD : ERROR_MISSING_FIELD, "policies",
                                   "policies must list at least one, such as [{\"name\": \"best\", "
                                   "\"policy\": \"optimal\"}].");
    }
    RETURN_UNLESS(task_allocate_policies(task, policies->item_count));
    for (size_t i = 0; i < task->policy_count; i++) {
        RETURN_UNLESS(read_policy_item(task, &policies->items[i], &task->policies[i]));
    }
    set_sample_sizes(task);
    return task->start ||
           errors_add_at_field(&task->errors, ERROR_MISSING_FIELD, "start",
                               "start is missing. Name the state where episodes begin, "
                               "or give start_distribution by state.");
}

/* The policy never enters an infinite state from a finite one, so any action will do there. */
static bool find_optimal_policy(TaskContext *task) {
    mdp_settings settings = task->settings;
    settings.trace_limit = 0;
    if (!task_solve(task, settings, nullptr)) {
        return false;
    }
    if (task->solution.status != MDP_CONVERGED) {
        return task_reject_unconverged(task);
    }
    mdp_policy policy = task_get_solution_policy(task);
    policy_fill_missing_actions(&task->problem, (int32_t *)policy.actions, policy.periods);
    return task_check_infinite_states(task);
}

/* Solves at most once, however many policies are "optimal". */
static bool resolve_policies(TaskContext *task, mdp_policy *policies) {
    for (size_t i = 0; i < task->policy_count; i++) {
        policies[i] = task->policies[i];
        if (!is_named_policy(get_policy_item(task, i), "optimal")) {
            continue;
        }
        if (!task->solution.value && !find_optimal_policy(task)) {
            return false;
        }
        policies[i] = task_get_solution_policy(task);
    }
    return true;
}

static const char *get_policy_name(TaskContext *task, size_t index) {
    const Document *item = get_policy_item(task, index);
    const char *name = is_named_policy(item, "random") ? "random" : nullptr;
    name = is_named_policy(item, "optimal") ? "optimal" : name;
    document_get_string(item, "name", &name, &task->errors);
    ShortString *numbered = name ? nullptr : ARENA_ARRAY(&task->result.arena, ShortString, 1);
    if (numbered) {
        *numbered = short_string_format("policy %zu", index + 1);
        return numbered->text;
    }
    return name ? name : "";
}

static void add_returns(Result *result, const char *name, const mdp_returns *returns) {
    static const ResultColumn PATH_COLUMNS[] = {
        {"state", RESULT_STATE, offsetof(mdp_step, state)},
        {"action", RESULT_ACTION, offsetof(mdp_step, action)},
        {"reward", RESULT_DOUBLE, offsetof(mdp_step, reward)},
        {"next", RESULT_STATE, offsetof(mdp_step, next)},
        {},
    };
    result_begin_group(result, nullptr, RESULT_OBJECT);
    result_add_string(result, "name", name);
    result_add_number(result, "mean", returns->mean);
    result_add_number(result, "std_error", returns->std_error);
    result_add_number(result, "expected", returns->expected);
    result_add_number(result, "difference", returns->difference);
    result_add_number(result, "difference_std_error", returns->difference_std_error);
    result_begin_group(result, "quantiles", RESULT_OBJECT);
    for (size_t i = 0; i < MDP_QUANTILES; i++) {
        result_add_number(result, QUANTILE_KEYS[i], returns->quantiles[i]);
    }
    result_end_group(result);
    result_begin_table(result, "path", PATH_COLUMNS, returns->path, (size_t)returns->path_length,
                       sizeof *returns->path);
    result_end_group(result);
    result_end_group(result);
}

static bool sample_returns(TaskContext *task, const mdp_policy *policies, mdp_returns *returns) {
    mdp_settings settings = task->settings;
    if (settings.time_limit > 0) {
        settings.time_limit = fmax(settings.time_limit - (mdp_now() - task->start_time), DBL_MIN);
    }
    mdp_error error;
    const Program *program = task->model->program;
    mdp_code code =
        program ? mdp_program_simulate(task->context, program->built, policies, task->policy_count,
                                       &settings, returns, nullptr, &error)
                : mdp_simulate(task->context, &task->problem, policies, task->policy_count,
                               &settings, returns, &error);
    task->returns = code == MDP_OK ? returns : nullptr;
    return task_check_status(task, code, &error);
}

bool simulate_execute(TaskContext *task) {
    Result *result = &task->result;
    mdp_policy *policies = ARENA_ARRAY(&result->arena, mdp_policy, task->policy_count);
    mdp_returns *returns = ARENA_ARRAY(&result->arena, mdp_returns, task->policy_count);
    CHECK_ALLOCATION(&task->errors, returns);
    if (!resolve_policies(task, policies) || !sample_returns(task, policies, returns)) {
        return false;
    }
    result_begin_group(result, "results", RESULT_LIST);
    for (size_t i = 0; i < task->policy_count; i++) {
        add_returns(result, get_policy_name(task, i), &returns[i]);
    }
    result_end_group(result);
    result_add_integer(result, "steps", task->settings.steps);
    result_add_integer(result, "episodes", task->settings.episodes);
    result_add_integer(result, "seed", task->options.seed);
    task_add_criterion(task);
    task_add_common_fields(task);
    return true;
}
