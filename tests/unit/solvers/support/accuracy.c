#include "tests/unit/solvers/support/accuracy.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The oracle's own error, relative to the local scale. */
static constexpr Real ORACLE_ERROR = 64 * LDBL_EPSILON;

static void update_scale(ReferenceValue *reference, int state) {
    if (!reference->unbounded[state]) {
        reference->scale = fmaxl(reference->scale, reference->local_scale[state]);
    }
}

/* Backward induction on `policy`, or on the optimal actions if it is nullptr. */
static ReferenceValue run_induction(const TestProblem *test, const mdp_policy *policy,
                                    Real *next_value) {
    const SmallModel *model = &test->periods[0];
    Real discount = test->problem.discount;
    ReferenceValue current = {};
    oracle_import(model, model->terminal_value, current.value);
    current.scale = compute_max_norm(model->states, current.value);
    for (int period = test->problem.horizon - 1; period >= 0; period--) {
        ReferenceValue next = current;
        int32_t greedy[MAX_SMALL_STATES] = {};
        oracle_find_greedy_actions(model, discount, next.value, greedy);
        RewardProcess process = oracle_build_process(
            model, policy ? policy : &(mdp_policy){greedy, nullptr, 1}, period);
        for (int state = 0; state < model->states; state++) {
            current.value[state] = oracle_backup_policy(&process, state, discount, next.value);
            current.unbounded[state] = isinf(current.value[state]);
            current.local_steps[state] = test->problem.horizon;
            Real scale = fabsl((Real)process.reward[state]);
            for (int successor = 0; successor < model->states; successor++) {
                if (process.probability[state][successor] > 0) {
                    scale = fmaxl(scale,
                                  fmaxl(next.local_scale[successor], fabsl(next.value[successor])));
                }
            }
            current.local_scale[state] = fmaxl(scale, fabsl(current.value[state]));
            update_scale(&current, state);
        }
        memcpy(next_value, next.value, sizeof next.value);
    }
    return current;
}

/* The value of `policy`, or the optimal value if it is nullptr. */
static ReferenceValue compute_reference(const TestProblem *test, const mdp_policy *policy,
                                        Real *next_value) {
    const mdp_problem *problem = &test->problem;
    if (problem->criterion == MDP_FINITE) {
        return run_induction(test, policy, next_value);
    }
    ReferenceValue reference;
    if (policy) {
        RewardProcess process = oracle_build_process(&test->periods[0], policy, 0);
        reference = oracle_evaluate(&process, problem->criterion, problem->discount);
    } else {
        reference = oracle_solve(&test->periods[0], problem->criterion, problem->discount);
    }
    for (int state = 0; state < test->periods[0].states; state++) {
        update_scale(&reference, state);
    }
    memcpy(next_value, reference.value, sizeof reference.value);
    return reference;
}

/* Evaluates actions[periods][states]. MDP_NONE stands for action 0, which is always available. */
static ReferenceValue evaluate_actions(const TestProblem *test, const int32_t *actions,
                                       int periods) {
    size_t count = (size_t)periods * (size_t)test->periods[0].states;
    int32_t *valid_actions = calloc(count, sizeof *valid_actions);
    REQUIRE(valid_actions, "out of memory");
    for (size_t i = 0; i < count; i++) {
        valid_actions[i] = actions[i] == MDP_NONE ? 0 : actions[i];
    }
    Real next_value[MAX_SMALL_SIZE];
    ReferenceValue reference =
        compute_reference(test, &(mdp_policy){valid_actions, nullptr, periods}, next_value);
    free(valid_actions);
    return reference;
}

AccuracyCase accuracy_create_case(const TestProblem *test, const mdp_policy *policy) {
    AccuracyCase accuracy = {.test = test, .model = &test->periods[0], .policy = policy};
    accuracy.expected = compute_reference(test, policy, accuracy.next_value);
    return accuracy;
}

/* The given tolerance, or else the default tolerance of the submodel that `state` reaches. */
static Real get_local_tolerance(const AccuracyCase *accuracy, int state) {
    if (accuracy->settings.tolerance > 0) {
        return accuracy->settings.tolerance;
    }
    Real scale = accuracy->expected.local_scale[state];
    Real provable = 10 * bound_rounding_error(scale) * accuracy->expected.local_steps[state];
    return scale > 0 ? fminl(1e-6L * scale, fmaxl(1e-8L * fminl(1, scale), provable)) : 1e-8L;
}

