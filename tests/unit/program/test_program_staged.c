/* The staged operator against the explicit one, on random programs. */
#include "core/simulation/rng.h"
#include "tests/unit/program/support.h"

#include <check.h>
#include <math.h>
#include <stdcountof.h>
#include <stdio.h>
#include <string.h>

static const mdp_context CONTEXT = {};

/* In a statement, $0 to $2 are the state variables in a random order, and $d is a random draw. */
static const char *const DRAWS[] = {
    "poisson(0.7)",
    "bernoulli(0.3)",
    "binomial($1, 0.4)",
    "uniform(range($0 + 1))",
    "choice([0, 2], [0.2 + 0.1 * a, 0.8 - 0.1 * a])",
    "stochastic_round($0 / 2, range(5))",
    "uniform(range(90))",
};
static const char *const STATEMENTS[] = {
    "$0 = min($0 + $d, n)",
    "$0 = ($0 + a + $d) % (n + 1)",
    "d = $d\ncost(2 * abs(d - $0) + 0.3 * a)\n$0 = max($0 - d, 0)",
    "if $0 > b:\n    $1 = min($d, n)",
    "$0, $1 = $1, $0",
    "$0 = a",
    "if bernoulli(0.2 + 0.3 * b):\n    reward($2)\n    $0 = 0",
    "reward(sqrt($0 + 1) * $1 - 1.1 * a - 0.7 * b)",
};

/* NOLINTNEXTLINE(misc-no-recursion): a draw holds no further draw. */
static char *expand_template(char *end, const char *template, const int32_t order[3], Rng *rng) {
    for (const char *c = template; *c; c++) {
        if (*c != '$') {
            *end++ = *c;
        } else if (*++c == 'd') {
            end = expand_template(end, DRAWS[rng_next_index(rng, countof(DRAWS))], order, rng);
        } else {
            *end++ = "xyz"[order[*c - '0']];
        }
    }
    return end;
}

static void generate_program(int seed, bool is_finite, char text[static 2048]) {
    Rng rng = rng_create((uint64_t)seed, 0);
    bool excludes_states = seed % 4 == 0;
    char *end =
        text + sprintf(text,
                       "n = %d\nx = state(range(n + 1))\ny = state(range(n + 1))\n"
                       "z = state(range(n + 1))\n%sterminal_reward(x - y)\n"
                       "a = decision(range(min(x, 2) + 1))\nb = decision([0, 1])\n"
                       "require(a + b <= y + z)\n",
                       2 + rng_next_index(&rng, 5), excludes_states ? "require(x >= z)\n" : "");
    for (int32_t count = 2 + rng_next_index(&rng, 4); count > 0; count--) {
        int32_t first = rng_next_index(&rng, 3);
        int32_t step = 1 + rng_next_index(&rng, 2);
        int32_t order[] = {first, (first + step) % 3, (first + (2 * step)) % 3};
        end = expand_template(end, STATEMENTS[rng_next_index(&rng, countof(STATEMENTS))], order,
                              &rng);
        *end++ = '\n';
    }
    sprintf(end, "if bernoulli(%s):\n    cost(%s)\n    x = y = z = 0\n%s",
            is_finite && seed % 2 ? "0.1 + 0.2 * period" : "0.1", seed % 3 ? "0" : "y",
            excludes_states ? "z = min(x, z)\n" : "");
}

static void check_close(const double *actual, const double *expected, size_t count, double bound) {
    double error = 0;
    for (size_t i = 0; i < count; i++) {
        error = fabs(actual[i] - expected[i]) <= error ? error : fabs(actual[i] - expected[i]);
    }
    ck_assert_double_le(error, bound);
}

/* The two models' probabilities and rewards are rounded differently, which neither bound covers. */
static double get_joint_bound(const mdp_result *a, const mdp_result *b) {
    return a->error_bound + b->error_bound + 1e-11;
}

