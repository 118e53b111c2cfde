/* Each public task rejects invalid arguments, and names the member and its value. */
#include "core/templates/templates.h"
#include "tests/unit/solvers/support/random_problem.h"

#include <math.h>

static const struct {
    mdp_settings settings;
    const char *field;
    double found;
} INVALID_SETTINGS[] = {
    {{.tolerance = -1}, "tolerance", -1},
    {{.tolerance = NAN}, "tolerance", NAN},
    {{.theta = -0.5}, "theta", -0.5},
    {{.method = (mdp_method)99},
     "method",
     99}, /* NOLINT(clang-analyzer-optin.core.EnumCastOutOfRange) */
    {{.max_iterations = -2}, "max_iterations", -2},
    {{.time_limit = -3}, "time_limit", -3},
    {{.trace_limit = -1}, "trace_limit", -1},
    {{.include = 1024}, "include", 1024},
    {{.steps = -1}, "steps", -1},
    {{.episodes = -1}, "episodes", -1},
    {{.exploration = 1.5}, "exploration", 1.5},
    {{.learning_rate = 2}, "learning_rate", 2},
    {{.start = (const double[]){0.5, 0.25, 0}}, "start", 0.75},
    {{.start = (const double[]){1.5, -0.5, 0}}, "start", -0.5},
};

static const struct {
    mdp_problem problem;
    const char *field;
    double found;
} INVALID_PROBLEMS[] = {
    {{nullptr, 1, MDP_DISCOUNTED, 1.5, 0}, "discount", 1.5},
    {{nullptr, 1, MDP_DISCOUNTED, 1, 0}, "discount", 1},
    {{nullptr, 1, MDP_AVERAGE, 0.9, 0}, "discount", 0.9},
    {{nullptr, 1, MDP_FINITE, -1, 3}, "discount", -1},
    {{nullptr, 1, MDP_FINITE, 1, 0}, "horizon", 0},
    {{nullptr, 2, MDP_FINITE, 1, 3}, "models", 2},
    {{nullptr, 0, MDP_TOTAL, 1, 0}, "models", 0},
};

static void check_error(mdp_code code, const mdp_error *error, const char *field, double found) {
    ck_assert_int_eq(code, MDP_INVALID_ARGUMENT);
    ck_assert_uint_eq(error->count, 1);
    ck_assert_str_eq(error->faults[0].field, field);
    ck_assert(isnan(found) ? isnan(error->faults[0].found) : error->faults[0].found == found);
}

static void check_tasks_reject(mdp_problem problem, const mdp_settings *settings, const char *field,
                               double found) {
    const mdp_context *context = &DEFAULT_CONTEXT;
    mdp_model *model = nullptr;
    mdp_error error;
    ck_assert_int_eq(mdp_forest_build(context, &(mdp_forest){3, 4, 2, 0.1}, &model, &error),
                     MDP_OK);
    problem.models = (const mdp_model **)&model;
    mdp_policy policy = {.actions = (const int32_t[]){0, 0, 0}, .periods = 1};
    mdp_result result;
    mdp_returns returns;
    check_error(mdp_solve(context, &problem, settings, &result, &error), &error, field, found);
    check_error(mdp_learn(context, &problem, settings, &result, &error), &error, field, found);
    check_error(mdp_evaluate(context, &problem, &policy, settings, &result, &error), &error, field,
                found);
    check_error(mdp_simulate(context, &problem, &policy, 1, settings, &returns, &error), &error,
                field, found);
    mdp_model_free(model);
}

START_TEST(invalid_settings_are_rejected) {
    check_tasks_reject((mdp_problem){nullptr, 1, MDP_DISCOUNTED, 0.9, 0},
                       &INVALID_SETTINGS[_i].settings, INVALID_SETTINGS[_i].field,
                       INVALID_SETTINGS[_i].found);
}
END_TEST

START_TEST(invalid_problems_are_rejected) {
    check_tasks_reject(INVALID_PROBLEMS[_i].problem, &(mdp_settings){}, INVALID_PROBLEMS[_i].field,
                       INVALID_PROBLEMS[_i].found);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("validation");
    TCase *test_case = tcase_create("validation");
    tcase_add_loop_test(test_case, invalid_settings_are_rejected, 0, COUNT_OF(INVALID_SETTINGS));
    tcase_add_loop_test(test_case, invalid_problems_are_rejected, 0, COUNT_OF(INVALID_PROBLEMS));
    suite_add_tcase(suite, test_case);
    return suite;
}
