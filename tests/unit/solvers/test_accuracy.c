/* The accuracy guarantees: every method and criterion on ill-conditioned models. */
#include "tests/unit/solvers/support/accuracy.h"
#include "tests/unit/solvers/support/ill_conditioned_model.h"

#include <math.h>
#include <stdio.h>

static constexpr int SMALL_CASE_COUNT = SANITIZED ? 150 : 400;
static constexpr int REPLICATED_CASE_COUNT = SANITIZED ? 15 : 60;
static constexpr int MAX_REPLICAS = 200;
static constexpr int MAX_ITERATIONS = 10000;
static constexpr double MAX_UNPROVEN_FRACTION = 0.02;

typedef struct {
    mdp_criterion criterion;
    bool is_replicated;
    long result_count, unproven_count;
} TestRun;

static TestRun run;

/* What is passed to the library: the case's own model and policy, or replicas of them. */
typedef struct {
    mdp_problem problem;
    const mdp_policy *policy;
    int32_t replica_count;
} Input;

static bool has_positive_gain(const AccuracyCase *accuracy) {
    bool found = false;
    for (int state = 0; state < accuracy->model->states; state++) {
        found |= accuracy->expected.has_positive_gain[state];
    }
    return found;
}

/* Takes the case by value, since the checks update it for the returned policy. */
static void check_method(AccuracyCase accuracy, const Input *input, mdp_method method) {
    const mdp_settings *settings = &accuracy.settings;
    accuracy.settings.method = method;
    describe_settings(accuracy.test, settings);
    if (accuracy.policy) {
        describe_policy(accuracy.test, accuracy.policy);
    }
    if (run.is_replicated) {
        append_case_description(" on %d replicas", input->replica_count);
    }
    mdp_result *result = &accuracy.result;
    mdp_error error;
    mdp_code code = input->policy
                        ? mdp_evaluate(&DEFAULT_CONTEXT, &input->problem, input->policy, settings,
                                       result, &error)
                        : mdp_solve(&DEFAULT_CONTEXT, &input->problem, settings, result, &error);
    bool is_unproven =
        code == MDP_OK && (result->status != MDP_CONVERGED || isnan(result->error_bound));
    if (has_positive_gain(&accuracy)) {
        REQUIRE(code == MDP_UNBOUNDED_VALUE || (code == MDP_OK && result->status != MDP_CONVERGED &&
                                                isnan(result->error_bound)),
                "code %d, but a cycle has positive gain", code);
    } else {
        REQUIRE(code == MDP_OK, "code %d, but no value is unbounded above", code);
        if (run.is_replicated) {
            accuracy_check_replicas(&accuracy, input->replica_count);
        } else {
            accuracy_check_result(&accuracy);
        }
    }
    if (is_unproven) {
        log_case("status %d, bound %g", result->status, result->error_bound);
    }
    run.result_count++;
    run.unproven_count += is_unproven;
    mdp_result_free(result);
}

/* Leaves out discounts at which sweeps would exceed MAX_ITERATIONS, and the slowest combinations.
 */
static bool should_test_method(const mdp_problem *problem, mdp_method method) {
    if (!mdp_method_serves(method, problem->criterion)) {
        return false;
    }
    if (problem->criterion == MDP_DISCOUNTED && is_sweep_method(method)) {
        return problem->discount <= (run.is_replicated ? 0.9 : 0.99);
    }
    return !run.is_replicated || method != MDP_LINEAR_PROGRAM;
}

static void check_methods(Rng *rng, const TestProblem *test, const mdp_policy *policy,
                          const Input *input) {
    static const double LOOSE_TOLERANCES[] = {5, 0.1, 1e-4};
    AccuracyCase accuracy = accuracy_create_case(test, policy);
    if (accuracy.expected.has_marginal_gain) { /* rounding decides whether the value is finite */
        return;
    }
    accuracy.settings =
        (mdp_settings){.max_iterations = MAX_ITERATIONS, .include = MDP_INCLUDE_INFINITE_STATES};
    if (sample_bernoulli(rng, 0.25)) {
        accuracy.settings.tolerance =
            fmax(accuracy.model->unit * SAMPLE_ELEMENT(rng, LOOSE_TOLERANCES),
                 (double)(1e-6L * accuracy.expected.scale));
    }
    check_method(accuracy, input, MDP_AUTO);
    mdp_method last = policy ? MDP_IN_PLACE : MDP_LINEAR_PROGRAM;
    for (mdp_method method = policy ? MDP_DIRECT : MDP_POLICY_ITERATION; method <= last; method++) {
        if (should_test_method(&test->problem, method)) {
            check_method(accuracy, input, method);
        }
    }
}

