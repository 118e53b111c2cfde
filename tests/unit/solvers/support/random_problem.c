#include "tests/unit/solvers/support/random_problem.h"

#include <float.h>
#include <math.h>

enum { MAX_SWEEP_ITERATIONS = 3000 }; /* for models on which sweeps would need millions */

const mdp_context DEFAULT_CONTEXT = {0};

const char *const CRITERION_NAMES[] = {"discounted", "total", "finite", "average"};

const char *const METHOD_NAMES[] = {
    [MDP_AUTO] = "auto",
    [MDP_POLICY_ITERATION] = "policy_iteration",
    [MDP_MODIFIED_POLICY_ITERATION] = "modified_policy_iteration",
    [MDP_VALUE_ITERATION] = "value_iteration",
    [MDP_GAUSS_SEIDEL] = "gauss_seidel",
    [MDP_LINEAR_PROGRAM] = "linear_program",
    [MDP_BACKWARD_INDUCTION] = "backward_induction",
    [MDP_DIRECT] = "direct",
    [MDP_ITERATIVE] = "iterative",
    [MDP_IN_PLACE] = "in_place",
    [MDP_TD0] = "td0",
    [MDP_Q_LEARNING] = "q_learning",
};

void test_problem_generate(Rng *rng, mdp_criterion criterion, TestProblem *test) {
    static const double DISCOUNTS[] = {0, 0.1, 0.5, 0.5, 0.9, 0.9, 0.95, 0.99, 0.9999, 0.999999};
    mdp_problem *problem = &test->problem;
    *problem = (mdp_problem){(const mdp_model *const *)test->models, 1, criterion, 1, 0};
    if (criterion == MDP_DISCOUNTED || (criterion == MDP_FINITE && sample_bernoulli(rng, 0.5))) {
        problem->discount = SAMPLE_ELEMENT(rng, DISCOUNTS);
    }
    if (criterion == MDP_FINITE) {
        problem->horizon = 1 + rng_next_index(rng, MAX_PERIODS);
        problem->model_count = sample_bernoulli(rng, 0.5) ? problem->horizon : 1;
    }
    test->periods[0] = small_model_generate(rng, criterion);
    set_failure_printer(small_model_print, &test->periods[0]);
    for (int period = 0; period < problem->model_count; period++) {
        if (period > 0) {
            test->periods[period] = small_model_vary(rng, &test->periods[0]);
        }
        test->models[period] = small_model_build(&test->periods[period]);
    }
}

void test_problem_free(TestProblem *test) {
    for (int period = 0; period < test->problem.model_count; period++) {
        mdp_model_free(test->models[period]);
    }
}

const SmallModel *test_problem_get_period(const TestProblem *test, int period) {
    return &test->periods[test->problem.model_count > 1 ? period : 0];
}

void generate_policy(Rng *rng, const TestProblem *test, PolicyBuffer *buffer) {
    const mdp_problem *problem = &test->problem;
    bool varies = problem->model_count > 1 || (problem->horizon > 1 && sample_bernoulli(rng, 0.5));
    buffer->policy = (mdp_policy){.periods = varies ? problem->horizon : 1};
    for (int period = 0; period < buffer->policy.periods; period++) {
        const SmallModel *small_model = test_problem_get_period(test, period);
        size_t first = (size_t)period * (size_t)small_model->states;
        small_model_generate_actions(rng, small_model, &buffer->actions[first]);
        small_model_generate_probabilities(
            rng, small_model, &buffer->probabilities[first * (size_t)small_model->actions]);
    }
    if (sample_bernoulli(rng, 0.6)) {
        buffer->policy.actions = buffer->actions;
    } else if (sample_bernoulli(rng, 0.7)) {
        buffer->policy.probabilities = buffer->probabilities;
    }
}

void generate_start_distribution(Rng *rng, const TestProblem *test, double *start) {
    int states = test->periods[0].states;
    int part_count = sample_bernoulli(rng, 0.5) ? 1 : 4;
    for (int state = 0; state < states; state++) {
        start[state] = 0;
    }
    for (int part = 0; part < part_count; part++) {
        start[rng_next_index(rng, states)] += 1.0 / part_count;
    }
}

