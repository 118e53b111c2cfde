/* Every task under allocation failures, cancellation and reordered parallel blocks. */
#include "tests/unit/solvers/support/fault_injection.h"
#include "tests/unit/solvers/support/random_problem.h"
#include "tests/unit/solvers/support/structured_model.h"

#include <math.h>
#include <stdlib.h>

enum { INCLUDE_ALL = 63 };

typedef struct {
    const mdp_problem *problem;
    const mdp_policy *policy;
    mdp_settings settings;
    const mdp_result *expected; /* if set, a cancelled result's bound is checked against it */
} TaskArguments;

static void check_partial_result(const TaskArguments *task_arguments, const mdp_result *result) {
    const mdp_result *expected = task_arguments->expected;
    if (!expected || !result->value || isnan(result->error_bound + expected->error_bound)) {
        return;
    }
    for (int32_t state = 0; state < task_arguments->problem->models[0]->states; state++) {
        double error = result->gain ? result->gain[state] - expected->gain[state]
                                    : result->value[state] - expected->value[state];
        REQUIRE(fabs(error) <= result->error_bound + expected->error_bound,
                "a cancelled result has error %g, above its bound %g", error, result->error_bound);
    }
}

static OperationResult digest_result(const TaskArguments *task_arguments, mdp_code code,
                                     mdp_result *result) {
    OperationResult outcome = {code, code == MDP_OK && result->status == MDP_CANCELLED, 0};
    if (code != MDP_OK) {
        return outcome;
    }
    const mdp_model *model = task_arguments->problem->models[0];
    const double *by_state[] = {result->value, result->gain, result->improvement,
                                result->occupancy};
    for (int i = 0; i < COUNT_OF(by_state); i++) {
        digest_array(&outcome, by_state[i], (size_t)model->states, sizeof(double));
    }
    digest_array(&outcome, result->policy, (size_t)model->states, sizeof(int32_t));
    digest_array(&outcome, result->q, (size_t)model->first_pair[model->states], sizeof(double));
    digest_array(&outcome, &result->status, 1, sizeof result->status);
    if (outcome.cancelled) {
        check_partial_result(task_arguments, result);
    }
    mdp_result_free(result);
    return outcome;
}

static OperationResult run_solve(const mdp_context *context, const void *argument) {
    const TaskArguments *task_arguments = argument;
    mdp_result result;
    mdp_error error;
    mdp_code code =
        mdp_solve(context, task_arguments->problem, &task_arguments->settings, &result, &error);
    return digest_result(task_arguments, code, &result);
}

static OperationResult run_evaluate(const mdp_context *context, const void *argument) {
    const TaskArguments *task_arguments = argument;
    mdp_result result;
    mdp_error error;
    mdp_code code = mdp_evaluate(context, task_arguments->problem, task_arguments->policy,
                                 &task_arguments->settings, &result, &error);
    return digest_result(task_arguments, code, &result);
}

static OperationResult run_learn(const mdp_context *context, const void *argument) {
    const TaskArguments *task_arguments = argument;
    mdp_result result;
    mdp_error error;
    mdp_code code =
        mdp_learn(context, task_arguments->problem, &task_arguments->settings, &result, &error);
    return digest_result(task_arguments, code, &result);
}

static OperationResult run_verify(const mdp_context *context, const void *argument) {
    const TaskArguments *task_arguments = argument;
    size_t states = (size_t)task_arguments->problem->models[0]->states;
    double *value = calloc(states, sizeof *value);
    mdp_verdict verdict;
    mdp_error error;
    OperationResult outcome = {.code = mdp_verify(context, task_arguments->problem, value,
                                                  task_arguments->policy, &verdict, &error)};
    if (outcome.code == MDP_OK) {
        digest_array(&outcome, verdict.backup, states, sizeof(double));
        mdp_verdict_free(&verdict);
    }
    free(value);
    return outcome;
}

static OperationResult run_simulate(const mdp_context *context, const void *argument) {
    const TaskArguments *task_arguments = argument;
    mdp_policy policies[] = {*task_arguments->policy, {.periods = 1}};
    mdp_returns returns[2];
    mdp_error error;
    OperationResult outcome = {.code = mdp_simulate(context, task_arguments->problem, policies, 2,
                                                    &task_arguments->settings, returns, &error)};
    if (outcome.code == MDP_OK) {
        digest_array(&outcome, &returns[0], offsetof(mdp_returns, path), 1);
        digest_array(&outcome, &returns[1], offsetof(mdp_returns, path), 1);
        mdp_returns_free(returns, 2);
    }
    return outcome;
}

