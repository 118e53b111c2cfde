/* Solvers on an operator without rows must agree with the explicit model that it wraps. */
#include "core/bellman/explicit_operator.h"
#include "core/solvers/criteria/criteria.h"
#include "core/solvers/criteria/finite.h"
#include "core/solvers/driver.h"
#include "core/solvers/methods/methods.h"
#include "tests/unit/solvers/support/random_problem.h"
#include "tests/unit/solvers/support/structured_model.h"

enum { STATE_COUNT = 150, HORIZON = 7 };

/* Forwards to `inner`, and hides its rows and its optional methods. */
typedef struct {
    BellmanOperator base;
    BellmanOperator *inner;
    LinearOperator transitions;
} OpaqueOperator;

static BellmanOperator *get_inner(const BellmanOperator *bellman) {
    return ((const OpaqueOperator *)bellman)->inner;
}

static ReductionStats back_up(BellmanOperator *bellman, const double *value, double margin,
                              int32_t *policy, double *backed_up) {
    return get_inner(bellman)->methods->back_up(get_inner(bellman), value, margin, policy,
                                                backed_up);
}

static ReductionStats compute_policy_residual(BellmanOperator *bellman, const int32_t *policy,
                                              const double *value, double *residual) {
    return get_inner(bellman)->methods->compute_policy_residual(get_inner(bellman), policy, value,
                                                                residual);
}

static void apply_transitions(void *state, const double *x, double *product) {
    const LinearOperator *transitions = state;
    for (int32_t i = 0; i < transitions->size; i++) {
        product[i] = linear_operator_get_product(transitions, i, x, product);
    }
}

static mdp_code create_policy_operator(BellmanOperator *bellman, Arena *arena,
                                       const int32_t *policy, LinearOperator *transitions) {
    LinearOperator *stored = &((OpaqueOperator *)bellman)->transitions;
    mdp_code code = get_inner(bellman)->methods->create_policy_operator(get_inner(bellman), arena,
                                                                        policy, stored);
    *transitions =
        (LinearOperator){stored->size, stored->work, .apply = apply_transitions, .state = stored};
    return code;
}

static int64_t break_ties(const TieTest *ties, int32_t *policy) {
    TieTest inner_ties = *ties;
    inner_ties.bellman = get_inner(ties->bellman);
    return inner_ties.bellman->methods->break_ties(&inner_ties, policy);
}

static void reset_policy(const BellmanOperator *bellman, int32_t *policy) {
    get_inner(bellman)->methods->reset_policy(get_inner(bellman), policy);
}

static void export_policy(const BellmanOperator *bellman, const int32_t *policy, int32_t *actions) {
    get_inner(bellman)->methods->export_policy(get_inner(bellman), policy, actions);
}

static OpaqueOperator hide_rows(BellmanOperator *inner) {
    static const BellmanMethods METHODS = {.back_up = back_up,
                                           .compute_policy_residual = compute_policy_residual,
                                           .create_policy_operator = create_policy_operator,
                                           .break_ties = break_ties,
                                           .reset_policy = reset_policy,
                                           .export_policy = export_policy};
    const mdp_model *model = &inner->model;
    OpaqueOperator opaque = {.base = *inner, .inner = inner};
    opaque.base.methods = &METHODS;
    opaque.base.model =
        (mdp_model){model->states, model->size, model->actions, .sense = model->sense};
    return opaque;
}

static mdp_code get_operator(void *state, int32_t period, BellmanOperator **bellman, bool *is_new,
                             mdp_error *) {
    *bellman = state;
    *is_new = period == HORIZON - 1;
    return MDP_OK;
}

/* `method` is nullptr for backward induction. */
static mdp_code solve_without_rows(const mdp_problem *problem, const Method *method,
                                   const mdp_settings *settings, mdp_result *result) {
    const mdp_model *model = problem->models[0];
    ProgressMonitor monitor;
    monitor_start(&monitor, &DEFAULT_CONTEXT, settings);
    SCOPED_BELLMAN *inner = nullptr;
    ck_assert_int_eq(explicit_operator_create(&monitor.context, model, model->reward,
                                              problem->discount, true, &inner),
                     MDP_OK);
    OpaqueOperator opaque = hide_rows(inner);
    FiniteProblem finite = {
        .final_model = model, .horizon = HORIZON, .get_operator = get_operator, .state = &opaque};
    mdp_error error = {};
    return method
               ? solver_run(&monitor, &opaque.base, &DISCOUNTED_CRITERION, method, result, &error)
               : finite_run(&monitor, &finite, result, &error);
}