bool is_sweep_method(mdp_method method) {
    return method == MDP_VALUE_ITERATION || method == MDP_GAUSS_SEIDEL ||
           method == MDP_MODIFIED_POLICY_ITERATION || method == MDP_ITERATIVE ||
           method == MDP_IN_PLACE;
}

mdp_settings generate_settings(Rng *rng, const TestProblem *test, mdp_method method,
                               double *value) {
    static const double TOLERANCES[] = {10, 0.1, 1e-4};
    static const double DISTANCES[] = {0, 1, 10, 1e6};
    const SmallModel *small_model = &test->periods[0];
    mdp_settings settings = {.method = method, .trace_limit = 1 + rng_next_index(rng, 8)};
    if (sample_bernoulli(rng, 0.2)) {
        settings.tolerance = small_model->unit * SAMPLE_ELEMENT(rng, TOLERANCES);
    }
    if (sample_bernoulli(rng, 0.2)) {
        settings.max_iterations = 1 + rng_next_index(rng, 4);
    } else if (is_sweep_method(method)) {
        settings.max_iterations = MAX_SWEEP_ITERATIONS;
    }
    double distance = small_model->unit * SAMPLE_ELEMENT(rng, DISTANCES);
    for (int state = 0; state < small_model->states; state++) {
        value[state] = distance * (2 * rng_next_uniform(rng) - 1);
    }
    settings.initial_value = sample_bernoulli(rng, 0.2) ? value : nullptr;
    return settings;
}

void describe_settings(const TestProblem *test, const mdp_settings *settings) {

    describe_case("--criterion %s --method %s", CRITERION_NAMES[test->problem.criterion],
                  METHOD_NAMES[settings->method]);
    const struct {
        const char *flag;
        double value;
    } options[] = {
        {"discount", test->problem.discount < 1 ? test->problem.discount : 0},
        {"horizon", test->problem.horizon},
        {"tolerance", settings->tolerance},
        {"theta", settings->theta},
        {"max-iterations", (double)settings->max_iterations},
    };
    for (int i = 0; i < COUNT_OF(options); i++) {
        if (options[i].value > 0 || (i == 0 && test->problem.discount == 0)) {
            append_case_description(" --%s %.15g", options[i].flag, options[i].value);
        }
    }
    int states = test->periods[0].states;
    for (int state = 0; settings->initial_policy && state < states; state++) {
        int32_t action = settings->initial_policy[state];
        append_case_description("%s%d%s", state ? "," : " --initial-policy [",
                                action < 0 ? 0 : action, state + 1 < states ? "" : "]");
    }
    for (int state = 0; settings->initial_value && state < states; state++) {
        append_case_description("%s%.17g%s", state ? "," : " --initial-value [",
                                settings->initial_value[state], state + 1 < states ? "" : "]");
    }
}

void describe_policy(const TestProblem *test, const mdp_policy *policy) {
    const SmallModel *small_model = &test->periods[0];
    append_case_description(" --policy-probabilities ");
    for (int state = 0; state < small_model->states; state++) {
        for (int action = 0; action < small_model->actions; action++) {
            const char *opening = state ? "],[" : "[[";
            append_case_description(
                "%s%.9Lg", action ? "," : opening,
                oracle_get_action_probability(small_model, policy, 0, state, action));
        }
    }
    append_case_description("]]");
}

Real bound_rounding_error(Real size) {
    return 16 * DBL_EPSILON * size;
}

Real compute_scale(const RewardProcess *process, const Real *value) {
    Real scale = compute_max_norm(process->size, value);
    for (int state = 0; state < process->size; state++) {
        scale = fmaxl(scale, fabsl((Real)process->reward[state]));
    }
    return scale;
}

