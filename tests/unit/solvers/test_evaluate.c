/* mdp_evaluate, mdp_verify and their optional outputs, against the oracle. */
#include "tests/unit/solvers/support/random_problem.h"

#include <math.h>

enum { CASE_COUNT = SANITIZED ? 100 : 500 };

typedef struct {
    const TestProblem *test;
    const SmallModel *small_model;
    const mdp_policy *policy;
    RewardProcess process;
    ReferenceValue expected;
    Real discount, scale;
} EvaluationCase;

static void check_residual(const EvaluationCase *evaluation, const mdp_result *result) {
    Real value[MAX_SMALL_SIZE];
    Real gain[MAX_SMALL_SIZE] = {0};
    oracle_import(evaluation->small_model, result->value, value);
    if (result->gain) {
        oracle_import(evaluation->small_model, result->gain, gain);
    }
    Real residual = 0;
    for (int state = 0; state < evaluation->small_model->states; state++) {
        Real backup =
            oracle_backup_policy(&evaluation->process, state, evaluation->discount, value);
        residual = fmaxl(residual, fabsl(backup - gain[state] - value[state]));
    }
    Real size = compute_max_norm(evaluation->small_model->states, value) + evaluation->scale +
                evaluation->small_model->unit;
    REQUIRE(fabsl(residual - result->residual) <= bound_rounding_error(size),
            "the residual is %Lg, not %g (status %d)", residual, result->residual, result->status);
}

/* One greedy step from the returned value, where every action keeps the same gain. */
static void check_improvement(const EvaluationCase *evaluation, bool is_exact,
                              const mdp_result *result) {
    const SmallModel *small_model = evaluation->small_model;
    Real value[MAX_SMALL_SIZE];
    oracle_import(small_model, result->value, value);
    Real size =
        compute_max_norm(small_model->states, value) + evaluation->scale + 4 * small_model->unit;
    Real error = isnan(result->error_bound) || result->gain ? 1e-6L * size : result->error_bound;
    Real tolerance = 4 * error + bound_rounding_error(size) + 2 * result->residual;
    for (int state = 0; state < small_model->states; state++) {
        int32_t action = result->policy[state];
        REQUIRE(small_model->terminal[state] ? action == MDP_NONE
                                             : small_model->available[state][action],
                "state %d has improved action %d", state, action);
        Real best = oracle_backup(small_model, state, evaluation->discount, value);
        Real improvement =
            best - oracle_backup_policy(&evaluation->process, state, evaluation->discount, value);
        REQUIRE(result->improvement[state] >= 0 &&
                    fabsl(result->improvement[state] - improvement) <= tolerance,
                "state %d improves by %Lg, not %g", state, improvement, result->improvement[state]);
        REQUIRE(best - oracle_compute_q(small_model, state, action, evaluation->discount, value) <=
                    tolerance,
                "state %d has improved action %d, which is not greedy", state, action);
        if (!evaluation->policy->actions || result->gain || !is_exact) {
            continue;
        }
        const Real *expected = evaluation->expected.value;
        Real gap =
            oracle_backup(small_model, state, evaluation->discount, expected) - expected[state];
        REQUIRE(gap > bound_rounding_error(evaluation->scale) / 128 ||
                    action == evaluation->policy->actions[state],
                "state %d does not keep its action, which is tied", state);
    }
}

/* Where gains differ between states, the improved policy must not lower any. */
static void check_improved_gain(const EvaluationCase *evaluation, const mdp_result *result) {
    RewardProcess improved =
        oracle_build_process(evaluation->small_model, &(mdp_policy){result->policy, nullptr, 1}, 0);
    ReferenceValue reference = oracle_evaluate(&improved, MDP_AVERAGE, 1);
    for (int state = 0; state < evaluation->small_model->states; state++) {
        REQUIRE(reference.value[state] >=
                    evaluation->expected.value[state] - 1e-6L * evaluation->small_model->unit,
                "the improved policy loses gain in state %d", state);
    }
}

static bool has_constant_gain(const EvaluationCase *evaluation) {
    const mdp_model *model = evaluation->test->models[0];
    bool same = true;
    for (int state = 1; state < model->size; state++) {
        same &= fabsl(evaluation->expected.value[state] - evaluation->expected.value[0]) <=
                bound_rounding_error(evaluation->scale) / 128;
    }
    return same;
}