static void check_evaluation(Rng *rng, const TestProblem *test, Input input) {
    static int32_t actions[MAX_REPLICAS * MAX_SMALL_STATES];
    static double probabilities[MAX_REPLICAS * MAX_SMALL_STATES * MAX_SMALL_ACTIONS];
    const SmallModel *model = &test->periods[0];
    small_model_generate_actions(rng, model, actions);
    small_model_generate_probabilities(rng, model, probabilities);
    for (int pair = 0; pair < input.replica_count * model->states * model->actions; pair++) {
        int state = pair / model->actions;
        actions[state] = actions[state % model->states];
        probabilities[pair] = probabilities[pair % (model->states * model->actions)];
    }
    input.policy = sample_bernoulli(rng, 0.75) ? &(mdp_policy){actions, nullptr, 1}
                                               : &(mdp_policy){nullptr, probabilities, 1};
    check_methods(rng, test, input.policy, &input);
}

static void check_model(Rng *rng) {
    static const double DISCOUNTS[] = {0.5, 0.9, 0.95, 0.99, 0.9999, 0.999999};
    static const int32_t HORIZONS[] = {1, 3, 10, 10, 100};
    static const int32_t REPLICA_COUNTS[] = {10, 40, MAX_REPLICAS};
    TestProblem test = {.periods = {ill_conditioned_model_generate(rng, run.criterion)}};
    set_failure_printer(small_model_print, &test.periods[0]);
    test.problem =
        (mdp_problem){(const mdp_model *const *)test.models, 1, run.criterion, .discount = 1};
    if (run.criterion == MDP_FINITE) {
        test.problem.horizon = SAMPLE_ELEMENT(rng, HORIZONS);
    }
    if (run.criterion == MDP_DISCOUNTED ||
        (run.criterion == MDP_FINITE && sample_bernoulli(rng, 0.5))) {
        test.problem.discount = SAMPLE_ELEMENT(rng, DISCOUNTS);
    }
    Input input = {test.problem,
                   .replica_count = run.is_replicated ? SAMPLE_ELEMENT(rng, REPLICA_COUNTS) : 1};
    test.models[0] = run.is_replicated ? replicate_model(rng, &test.periods[0], input.replica_count)
                                       : small_model_build(&test.periods[0]);
    check_methods(rng, &test, nullptr, &input);
    check_evaluation(rng, &test, input);
    test_problem_free(&test);
}

/* Runs all cases of a criterion in one test, so that the unproven fraction is over all of them. */
static void check_models(mdp_criterion criterion, bool is_replicated, int case_count) {
    run = (TestRun){criterion, is_replicated, 0, 0};
    run_property(check_model, 0, case_count * get_test_effort());
    if (get_test_effort() > 1) {
        printf("%s%s: %ld of %ld results are unproven\n", CRITERION_NAMES[criterion],
               is_replicated ? ", replicated" : "", run.unproven_count, run.result_count);
    }
    ck_assert_msg((double)run.unproven_count <= MAX_UNPROVEN_FRACTION * (double)run.result_count,
                  "%ld of %ld results are unproven", run.unproven_count, run.result_count);
}

START_TEST(small_models) {
    check_models(_i, false, SMALL_CASE_COUNT);
}

START_TEST(replicated_models) {
    check_models(_i, true, REPLICATED_CASE_COUNT);
}

static void add_case(Suite *suite, const char *name, const TTest *test, int criterion) {
    TCase *test_case = tcase_create(name);
    tcase_set_timeout(test_case, 120.0 * get_test_effort());
    tcase_add_loop_test(test_case, test, criterion, criterion + 1);
    suite_add_tcase(suite, test_case);
}

Suite *test_suite(void) {
    static const char *const REPLICATED_NAMES[] = {"replicated_discounted", "replicated_total",
                                                   "replicated_finite", "replicated_average"};
    Suite *suite = suite_create("accuracy");
    for (int criterion = 0; criterion <= MDP_AVERAGE; criterion++) {
        add_case(suite, CRITERION_NAMES[criterion], small_models, criterion);
        add_case(suite, REPLICATED_NAMES[criterion], replicated_models, criterion);
    }
    return suite;
}
