/* Models too large to enumerate: each result must satisfy the Bellman equations, and all methods
 * must agree. */
#include "tests/unit/solvers/support/random_problem.h"
#include "tests/unit/solvers/support/structured_model.h"

#include <math.h>

enum {
    CASE_COUNT = SANITIZED ? 3 : 9,
    MAX_SWEEP_ITERATIONS = SANITIZED ? 20 : 1000,
    MAX_LINEAR_PROGRAM_STATES = SANITIZED ? 100 : 400,
    LARGE_STATE_COUNT = SANITIZED ? 1000 : 20000,
};

/* These models maximize, and the value after the end of an episode is 0. */
static Real compute_expectation(const mdp_model *model, int32_t pair, const double *value) {
    const mdp_rows *rows = &model->rows;
    Real sum = 0;
    for (int32_t k = rows->start[model->row[pair]]; k < rows->start[model->row[pair] + 1]; k++) {
        sum +=
            rows->next[k] < model->states ? (Real)rows->probability[k] * value[rows->next[k]] : 0;
    }
    return sum;
}

static Real compute_value_norm(const mdp_model *model, const double *value) {
    Real largest = 0;
    for (int32_t state = 0; state < model->states; state++) {
        largest = fmaxl(largest, fabs(value[state]));
    }
    return largest;
}

static int32_t get_policy_pair(const mdp_model *model, const int32_t *policy, int32_t state) {
    return model->first_pair[state] + (policy[state] == MDP_NONE ? 0 : policy[state]);
}

/* The policy's own equations hold within `allowed`; if `optimal`, no other pair does better. */
static void check_equations(const mdp_problem *problem, const int32_t *policy, bool optimal,
                            const mdp_result *result) {
    const mdp_model *model = problem->models[0];
    Real rounding = bound_rounding_error(3 + compute_value_norm(model, result->value));
    Real allowed = fmaxl(4e-8L, 100 * rounding);
    Real residual = 0;
    for (int32_t state = 0; state < model->states; state++) {
        int32_t chosen = get_policy_pair(model, policy, state);
        Real gain = result->gain ? result->gain[state] : 0;
        Real best = -INFINITY;
        for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
            Real gain_increase =
                result->gain ? compute_expectation(model, pair, result->gain) - gain : 0;
            Real excess = model->reward[pair] +
                          problem->discount * compute_expectation(model, pair, result->value) -
                          gain - result->value[state];
            REQUIRE(pair == chosen ? fabsl(gain_increase) <= allowed && fabsl(excess) <= allowed
                                   : !optimal || gain_increase <= allowed,
                    "state %d, pair %d: gain rises by %Lg, value by %Lg", state, pair,
                    gain_increase, excess);
            best = pair == chosen || (optimal && gain_increase >= -rounding / 16)
                       ? fmaxl(best, excess)
                       : best;
        }
        residual = fmaxl(residual, fabsl(best));
    }
    REQUIRE(fabsl(residual - result->residual) <= rounding, "the residual is %Lg, not %g", residual,
            result->residual);
}

static void check_agreement(const mdp_model *model, const mdp_result *result,
                            const mdp_result *reference) {
    const double *actual = result->gain ? result->gain : result->value;
    const double *other = reference->gain ? reference->gain : reference->value;
    Real unproven = 1e-9L * (3 + compute_value_norm(model, other));
    Real allowed = (isnan(result->error_bound) ? unproven : result->error_bound) +
                   (isnan(reference->error_bound) ? unproven : reference->error_bound);
    for (int32_t state = 0; state < model->states; state++) {
        REQUIRE(fabs(actual[state] - other[state]) <= allowed,
                "state %d has %.15g, not %.15g +- %Lg", state, actual[state], other[state],
                allowed);
    }
}

