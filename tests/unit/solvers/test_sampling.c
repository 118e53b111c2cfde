/* Simulation and learning: sampling distributions, statistics and convergence. */
#include "core/simulation/statistics.h"
#include "core/sparse/categorical.h"
#include "core/templates/model_writer.h"
#include "tests/unit/solvers/support/random_problem.h"
#include "tests/unit/solvers/support/structured_model.h"

#include <math.h>
#include <stdlib.h>

/* The exact mean and variance of a policy's return, by induction on its first two moments. */
typedef struct {
    Real mean, variance;
} Moments;

static void set_final_moments(const TestProblem *test, int steps, Real *first, Real *second) {
    bool at_horizon = steps == test->problem.horizon;
    const SmallModel *small_model = test_problem_get_period(test, at_horizon ? steps - 1 : steps);
    oracle_import(small_model, small_model->terminal_value, first);
    for (int state = 0; state < small_model->states; state++) {
        first[state] = at_horizon || small_model->terminal[state] ? first[state] : 0;
        second[state] = first[state] * first[state];
    }
}

static Moments compute_exact_moments(const TestProblem *test, const mdp_policy *policy, int steps,
                                     const double *start) {
    static const Real ZEROS[MAX_SMALL_SIZE] = {0};
    Real first[2][MAX_SMALL_SIZE] = {0};
    Real second[2][MAX_SMALL_SIZE] = {0};
    Real discount = test->problem.discount;
    set_final_moments(test, steps, first[steps % 2], second[steps % 2]);
    for (int step = steps - 1; step >= 0; step--) {
        const SmallModel *small_model = test_problem_get_period(test, step);
        int now = step % 2;
        for (int state = 0; state < small_model->states; state++) {
            first[now][state] = second[now][state] = 0;
            for (int action = 0; action < small_model->actions; action++) {
                Real weight =
                    oracle_get_action_probability(small_model, policy, step, state, action);
                Real reward = oracle_compute_q(small_model, state, action, 0, ZEROS);
                Real later = discount *
                             oracle_compute_expectation(small_model, state, action, first[1 - now]);
                Real square =
                    discount * discount *
                    oracle_compute_expectation(small_model, state, action, second[1 - now]);
                first[now][state] += weight * (reward + later);
                second[now][state] += weight * (reward * (reward + 2 * later) + square);
            }
        }
    }
    Moments moments = {0};
    for (int state = 0; state < test->periods[0].states; state++) {
        moments.mean += start[state] * first[0][state];
        moments.variance += start[state] * second[0][state];
    }
    moments.variance = fmaxl(0, moments.variance - moments.mean * moments.mean);
    moments.mean *= test->periods[0].minimize ? -1 : 1;
    return moments;
}

static void check_path(const TestProblem *test, const mdp_policy *policy, int steps,
                       const mdp_returns *returns) {
    REQUIRE(returns->path_length == steps ||
                returns->path[returns->path_length - 1].next == MDP_END,
            "the path stops after %d steps", returns->path_length);
    for (int i = 0; i < returns->path_length; i++) {
        const SmallModel *small_model = test_problem_get_period(test, i);
        mdp_step step = returns->path[i];
        REQUIRE(step.state >= 0 && (i == 0 || step.state == returns->path[i - 1].next),
                "the path jumps at step %d", i);
        if (small_model->terminal[step.state]) {
            REQUIRE(step.action == MDP_NONE && step.next == MDP_END &&
                        step.reward == small_model->terminal_value[step.state],
                    "step %d goes on from a terminal state", i);
            continue;
        }
        int next = step.next == MDP_END ? small_model->states : step.next;
        REQUIRE(oracle_get_action_probability(small_model, policy, i, step.state, step.action) >
                        0 &&
                    small_model->probability[step.state][step.action][next] > 0 &&
                    step.reward == small_model->reward[step.state][step.action],
                "step %d is impossible", i);
    }
}

