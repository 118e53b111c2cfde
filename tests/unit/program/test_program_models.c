/* Programs whose solutions are known in closed form or from the literature. */
#include "tests/unit/program/support.h"

#include <check.h>
#include <math.h>
#include <stdcountof.h>
#include <stdio.h>
#include <string.h>

static const mdp_context CONTEXT = {};

static const char LOST_SALES[] = "lead_time = parameter()\n"
                                 "limit = 6 * lead_time + 8\n"
                                 "on_hand = state(range(limit + 1))\n"
                                 "due = [state(range(10)) for _ in range(lead_time - 1)]\n"
                                 "require(on_hand + sum(due) <= limit)\n"
                                 "order = decision(range(min(9, limit - on_hand - sum(due)) + 1))\n"
                                 "left = on_hand - poisson(5)\n"
                                 "cost(left if left > 0 else -4 * left)\n"
                                 "on_hand = max(left, 0) + due[0]\n"
                                 "due = due[1:] + [order]\n";

/* Zipkin, "Old and new methods for lost-sales inventory systems", 2008. */
START_TEST(lost_sales_costs_match_zipkin) {
    static const double COSTS[] = {[2] = 4.40, 4.60, 4.73};
    SCOPED_RUN run = solve_program((ProgramRequest){
        LOST_SALES, OBJECT(NUMBER_ITEM("lead_time", _i)), .criterion = MDP_AVERAGE});
    ck_assert_double_eq_tol(run.result.gain[0], COSTS[_i], 0.005);
}

static const struct {
    const char *draw;
    double mean, variance;
} DRAWS[] = {
    {"poisson(0)", 0, 0},
    {"poisson(0.01)", 0.01, 0.01},
    {"poisson(5000)", 5000, 5000},
    {"negative_binomial(3, 7)", 3, 7},
    {"negative_binomial(0.5, 40)", 0.5, 40},
    {"binomial(10, 0.3)", 3, 2.1},
    {"binomial(5000, 0.99)", 4950, 49.5},
    {"binomial(4, 1)", 4, 0},
    {"normal(1.3, 2, 0.25)", 1.3, 4 + (0.25 * 0.25 / 12)},
    {"normal(1.3, 0, 0.5)", 1.5, 0},
    {"uniform(range(2, 9, 3))", 5, 6},
    {"bernoulli(0.25)", 0.25, 0.1875},
    {"choice([(1, 0), (3, 9), (1 / x if x else 0, 0)], [0.5, 0.5, -1e-13])[0]", 2, 1},
    {"stochastic_round(2, [0, 1, 5])", 2, 3},
    {"stochastic_round(9, [x, 1, 5])", 5, 0},
    {"sum(bernoulli(0.5) for _ in range(200))", 100, 50},
};

START_TEST(draws_have_their_moments) {
    char text[256];
    snprintf(text, sizeof text, "x = state([0])\nd = %s\nreward(d)\nmeasure('v', (d - %.17g)**2)",
             DRAWS[_i].draw, DRAWS[_i].mean);
    SCOPED_RUN run = solve_program((ProgramRequest){text, .horizon = 1});
    ck_assert_double_eq_tol(run.result.value[0], DRAWS[_i].mean, 1e-9);
    ck_assert_double_eq_tol(run.info->measures[0][0], DRAWS[_i].variance, 1e-6);
}

START_TEST(an_impossible_outcome_may_leave_the_states) {
    SCOPED_RUN run = solve_program((ProgramRequest){
        "x = state(range(3))\nx += bernoulli(0.5 * (x < 2))\nreward(x == 2)", .horizon = 2});
    ck_assert_double_eq(run.result.value[0], 0.25);
}

