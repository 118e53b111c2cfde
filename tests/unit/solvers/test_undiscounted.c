/* Total and average reward on models with a closed-form solution, one for each hard structure. */
#include "core/templates/model_writer.h"
#include "core/templates/templates.h"
#include "tests/unit/solvers/support/fault_injection.h"
#include "tests/unit/solvers/support/property_test.h"

#include <math.h>
#include <string.h>

enum {
    CHAIN_LENGTH = SANITIZED ? 4000 : 40000,
    MAP_SIDE = 40,
    MAP_COUNT = SANITIZED ? 2 : 12,
    FAULT_RUNS = SANITIZED ? 15 : 60,
    MAX_ACTIONS = 3,
};

static const mdp_context CONTEXT = {};

typedef struct {
    int32_t next;
    double probability;
} Outcome;

static ModelWriter open_writer(int32_t states) {
    double pairs = (double)MAX_ACTIONS * states;
    ModelWriter writer;
    ck_assert(mdp_initialize());
    ck_assert_int_eq(
        writer_open(&CONTEXT,
                    (ModelCapacity){states, MAX_ACTIONS, pairs, pairs, .entries = 2 * pairs},
                    &writer, &(mdp_error){}),
        MDP_OK);
    return writer;
}

/* The pair leads to `first`, and otherwise to `other`. */
static void add_pair(ModelWriter *writer, int32_t state, int32_t action, double reward,
                     Outcome first, int32_t other) {
    writer_add_outcome(writer, first.next, first.probability);
    writer_add_outcome(writer, other, 1 - first.probability);
    writer_add_pair(writer, state, action, writer_finish_row(writer), reward);
}

static void add_move(ModelWriter *writer, int32_t state, int32_t action, double reward,
                     int32_t next) {
    add_pair(writer, state, action, reward, (Outcome){next, 1}, next);
}

static mdp_code solve_model(const mdp_context *context, const mdp_model *model,
                            mdp_criterion criterion, mdp_result *result) {
    mdp_problem problem = {&model, 1, criterion, .discount = 1};
    mdp_settings settings = {.include = MDP_INCLUDE_INFINITE_STATES};
    return mdp_solve(context, &problem, &settings, result, &(mdp_error){});
}

static mdp_result solve_written(ModelWriter *writer, mdp_criterion criterion, mdp_code expected) {
    mdp_model *model = nullptr;
    mdp_result result;
    ck_assert_int_eq(writer_build_model(writer, &model, &(mdp_error){}), MDP_OK);
    ck_assert_int_eq(solve_model(&CONTEXT, model, criterion, &result), expected);
    mdp_model_free(model);
    return result;
}

static void check_proven(const mdp_result *result, double actual, double expected) {
    ck_assert_int_eq(result->status, MDP_CONVERGED);
    ck_assert_double_le(result->error_bound, 1e-8 * fmax(1, fabs(expected)));
    ck_assert_double_le(fabs(actual - expected), result->error_bound + 0x1p-51 * fabs(expected));
}

/* Quitting pays 1. Trying pays 2 after `depth` successes in a row, each of probability 2^-30. */
static mdp_result solve_rare_successes(int32_t depth) {
    ModelWriter writer = open_writer(depth + 2);
    add_move(&writer, 0, 1, 1, depth + 1);
    for (int32_t state = 0; state < depth; state++) {
        add_pair(&writer, state, 0, 0, (Outcome){state + 1, 0x1p-30}, 0);
    }
    add_move(&writer, depth, 0, 2, depth + 1);
    add_move(&writer, depth + 1, 0, 0, depth + 1);
    return solve_written(&writer, MDP_TOTAL, MDP_OK);
}

START_TEST(rare_improvement_is_proven) {
    mdp_result result = solve_rare_successes(3);
    check_proven(&result, result.value[0], 2);
    ck_assert_int_eq(result.policy[0], 0);
    mdp_result_free(&result);
}

START_TEST(unprovable_improvement_is_not_missed) {
    mdp_result result = solve_rare_successes(_i);
    ck_assert(result.status == MDP_PRECISION_LIMIT || fabs(result.value[0] - 2) < 1e-12);
    ck_assert(!(fabs(result.value[0] - 2) > result.error_bound));
    mdp_result_free(&result);
}

/* Haddad and Monmege's chain: either end needs 100 heads in a row from the centre. */
START_TEST(rare_exits_keep_their_ratio) {
    constexpr int32_t centre = 100;
    ModelWriter writer = open_writer(2 * centre + 1);
    add_move(&writer, 0, 0, 1, 2 * centre);
    add_pair(&writer, centre, 0, 0, (Outcome){centre - 1, 0.7}, centre + 1);
    add_move(&writer, 2 * centre, 0, 0, 2 * centre);
    for (int32_t distance = 1; distance < centre; distance++) {
        add_pair(&writer, centre - distance, 0, 0, (Outcome){centre - distance - 1, 0.5}, centre);
        add_pair(&writer, centre + distance, 0, 0, (Outcome){centre + distance + 1, 0.5}, centre);
    }
    mdp_result result = solve_written(&writer, MDP_TOTAL, MDP_OK);
    ck_assert_int_eq(result.status, MDP_CONVERGED);
    ck_assert_double_eq_tol(result.value[centre], 0.7, 1e-13);
    mdp_result_free(&result);
}