static void check_simulation_moments(Rng *rng) {
    enum { EPISODES = 2000 };
    TestProblem test;
    PolicyBuffer buffer;
    double start[MAX_SMALL_STATES];
    test_problem_generate(rng, rng_next_index(rng, 4), &test);
    generate_policy(rng, &test, &buffer);
    generate_start_distribution(rng, &test, start);
    int horizon = test.problem.horizon;
    int steps = 1 + rng_next_index(rng, horizon > 0 ? horizon : 12);
    mdp_settings settings = {
        .start = start, .steps = steps, .episodes = EPISODES, .seed = rng_next_uint64(rng)};
    mdp_policy policies[] = {buffer.policy, {.periods = 1}, buffer.policy};
    mdp_returns returns[3];
    mdp_error error;
    mdp_code code =
        mdp_simulate(&DEFAULT_CONTEXT, &test.problem, policies, 3, &settings, returns, &error);
    REQUIRE(code == MDP_OK, "code %d", code);
    Real largest = 6 * test.periods[0].unit * (steps + 1);
    for (int i = 0; i < 2; i++) {
        Moments exact = compute_exact_moments(&test, &policies[i], steps, start);
        /* Bernstein's inequality, which holds for rare outcomes too. */
        Real allowed = 6 * sqrtl(exact.variance / EPISODES) + 12 * largest / EPISODES;
        REQUIRE(fabsl(returns[i].expected - exact.mean) <= steps * bound_rounding_error(largest),
                "expected is %Lg, not %g", exact.mean, returns[i].expected);
        REQUIRE(fabsl(returns[i].mean - exact.mean) <= allowed, "the mean %g is far from %Lg",
                returns[i].mean, exact.mean);
        Real deviation = returns[i].std_error * sqrtl(EPISODES);
        REQUIRE(fabsl(deviation - sqrtl(exact.variance)) <= 3 * largest / sqrtl(EPISODES),
                "the standard deviation is %Lg, not %Lg", sqrtl(exact.variance), deviation);
        check_path(&test, &policies[i], steps, &returns[i]);
    }
    REQUIRE(fabsl(returns[1].difference - (returns[1].mean - returns[0].mean)) <=
                bound_rounding_error(largest),
            "the difference is not that of the means");
    REQUIRE(returns[2].difference == 0 && returns[2].difference_std_error == 0,
            "equal policies have different returns");
    mdp_returns_free(returns, 3);
    test_problem_free(&test);
}

START_TEST(simulation_has_the_exact_moments) {
    run_property(check_simulation_moments, _i, 400);
}

/* A machine with four wear states. Servicing (action 0) has a cost and usually renews it. With
 * has_outcome_rewards, each pair's first outcome has an extra reward of 10. */
static mdp_model *build_machine(bool has_outcome_rewards) {
    static const double RUN_REWARDS[] = {5, 3, 0, -5};
    ModelCapacity size = {4, 2, 8, 8, 16, .outcome_reward = has_outcome_rewards};
    ModelWriter writer;
    mdp_error error;
    ck_assert(mdp_initialize());
    ck_assert_int_eq(writer_open(&DEFAULT_CONTEXT, size, &writer, &error), MDP_OK);
    for (int32_t pair = 0; pair < 8; pair++) {
        int32_t state = pair / 2;
        double first_probability = pair % 2 == 0 ? 0.9 - 0.1 * state : 0.25;
        int32_t first = writer_add_outcome(&writer, pair % 2 == 0 ? 0 : state, first_probability);
        writer_add_outcome(&writer, state < 3 ? state + 1 : 3, 1 - first_probability);
        writer_add_pair(&writer, state, pair % 2, writer_finish_row(&writer),
                        pair % 2 == 0 ? -1 - state : RUN_REWARDS[state]);
        if (has_outcome_rewards) {
            writer.data.outcome_reward[first] = 10;
        }
    }
    mdp_model *model = nullptr;
    ck_assert_int_eq(writer_build_model(&writer, &model, &error), MDP_OK);
    return model;
}

static const double NEW_MACHINE[] = {1, 0, 0, 0};
static const int32_t SERVICE_EARLY[] = {1, 0, 0, 0};
static const int32_t SERVICE_LATE[] = {1, 1, 1, 0};