START_TEST(orders_states_and_actions_as_nested_loops) {
    SCOPED_RUN run = solve_program((ProgramRequest){"a = state(['u', 'v'])\n"
                                                    "b = [state(range(3)) for _ in range(2)]\n"
                                                    "require(b[0] > b[1])\n"
                                                    "n = decision(range(b[0], -1, -1))\n"
                                                    "m = decision([b[1], 1, 0])\n",
                                                    .discount = 0.5});
    ck_assert_int_eq(run.info->state_count, 6);
    ck_assert_str_eq(mdp_program_get_info(run.program)->state_variables[2].name, "b[1]");
    mdp_value values[3];
    mdp_program_get_state(run.model, 5, values);
    ck_assert(strcmp(values[0].string, "v") == 0 && values[1].number == 2 && values[2].number == 1);
    values[1].number += 1e-10;
    ck_assert_int_eq(mdp_program_find_state(run.model, values), 5);
    values[2].number = 2;
    ck_assert_int_eq(mdp_program_find_state(run.model, values), MDP_NONE);
    mdp_program_get_action(run.model, run.result.policy[5], values);
    ck_assert(values[0].number == 2 && values[1].number == 1);
    const mdp_model *model = run.info->problem.models[0];
    ck_assert_int_eq(model->first_pair[6] - model->first_pair[5], 6);
}

START_TEST(pairs_share_the_row_of_their_post_decision_state) {
    SCOPED_RUN run = solve_program((ProgramRequest){"stock = state(range(30))\n"
                                                    "order = decision(range(30 - stock))\n"
                                                    "stock = max(0, stock + order - poisson(9))\n"
                                                    "cost(order + stock)",
                                                    .discount = 0.5});
    ck_assert_int_eq(run.info->problem.models[0]->pairs, 465);
    ck_assert_int_eq(run.info->problem.models[0]->rows.count, 30);
}

/* Selling pays the offer and skips the second decision. Waiting risks that the offers end. */
START_TEST(terminates_before_between_and_after_choices) {
    SCOPED_RUN run = solve_program((ProgramRequest){"offer = state(range(4))\n"
                                                    "if offer == 0:\n"
                                                    "    cost(1)\n"
                                                    "    terminate()\n"
                                                    "sell = decision([True, False])\n"
                                                    "if sell:\n"
                                                    "    reward(offer)\n"
                                                    "    terminate()\n"
                                                    "effort = decision(range(1, 3))\n"
                                                    "cost(0.1 * effort)\n"
                                                    "if bernoulli(0.2 / effort):\n"
                                                    "    terminate()\n"
                                                    "offer = 3\n",
                                                    .criterion = MDP_TOTAL});
    static const double EXPECTED[] = {-1, 2.5, 2.5, 3};
    for (int32_t state = 0; state < 4; state++) {
        ck_assert_double_eq_tol(run.result.value[state], EXPECTED[state], 1e-12);
    }
    ck_assert_int_eq(run.result.policy[0], MDP_NONE);
    mdp_value values[2];
    mdp_program_get_action(run.model, run.result.policy[3], values);
    ck_assert(values[0].type == MDP_VALUE_BOOLEAN && values[1].type == MDP_VALUE_NULL);
}

START_TEST(a_fair_bet_is_worth_exactly_zero) {
    SCOPED_RUN run = solve_program((ProgramRequest){
        "x = state([0.3])\nreward(choice([1, 0], [0.1, 0.9]) * 3 - x)", .criterion = MDP_TOTAL});
    ck_assert_double_eq(run.result.value[0], 0);
}

/* A machine earns 4 a unit of time and fails at rate 1, which costs 1. Repair has rate 3. */
static const char MACHINE[] = "up = state([True, False])\n"
                              "tip = decision([0, 1])\n"
                              "cost(tip)\n"
                              "reward_rate(4 * up)\n"
                              "measure_rate('uptime', up)\n"
                              "next_event([0], [1 if up else 3])\n"
                              "cost(up)\n"
                              "up = not up\n";

