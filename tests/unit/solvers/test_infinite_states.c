/* Infinitely bad states and state selections, against induction in IEEE arithmetic. */
#include "tests/unit/solvers/support/random_problem.h"

#include <math.h>

enum { CASE_COUNT = SANITIZED ? 60 : 300, STATIONARY_BACKUPS = 70 };

static constexpr unsigned INCLUDE =
    MDP_INCLUDE_INFINITE_STATES | MDP_INCLUDE_Q | MDP_INCLUDE_OPTIMAL_ACTIONS;

static void generate_infinite_problem(Rng *rng, mdp_criterion criterion, TestProblem *test) {
    test_problem_generate(rng, criterion, test);
    test->problem.discount = 0.5;
    for (int period = 0; period < test->problem.model_count; period++) {
        SmallModel *model = &test->periods[period];
        int state = rng_next_index(rng, model->states);
        for (int action = 0; action < model->actions; action++) {
            model->reward[state][action] = model->minimize ? INFINITY : -INFINITY;
        }
        mdp_model_free(test->models[period]);
        test->models[period] = small_model_build(model);
    }
}

static double compute_q(const mdp_model *model, int32_t pair, const double *value) {
    double sum = 0;
    for (int32_t k = model->rows.start[model->row[pair]];
         k < model->rows.start[model->row[pair] + 1]; k++) {
        sum += model->rows.probability[k] * value[model->rows.next[k]];
    }
    return model->reward[pair] + 0.5 * sum;
}

/* The maximized value of period 1, or of the stationary problem: optimal, or under `actions`. */
static void compute_next_value(const TestProblem *test, const int32_t *actions, double *value) {
    const mdp_problem *problem = &test->problem;
    bool is_finite = problem->criterion == MDP_FINITE;
    const mdp_model *last = problem->models[problem->model_count - 1];
    for (int state = 0; is_finite && last->terminal_value && state < last->states; state++) {
        value[state] = last->terminal_value[state];
    }
    for (int period = is_finite ? problem->horizon - 1 : STATIONARY_BACKUPS; period > 0; period--) {
        const mdp_model *model = problem->models[problem->model_count > 1 ? period : 0];
        double best[MAX_SMALL_SIZE];
        for (int32_t state = 0; state < model->states; state++) {
            best[state] = -INFINITY;
            for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1];
                 pair++) {
                bool is_taken = !actions || model->action[pair] == MDP_NONE ||
                                model->action[pair] == actions[state];
                best[state] =
                    is_taken ? fmax(best[state], compute_q(model, pair, value)) : best[state];
            }
        }
        memcpy(value, best, (size_t)model->states * sizeof *value);
    }
}

static bool is_close(double actual, double expected, double unit) {
    return actual == expected || fabs(actual - expected) <= 1e-7 * unit;
}

/* Checks the Q values, and that result->policy is greedy, with MDP_NONE if every Q is infinite. */
static void check_actions(const TestProblem *test, const int32_t *actions,
                          const mdp_result *result) {
    const mdp_model *model = test->models[0];
    double unit = fmax(1, test->periods[0].unit);
    double next_value[MAX_SMALL_SIZE] = {};
    compute_next_value(test, actions, next_value);
    for (int32_t state = 0; state < model->states; state++) {
        double best = -INFINITY;
        for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
            double q = compute_q(model, pair, next_value);
            REQUIRE(is_close(model->sense * result->q[pair], q, unit),
                    "pair %d has Q %g, expected %g", pair, result->q[pair], q);
            REQUIRE(isfinite(q) || !result->optimal[pair], "infinite pair %d is optimal", pair);
            best = fmax(best, q);
        }
        int32_t action = result->policy[state];
        REQUIRE(isinf(best)
                    ? action == MDP_NONE
                    : is_close(compute_q(model, mdp_model_pair(model, state, action), next_value),
                               best, unit),
                "state %d takes action %d", state, action);
        REQUIRE(actions || is_close(model->sense * result->value[state], best, unit),
                "state %d has value %g, expected %g", state, result->value[state], best);
    }
}

static void check_solve(const TestProblem *test, mdp_settings settings) {
    mdp_result result;
    mdp_error error;
    REQUIRE(mdp_solve(&DEFAULT_CONTEXT, &test->problem, &settings, &result, &error) == MDP_OK &&
                result.status == MDP_CONVERGED,
            "method %d failed", settings.method);
    check_actions(test, nullptr, &result);
    bool has_infinite_state = false;
    for (int state = 0; state < test->periods[0].states; state++) {
        has_infinite_state |= isinf(result.value[state]) != 0;
    }
    mdp_result_free(&result);
    settings.include = 0;
    mdp_code code = mdp_solve(&DEFAULT_CONTEXT, &test->problem, &settings, &result, &error);
    REQUIRE(!has_infinite_state || code == MDP_NO_ACTION, "code %d without the flag", code);
    mdp_result_free(&result);
}