static const struct {
    const char *name;
    Operation *operation;
    mdp_method method;
} TASKS[] = {
    {"solve", run_solve, MDP_AUTO},
    {"solve", run_solve, MDP_POLICY_ITERATION},
    {"solve", run_solve, MDP_MODIFIED_POLICY_ITERATION},
    {"solve", run_solve, MDP_VALUE_ITERATION},
    {"solve", run_solve, MDP_GAUSS_SEIDEL},
    {"solve", run_solve, MDP_LINEAR_PROGRAM},
    {"evaluate", run_evaluate, MDP_DIRECT},
    {"evaluate", run_evaluate, MDP_IN_PLACE},
    {"evaluate", run_evaluate, MDP_TD0},
    {"learn", run_learn, MDP_Q_LEARNING},
    {"verify", run_verify, MDP_AUTO},
    {"simulate", run_simulate, MDP_AUTO},
};

static bool is_task_supported(const mdp_problem *problem, int task) {
    mdp_method method = TASKS[task].method;
    if (method == MDP_LINEAR_PROGRAM) {
        return problem->criterion == MDP_DISCOUNTED && problem->models[0]->states <= 100;
    }
    if (method == MDP_TD0 || method == MDP_Q_LEARNING || TASKS[task].operation == run_verify) {
        return problem->criterion == MDP_DISCOUNTED || problem->criterion == MDP_TOTAL;
    }
    return problem->criterion != MDP_FINITE || method == MDP_AUTO || method == MDP_DIRECT;
}

static TaskArguments make_task_arguments(const mdp_problem *problem, const mdp_policy *policy,
                                         int task) {
    append_case_description(", %s by %s", TASKS[task].name, METHOD_NAMES[TASKS[task].method]);
    return (TaskArguments){problem, policy,
                           .settings = {.method = TASKS[task].method,
                                        .max_iterations = 40,
                                        .trace_limit = 3,
                                        .include = INCLUDE_ALL,
                                        .steps = 20,
                                        .episodes = 300,
                                        .exploration = 0.5}};
}

static void inject_faults(const mdp_problem *problem, const mdp_policy *policy, int task,
                          size_t max_runs) {
    TaskArguments task_arguments = make_task_arguments(problem, policy, task);
    mdp_result expected = {0};
    mdp_error error;
    if (TASKS[task].operation == run_solve &&
        mdp_solve(&DEFAULT_CONTEXT, problem, &(mdp_settings){0}, &expected, &error) == MDP_OK) {
        task_arguments.expected = &expected;
    }
    inject_allocation_failures(TASKS[task].operation, &task_arguments, max_runs);
    inject_cancellations(TASKS[task].operation, &task_arguments, max_runs);
    mdp_result_free(&expected);
}

static void check_small_model(Rng *rng) {
    TestProblem test;
    PolicyBuffer any;
    test_problem_generate(rng, rng_next_index(rng, 4), &test);
    generate_policy(rng, &test, &any);
    describe_case("criterion %d, discount %g", test.problem.criterion, test.problem.discount);
    for (int task = 0; task < COUNT_OF(TASKS); task++) {
        if (is_task_supported(&test.problem, task)) {
            inject_faults(&test.problem, &any.policy, task, 1000);
        }
    }
    test_problem_free(&test);
}

static mdp_problem generate_problem(Rng *rng, int32_t states, mdp_model **model) {
    mdp_criterion criterion = rng_next_index(rng, 4);
    *model = structured_model_generate(rng, rng_next_index(rng, STRUCTURE_COUNT), states,
                                       criterion == MDP_TOTAL);
    append_case_description(", criterion %d", criterion);
    return (mdp_problem){(const mdp_model *const *)model, 1, criterion,
                         criterion == MDP_DISCOUNTED ? 0.999 : 1, criterion == MDP_FINITE ? 4 : 0};
}

static void check_structured_model(Rng *rng) {
    mdp_model *model = nullptr;
    mdp_problem problem = generate_problem(rng, SANITIZED ? 150 : 600, &model);
    int task = rng_next_index(rng, COUNT_OF(TASKS));
    inject_faults(&problem, &(mdp_policy){.periods = 1},
                  is_task_supported(&problem, task) ? task : 0, 40);
    mdp_model_free(model);
}

static void check_thread_independence(Rng *rng) {
    mdp_model *model = nullptr;
    mdp_problem problem = generate_problem(rng, 20000, &model);
    int task = rng_next_index(rng, COUNT_OF(TASKS));
    task = is_task_supported(&problem, task) ? task : 0;
    TaskArguments task_arguments = make_task_arguments(&problem, &(mdp_policy){.periods = 1}, task);
    task_arguments.settings.max_iterations = 3;
    task_arguments.settings.include = MDP_INCLUDE_Q;
    REQUIRE(check_block_order_independence(TASKS[task].operation, &task_arguments) > 0,
            "nothing ran in parallel");
    mdp_model_free(model);
}

START_TEST(small_models) {
    run_property(check_small_model, _i, SANITIZED ? 8 : 20);
}

START_TEST(structured_models) {
    run_property(check_structured_model, _i, 10);
}

START_TEST(thread_independence) {
    run_property(check_thread_independence, _i, SANITIZED ? 5 : 10);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("contexts");
    suite_add_property(suite, "small", small_models);
    suite_add_property(suite, "structured", structured_models);
    suite_add_property(suite, "threads", thread_independence);
    return suite;
}