START_TEST(continuous_time_is_discounted_by_the_unit_of_time) {
    SCOPED_RUN run = solve_program((ProgramRequest){MACHINE, .discount = exp(-0.5)});
    /* up = (4 - 1 + down) / 1.5, and down = 3 up / 3.5 */
    ck_assert_double_eq_tol(run.result.value[0], 14.0 / 3, 1e-9);
    ck_assert_double_eq_tol(run.result.value[1], 4, 1e-9);
    ck_assert_double_eq_tol(run.result.q[1], (14.0 / 3) - 1, 1e-9);
}

START_TEST(continuous_time_gain_is_for_a_unit_of_time) {
    SCOPED_RUN run = solve_program((ProgramRequest){MACHINE, .criterion = MDP_AVERAGE});
    ck_assert_double_eq_tol(run.result.gain[0], 0.75 * 3, 1e-9);
    ck_assert_double_eq_tol(run.result.value[0] - run.result.value[1], 0.75, 1e-9);
    ck_assert_double_eq_tol(run.result.q[0] - run.result.q[1], 1, 1e-9);
    double *shares = nullptr;
    mdp_error error;
    mdp_policy policy = {run.result.policy, .periods = 1};
    ck_assert_int_eq(
        mdp_program_compute_marginals(&CONTEXT, run.model, &policy, nullptr, &shares, &error),
        MDP_OK);
    ck_assert_double_eq_tol(shares[0], 0.75, 1e-9);
    ck_assert_double_eq_tol(shares[2], 1, 1e-9);
    mdp_free(shares);
}

START_TEST(a_period_without_events_pays_once) {
    SCOPED_RUN run = solve_program((ProgramRequest){
        "n = state(range(3))\ncost(1)\ncost_rate(n)\nn -= next_event([1], [2 * n])",
        .criterion = MDP_TOTAL});
    ck_assert_double_eq_tol(run.result.value[2], 4, 1e-9);
}

static void check_simulation(const ProgramRun *run, int64_t steps, double expected,
                             double expected_measure) {
    mdp_policy policy = {run->result.policy, .periods = 1};
    mdp_settings settings = {.start = (double[]){1, 0}, .steps = steps, .episodes = 4000};
    mdp_returns returns;
    mdp_estimate measure;
    mdp_error error;
    ck_assert_int_eq(mdp_program_simulate(&CONTEXT, run->model, &policy, 1, &settings, &returns,
                                          &measure, &error),
                     MDP_OK);
    ck_assert_double_eq_tol(returns.expected, expected, 1e-9);
    ck_assert_double_gt(returns.std_error, 1e-3);
    ck_assert_double_eq_tol(returns.mean, expected, 4 * returns.std_error);
    ck_assert_double_eq_tol(measure.mean, expected_measure, 4 * measure.std_error);
    mdp_returns_free(&returns, 1);
}

START_TEST(simulation_steps_from_event_to_event) {
    SCOPED_RUN discounted = solve_program((ProgramRequest){MACHINE, .discount = exp(-0.5)});
    check_simulation(&discounted, 1, 2, 2.0 / 3);
    check_simulation(&discounted, 200, 14.0 / 3, 14.0 / 9);
    SCOPED_RUN average = solve_program((ProgramRequest){MACHINE, .criterion = MDP_AVERAGE});
    check_simulation(&average, 4, 6, 2);
}

START_TEST(simulation_pays_each_draw) {
    SCOPED_RUN run = solve_program((ProgramRequest){"x = state([0, 1])\n"
                                                    "terminal_cost(8)\n"
                                                    "a = poisson(1 + period)\n"
                                                    "cost(a + binomial(a, 0.5))\n"
                                                    "measure('a', a)\n",
                                                    .horizon = 2, .discount = 0.5});
    check_simulation(&run, 0, 1.5 + 1.5 + 2, 2);
}

static const char WALK[] = "top = parameter(3)\n"
                           "x = state(range(top + 1))\n"
                           "room = top - x\n"
                           "step = [decision(range(room + 1)) for _ in range(2)]\n"
                           "x = max(step)\n";

