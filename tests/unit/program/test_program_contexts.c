/* Programs under allocation failures, cancellation and reordered parallel blocks. */
#include "tests/unit/program/support.h"
#include "tests/unit/solvers/support/fault_injection.h"

#include <check.h>
#include <stdcountof.h>

typedef struct {
    ProgramRequest request;
    const char *rule; /* for the decision `a` */
} Scenario;

static const Scenario SCENARIOS[] = {
    {{"names = parameter({'low': [1, 2], 'high': [3]})\n"
      "x = [state(range(4)) for _ in range(2)]\n"
      "require(sum(x) < 6)\n"
      "terminal_cost(x[0])\n"
      "if x == [3, 2]: terminate()\n"
      "a = decision(range(1 + (x[0] > period)))\n"
      "def wear(v):\n"
      "    if v > 1: return binomial(v, 0.5)\n"
      "    return v + bernoulli(0.3)\n"
      "measure('m', names['low' if a else 'high'][0])\n"
      "x = [min(2, wear(v)) for v in x]\n"
      "cost(a + poisson(2) + normal(0, 1, 1) + stochastic_round(x[0] / 3, [0, 1]))\n",
      .horizon = 2},
     "0"},
    {{"n = state(range(5))\n"
      "a = decision([1, 2])\n"
      "cost_rate(n + a)\n"
      "n += next_event([1, -1], [n < 4, a * (n > 0)])\n",
      .discount = 0.9},
     "1 + (n > 2)"},
    {{"x = [state(range(4)) for _ in range(2)]\n"
      "require(sum(x) < 6)\n"
      "a = decision([0, 1])\n"
      "x = [min(2, a * v + poisson(1 + period)) for v in x]\n"
      "cost(poisson(x[0]))\n",
      .horizon = 2, .representation = MDP_PROGRAM_STAGED},
     "x[0] > 1"},
    /* Enough work for several blocks in each pass, and a long compilation. */
    {{"weights = [sqrt(i) for i in range(9000)]\n"
      "x = [state(range(25)) for _ in range(3)]\n"
      "require(x[0] + x[1] < 45)\n"
      "a = decision(range(3))\n"
      "cost(weights[x[0] * a])\n"
      "x = [max(0, x[0] - a - binomial(2, 0.5)), x[1], (x[2] + x[0] * bernoulli(0.5)) % 25]\n",
      .discount = 0.5},
     "x[0] % 3"},
    {{"x = [state(range(25)) for _ in range(3)]\n"
      "a = decision(range(3))\n"
      "cost(x[0] * x[1] + a)\n"
      "x = [min(24, poisson(v / (1 + a))) for v in x]\n",
      .discount = 0.5, .representation = MDP_PROGRAM_STAGED},
     "x[0] % 3"},
};

static constexpr int SMALL_SCENARIO_COUNT = 3;

static void digest_model(OperationResult *outcome, const mdp_model *model) {
    size_t pair_count = (size_t)model->first_pair[model->size];
    size_t entry_count = model->rows.start ? (size_t)model->rows.start[model->rows.count] : 0;
    digest_array(outcome, model->reward, pair_count, sizeof(double));
    digest_array(outcome, model->row, pair_count, sizeof(int32_t));
    digest_array(outcome, model->rows.next, entry_count, sizeof(int32_t));
    digest_array(outcome, model->rows.probability, entry_count, sizeof(double));
}

static void analyze_policy(const mdp_context *context, const ProgramRun *run,
                           const mdp_policy *policy, OperationResult *outcome) {
    mdp_error error;
    if (run->info->is_staged) {
        mdp_result result;
        outcome->code = mdp_evaluate(context, &run->info->problem, policy,
                                     &(mdp_settings){.include = MDP_INCLUDE_Q}, &result, &error);
        outcome->cancelled = outcome->code == MDP_OK && result.status == MDP_CANCELLED;
        digest_array(outcome, result.improvement, (size_t)run->info->state_count, sizeof(double));
        mdp_result_free(&result);
        return;
    }
    double *shares = nullptr;
    outcome->code =
        mdp_program_compute_marginals(context, run->model, policy, nullptr, &shares, &error);
    digest_array(outcome, shares, 4, sizeof *shares);
    mdp_free(shares);
}

static void use_policy(const mdp_context *context, const ProgramRun *run, const mdp_policy *policy,
                       OperationResult *outcome) {
    mdp_error error;
    analyze_policy(context, run, policy, outcome);
    mdp_returns returns = {};
    if (outcome->code == MDP_OK && !outcome->cancelled) {
        mdp_settings settings = {.steps = 2, .episodes = 200};
        outcome->code = mdp_program_simulate(context, run->model, policy, 1, &settings, &returns,
                                             nullptr, &error);
    }
    digest_array(outcome, &returns.mean, 1, sizeof returns.mean);
    mdp_returns_free(&returns, 1);
}

static OperationResult run_scenario(const mdp_context *context, const void *argument) {
    const Scenario *scenario = argument;
    SCOPED_RUN run = build_program(context, scenario->request);
    OperationResult outcome = {.code = run.code};
    mdp_policy policy = {};
    if (outcome.code == MDP_OK) {
        digest_model(&outcome, run.info->problem.models[0]);
        outcome.code = mdp_program_evaluate_rule(
            context, run.model, OBJECT(STRING_ITEM("a", scenario->rule)), &policy, &run.error);
    }
    ck_assert(outcome.code == MDP_OK || run.error.code == outcome.code);
    if (outcome.code == MDP_OK) {
        use_policy(context, &run, &policy, &outcome);
    }
    mdp_free((void *)policy.actions);
    return outcome;
}

START_TEST(survives_each_allocation_failure) {
    inject_allocation_failures(run_scenario, &SCENARIOS[_i],
                               _i < SMALL_SCENARIO_COUNT ? 100000 : 12);
}

START_TEST(survives_cancellation) {
    inject_cancellations(run_scenario, &SCENARIOS[_i], _i < SMALL_SCENARIO_COUNT ? 100000 : 12);
}

START_TEST(ignores_the_order_of_blocks) {
    ck_assert_uint_gt(check_block_order_independence(run_scenario, &SCENARIOS[_i]), 20);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("program contexts");
    TCase *test_case = tcase_create("contexts");
    tcase_add_loop_test(test_case, survives_each_allocation_failure, 0, countof(SCENARIOS));
    tcase_add_loop_test(test_case, survives_cancellation, 0, countof(SCENARIOS));
    tcase_add_loop_test(test_case, ignores_the_order_of_blocks, SMALL_SCENARIO_COUNT,
                        countof(SCENARIOS));
    suite_add_tcase(suite, test_case);
    return suite;
}