static void check_results(const mdp_result *staged, const mdp_result *explicit,
                          size_t state_count) {
    ck_assert_int_eq(staged->status, MDP_CONVERGED);
    if (explicit->gain) {
        check_close(staged->gain, explicit->gain, state_count, get_joint_bound(staged, explicit));
    }
    check_close(staged->value, explicit->value, state_count,
                explicit->gain ? 1e-5 : get_joint_bound(staged, explicit));
}

static void compare_policy_tasks(const ProgramRun *runs[2], const mdp_policy *policy) {
    size_t state_count = (size_t)runs[0]->info->state_count;
    mdp_result results[2];
    mdp_verdict verdicts[2];
    mdp_returns returns[2][2];
    mdp_error error;
    for (int i = 0; i < 2; i++) {
        const mdp_problem *problem = &runs[i]->info->problem;
        ck_assert_int_eq(
            mdp_evaluate(&CONTEXT, problem, policy, &(mdp_settings){}, &results[i], &error),
            MDP_OK);
        ck_assert_int_eq(
            mdp_verify(&CONTEXT, problem, runs[0]->result.value, policy, &verdicts[i], &error),
            MDP_OK);
        ck_assert_int_eq(mdp_program_simulate(&CONTEXT, runs[i]->model, (mdp_policy[]){*policy, {}},
                                              2, &(mdp_settings){.steps = 3, .episodes = 5},
                                              returns[i], nullptr, &error),
                         MDP_OK);
    }
    check_results(&results[0], &results[1], state_count);
    check_close(results[0].improvement, results[1].improvement, state_count, 1e-5);
    check_close(verdicts[0].backup, verdicts[1].backup, state_count, 1e-10);
    ck_assert_double_eq_tol(verdicts[0].policy_residual, verdicts[1].policy_residual, 1e-10);
    for (int i = 0; i < 2; i++) {
        ck_assert_double_eq_tol(returns[0][i].expected, returns[1][i].expected, 1e-10);
        ck_assert_double_eq(returns[0][i].mean, returns[1][i].mean);
    }
    for (int i = 0; i < 2; i++) {
        mdp_result_free(&results[i]);
        mdp_verdict_free(&verdicts[i]);
        mdp_returns_free(returns[i], 2);
    }
}

START_TEST(agrees_with_the_explicit_operator) {
    static const ProgramRequest CRITERIA[] = {
        {.discount = 0.95},         {.horizon = 3},
        {.discount = 0.999},        {.horizon = 4, .discount = 0.9},
        {.criterion = MDP_AVERAGE},
    };
    ProgramRequest request = CRITERIA[_i % countof(CRITERIA)];
    char text[2048];
    generate_program(_i, request.horizon > 0, text);
    request.text = text;
    SCOPED_RUN explicit = solve_program(request);
    request.representation = MDP_PROGRAM_STAGED;
    SCOPED_RUN staged = solve_program(request);
    ck_assert(staged.info->is_staged && !explicit.info->is_staged);
    check_results(&staged.result, &explicit.result, (size_t)staged.info->state_count);
    check_close(staged.result.q, explicit.result.q, (size_t)staged.info->problem.models[0]->pairs,
                1e-5);
    ck_assert_mem_eq(staged.result.policy, explicit.result.policy,
                     (size_t)staged.info->state_count * sizeof(int32_t));
    mdp_policy policy;
    const mdp_value *rule = OBJECT(STRING_ITEM("a", "min(x, y, 1)"), STRING_ITEM("b", "z > 1"));
    ck_assert_int_eq(
        mdp_program_evaluate_rule(&CONTEXT, staged.model, rule, &policy, &staged.error), MDP_OK);
    compare_policy_tasks((const ProgramRun *[]){&staged, &explicit}, &policy);
    mdp_free((void *)policy.actions);
}