START_TEST(a_rule_gives_a_policy_by_period) {
    SCOPED_RUN run = solve_program((ProgramRequest){WALK, .horizon = 2});
    mdp_policy policy;
    ck_assert_int_eq(
        mdp_program_evaluate_rule(&CONTEXT, run.model,
                                  OBJECT(STRING_ITEM("step", "[min(room, 1), period * (x < top)]")),
                                  &policy, &run.error),
        MDP_OK);
    ck_assert_int_eq(policy.periods, 2);
    double *shares = nullptr;
    mdp_error error;
    ck_assert_int_eq(mdp_program_compute_marginals(&CONTEXT, run.model, &policy,
                                                   (double[]){1, 0, 0, 0}, &shares, &error),
                     MDP_OK);
    static const double EXPECTED[] = {0.5, 0.5, 0, 0, 0, 1, 0, 0, 0.5, 0.5, 0, 0};
    ck_assert_mem_eq(shares, EXPECTED, sizeof EXPECTED);
    mdp_free(shares);
    mdp_free((void *)policy.actions);
}

START_TEST(a_rule_is_checked) {
    static const struct {
        const char *name, *expression;
        mdp_code code;
        const char *message;
    } RULES[] = {
        {"step", "[x, 0]", MDP_UNAVAILABLE_ACTION, "step[0] = 2, step[1] = 0"},
        {"step", "[0 / x, 0]", MDP_NOT_FINITE, "0 / 0"},
        {"step", "x", MDP_INVALID_PROGRAM, "a list of 2 items"},
        {"step", "[0, poisson(1)]", MDP_INVALID_PROGRAM, "cannot call poisson()"},
        {"step", "", MDP_INVALID_PROGRAM, "expected an expression"},
        {"steps", "0", MDP_INVALID_PROGRAM, "did you mean `step`?"},
    };
    SCOPED_RUN run = solve_program((ProgramRequest){WALK, .discount = 0.5});
    for (size_t i = 0; i < countof(RULES); i++) {
        mdp_policy policy;
        const mdp_value *rule = OBJECT(STRING_ITEM(RULES[i].name, RULES[i].expression));
        ck_assert_int_eq(mdp_program_evaluate_rule(&CONTEXT, run.model, rule, &policy, &run.error),
                         RULES[i].code);
        ck_assert_str_eq(run.error.field, "policy");
        ck_assert_str_eq(run.error.name, RULES[i].name);
        ck_assert_msg(strstr(run.error.message, RULES[i].message), "%s", run.error.message);
    }
}

Suite *test_suite(void) {
    Suite *suite = suite_create("program models");
    TCase *test_case = tcase_create("models");
    tcase_add_loop_test(test_case, lost_sales_costs_match_zipkin, 2, 5);
    tcase_add_loop_test(test_case, draws_have_their_moments, 0, countof(DRAWS));
    tcase_add_test(test_case, an_impossible_outcome_may_leave_the_states);
    tcase_add_test(test_case, orders_states_and_actions_as_nested_loops);
    tcase_add_test(test_case, pairs_share_the_row_of_their_post_decision_state);
    tcase_add_test(test_case, terminates_before_between_and_after_choices);
    tcase_add_test(test_case, a_fair_bet_is_worth_exactly_zero);
    tcase_add_test(test_case, continuous_time_is_discounted_by_the_unit_of_time);
    tcase_add_test(test_case, continuous_time_gain_is_for_a_unit_of_time);
    tcase_add_test(test_case, a_period_without_events_pays_once);
    tcase_add_test(test_case, simulation_steps_from_event_to_event);
    tcase_add_test(test_case, simulation_pays_each_draw);
    tcase_add_test(test_case, a_rule_gives_a_policy_by_period);
    tcase_add_test(test_case, a_rule_is_checked);
    suite_add_tcase(suite, test_case);
    return suite;
}