/* Whether all rewards have one sign, so that no value is the result of cancellation. */
static bool has_one_sign(const SmallModel *model) {
    double low = 0;
    double high = 0;
    for (int state = 0; state < model->states; state++) {
        for (int action = 0; action < model->actions; action++) {
            low = fmin(low, fmin(model->reward[state][action], model->terminal_value[state]));
            high = fmax(high, fmax(model->reward[state][action], model->terminal_value[state]));
        }
    }
    return low == 0 || high == 0;
}

static void check_value(const AccuracyCase *accuracy, int state) {
    const mdp_result *result = &accuracy->result;
    Real actual[MAX_SMALL_SIZE];
    oracle_import(accuracy->model, result->gain ? result->gain : result->value, actual);
    Real expected = accuracy->expected.value[state];
    if (accuracy->expected.unbounded[state]) {
        REQUIRE(actual[state] == -INFINITY, "state %d has value %Lg, but is infinitely bad", state,
                actual[state]);
        return;
    }
    Real error =
        fabsl(actual[state] - expected) - ORACLE_ERROR * accuracy->expected.local_scale[state];
    REQUIRE(isfinite(error) && !(error > result->error_bound),
            "state %d has value %.17Lg, expected %.17Lg within the bound %g (status %d)", state,
            actual[state], expected, result->error_bound, result->status);
    if (result->status != MDP_CONVERGED) {
        return;
    }
    Real tolerance = get_local_tolerance(accuracy, state);
    REQUIRE(error <= tolerance,
            "state %d has value %.17Lg, expected %.17Lg within the local tolerance %Lg", state,
            actual[state], expected, tolerance);
    mdp_criterion criterion = accuracy->test->problem.criterion;
    if ((criterion == MDP_TOTAL || criterion == MDP_FINITE) && accuracy->settings.tolerance == 0 &&
        has_one_sign(accuracy->model)) {
        REQUIRE(fabsl(actual[state] - expected) <= 1e-3L * fabsl(expected) + DBL_MIN,
                "state %d has value %.17Lg, without the leading digits of %.17Lg", state,
                actual[state], expected);
    }
}

/* Checks the loss of the returned policy. Its scale then counts towards the local tolerance, as a
 * tied action may reach larger numbers than the optimal one. */
static void check_policy_loss(AccuracyCase *accuracy) {
    const mdp_result *result = &accuracy->result;
    ReferenceValue *expected = &accuracy->expected;
    int horizon = accuracy->test->problem.horizon;
    ReferenceValue attained =
        horizon > 0 ? evaluate_actions(accuracy->test, result->policy_by_period, horizon)
                    : evaluate_actions(accuracy->test, result->policy, 1);
    for (int state = 0; state < accuracy->model->states; state++) {
        bool has_action = !expected->unbounded[state] && !accuracy->model->terminal[state];
        int32_t action = result->policy[state];
        REQUIRE(has_action ? action >= 0 && accuracy->model->available[state][action]
                           : action == MDP_NONE,
                "state %d takes action %d", state, action);
        if (!has_action) {
            continue;
        }
        REQUIRE(!attained.unbounded[state], "the policy is infinitely bad in state %d", state);
        expected->local_scale[state] =
            fmaxl(expected->local_scale[state], attained.local_scale[state]);
        expected->local_steps[state] =
            fmaxl(expected->local_steps[state], attained.local_steps[state]);
        update_scale(expected, state);
        Real tolerance = get_local_tolerance(accuracy, state);
        REQUIRE(expected->value[state] - attained.value[state] <= 3 * tolerance,
                "the policy attains %.17Lg in state %d, expected %.17Lg within 3 x %Lg",
                attained.value[state], state, expected->value[state], tolerance);
    }
}

static Real compute_q(const AccuracyCase *accuracy, int state, int action) {
    return oracle_compute_q(accuracy->model, state, action, accuracy->test->problem.discount,
                            accuracy->next_value);
}

/* Under MDP_AVERAGE the bias is not unique, so only identical actions count as tied. */
static bool is_tied(const AccuracyCase *accuracy, int state, int action, int chosen) {
    const SmallModel *model = accuracy->model;
    if (accuracy->test->problem.criterion != MDP_AVERAGE) {
        return compute_q(accuracy, state, action) >=
               compute_q(accuracy, state, chosen) -
                   LDBL_EPSILON * fabsl(accuracy->expected.value[state]);
    }
    bool identical = model->reward[state][action] == model->reward[state][chosen];
    for (int next = 0; next <= model->states; next++) {
        identical &=
            model->probability[state][action][next] == model->probability[state][chosen][next];
    }
    return identical;
}

