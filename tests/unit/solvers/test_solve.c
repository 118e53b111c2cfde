/* Every method under every infinite-horizon criterion, against enumeration of all policies. */
#include "tests/unit/solvers/support/random_problem.h"

#include <math.h>

enum { CASE_COUNT = SANITIZED ? 200 : 1000 };

typedef struct {
    const TestProblem *test;
    const SmallModel *small_model;
    const ReferenceValue *expected;
    const mdp_settings *settings;
    const mdp_result *result;
    Real discount, scale;
    Real value[MAX_SMALL_SIZE], gain[MAX_SMALL_SIZE]; /* as returned */
    Real rounding;                                    /* of a backup of that value */
    RewardProcess process;                            /* of the returned policy */
} Solution;

/* Under the average criterion, only actions that maximize the expected gain are candidates. */
static bool is_gain_optimal(const Solution *solution, int state, int action) {
    const SmallModel *small_model = solution->small_model;
    if (small_model->terminal[state] || !small_model->available[state][action]) {
        return small_model->terminal[state];
    }
    Real best = -INFINITY;
    for (int other = 0; other < small_model->actions; other++) {
        if (small_model->available[state][other]) {
            best =
                fmaxl(best, oracle_compute_expectation(small_model, state, other, solution->gain));
        }
    }
    return oracle_compute_expectation(small_model, state, action, solution->gain) >=
           best - solution->rounding;
}

static Real compute_q(const Solution *solution, int state, int action) {
    return oracle_compute_q(solution->small_model, state, action, solution->discount,
                            solution->value) -
           solution->gain[state];
}

static Real compute_backup(const Solution *solution, int state) {
    Real best = -INFINITY;
    for (int action = 0; action < solution->small_model->actions; action++) {
        best = is_gain_optimal(solution, state, action)
                   ? fmaxl(best, compute_q(solution, state, action))
                   : best;
    }
    return best;
}

static void check_residual(const Solution *solution) {
    Real residual = 0;
    for (int state = 0; state < solution->small_model->states; state++) {
        residual = fmaxl(residual, fabsl(compute_backup(solution, state) - solution->value[state]));
    }
    REQUIRE(fabsl(residual - solution->result->residual) <=
                solution->rounding + bound_rounding_error(residual),
            "the residual is %Lg, not %g (status %d)", residual, solution->result->residual,
            solution->result->status);
}

static Real get_allowed_error(const Solution *solution) {
    return solution->settings->tolerance > 0
               ? solution->settings->tolerance
               : 1e-6L * fmaxl(solution->scale, solution->small_model->unit);
}

static bool attains_value(const Solution *solution, const RewardProcess *process, Real allowed) {
    ReferenceValue attained =
        oracle_evaluate(process, solution->test->problem.criterion, solution->discount);
    bool is_attained = true;
    for (int state = 0; state < solution->small_model->states; state++) {
        is_attained &= !attained.unbounded[state] &&
                       attained.value[state] >= solution->expected->value[state] - allowed;
    }
    return is_attained;
}

/* With a loose tolerance, a discounted policy is only as good as its ties allow. */
static void check_policy_value(const Solution *solution) {
    Real allowed = 2 * get_allowed_error(solution);
    if (solution->discount < 1 && solution->settings->tolerance > 0) {
        allowed =
            (4 * solution->result->error_bound + solution->rounding) / (1 - solution->discount);
    }
    REQUIRE(attains_value(solution, &solution->process, allowed),
            "the policy does not attain the value");
    for (int state = 0; solution->result->gain && state < solution->small_model->states; state++) {
        Real excess = oracle_backup_policy(&solution->process, state, 1, solution->value) -
                      solution->gain[state] - solution->value[state];
        REQUIRE(fabsl(excess) <= allowed + solution->rounding,
                "the value is off the policy's bias by %Lg in state %d", excess, state);
    }
}

/* The gap to the best action: by expected values or, as a bias is not unique, by returned ones. */
static Real compute_action_gap(const Solution *solution, int state, int action) {
    if (!is_gain_optimal(solution, state, action)) {
        return INFINITY;
    }
    if (solution->result->gain) {
        return compute_backup(solution, state) - compute_q(solution, state, action);
    }
    return solution->expected->value[state] - oracle_compute_q(solution->small_model, state, action,
                                                               solution->discount,
                                                               solution->expected->value);
}

static void check_ties(const Solution *solution) {
    const SmallModel *small_model = solution->small_model;
    const mdp_result *result = solution->result;
    Real exact = bound_rounding_error(solution->scale) / 128;
    Real bound = isnan(result->error_bound) ? get_allowed_error(solution) : result->error_bound;
    Real tolerance = 4 * solution->discount * bound + solution->rounding;
    /* Without a bound on the value, rounding errors in a slowly mixing chain perturb ties. */
    bool has_inexact_ties =
        small_model->has_rare_transitions && (result->gain || isnan(result->error_bound));
    tolerance += has_inexact_ties ? 1e4L * solution->rounding : 0;
    int32_t first[MAX_SMALL_STATES] = {0};
    for (int state = 0; state < small_model->states; state++) {
        for (int action = small_model->actions - 1; !small_model->terminal[state] && action >= 0;
             action--) {
            int32_t pair = mdp_model_pair(solution->test->models[0], state, action);
            Real gap = compute_action_gap(solution, state, action);
            bool listed = pair != MDP_NONE && result->optimal[pair];
            REQUIRE(listed ? gap <= tolerance
                           : (gap > exact || has_inexact_ties) && action != result->policy[state],
                    "state %d, action %d: has gap %Lg but is %s (bound %g)", state, action, gap,
                    listed ? "listed as optimal" : "not listed", result->error_bound);
            first[state] = listed ? action : first[state];
        }
    }
    RewardProcess process = oracle_build_process(small_model, &(mdp_policy){first, nullptr, 1}, 0);
    bool is_exempt = solution->discount == 1 && !attains_value(solution, &process, exact);
    for (int state = 0; state < small_model->states && !is_exempt; state++) {
        REQUIRE(small_model->terminal[state] || result->policy[state] == first[state],
                "state %d takes action %d, but %d is tied", state, result->policy[state],
                first[state]);
    }
}