static void simulate_service_policies(const mdp_model *model, mdp_settings settings,
                                      mdp_returns *returns) {
    mdp_problem problem = {&model, 1, MDP_DISCOUNTED, 0.9, 0};
    mdp_policy policies[] = {{SERVICE_EARLY, nullptr, 1}, {SERVICE_LATE, nullptr, 1}};
    mdp_error error;
    settings.start = NEW_MACHINE;
    ck_assert_int_eq(
        mdp_simulate(&DEFAULT_CONTEXT, &problem, policies, 2, &settings, returns, &error), MDP_OK);
}

START_TEST(standard_errors_match_the_deviation_over_seeds) {
    enum { SEEDS = 400 };
    mdp_model *model = build_machine(true);
    double mean_squares = 0;
    double difference_squares = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        mdp_returns returns[2];
        simulate_service_policies(model, (mdp_settings){.steps = 30, .episodes = 200, .seed = seed},
                                  returns);
        const mdp_returns *late = &returns[1];
        double difference = late->expected - returns[0].expected;
        mean_squares += pow((late->mean - late->expected) / late->std_error, 2);
        difference_squares += pow((late->difference - difference) / late->difference_std_error, 2);
        /* Common random numbers give a smaller standard error than independent runs. */
        ck_assert(late->difference_std_error < hypot(late->std_error, returns[0].std_error));
        mdp_returns_free(returns, 2);
    }
    ck_assert_double_eq_tol(sqrt(mean_squares / SEEDS), 1, 0.12);
    ck_assert_double_eq_tol(sqrt(difference_squares / SEEDS), 1, 0.12);
    mdp_model_free(model);
}

START_TEST(rewards_are_drawn_with_their_outcomes) {
    mdp_model *model = build_machine(true);
    mdp_returns returns[2];
    simulate_service_policies(model, (mdp_settings){.steps = 1, .episodes = 40000}, returns);
    ck_assert_double_eq_tol(returns[0].expected, 7.5, 1e-12);
    ck_assert_double_eq_tol(returns[0].std_error, 10 * sqrt(0.25 * 0.75 / 40000), 3e-4);
    ck_assert_double_eq(returns[0].quantiles[2], 5);
    ck_assert_double_eq(returns[0].quantiles[4], 15);
    mdp_returns_free(returns, 2);
    mdp_model_free(model);
}

START_TEST(steps_after_discount_underflow_are_skipped) {
    mdp_model *model = build_machine(false);
    mdp_returns unlimited[2];
    mdp_returns truncated[2];
    simulate_service_policies(model, (mdp_settings){.steps = INT64_MAX, .episodes = 3}, unlimited);
    simulate_service_policies(model, (mdp_settings){.steps = 1000, .episodes = 3}, truncated);
    ck_assert_double_eq_tol(unlimited[1].mean, truncated[1].mean, 1e-12);
    ck_assert_double_eq_tol(unlimited[1].expected, truncated[1].expected, 1e-12);
    mdp_returns_free(unlimited, 2);
    mdp_returns_free(truncated, 2);
    mdp_model_free(model);
}

/* Hundreds of steps, so that the state distribution often becomes stationary before the last. */
static void check_expected_return(Rng *rng) {
    static const double DISCOUNTS[] = {0, 0.9, 0.999, 1};
    enum { STATES = 100, STEPS = 400 };
    mdp_model *model = structured_model_generate(rng, rng_next_index(rng, STRUCTURE_COUNT), STATES,
                                                 sample_bernoulli(rng, 0.5));
    mdp_problem problem = {(const mdp_model *const *)&model, 1, MDP_FINITE,
                           SAMPLE_ELEMENT(rng, DISCOUNTS), STEPS};
    int32_t actions[STATES] = {0};
    mdp_policy policy = {sample_bernoulli(rng, 0.5) ? actions : nullptr, nullptr, 1};
    double start[STATES] = {0};
    int32_t first = rng_next_index(rng, STATES);
    start[first] = 1;
    mdp_returns returns;
    mdp_result exact;
    mdp_error error;
    REQUIRE(mdp_simulate(&DEFAULT_CONTEXT, &problem, &policy, 1,
                         &(mdp_settings){.start = start, .episodes = 200}, &returns,
                         &error) == MDP_OK &&
                mdp_evaluate(&DEFAULT_CONTEXT, &problem, &policy, &(mdp_settings){0}, &exact,
                             &error) == MDP_OK,
            "a task failed");
    REQUIRE(fabs(returns.expected - exact.value[first]) <= 1e-12 * STEPS,
            "expected is %.15g, not %.15g", exact.value[first], returns.expected);
    REQUIRE(fabs(returns.mean - returns.expected) <=
                6 * returns.std_error - 0.05 * returns.expected,
            "the mean %g is far from %g", returns.mean, returns.expected);
    mdp_returns_free(&returns, 1);
    mdp_result_free(&exact);
    mdp_model_free(model);
}

