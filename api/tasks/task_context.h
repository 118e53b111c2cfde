/* The state of one request as it passes through the pipeline. A function that takes it and returns
 * false has recorded the cause in `errors`. */
#pragma once

#include "api/model/references.h"
#include "api/model/templates/templates.h"
#include "api/result/result.h"
#include "api/tasks/options/options.h"
#include "core/solvers/monitor.h"

typedef struct TaskContext {
    const mdp_context *context; /* of the current stage */
    mdp_context parse_context;  /* a copy, since the document and the model point to it */
    ApiRequest request;
    ErrorList errors;
    unsigned kind; /* one TASK_ bit */
    Document document;
    Options options;
    ModelReferences references;
    ApiModel *model;

    /* Inputs of the core. */
    mdp_problem problem;
    double discount; /* as requested; in continuous time the problem's differs */
    mdp_settings settings;
    ProgressMonitor build_monitor; /* applies the time limit to building a program */
    mdp_policy *policies;          /* [policy_count] to evaluate, verify or simulate */
    size_t policy_count;
    const double *value; /* [states] to verify */
    int32_t *at;         /* [row_count] the states to report; nullptr for all */
    size_t row_count;
    int32_t *initial_policy;
    const int32_t *given_actions; /* [states] before task_accept_null_actions, or nullptr */
    double *start;
    Arena inputs; /* other arrays that the inputs point to */

    /* Outputs of the core, which `result` borrows. */
    mdp_result solution;
    mdp_verdict verdict;
    mdp_returns *returns; /* [policy_count] in the result's arena */
    TemplateSummary summary;
    double *marginals;

    Result result;
    bool is_unconverged;
    Buffer detail;     /* of not_converged */
    double start_time; /* of reading, and later of solving, from mdp_now */
    double queue_seconds, read_seconds;
} TaskContext;

static inline bool task_has_field(const TaskContext *task, const char *name) {
    return document_find_field(&task->document, name) != nullptr;
}

static inline const char *task_get_name(const TaskContext *task) {
    return choice_get_name(TASK_CHOICES, (int)task->kind);
}

/* Whether the core keeps only the states in `at` for each period. A summary or marginals of the
 * optimal policy need all of them. */
static inline bool task_gathers_periods(const TaskContext *task) {
    bool needs_policy = task->model->template || (task->options.include & INCLUDE_MARGINALS);
    return task->at && (task->kind == TASK_EVALUATE || !needs_policy);
}

/* criterion.c: determines the criterion and the method, and fills `problem` and `settings`. */
[[nodiscard]] bool task_select_criterion(TaskContext *task);

/* inputs.c: the array options, which need the model's names. */
[[nodiscard]] bool task_read_inputs(TaskContext *task);
[[nodiscard]] bool task_allocate_policies(TaskContext *task, size_t count);
/* Reads `policy` or `policy_probabilities`, one of which `document` must have. */
[[nodiscard]] bool task_read_policy(TaskContext *task, const Document *document,
                                    mdp_policy *policy);

/* core_errors.c: returns true for MDP_OK; otherwise reports `error` with the request's names. */
[[nodiscard]] bool task_check_status(TaskContext *task, mdp_code code, const mdp_error *error);
/* The sentences that end an unbounded_value error, each after a space. */
ShortString task_get_unbounded_advice(const TaskContext *task);
/* Validates a policy that was read from the field `name`, so that a job is rejected on submission.
 */
[[nodiscard]] bool task_check_policy(TaskContext *task, const Document *document, const char *name,
                                     const mdp_policy *policy);

/* size_limits.c: rejects a request whose result cannot fit the memory limit. */
[[nodiscard]] bool task_check_size(TaskContext *task);

/* common_fields.c */
void task_add_criterion(TaskContext *task);
/* Adds the fields with which every result ends: the names, `model` and `timing`. */
void task_add_common_fields(TaskContext *task);
void result_add_model_description(Result *result, const ApiModel *model);

/* infinite_states.c: rejects the infinite states that the result would report, unless allowed. */
[[nodiscard]] bool task_check_infinite_states(TaskContext *task);
void task_add_infinite_states(TaskContext *task);
/* With allow_infinite, lets a stationary policy have null in infinite states, as solve writes it.
 * task_check_infinite_states later rejects a null in any other state. */
[[nodiscard]] bool task_accept_null_actions(TaskContext *task, const mdp_policy *policy);

/* program_task.c: these two accept any model, and run before and after task_select_criterion. */
[[nodiscard]] bool task_compile_program(TaskContext *task);
[[nodiscard]] bool task_build_program(TaskContext *task);
[[nodiscard]] bool task_compute_marginals(TaskContext *task, const mdp_policy *policy);
void result_add_variables(Result *result, const Program *program);
void result_add_marginals(Result *result, const Program *program, const double *shares);
/* Adds `discount` if an exported model needs another than the request's, as in continuous time. */
void task_add_uniformized_discount(TaskContext *task);

/* program_inputs.c: returns the states in the field `name`, for mdp_free, or nullptr. */
int32_t *program_read_states(TaskContext *task, const char *name, size_t *count);
/* Converts an object keyed by states to a list by state. `field` may be nullptr. */
[[nodiscard]] bool program_expand_keys(TaskContext *task, const Document *document, Field *field);
/* Reads a rule, a list of actions or lists of probabilities. The caller frees policy->actions. */
[[nodiscard]] bool program_read_policy(TaskContext *task, const Document *document, Field *field,
                                       mdp_policy *policy);

/* solution.c: makes the result of solve, evaluate or learn from `solution`. */
[[nodiscard]] bool task_add_solution(TaskContext *task);
/* The policy in `solution`, with all its periods. */
mdp_policy task_get_solution_policy(const TaskContext *task);
/* Reports not_converged for a `solution` that has no usable part. Returns false. */
bool task_reject_unconverged(TaskContext *task);

/* solve.c: fills `solution`: the optimal one, or that of `policy` unless it is nullptr. */
[[nodiscard]] bool task_solve(TaskContext *task, mdp_settings settings, const mdp_policy *policy);

/* For each task, *_prepare reads its own inputs and *_execute fills `result`. */
bool solve_execute(TaskContext *task);
bool validate_execute(TaskContext *task);
bool evaluate_prepare(TaskContext *task);
bool evaluate_execute(TaskContext *task);
bool verify_prepare(TaskContext *task);
bool verify_execute(TaskContext *task);
bool simulate_prepare(TaskContext *task);
bool simulate_execute(TaskContext *task);
bool learn_execute(TaskContext *task);