static void check_q(const Solution *solution) {
    const mdp_model *model = solution->test->models[0];
    for (int state = 0; state < model->states; state++) {
        for (int pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
            Real q = compute_q(solution, state, model->action[pair]);
            REQUIRE(fabsl(model->sense * solution->result->q[pair] - q) <=
                        solution->rounding + bound_rounding_error(fabsl(q)),
                    "q of pair %d is %Lg, not %g", pair, q, solution->result->q[pair]);
        }
    }
}

static void check_solution(Solution *solution) {
    const SmallModel *small_model = solution->small_model;
    const mdp_result *result = solution->result;
    for (int state = 0; state < small_model->states; state++) {
        int32_t action = result->policy[state];
        REQUIRE(small_model->terminal[state] ? action == MDP_NONE
                                             : action >= 0 && small_model->available[state][action],
                "state %d takes action %d", state, action);
    }
    oracle_import(small_model, result->value, solution->value);
    if (result->gain) {
        oracle_import(small_model, result->gain, solution->gain);
    }
    solution->process =
        oracle_build_process(small_model, &(mdp_policy){result->policy, nullptr, 1}, 0);
    solution->scale = compute_scale(&solution->process, solution->expected->value);
    solution->rounding =
        bound_rounding_error(compute_max_norm(small_model->states, solution->value) +
                             solution->scale + small_model->unit);
    check_accuracy(solution->test, solution->settings, solution->expected, solution->scale, result);
    check_residual(solution);
    check_q(solution);
    if (result->status == MDP_CONVERGED) {
        check_policy_value(solution);
        check_ties(solution);
    }
}

static void check_method(Rng *rng, const TestProblem *test, const ReferenceValue *expected,
                         mdp_method method) {
    double initial_value[MAX_SMALL_STATES];
    int32_t initial_policy[MAX_SMALL_STATES];
    mdp_settings settings = generate_settings(rng, test, method, initial_value);
    small_model_generate_actions(rng, &test->periods[0], initial_policy);
    settings.initial_policy = sample_bernoulli(rng, 0.2) ? initial_policy : nullptr;
    settings.include = MDP_INCLUDE_Q | MDP_INCLUDE_OPTIMAL_ACTIONS;
    describe_settings(test, &settings);
    mdp_result result;
    mdp_error error;
    mdp_code code = mdp_solve(&DEFAULT_CONTEXT, &test->problem, &settings, &result, &error);
    /* A positive-gain cycle may not be detected within the iteration limit. */
    bool is_truncated = code == MDP_OK && result.status == MDP_ITERATION_LIMIT &&
                        isnan(result.error_bound) && result.iterations < 10;
    if (!is_truncated && !check_rejection(test, expected, code, &error)) {
        check_solution(&(Solution){test, &test->periods[0], expected, &settings, &result,
                                   .discount = test->problem.discount});
    }
    mdp_result_free(&result);
}

/* Frees the problem. */
static void check_problem(Rng *rng, TestProblem *test) {
    mdp_criterion criterion = test->problem.criterion;
    ReferenceValue expected = oracle_solve(&test->periods[0], criterion, test->problem.discount);
    mdp_method last = criterion == MDP_DISCOUNTED ? MDP_LINEAR_PROGRAM : MDP_GAUSS_SEIDEL;
    for (mdp_method method = MDP_AUTO; method <= last; method++) {
        check_method(rng, test, &expected, method);
    }
    test_problem_free(test);
}

static void check_methods(Rng *rng, mdp_criterion criterion) {
    TestProblem test;
    test_problem_generate(rng, criterion, &test);
    check_problem(rng, &test);
}

/* A zero-reward self-loop has the same gain as ending with a large reward. If the loop is
 * returned, the other action's bias must not widen the bound. */
static void check_tie_with_large_bias(Rng *rng) {
    TestProblem test = {.periods = {{.states = 1,
                                     .actions = 2,
                                     .unit = 2e7,
                                     .available = {{true, true}},
                                     .reward = {{0, 2e7}},
                                     .probability = {{{1, 0}, {0, 1}}}}}};
    test.models[0] = small_model_build(&test.periods[0]);
    test.problem = (mdp_problem){(const mdp_model *const *)test.models, 1, MDP_AVERAGE, 1, 0};
    check_problem(rng, &test);
}

static void check_discounted(Rng *rng) {
    check_methods(rng, MDP_DISCOUNTED);
}

static void check_total(Rng *rng) {
    check_methods(rng, MDP_TOTAL);
}

static void check_average(Rng *rng) {
    check_methods(rng, MDP_AVERAGE);
}

START_TEST(discounted) {
    run_property(check_discounted, _i, CASE_COUNT);
}

START_TEST(total) {
    run_property(check_total, _i, CASE_COUNT);
}

START_TEST(average) {
    run_property(check_average, _i, CASE_COUNT);
}

START_TEST(tie_with_large_bias) {
    run_property(check_tie_with_large_bias, _i, 50);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("solve");
    suite_add_property(suite, "discounted", discounted);
    suite_add_property(suite, "total", total);
    suite_add_property(suite, "average", average);
    suite_add_property(suite, "bias", tie_with_large_bias);
    return suite;
}