static void check_infinite_states(Rng *rng) {
    TestProblem test;
    generate_infinite_problem(rng, sample_bernoulli(rng, 0.5) ? MDP_FINITE : MDP_DISCOUNTED, &test);
    int32_t actions[MAX_SMALL_STATES];
    small_model_generate_actions(rng, &test.periods[0], actions);
    for (mdp_method method = MDP_AUTO; method <= MDP_INEXACT_POLICY_ITERATION; method++) {
        if (mdp_method_serves(method, test.problem.criterion)) {
            check_solve(
                &test,
                (mdp_settings){method,
                               .include = INCLUDE | MDP_INCLUDE_OCCUPANCY | MDP_INCLUDE_CONDITION,
                               .initial_policy = sample_bernoulli(rng, 0.5) ? actions : nullptr});
        }
    }
    if (test.problem.model_count == 1) {
        mdp_result result;
        mdp_policy policy = {.actions = actions, .periods = 1};
        REQUIRE(mdp_evaluate(&DEFAULT_CONTEXT, &test.problem, &policy,
                             &(mdp_settings){.include = INCLUDE}, &result,
                             &(mdp_error){}) == MDP_OK,
                "evaluation failed");
        check_actions(&test, actions, &result);
        mdp_result_free(&result);
    }
    test_problem_free(&test);
}

static void check_columns(const TestProblem *test, const int32_t *states, int count,
                          const mdp_result *selected, const mdp_result *full) {
    int state_count = test->periods[0].states;
    for (int period = 0; period <= test->problem.horizon; period++) {
        for (int i = 0; i < count; i++) {
            int index = period * state_count + states[i];
            REQUIRE(selected->value_by_period[period * count + i] == full->value_by_period[index],
                    "period %d, column %d has another value", period, i);
            REQUIRE(!full->policy_by_period || period == test->problem.horizon ||
                        selected->policy_by_period[period * count + i] ==
                            full->policy_by_period[index],
                    "period %d, column %d has another action", period, i);
        }
    }
    for (int state = 0; state < state_count; state++) {
        REQUIRE(selected->value[state] == full->value[state] &&
                    selected->policy[state] == full->policy[state] &&
                    (!full->occupancy || selected->occupancy[state] == full->occupancy[state]),
                "state %d differs in period 0", state);
    }
}

static void check_selection(Rng *rng) {
    TestProblem test;
    generate_infinite_problem(rng, MDP_FINITE, &test);
    int32_t states[2 * MAX_SMALL_STATES];
    int count = rng_next_index(rng, COUNT_OF(states));
    for (int i = 0; i < count; i++) {
        states[i] = rng_next_index(rng, test.periods[0].states);
    }
    const mdp_context *context = &DEFAULT_CONTEXT;
    mdp_settings settings = {.include = INCLUDE |
                                        (sample_bernoulli(rng, 0.5) ? MDP_INCLUDE_OCCUPANCY : 0)};
    mdp_policy uniform = {.periods = 1};
    mdp_result results[4];
    mdp_error error;
    REQUIRE(mdp_solve_at(context, &test.problem, &settings, states, count, &results[0], &error) ==
                    MDP_OK &&
                mdp_solve(context, &test.problem, &settings, &results[1], &error) == MDP_OK &&
                mdp_evaluate_at(context, &test.problem, &uniform, &settings, states, count,
                                &results[2], &error) == MDP_OK &&
                mdp_evaluate(context, &test.problem, &uniform, &settings, &results[3], &error) ==
                    MDP_OK,
            "a task failed");
    for (int i = 0; i < COUNT_OF(results); i += 2) {
        check_columns(&test, states, count, &results[i], &results[i + 1]);
        mdp_result_free(&results[i]);
        mdp_result_free(&results[i + 1]);
    }
    states[0] = test.periods[0].states;
    REQUIRE(mdp_solve_at(context, &test.problem, &settings, states, 1, results, &error) ==
                MDP_INVALID_ARGUMENT,
            "a state out of range was accepted");
    test_problem_free(&test);
}

START_TEST(infinite_states_are_avoided) {
    run_property(check_infinite_states, _i, CASE_COUNT);
}

START_TEST(selection_equals_columns) {
    run_property(check_selection, _i, CASE_COUNT);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("infinite_states");
    suite_add_property(suite, "avoidance", infinite_states_are_avoided);
    suite_add_property(suite, "selection", selection_equals_columns);
    return suite;
}