/* Each x keeps its own gain, and y alternates, which undamped sweeps would do for ever. */
START_TEST(bounds_a_gain_that_depends_on_the_start) {
    static const char TEXT[] = "n = parameter()\nx = state(range(n))\ny = state([0, 1])\n"
                               "reward(x + y + bernoulli(0.5))\ny = 1 - y\n";
    for (int32_t n = 1; n <= 2; n++) {
        SCOPED_RUN run =
            build_program(&CONTEXT, (ProgramRequest){TEXT, OBJECT(NUMBER_ITEM("n", n)), MDP_AVERAGE,
                                                     .representation = MDP_PROGRAM_STAGED});
        ck_assert_int_eq(
            mdp_solve(&CONTEXT, &run.info->problem, &(mdp_settings){}, &run.result, &(mdp_error){}),
            MDP_OK);
        ck_assert_int_eq(run.result.status, n == 1 ? MDP_CONVERGED : MDP_PRECISION_LIMIT);
        ck_assert_double_le(fabs(run.result.gain[0] - 1), run.result.error_bound);
    }
}

/* A policy uses few of these rows, which have more outcomes than the kernel takes at once. */
START_TEST(evaluates_a_policy_from_its_own_rows) {
    ProgramRequest request = {"stock = state(range(80))\ndue = state(range(9))\n"
                              "order = decision(range(9))\ncost(abs(stock - 40) + order**2 / 7)\n"
                              "stock = (stock + due + poisson(stock)) % 80\ndue = order\n",
                              .discount = 0.99};
    SCOPED_RUN explicit = solve_program(request);
    request.representation = MDP_PROGRAM_STAGED;
    SCOPED_RUN staged = solve_program(request);
    check_results(&staged.result, &explicit.result, (size_t)staged.info->state_count);
    ck_assert_int_lt(staged.result.iterations, 30);
}

START_TEST(reports_an_excluded_next_state) {
    SCOPED_RUN run = build_program(
        &CONTEXT, (ProgramRequest){"x = [state(range(9)) for _ in range(2)]\n"
                                   "require(x != [7, 2] and x != [0, 0])\n"
                                   "a = decision([0, 1])\n"
                                   "x[0] = min(8, x[0] + 2 * bernoulli(a / 2))\n"
                                   "x[1] = x[1] if bernoulli(0.5) else 8\n",
                                   .discount = 0.9, .representation = MDP_PROGRAM_STAGED});
    ck_assert_int_eq(run.code, MDP_OUT_OF_RANGE);
    ck_assert_ptr_nonnull(strstr(run.error.message, "x[0] = 7, x[1] = 2"));
    ck_assert(run.error.state[0].number == 5 && run.error.state[1].number == 2);
    ck_assert_double_eq(run.error.action[0].number, 1);
}

static const char MACHINES[] = "n = parameter()\n"
                               "x = [state(range(4)) for _ in range(n)]\n"
                               "cost(sum(x))\n"
                               "x = [(v + binomial(3, 0.5)) % 4 for v in x]\n";

START_TEST(is_chosen_by_counts_and_rejects_what_needs_rows) {
    ProgramRequest request = {MACHINES, OBJECT(NUMBER_ITEM("n", 3)), .discount = 0.5,
                              .representation = MDP_PROGRAM_AUTO};
    SCOPED_RUN small = solve_program(request);
    ck_assert(!small.info->is_staged);
    request.parameters = OBJECT(NUMBER_ITEM("n", 8)); /* 4^16 transitions */
    SCOPED_RUN large = solve_program(request);
    ck_assert(large.info->is_staged);
    ck_assert_double_eq_tol(large.result.value[0] / 8, small.result.value[0] / 3, 1e-8);
    mdp_result result;
    mdp_settings settings = {.include = MDP_INCLUDE_OCCUPANCY};
    ck_assert_int_eq(mdp_solve(&CONTEXT, &large.info->problem, &settings, &result, &(mdp_error){}),
                     MDP_TOO_LARGE);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("staged programs");
    TCase *test_case = tcase_create("staged");
    tcase_add_loop_test(test_case, agrees_with_the_explicit_operator, 0, 100);
    tcase_add_test(test_case, bounds_a_gain_that_depends_on_the_start);
    tcase_add_test(test_case, evaluates_a_policy_from_its_own_rows);
    tcase_add_test(test_case, reports_an_excluded_next_state);
    tcase_add_test(test_case, is_chosen_by_counts_and_rejects_what_needs_rows);
    suite_add_tcase(suite, test_case);
    return suite;
}