/* A fair walk between two ends takes i * (length - i) steps from i. */
START_TEST(long_walk_has_a_tight_bound) {
    ModelWriter writer = open_writer(CHAIN_LENGTH + 1);
    for (int32_t state = 1; state < CHAIN_LENGTH; state++) {
        add_pair(&writer, state, 0, -1, (Outcome){state - 1, 0.5}, state + 1);
        add_move(&writer, state, 1, -1, state);
    }
    add_move(&writer, 0, 0, 0, 0);
    add_move(&writer, CHAIN_LENGTH, 0, 0, CHAIN_LENGTH);
    mdp_result result = solve_written(&writer, MDP_TOTAL, MDP_OK);
    check_proven(&result, result.value[CHAIN_LENGTH / 2], -0.25 * CHAIN_LENGTH * CHAIN_LENGTH);
    mdp_result_free(&result);
}

/* Each rung is an end component of two states, and a fair walk connects the rungs. The bottom one
 * cannot be left. The top one pays 1 and ends. */
static ModelWriter write_ladder(int32_t rungs, double rung_reward) {
    int32_t end = 2 * rungs;
    ModelWriter writer = open_writer(end + 1);
    for (int32_t state = 0; state < end; state++) {
        add_move(&writer, state, 0, rung_reward, state ^ 1);
        if (state >= end - 2) {
            add_move(&writer, state, 1, 1, end);
        } else if (state >= 2) {
            add_pair(&writer, state, 1, 0, (Outcome){state - 2, 0.5}, state + 2);
        }
    }
    add_move(&writer, end, 0, 0, end);
    return writer;
}

START_TEST(free_cycles_are_left) {
    constexpr int32_t rungs = CHAIN_LENGTH / 2 + 1;
    ModelWriter writer = write_ladder(rungs, 0);
    mdp_result result = solve_written(&writer, MDP_TOTAL, MDP_OK);
    check_proven(&result, result.value[rungs], 0.5);
    for (int32_t state = 2; state < 2 * rungs; state += 2) {
        REQUIRE(result.policy[state] + result.policy[state + 1] > 0, "state %d cycles", state);
    }
    mdp_result_free(&result);
}

START_TEST(a_dead_end_spreads_to_all_that_risk_it) {
    constexpr int32_t rungs = CHAIN_LENGTH / 2;
    ModelWriter writer = write_ladder(rungs, -1);
    mdp_result result = solve_written(&writer, MDP_TOTAL, MDP_OK);
    check_proven(&result, result.value[2 * rungs - 1], 1);
    for (int32_t state = 0; state < 2 * rungs - 2; state++) {
        REQUIRE(result.value[state] == -INFINITY && result.policy[state] == MDP_NONE,
                "state %d has the value %g", state, result.value[state]);
    }
    mdp_result_free(&result);
}

/* Staying on a rung gains -1, and so does the bottom. The end gains 0. */
START_TEST(multichain_gain_is_proven) {
    constexpr int32_t rungs = CHAIN_LENGTH / 2 + 1;
    ModelWriter writer = write_ladder(rungs, -1);
    mdp_result result = solve_written(&writer, MDP_AVERAGE, MDP_OK);
    check_proven(&result, result.gain[rungs], -0.5);
    check_proven(&result, result.gain[0], -1);
    mdp_result_free(&result);
}

/* The first state pays 1 and leads to the second, which pays `return_reward` and leads back. */
static mdp_result solve_cycle(double return_reward, bool can_end, mdp_code expected) {
    ModelWriter writer = open_writer(3);
    add_move(&writer, 0, 0, 1, 1);
    add_move(&writer, 1, 0, return_reward, 0);
    add_move(&writer, 2, 0, 0, 2);
    if (can_end) {
        add_move(&writer, 1, 1, 5, 2);
    }
    return solve_written(&writer, MDP_TOTAL, expected);
}

START_TEST(cycles_are_judged_by_their_gain) {
    solve_cycle(-0.999999, true, MDP_UNBOUNDED_VALUE);
    solve_cycle(-0.999999, false, MDP_UNBOUNDED_VALUE);
    solve_cycle(-1, false, MDP_UNBOUNDED_VALUE);
    mdp_result result = solve_cycle(-1.000001, false, MDP_OK);
    ck_assert(result.value[0] == -INFINITY);
    mdp_result_free(&result);
    result = solve_cycle(-1.000001, true, MDP_OK);
    check_proven(&result, result.value[0], 6);
    mdp_result_free(&result);
    result = solve_cycle(-1, true, MDP_OK);
    ck_assert(result.status == MDP_CONVERGED && result.value[0] == 6 && result.policy[1] == 1);
    mdp_result_free(&result);
}