START_TEST(expected_is_the_value_over_those_steps) {
    run_property(check_expected_return, _i, SANITIZED ? 15 : 60);
}

/* Multiples of 1/1024 sum exactly, so each sample has one correct result, even at a boundary. */
static void check_categorical_sampler(Rng *rng) {
    enum { ROWS = 4, MAX_ROW_LENGTH = 70, PARTS = 1024 };
    int32_t start[ROWS + 1] = {0};
    double probability[ROWS * MAX_ROW_LENGTH] = {0};
    for (int row = 0; row < ROWS; row++) {
        int32_t length = 1 + rng_next_index(rng, MAX_ROW_LENGTH);
        start[row + 1] = start[row] + length;
        for (int part = 0; part < PARTS; part += 16) {
            probability[start[row] + rng_next_index(rng, length)] += 16.0 / PARTS;
        }
    }
    Arena arena = {.context = &DEFAULT_CONTEXT};
    CategoricalSampler categorical;
    REQUIRE(categorical_create(&arena, ROWS, start, probability, &categorical) == MDP_OK,
            "out of memory");
    for (int row = 0; row < ROWS; row++) {
        int part = 0;
        for (int32_t index = start[row]; index < start[row + 1]; index++) {
            for (int end = part + (int)(probability[index] * PARTS); part < end; part++) {
                int32_t drawn = categorical_sample(&categorical, row, (double)part / PARTS);
                REQUIRE(drawn == index, "%d/%d draws %d, not %d", part, PARTS, drawn, index);
            }
        }
    }
    arena_free(&arena);
}

START_TEST(draws_invert_the_cumulative_distribution) {
    run_property(check_categorical_sampler, _i, 200);
}