static void check_same_solution(const mdp_result *result, const mdp_result *expected,
                                int32_t state_count) {
    ck_assert_int_eq(result->status, MDP_CONVERGED);
    for (int32_t state = 0; state < state_count; state++) {
        REQUIRE(fabs(result->value[state] - expected->value[state]) <=
                    result->error_bound + expected->error_bound,
                "state %d has value %.17g, expected %.17g", state, result->value[state],
                expected->value[state]);
    }
}

START_TEST(methods_need_no_rows) {
    const Method *const methods[] = {&INEXACT_POLICY_ITERATION, &POLICY_ITERATION, &VALUE_ITERATION,
                                     &MODIFIED_POLICY_ITERATION, nullptr};
    Rng rng = rng_create(1, (uint64_t)_i);
    mdp_model *model = structured_model_generate(&rng, (ModelStructure)_i, STATE_COUNT, _i % 2);
    const mdp_settings settings = {.tolerance = 1e-7};
    for (size_t i = 0; i < countof(methods); i++) {
        mdp_problem problem = {(const mdp_model **)&model, 1,
                               methods[i] ? MDP_DISCOUNTED : MDP_FINITE, 0.99, HORIZON};
        [[gnu::cleanup(mdp_result_free)]] mdp_result expected = {};
        [[gnu::cleanup(mdp_result_free)]] mdp_result result = {};
        ck_assert_int_eq(
            mdp_solve(&DEFAULT_CONTEXT, &problem, &settings, &expected, &(mdp_error){}), MDP_OK);
        ck_assert_int_eq(solve_without_rows(&problem, methods[i], &settings, &result), MDP_OK);
        check_same_solution(&result, &expected, model->states);
    }
    mdp_problem problem = {(const mdp_model **)&model, 1, MDP_DISCOUNTED, 0.99, 0};
    ck_assert_int_eq(solve_without_rows(&problem, &GAUSS_SEIDEL, &settings, &(mdp_result){}),
                     MDP_TOO_LARGE);
    mdp_model_free(model);
}
END_TEST

static mdp_result solve_operator(ProgressMonitor *monitor, BellmanOperator *bellman) {
    mdp_result result = {};
    ck_assert_int_eq(solver_run(monitor, bellman, &DISCOUNTED_CRITERION, &INEXACT_POLICY_ITERATION,
                                &result, &(mdp_error){}),
                     MDP_OK);
    return result;
}

/* Long rows enable action elimination, whose bounds must not outlive their rewards. */
START_TEST(reward_vector_is_replaceable) {
    Rng rng = rng_create(2, 0);
    mdp_model *model = structured_model_generate(&rng, STRUCTURE_WIDE, STATE_COUNT, false);
    SCOPED_ARENA arena = {.context = &DEFAULT_CONTEXT};
    double *negated = ARENA_ARRAY(&arena, double, model->pairs);
    for (int32_t pair = 0; pair < model->pairs; pair++) {
        negated[pair] = -model->reward[pair];
    }
    const mdp_settings settings = {};
    ProgressMonitor monitor;
    monitor_start(&monitor, &DEFAULT_CONTEXT, &settings);
    SCOPED_BELLMAN *reused = nullptr;
    SCOPED_BELLMAN *fresh = nullptr;
    ck_assert_int_eq(
        explicit_operator_create(&monitor.context, model, model->reward, 0.9, true, &reused),
        MDP_OK);
    ck_assert_int_eq(explicit_operator_create(&monitor.context, model, negated, 0.9, false, &fresh),
                     MDP_OK);
    [[gnu::cleanup(mdp_result_free)]] mdp_result first = solve_operator(&monitor, reused);
    explicit_operator_set_reward(reused, negated);
    [[gnu::cleanup(mdp_result_free)]] mdp_result second = solve_operator(&monitor, reused);
    [[gnu::cleanup(mdp_result_free)]] mdp_result expected = solve_operator(&monitor, fresh);
    ck_assert(first.value[0] < 0 && second.value[0] > 0);
    check_same_solution(&second, &expected, model->states);
    mdp_model_free(model);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("operators");
    TCase *test_case = tcase_create("operators");
    tcase_add_loop_test(test_case, methods_need_no_rows, 0, STRUCTURE_COUNT);
    tcase_add_test(test_case, reward_vector_is_replaceable);
    suite_add_tcase(suite, test_case);
    return suite;
}