/* Moves are free and slippery, and a tenth of the cells are holes. */
static mdp_model *generate_lake(Rng *rng) {
    char cells[MAP_SIDE * MAP_SIDE];
    for (size_t i = 0; i < sizeof cells; i++) {
        cells[i] = sample_bernoulli(rng, 0.1) ? 'H' : '.';
    }
    cells[0] = 'S';
    cells[sizeof cells - 1] = 'G';
    mdp_gridworld world = {.map = {.height = MAP_SIDE, .width = MAP_SIDE, .cells = cells},
                           .slip_probability = 0.2,
                           .goal_reward = 1};
    mdp_model *model = nullptr;
    mdp_place *places = nullptr;
    ck_assert_int_eq(mdp_gridworld_build(&CONTEXT, &world, &model, &places, &(mdp_error){}),
                     MDP_OK);
    mdp_free(places);
    return model;
}

static void check_lake(Rng *rng) {
    mdp_model *model = generate_lake(rng);
    mdp_result solved;
    mdp_result evaluated;
    mdp_problem problem = {(const mdp_model *const *)&model, 1, MDP_TOTAL, .discount = 1};
    REQUIRE(solve_model(&CONTEXT, model, MDP_TOTAL, &solved) == MDP_OK, "solve failed");
    REQUIRE(solved.status == MDP_CONVERGED && solved.error_bound <= 1e-8, "status %d with bound %g",
            solved.status, solved.error_bound);
    REQUIRE(mdp_evaluate(&CONTEXT, &problem, &(mdp_policy){solved.policy, nullptr, 1},
                         &(mdp_settings){}, &evaluated, &(mdp_error){}) == MDP_OK,
            "evaluate failed");
    for (int32_t state = 0; state < model->states; state++) {
        REQUIRE(fabs(solved.value[state] - evaluated.value[state]) <= 1e-8,
                "state %d has the value %.12g, but its policy earns %.12g", state,
                solved.value[state], evaluated.value[state]);
    }
    mdp_result_free(&solved);
    mdp_result_free(&evaluated);
    mdp_model_free(model);
}

START_TEST(free_moves_have_a_bound) {
    run_property(check_lake, _i, MAP_COUNT);
}

static OperationResult run_both_criteria(const mdp_context *context, const void *argument) {
    const mdp_model *model = argument;
    OperationResult outcome = {};
    for (int i = 0; i < 2 && outcome.code == MDP_OK && !outcome.cancelled; i++) {
        mdp_result result;
        outcome.code = solve_model(context, model, i == 0 ? MDP_TOTAL : MDP_AVERAGE, &result);
        outcome.cancelled = outcome.code == MDP_OK && result.status == MDP_CANCELLED;
        digest_array(&outcome, result.value, (size_t)model->states, sizeof *result.value);
        digest_array(&outcome, result.policy, (size_t)model->states, sizeof *result.policy);
        mdp_result_free(&result);
    }
    return outcome;
}

static void check_faults(Rng *rng) {
    ModelWriter writer = write_ladder(200, -rng_next_index(rng, 2));
    mdp_model *models[] = {generate_lake(rng), nullptr};
    ck_assert_int_eq(writer_build_model(&writer, &models[1], &(mdp_error){}), MDP_OK);
    for (int i = 0; i < COUNT_OF(models); i++) {
        inject_allocation_failures(run_both_criteria, models[i], FAULT_RUNS);
        inject_cancellations(run_both_criteria, models[i], FAULT_RUNS);
        mdp_model_free(models[i]);
    }
}

START_TEST(faults_leak_nothing) {
    run_property(check_faults, _i, 1);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("undiscounted");
    TCase *cases = tcase_create("closed_forms");
    tcase_set_timeout(cases, 60);
    tcase_add_test(cases, rare_improvement_is_proven);
    tcase_add_loop_test(cases, unprovable_improvement_is_not_missed, 4, 14);
    tcase_add_test(cases, rare_exits_keep_their_ratio);
    tcase_add_test(cases, long_walk_has_a_tight_bound);
    tcase_add_test(cases, free_cycles_are_left);
    tcase_add_test(cases, a_dead_end_spreads_to_all_that_risk_it);
    tcase_add_test(cases, multichain_gain_is_proven);
    tcase_add_test(cases, cycles_are_judged_by_their_gain);
    suite_add_tcase(suite, cases);
    suite_add_property(suite, "lakes", free_moves_have_a_bound);
    suite_add_property(suite, "faults", faults_leak_nothing);
    return suite;
}