static void check_chain(const EvaluationCase *evaluation, const mdp_model *chain) {
    for (int state = 0; state < evaluation->small_model->states; state++) {
        Real row[MAX_SMALL_SIZE] = {0};
        int32_t pair = chain->first_pair[state];
        const int32_t *start = &chain->rows.start[chain->row[pair]];
        for (int32_t k = start[0]; k < start[1]; k++) {
            row[chain->rows.next[k]] = chain->rows.probability[k];
        }
        for (int next = 0; next < evaluation->process.size; next++) {
            REQUIRE(fabsl(row[next] - (Real)evaluation->process.probability[state][next]) <=
                        bound_rounding_error(1),
                    "the chain goes from %d to %d with probability %Lg", state, next, row[next]);
        }
        REQUIRE(fabsl(chain->reward[pair] - (Real)evaluation->process.reward[state]) <=
                    bound_rounding_error(4 * evaluation->small_model->unit),
                "the chain has reward %g in state %d", chain->reward[pair], state);
    }
}

static void check_occupancy(const EvaluationCase *evaluation, const double *start,
                            const double *occupancy) {
    Real share[MAX_SMALL_SIZE];
    oracle_compute_occupancy(&evaluation->process, evaluation->discount, start, share);
    for (int state = 0; state < evaluation->small_model->states; state++) {
        REQUIRE(fabsl(occupancy[state] - share[state]) <=
                    1e-8L + bound_rounding_error(evaluation->expected.steps),
                "state %d has occupancy %.12Lg, not %.12g", state, share[state], occupancy[state]);
    }
}

/* Under the average criterion the system depends on which states are taken as references. */
static void check_condition(const EvaluationCase *evaluation, double condition) {
    mdp_criterion criterion = evaluation->test->problem.criterion;
    bool unknown[MAX_SMALL_SIZE] = {0};
    oracle_find_recurrent_states(&evaluation->process, unknown);
    for (int state = 0; state < evaluation->process.size; state++) {
        bool stops =
            state == evaluation->small_model->states || evaluation->small_model->terminal[state];
        unknown[state] = !stops && (criterion == MDP_DISCOUNTED || !unknown[state]);
    }
    Real expected = oracle_compute_condition(&evaluation->process, evaluation->discount, unknown);
    Real allowed = expected * (1e-6L + bound_rounding_error(evaluation->expected.steps));
    REQUIRE(criterion == MDP_AVERAGE ? condition >= 1 : fabsl(condition - expected) <= allowed,
            "the condition number is %Lg, not %g", expected, condition);
}

static void check_method(Rng *rng, const EvaluationCase *evaluation, mdp_method method) {
    const TestProblem *test = evaluation->test;
    double initial_value[MAX_SMALL_STATES];
    double start[MAX_SMALL_STATES];
    mdp_settings settings = generate_settings(rng, test, method, initial_value);
    generate_start_distribution(rng, test, start);
    settings.start = start;
    settings.include = MDP_INCLUDE_POLICY_CHAIN | MDP_INCLUDE_CONDITION | MDP_INCLUDE_OCCUPANCY;
    if (method >= MDP_ITERATIVE && settings.tolerance == 0 && sample_bernoulli(rng, 0.3)) {
        settings.theta = 1e-3 * evaluation->small_model->unit;
    }
    describe_settings(test, &settings);
    describe_policy(test, evaluation->policy);
    mdp_result result;
    mdp_error error;
    mdp_code code = mdp_evaluate(&DEFAULT_CONTEXT, &test->problem, evaluation->policy, &settings,
                                 &result, &error);
    if (check_rejection(test, &evaluation->expected, code, &error)) {
        return;
    }
    check_accuracy(test, &settings, &evaluation->expected, evaluation->scale, &result);
    check_residual(evaluation, &result);
    bool is_exact =
        result.status == MDP_CONVERGED && settings.theta == 0 && settings.tolerance == 0;
    if (!result.gain || (is_exact && has_constant_gain(evaluation))) {
        check_improvement(evaluation, is_exact, &result);
    } else if (is_exact) {
        check_improved_gain(evaluation, &result);
    }
    check_chain(evaluation, result.chain);
    check_occupancy(evaluation, start, result.occupancy);
    check_condition(evaluation, result.condition);
    mdp_result_free(&result);
}

