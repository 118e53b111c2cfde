/* Finite horizons, with a model and a policy for each period, against reference backward induction.
 */
#include "tests/unit/solvers/support/random_problem.h"

#include <math.h>

enum { CASE_COUNT = 100 };

typedef struct {
    Real value[MAX_PERIODS + 1][MAX_SMALL_SIZE];
    Real size;
} Induction;

/* Follows `policy`, or the best actions if it is nullptr. */
static Induction run_backward_induction(const TestProblem *test, const mdp_policy *policy) {
    int horizon = test->problem.horizon;
    const SmallModel *last = test_problem_get_period(test, horizon - 1);
    Induction induction = {.size = 4 * last->unit};
    oracle_import(last, last->terminal_value, induction.value[horizon]);
    for (int period = horizon - 1; period >= 0; period--) {
        const SmallModel *small_model = test_problem_get_period(test, period);
        const Real *later = induction.value[period + 1];
        RewardProcess process =
            policy ? oracle_build_process(small_model, policy, period) : (RewardProcess){0};
        for (int state = 0; state < small_model->states; state++) {
            induction.value[period][state] =
                policy ? oracle_backup_policy(&process, state, test->problem.discount, later)
                       : oracle_backup(small_model, state, test->problem.discount, later);
        }
        induction.size =
            fmaxl(induction.size, compute_max_norm(small_model->states, induction.value[period]));
    }
    return induction;
}

static void check_values(const TestProblem *test, const Induction *expected,
                         const mdp_result *result) {
    const SmallModel *small_model = &test->periods[0];
    REQUIRE(result->status == MDP_CONVERGED && result->iterations == test->problem.horizon,
            "status %d", result->status);
    REQUIRE(result->error_bound <= 20 * bound_rounding_error(expected->size), "bound %g",
            result->error_bound);
    for (int period = 0; period <= test->problem.horizon; period++) {
        Real value[MAX_SMALL_SIZE];
        oracle_import(small_model,
                      result->value_by_period + (ptrdiff_t)period * small_model->states, value);
        for (int state = 0; state < small_model->states; state++) {
            Real error = fabsl(value[state] - expected->value[period][state]);
            REQUIRE(error <= result->error_bound + bound_rounding_error(expected->size) / 256,
                    "period %d, state %d: the error %Lg is not within the bound %g", period, state,
                    error, result->error_bound);
            REQUIRE(result->value[state] == result->value_by_period[state],
                    "value is not that of period 0");
        }
    }
}

static void check_actions(const TestProblem *test, const Induction *expected, int period,
                          const int32_t *actions) {
    const SmallModel *small_model = test_problem_get_period(test, period);
    for (int state = 0; state < small_model->states; state++) {
        REQUIRE(small_model->terminal[state] ? actions[state] == MDP_NONE
                                             : small_model->available[state][actions[state]],
                "period %d: state %d takes action %d", period, state, actions[state]);
        for (int action = 0; action <= actions[state]; action++) {
            Real gap = expected->value[period][state] -
                       oracle_compute_q(small_model, state, action, test->problem.discount,
                                        expected->value[period + 1]);
            REQUIRE(action == actions[state]
                        ? gap <= 20 * bound_rounding_error(expected->size)
                        : !small_model->available[state][action] ||
                              gap >
                                  bound_rounding_error(fabsl(expected->value[period][state])) / 128,
                    "period %d: state %d takes action %d, and %d has gap %Lg", period, state,
                    actions[state], action, gap);
        }
    }
}

static void check_q(const TestProblem *test, const Induction *expected, const mdp_result *result) {
    const mdp_model *model = test->models[0];
    for (int state = 0; state < model->states; state++) {
        for (int pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
            Real q = oracle_compute_q(&test->periods[0], state, model->action[pair],
                                      test->problem.discount, expected->value[1]);
            REQUIRE(fabsl(model->sense * result->q[pair] - q) <=
                        20 * bound_rounding_error(expected->size),
                    "q of pair %d is %Lg, not %g", pair, q, result->q[pair]);
        }
    }
}

static void check_occupancy(const TestProblem *test, const mdp_policy *policy, const double *start,
                            const double *occupancy) {
    int states = test->periods[0].states;
    Real distribution[MAX_PERIODS + 1][MAX_SMALL_SIZE] = {0};
    Real visits[MAX_SMALL_SIZE] = {0};
    Real sum = 0;
    for (int period = 0; period < test->problem.horizon; period++) {
        RewardProcess process =
            oracle_build_process(test_problem_get_period(test, period), policy, period);
        for (int state = 0; state < states; state++) {
            Real share = period == 0 ? start[state] : distribution[period][state];
            visits[state] += share;
            sum += share;
            for (int next = 0; next < states; next++) {
                distribution[period + 1][next] +=
                    test->problem.discount * share * (Real)process.probability[state][next];
            }
        }
    }
    for (int state = 0; state < states; state++) {
        REQUIRE(fabsl(occupancy[state] - visits[state] / sum) < 1e-12L, "occupancy of %d", state);
    }
}

static void check_horizon(Rng *rng, bool evaluating) {
    TestProblem test;
    PolicyBuffer buffer;
    double start[MAX_SMALL_STATES];
    test_problem_generate(rng, MDP_FINITE, &test);
    generate_policy(rng, &test, &buffer);
    generate_start_distribution(rng, &test, start);
    const mdp_problem *problem = &test.problem;
    mdp_settings settings = {.include = MDP_INCLUDE_Q | MDP_INCLUDE_OCCUPANCY, .start = start};
    describe_settings(&test, &settings);
    mdp_result result;
    mdp_error error;
    mdp_code code = evaluating ? mdp_evaluate(&DEFAULT_CONTEXT, problem, &buffer.policy, &settings,
                                              &result, &error)
                               : mdp_solve(&DEFAULT_CONTEXT, problem, &settings, &result, &error);
    REQUIRE(code == MDP_OK, "code %d", code);
    Induction expected = run_backward_induction(&test, evaluating ? &buffer.policy : nullptr);
    check_values(&test, &expected, &result);
    check_q(&test, &expected, &result);
    for (int period = 0; !evaluating && period < problem->horizon; period++) {
        check_actions(&test, &expected, period,
                      result.policy_by_period + (ptrdiff_t)period * test.periods[0].states);
    }
    mdp_policy optimal = {result.policy_by_period, nullptr, problem->horizon};
    check_occupancy(&test, evaluating ? &buffer.policy : &optimal, start, result.occupancy);
    mdp_result_free(&result);
    test_problem_free(&test);
}

static void check_solve(Rng *rng) {
    check_horizon(rng, false);
}

static void check_evaluate(Rng *rng) {
    check_horizon(rng, true);
}

START_TEST(solve) {
    run_property(check_solve, _i, CASE_COUNT);
}

START_TEST(evaluate) {
    run_property(check_evaluate, _i, CASE_COUNT);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("finite");
    suite_add_property(suite, "solve", solve);
    suite_add_property(suite, "evaluate", evaluate);
    return suite;
}