/* No earlier action is as good as the returned one, unless taking those actions loses value, as in
 * a zero-reward cycle. */
static void check_first_of_ties(const AccuracyCase *accuracy) {
    const SmallModel *model = accuracy->model;
    const int32_t *policy = accuracy->result.policy;
    int32_t first[MAX_SMALL_STATES];
    for (int state = 0; state < model->states; state++) {
        first[state] = policy[state];
        for (int action = policy[state] - 1; action >= 0; action--) {
            bool tied =
                model->available[state][action] && is_tied(accuracy, state, action, policy[state]);
            first[state] = tied ? action : first[state];
        }
    }
    if (accuracy->test->problem.criterion == MDP_TOTAL) {
        ReferenceValue attained = evaluate_actions(accuracy->test, first, 1);
        for (int state = 0; state < model->states; state++) {
            Real expected = accuracy->expected.value[state];
            if (attained.value[state] < expected - ORACLE_ERROR * fabsl(expected)) {
                return;
            }
        }
    }
    for (int state = 0; state < model->states; state++) {
        REQUIRE(policy[state] == first[state], "state %d takes action %d, but action %d is as good",
                state, policy[state], first[state]);
    }
}

/* The error of an action's Q that the tolerances of its successors allow. */
static Real get_q_tolerance(const AccuracyCase *accuracy, int state, int action) {
    Real tolerance[MAX_SMALL_SIZE] = {};
    for (int next = 0; next < accuracy->model->states; next++) {
        tolerance[next] = get_local_tolerance(accuracy, next) +
                          bound_rounding_error(fabsl(accuracy->next_value[next]));
    }
    return oracle_compute_expectation(accuracy->model, state, action, tolerance) +
           bound_rounding_error(fabs(accuracy->model->reward[state][action]));
}

/* The returned action is greedy, within the tolerances of the two rows concerned. */
static void check_greedy_action(const AccuracyCase *accuracy, int state) {
    const SmallModel *model = accuracy->model;
    int32_t chosen = accuracy->result.policy[state];
    if (model->terminal[state] || accuracy->expected.unbounded[state]) {
        return;
    }
    REQUIRE(chosen >= 0 && model->available[state][chosen], "state %d takes action %d", state,
            chosen);
    for (int action = 0; action < model->actions; action++) {
        Real gap = compute_q(accuracy, state, action) - compute_q(accuracy, state, chosen);
        Real tolerance =
            get_q_tolerance(accuracy, state, action) + get_q_tolerance(accuracy, state, chosen);
        REQUIRE(!model->available[state][action] || gap == -INFINITY ||
                    (isfinite(gap) && gap <= 3 * tolerance),
                "state %d takes action %d, but action %d is better by %Lg", state, chosen, action,
                gap);
    }
}

void accuracy_check_result(AccuracyCase *accuracy) {
    const mdp_result *result = &accuracy->result;
    bool converged = result->status == MDP_CONVERGED;
    if (converged && !accuracy->policy) {
        check_policy_loss(accuracy);
        check_first_of_ties(accuracy);
    }
    for (int state = 0; state < accuracy->model->states; state++) {
        check_value(accuracy, state);
        if (converged && accuracy->policy && !result->gain) {
            check_greedy_action(accuracy, state);
        }
    }
    Real scale = accuracy->expected.scale;
    Real tolerance = accuracy->settings.tolerance > 0 ? accuracy->settings.tolerance
                                                      : 1e-6L * (scale > 0 ? scale : 1);
    REQUIRE(!converged || !(result->error_bound > 1.001L * tolerance),
            "converged with bound %g, above %Lg", result->error_bound, tolerance);
}

void accuracy_check_replicas(const AccuracyCase *accuracy, int32_t replica_count) {
    AccuracyCase replica = *accuracy;
    mdp_result *result = &replica.result;
    int states = accuracy->model->states;
    for (int32_t index = 0; index < replica_count; index++) {
        for (int state = 0; state < states; state++) {
            check_value(&replica, state);
            if (result->status == MDP_CONVERGED && !result->gain) {
                check_greedy_action(&replica, state);
            }
        }
        result->value += states;
        result->policy += states;
        result->gain = result->gain ? result->gain + states : nullptr;
    }
}