static void check_evaluate(Rng *rng) {
    static const mdp_criterion CRITERIA[] = {MDP_DISCOUNTED, MDP_TOTAL, MDP_AVERAGE};
    static const mdp_method METHODS[] = {MDP_AUTO, MDP_DIRECT, MDP_ITERATIVE, MDP_IN_PLACE};
    TestProblem test;
    PolicyBuffer buffer;
    test_problem_generate(rng, SAMPLE_ELEMENT(rng, CRITERIA), &test);
    generate_policy(rng, &test, &buffer);
    EvaluationCase evaluation = {&test, &test.periods[0], &buffer.policy,
                                 .discount = test.problem.discount};
    evaluation.process = oracle_build_process(evaluation.small_model, &buffer.policy, 0);
    evaluation.expected =
        oracle_evaluate(&evaluation.process, test.problem.criterion, evaluation.discount);
    evaluation.scale = compute_scale(&evaluation.process, evaluation.expected.value);
    for (int i = 0; i < COUNT_OF(METHODS); i++) {
        check_method(rng, &evaluation, METHODS[i]);
    }
    test_problem_free(&test);
}

static void check_verdict(const TestProblem *test, const Real *value, const RewardProcess *process,
                          const mdp_verdict *verdict) {
    const SmallModel *small_model = &test->periods[0];
    Real discount = test->problem.discount;
    Real rounding =
        bound_rounding_error(compute_max_norm(small_model->states, value) + 4 * small_model->unit);
    Real input[MAX_SMALL_SIZE];
    oracle_import(small_model, verdict->backup, input);
    Real low = INFINITY;
    Real high = -INFINITY;
    Real policy_residual = 0;
    for (int state = 0; state < small_model->states; state++) {
        Real backup = oracle_backup(small_model, state, discount, value);
        int32_t greedy = verdict->greedy_policy[state];
        REQUIRE(fabsl(input[state] - backup) <= rounding, "the backup of state %d", state);
        REQUIRE((small_model->terminal[state] ? greedy == MDP_NONE
                                              : small_model->available[state][greedy]) &&
                    oracle_compute_q(small_model, state, greedy, discount, value) >=
                        backup - rounding,
                "action %d is not greedy in state %d", greedy, state);
        low = fminl(low, backup - value[state]);
        high = fmaxl(high, backup - value[state]);
        policy_residual =
            fmaxl(policy_residual,
                  fabsl(oracle_backup_policy(process, state, discount, value) - value[state]));
    }
    REQUIRE(fabsl(verdict->residual - fmaxl(high, -low)) <= rounding, "the residual");
    REQUIRE(fabsl(verdict->span - (high - low)) <= 2 * rounding, "the span");
    REQUIRE(fabsl(verdict->policy_residual - policy_residual) <= rounding, "the policy's residual");
}

static void check_verify(Rng *rng) {
    static const double NOISES[] = {0, 1e-12, 1e-3, 10};
    TestProblem test;
    PolicyBuffer buffer;
    test_problem_generate(rng, sample_bernoulli(rng, 0.8) ? MDP_DISCOUNTED : MDP_TOTAL, &test);
    generate_policy(rng, &test, &buffer);
    const SmallModel *small_model = &test.periods[0];
    double discount = test.problem.discount;
    ReferenceValue expected =
        oracle_solve(small_model, MDP_DISCOUNTED, discount < 1 ? discount : 0.5);
    double noise = small_model->unit * SAMPLE_ELEMENT(rng, NOISES);
    double input[MAX_SMALL_STATES];
    for (int state = 0; state < small_model->states; state++) {
        input[state] =
            (double)(small_model->minimize ? -expected.value[state] : expected.value[state]) +
            noise * (rng_next_uniform(rng) - 0.5);
    }
    mdp_verdict verdict;
    mdp_error error;
    mdp_code code =
        mdp_verify(&DEFAULT_CONTEXT, &test.problem, input, &buffer.policy, &verdict, &error);
    REQUIRE(code == MDP_OK, "code %d", code);
    Real value[MAX_SMALL_SIZE];
    oracle_import(small_model, input, value);
    RewardProcess process = oracle_build_process(small_model, &buffer.policy, 0);
    check_verdict(&test, value, &process, &verdict);
    for (int state = 0; state < small_model->states; state++) {
        REQUIRE(discount < 1 ? fabsl(value[state] - expected.value[state]) <= verdict.error_bound
                             : isnan(verdict.error_bound),
                "state %d is not within the bound %g", state, verdict.error_bound);
    }
    mdp_verdict_free(&verdict);
    test_problem_free(&test);
}

START_TEST(evaluate) {
    run_property(check_evaluate, _i, 2 * CASE_COUNT);
}

START_TEST(verify) {
    run_property(check_verify, _i, CASE_COUNT);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("evaluate");
    suite_add_property(suite, "evaluate", evaluate);
    suite_add_property(suite, "verify", verify);
    return suite;
}
