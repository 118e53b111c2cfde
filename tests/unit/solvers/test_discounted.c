/* The discounted solver's heuristics and local accuracy, on models built to need them. */
#include "core/bellman/explicit_operator.h"
#include "tests/unit/solvers/support/random_problem.h"

#include <math.h>

enum { MAX_ROW_LENGTH = 60 };

typedef struct {
    double reward;
    int length;
    int32_t next[MAX_ROW_LENGTH];
    double probability[MAX_ROW_LENGTH];
} Pair;

typedef Pair PairFunction(int32_t state_count, int32_t state, int32_t action);

/* State s gets the index s * stride % state_count, so the two must be coprime. */
static mdp_model *build_model(int32_t state_count, int32_t action_count, int32_t stride,
                              PairFunction *get_pair) {
    const mdp_context *context = &DEFAULT_CONTEXT;
    size_t count = (size_t)state_count * (size_t)action_count;
    mdp_model_data data = {state_count,
                           action_count,
                           (int32_t)count,
                           (int32_t)count,
                           .pair_state = mdp_allocate(context, count, sizeof(int32_t)),
                           .pair_action = mdp_allocate(context, count, sizeof(int32_t)),
                           .reward = mdp_allocate(context, count, sizeof(double)),
                           .row_start = mdp_allocate(context, count + 1, sizeof(int32_t)),
                           .next = mdp_allocate(context, count * MAX_ROW_LENGTH, sizeof(int32_t)),
                           .probability =
                               mdp_allocate(context, count * MAX_ROW_LENGTH, sizeof(double))};
    int32_t end = data.row_start[0] = 0;
    for (int32_t i = 0; i < data.pairs; i++) {
        Pair pair = get_pair(state_count, i / action_count, i % action_count);
        data.pair_state[i] = i / action_count * stride % state_count;
        data.pair_action[i] = i % action_count;
        data.reward[i] = pair.reward;
        for (int k = 0; k < pair.length; k++) {
            data.next[end] = pair.next[k] * stride % state_count;
            data.probability[end++] = pair.probability[k];
        }
        data.row_start[i + 1] = end;
    }
    mdp_model *model = nullptr;
    ck_assert_int_eq(mdp_model_build(context, &data, &model, &(mdp_error){}), MDP_OK);
    return model;
}

static mdp_result solve_model(const mdp_model *model, double discount, mdp_method method) {
    mdp_problem problem = {&model, 1, MDP_DISCOUNTED, discount, 0};
    mdp_result result;
    ck_assert_int_eq(mdp_solve(&DEFAULT_CONTEXT, &problem, &(mdp_settings){.method = method},
                               &result, &(mdp_error){}),
                     MDP_OK);
    ck_assert_int_eq(result.status, MDP_CONVERGED);
    return result;
}

/* Wait or cut. Waiting is optimal in a run of the oldest states, found one per improvement. */
static Pair get_forest_pair(int32_t state_count, int32_t state, int32_t action) {
    bool is_oldest = state == state_count - 1;
    return action == 0
               ? (Pair){is_oldest ? 4 : 0, 2, {0, is_oldest ? state : state + 1}, {0.1, 0.9}}
               : (Pair){is_oldest ? 2 : state > 0, 1, {0}, {1}};
}

START_TEST(threshold_moves_whatever_the_numbering) {
    const int32_t stride = _i == 0 ? 1 : 1237;
    mdp_model *model = build_model(3001, 2, stride, get_forest_pair);
    mdp_result result = solve_model(model, 0.96, MDP_AUTO);
    mdp_result expected = solve_model(model, 0.96, MDP_POLICY_ITERATION);
    ck_assert_int_le(result.iterations, 3);
    ck_assert_int_ge(expected.iterations, 10);
    ck_assert_mem_eq(result.policy, expected.policy, (size_t)model->states * sizeof(int32_t));
    mdp_result_free(&result);
    mdp_result_free(&expected);
    mdp_model_free(model);
}

/* A ladder with a reward at the top. Action 1 climbs more often, and a fall is final. */
static Pair get_ladder_pair(int32_t state_count, int32_t state, int32_t action) {
    double climb = action == 0 ? 0.25 : 0.5;
    return state == 0 || state == state_count - 1
               ? (Pair){state > 0, 1, {0}, {1}}
               : (Pair){0, 2, {0, state + 1}, {1 - climb, climb}};
}

START_TEST(tiny_values_keep_their_digits) {
    mdp_model *model = build_model(_i % 2 == 0 ? 80 : 500, 2, 1, get_ladder_pair);
    mdp_result result = solve_model(model, 0.99, (mdp_method)(_i / 2));
    ck_assert(result.value[0] == 0);
    for (int32_t state = 1; state < model->states - 1; state++) {
        double expected = pow(0.99 * 0.5, model->states - 1 - state);
        REQUIRE(fabs(result.value[state] - expected) <= 1e-7 * expected &&
                    result.policy[state] == 1,
                "state %d has value %g and action %d, expected %g and 1", state,
                result.value[state], result.policy[state], expected);
    }
    mdp_result_free(&result);
    mdp_model_free(model);
}

static Pair get_banded_pair(int32_t state_count, int32_t state, int32_t action) {
    Pair pair = {sin(state * 7 + action), .length = MAX_ROW_LENGTH};
    int32_t first = (state + 29 * action) % (state_count - MAX_ROW_LENGTH);
    for (int k = 0; k < MAX_ROW_LENGTH; k++) {
        pair.next[k] = first + k;
        pair.probability[k] = k == state % MAX_ROW_LENGTH ? 0.41 : 0.01;
    }
    return pair;
}

/* Between backups the value changes in one narrow region, so that bounds differ by window. */
START_TEST(action_elimination_changes_no_backup) {
    enum { STATE_COUNT = 700 };
    mdp_model *model = build_model(STATE_COUNT, 4, 1, get_banded_pair);
    BellmanOperator *operators[2] = {};
    double value[STATE_COUNT] = {};
    double backed_up[2][STATE_COUNT];
    int32_t policy[2][STATE_COUNT];
    for (int i = 0; i < 2; i++) {
        ck_assert_int_eq(
            explicit_operator_create(&DEFAULT_CONTEXT, model, model->reward, 0.9, i, &operators[i]),
            MDP_OK);
        operators[i]->methods->reset_policy(operators[i], policy[i]);
    }
    Rng rng = rng_create(3, 0);
    for (int round = 0; round < 60; round++) {
        int32_t center = rng_next_index(&rng, STATE_COUNT);
        double height = 20 * rng_next_uniform(&rng) - 10;
        for (int32_t state = 0; state < STATE_COUNT; state++) {
            value[state] += height * exp(-fabs((double)state - center) / (1 + round % 20));
        }
        for (int i = 0; i < 2; i++) {
            operators[i]->methods->back_up(operators[i], value, 0, policy[i], backed_up[i]);
        }
        ck_assert_mem_eq(backed_up[0], backed_up[1], sizeof backed_up[0]);
    }
    bellman_destroy(&operators[0]);
    bellman_destroy(&operators[1]);
    mdp_model_free(model);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("discounted");
    TCase *test_case = tcase_create("discounted");
    tcase_add_loop_test(test_case, threshold_moves_whatever_the_numbering, 0, 2);
    tcase_add_loop_test(test_case, tiny_values_keep_their_digits, 0, 2 * (MDP_LINEAR_PROGRAM + 1));
    tcase_add_test(test_case, action_elimination_changes_no_backup);
    suite_add_tcase(suite, test_case);
    return suite;
}