/* Only sweeps may run out of iterations. */
static mdp_result run_and_check(const mdp_problem *problem, const int32_t *policy,
                                mdp_method method) {
    bool exact = method == MDP_AUTO || method == MDP_POLICY_ITERATION ||
                 method == MDP_LINEAR_PROGRAM || method == MDP_DIRECT;
    mdp_settings settings = {.method = method, .max_iterations = exact ? 0 : MAX_SWEEP_ITERATIONS};
    append_case_description(", %s", METHOD_NAMES[method]);
    mdp_result result;
    mdp_error error;
    mdp_code code = policy
                        ? mdp_evaluate(&DEFAULT_CONTEXT, problem, &(mdp_policy){policy, nullptr, 1},
                                       &settings, &result, &error)
                        : mdp_solve(&DEFAULT_CONTEXT, problem, &settings, &result, &error);
    REQUIRE(code == MDP_OK, "code %d", code);
    REQUIRE(result.status == MDP_CONVERGED || (!exact && result.status == MDP_ITERATION_LIMIT),
            "status %d after %d iterations, with residual %g and bound %g", result.status,
            (int)result.iterations, result.residual, result.error_bound);
    if (result.status == MDP_CONVERGED) {
        check_equations(problem, policy ? policy : result.policy, !policy, &result);
    }
    return result;
}

static void compare_with_reference(const mdp_problem *problem, const int32_t *policy,
                                   mdp_method method, const mdp_result *reference) {
    mdp_result result = run_and_check(problem, policy, method);
    if (result.status == MDP_CONVERGED || !isnan(result.error_bound)) {
        check_agreement(problem->models[0], &result, reference);
    }
    mdp_result_free(&result);
}

static void check_structure(Rng *rng, mdp_criterion criterion) {
    static const int32_t SIZES[] = {100, 250, 400, 1000, 2500};
    static const double DISCOUNTS[] = {0.5, 0.95, 0.99, 0.999, 0.99999};
    ModelStructure structure = rng_next_index(rng, STRUCTURE_COUNT);
    int32_t states = SIZES[rng_next_index(rng, SANITIZED ? 2 : COUNT_OF(SIZES))];
    bool ends = criterion == MDP_TOTAL || sample_bernoulli(rng, 0.25);
    mdp_model *model = structured_model_generate(rng, structure, states, ends);
    mdp_problem problem = {(const mdp_model *const *)&model, 1, criterion, 1, 0};
    problem.discount = criterion == MDP_DISCOUNTED ? SAMPLE_ELEMENT(rng, DISCOUNTS) : 1;
    append_case_description(", discount %g", problem.discount);

    mdp_result reference = run_and_check(&problem, nullptr, MDP_AUTO);
    for (mdp_method method = MDP_POLICY_ITERATION; method <= MDP_GAUSS_SEIDEL; method++) {
        compare_with_reference(&problem, nullptr, method, &reference);
    }
    if (criterion == MDP_DISCOUNTED && states <= MAX_LINEAR_PROGRAM_STATES) {
        compare_with_reference(&problem, nullptr, MDP_LINEAR_PROGRAM, &reference);
    }
    for (mdp_method method = MDP_DIRECT; method <= MDP_IN_PLACE; method++) {
        compare_with_reference(&problem, reference.policy, method, &reference);
    }
    mdp_result_free(&reference);
    mdp_model_free(model);
}

/* Each structure at a size where passes run in parallel blocks and some systems are too large to
 * factorize. */
static void check_large_models(Rng *rng) {
    for (ModelStructure structure = 0; structure < STRUCTURE_COUNT; structure++) {
        static const mdp_criterion CRITERIA[] = {MDP_DISCOUNTED, MDP_DISCOUNTED, MDP_TOTAL,
                                                 MDP_AVERAGE};
        mdp_criterion criterion = SAMPLE_ELEMENT(rng, CRITERIA);
        mdp_model *model =
            structured_model_generate(rng, structure, LARGE_STATE_COUNT, criterion == MDP_TOTAL);
        mdp_problem problem = {(const mdp_model *const *)&model, 1, criterion,
                               criterion == MDP_DISCOUNTED ? 0.999 : 1, 0};
        append_case_description(", criterion %d", criterion);
        mdp_result reference = run_and_check(&problem, nullptr, MDP_AUTO);
        compare_with_reference(&problem, reference.policy, MDP_DIRECT, &reference);
        mdp_result_free(&reference);
        mdp_model_free(model);
    }
}

static void check_discounted(Rng *rng) {
    check_structure(rng, MDP_DISCOUNTED);
}

static void check_total(Rng *rng) {
    check_structure(rng, MDP_TOTAL);
}

static void check_average(Rng *rng) {
    check_structure(rng, MDP_AVERAGE);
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

START_TEST(large) {
    run_property(check_large_models, _i, 1);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("structures");
    suite_add_property(suite, "discounted", discounted);
    suite_add_property(suite, "total", total);
    suite_add_property(suite, "average", average);
    suite_add_property(suite, "large", large);
    return suite;
}