bool check_rejection(const TestProblem *test, const ReferenceValue *expected, mdp_code code,
                     const mdp_error *error) {
    bool unbounded = false;
    for (int state = 0; state < test->periods[0].states; state++) {
        unbounded |= expected->unbounded[state];
    }
    REQUIRE(code == (unbounded ? MDP_UNBOUNDED_VALUE : MDP_OK), "code %d where the value is %s",
            code, unbounded ? "unbounded" : "finite");
    REQUIRE(!unbounded || error->count > 0, "no state is named");
    for (size_t i = 0; unbounded && i < error->count; i++) {
        int state = error->faults[i].state;
        REQUIRE(expected->unbounded[state], "state %d is named, but has a finite value", state);
    }
    return unbounded;
}

static void check_trace(const mdp_settings *settings, const mdp_result *result) {
    int64_t expected =
        result->iterations < settings->trace_limit ? result->iterations : settings->trace_limit;
    REQUIRE(result->iterations >= 1 && result->trace_length == expected,
            "%d trace entries for %d iterations", result->trace_length, (int)result->iterations);
    REQUIRE(result->trace[expected - 1].iteration == result->iterations &&
                (expected == 1 || result->trace[0].iteration == 1),
            "the trace has lost its first or last entry");
    for (int i = 1; i < expected; i++) {
        REQUIRE(result->trace[i].iteration > result->trace[i - 1].iteration, "trace out of order");
    }
}

/* Double precision suffices for any small model whose expected step count is moderate. */
static void check_status(const SmallModel *small_model, const mdp_settings *settings,
                         const ReferenceValue *expected, Real scale, const mdp_result *result) {
    int64_t limit = settings->max_iterations;
    REQUIRE(limit == 0 || result->iterations <= limit, "%d iterations", (int)result->iterations);
    if (result->status == MDP_ITERATION_LIMIT) {
        REQUIRE(result->iterations == limit, "stopped at %d iterations", (int)result->iterations);
        bool mixes_slowly =
            expected->steps > 30 || (result->gain && small_model->has_rare_transitions);
        REQUIRE(limit < MAX_SWEEP_ITERATIONS || mixes_slowly, "no convergence in %d iterations",
                MAX_SWEEP_ITERATIONS);
    } else if (result->status != MDP_CONVERGED) {
        Real requested =
            settings->tolerance > 0 ? settings->tolerance : 1e-6L * (scale > 0 ? scale : 1);
        REQUIRE(result->status == MDP_PRECISION_LIMIT &&
                    10 * bound_rounding_error(scale) * expected->steps > requested,
                "status %d with bound %g at scale %Lg", result->status, result->error_bound, scale);
    }
}

void check_accuracy(const TestProblem *test, const mdp_settings *settings,
                    const ReferenceValue *expected, Real scale, const mdp_result *result) {
    const SmallModel *small_model = &test->periods[0];
    mdp_criterion criterion = test->problem.criterion;
    check_trace(settings, result);
    check_status(small_model, settings, expected, scale, result);
    Real error[MAX_SMALL_SIZE];
    oracle_import(small_model, criterion == MDP_AVERAGE ? result->gain : result->value, error);
    for (int state = 0; state < small_model->states; state++) {
        REQUIRE(isfinite(error[state]) && isfinite(result->value[state]), "not finite");
        error[state] -= expected->value[state];
    }
    Real max_error = compute_max_norm(small_model->states, error);
    double bound = result->error_bound;
    REQUIRE(isnan(bound) ? criterion == MDP_TOTAL || criterion == MDP_AVERAGE
                         : max_error <= bound + bound_rounding_error(scale) / 256,
            "the error %Lg is not within the bound %g (status %d)", max_error, bound,
            result->status);
    if (result->status != MDP_CONVERGED || settings->theta > 0) {
        return;
    }
    scale = scale > 0 ? scale : 1;
    Real target = 1e-8L * fminl(1, scale);
    Real allowed =
        10 * bound_rounding_error(scale) * expected->steps < target ? target : 1e-6L * scale;
    allowed = 1.001L * (settings->tolerance > 0 ? settings->tolerance : allowed);
    REQUIRE(max_error <= allowed && !(bound > allowed),
            "converged with error %Lg and bound %g, above %Lg", max_error, bound, allowed);
}