static int compare_numbers(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static void check_quantiles(Rng *rng) {
    static const double LEVELS[] = {0.05, 0.25, 0.5, 0.75, 0.95};
    enum { MAX_SAMPLE_SIZE = 60 };
    double sample[MAX_SAMPLE_SIZE];
    double sorted[MAX_SAMPLE_SIZE + 1] = {0};
    int count = 1 + rng_next_index(rng, MAX_SAMPLE_SIZE);
    int distinct = 1 + rng_next_index(rng, MAX_SAMPLE_SIZE);
    for (int i = 0; i < count; i++) {
        sample[i] = sorted[i] = rng_next_index(rng, distinct) - 5;
    }
    qsort(sorted, (size_t)count, sizeof *sorted, compare_numbers);
    double quantiles[MDP_QUANTILES];
    REQUIRE(find_quantiles(&DEFAULT_CONTEXT, sample, (size_t)count, quantiles) == MDP_OK,
            "stopped");
    for (int level = 0; level < MDP_QUANTILES; level++) {
        double index = LEVELS[level] * (count - 1);
        int rank = (int)index;
        double expected = sorted[rank] + (index - rank) * (sorted[rank + 1] - sorted[rank]);
        REQUIRE(fabs(quantiles[level] - expected) < 1e-12, "quantile %d is %g, not %g", level,
                expected, quantiles[level]);
    }
}

START_TEST(quantiles_are_those_of_the_sorted_sample) {
    run_property(check_quantiles, _i, 1000);
}

/* Q-learning or, given a policy, TD(0). Returns the largest error of the value. */
static double measure_learning_error(const mdp_problem *problem, const mdp_policy *policy,
                                     mdp_settings settings) {
    mdp_result exact;
    mdp_result learned;
    mdp_error error;
    mdp_settings defaults = {0};
    settings.method = policy ? MDP_TD0 : MDP_Q_LEARNING;
    settings.trace_limit = 1000;
    settings.exploration = 0.5;
    const mdp_context *context = &DEFAULT_CONTEXT;
    mdp_code solved = policy ? mdp_evaluate(context, problem, policy, &defaults, &exact, &error)
                             : mdp_solve(context, problem, &defaults, &exact, &error);
    mdp_code code = policy ? mdp_evaluate(context, problem, policy, &settings, &learned, &error)
                           : mdp_learn(context, problem, &settings, &learned, &error);
    REQUIRE(solved == MDP_OK && code == MDP_OK, "codes %d and %d", solved, code);
    REQUIRE(learned.status == MDP_ITERATION_LIMIT && learned.iterations == settings.steps &&
                learned.trace[learned.trace_length - 1].iteration == settings.steps,
            "status %d after %d steps", learned.status, (int)learned.iterations);
    double max_error = 0;
    for (int32_t state = 0; state < problem->models[0]->states; state++) {
        max_error = fmax(max_error, fabs(learned.value[state] - exact.value[state]));
    }
    REQUIRE(max_error <= learned.error_bound + exact.error_bound, "the error %g is not within %g",
            max_error, learned.error_bound);
    mdp_result_free(&exact);
    mdp_result_free(&learned);
    return max_error;
}

START_TEST(learning_depends_on_step_count_and_seed) {
    mdp_model *model = build_machine(false);
    mdp_problem problem = {(const mdp_model *const *)&model, 1, MDP_DISCOUNTED, 0.8, 0};
    const mdp_policy *policy = _i == 0 ? nullptr : &(mdp_policy){SERVICE_LATE, nullptr, 1};
    ck_assert_double_gt(measure_learning_error(&problem, policy, (mdp_settings){.steps = 10}), 2);
    double error = measure_learning_error(&problem, policy, (mdp_settings){.steps = 300000});
    ck_assert_double_lt(error, 0.2);
    ck_assert_double_eq(measure_learning_error(&problem, policy, (mdp_settings){.steps = 300000}),
                        error);
    ck_assert_double_ne(
        measure_learning_error(&problem, policy, (mdp_settings){.steps = 300000, .seed = 1}),
        error);
    /* A constant learning rate does not average out the noise. */
    mdp_settings constant_rate = {.steps = 300000, .learning_rate = 0.9};
    ck_assert_double_gt(measure_learning_error(&problem, policy, constant_rate), 0.2);
    mdp_model_free(model);
}

static void check_learning(Rng *rng) {
    TestProblem test;
    PolicyBuffer buffer;
    test_problem_generate(rng, MDP_DISCOUNTED, &test);
    generate_policy(rng, &test, &buffer);
    test.problem.discount = 0.5;
    mdp_settings settings = {.steps = 100000, .seed = rng_next_uint64(rng)};
    double error = measure_learning_error(
        &test.problem, sample_bernoulli(rng, 0.5) ? &buffer.policy : nullptr, settings);
    double unit = test.periods[0].unit;
    REQUIRE(error <= 0.5 * unit + 1e-8, "learning leaves an error of %g units", error / unit);
    test_problem_free(&test);
}

START_TEST(learning_approaches_the_exact_value) {
    run_property(check_learning, _i, 100);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("sampling");
    suite_add_property(suite, "simulate", simulation_has_the_exact_moments);
    suite_add_property(suite, "quantiles", quantiles_are_those_of_the_sorted_sample);
    suite_add_property(suite, "learn", learning_approaches_the_exact_value);
    TCase *machine = tcase_create("machine");
    tcase_add_test(machine, standard_errors_match_the_deviation_over_seeds);
    tcase_add_test(machine, rewards_are_drawn_with_their_outcomes);
    tcase_add_test(machine, steps_after_discount_underflow_are_skipped);
    tcase_add_loop_test(machine, learning_depends_on_step_count_and_seed, 0, 2);
    suite_add_tcase(suite, machine);
    suite_add_property(suite, "expected", expected_is_the_value_over_those_steps);
    suite_add_property(suite, "categorical", draws_invert_the_cumulative_distribution);
    return suite;
}
