/* Each error has a code, a location and a message with the numbers. */
#include "tests/unit/program/support.h"

#include <check.h>
#include <stdcountof.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const mdp_context CONTEXT = {};

/* Each text follows a line that declares x = state(range(3)). */
static const struct {
    const char *text;
    mdp_code code;
    int32_t line, column;
    const char *message;
} ERRORS[] = {
    /* Syntax. */
    {"if x = 1: pass", MDP_INVALID_PROGRAM, 2, 6, "write == to compare"},
    {"cost((x)", MDP_INVALID_PROGRAM, 2, 5, "`(` is never closed"},
    {"cost(x]", MDP_INVALID_PROGRAM, 2, 7, "`]` has no matching `[`"},
    {"y = 'é' + 'b", MDP_INVALID_PROGRAM, 2, 11, "no closing quote"},
    {"y = \xC3(", MDP_INVALID_PROGRAM, 2, 5, "UTF-8"},
    {"y = 2 × x", MDP_INVALID_PROGRAM, 2, 7, "U+00D7"},
    {"  cost(x)", MDP_INVALID_PROGRAM, 2, 3, "opens no block"},
    {"if x:\ncost(x)", MDP_INVALID_PROGRAM, 3, 1, "an indented block"},
    {"if x:\n    pass\n  pass", MDP_INVALID_PROGRAM, 4, 3, "matches no enclosing block"},
    {"if x:\n  pass\n\t\tpass", MDP_INVALID_PROGRAM, 4, 3, "matches no enclosing block"},
    {"cost(0x1F)", MDP_INVALID_PROGRAM, 2, 6, "must be decimal"},
    {"x + 1 = 2", MDP_INVALID_PROGRAM, 2, 1, "can be assigned to"},
    /* Outside the language. */
    {"while x: pass", MDP_INVALID_PROGRAM, 2, 1, "for _ in range(limit)"},
    {"cost(math.sqrt(x))", MDP_INVALID_PROGRAM, 2, 10, "write sqrt(x)"},
    {"cost(x ^ 2)", MDP_INVALID_PROGRAM, 2, 8, "** for powers"},
    {"y = {1, 2}", MDP_INVALID_PROGRAM, 2, 5, "write a list"},
    {"def f(): return f()\nf()", MDP_INVALID_PROGRAM, 2, 17, "recursion"},
    {"for i in range(x): pass", MDP_INVALID_PROGRAM, 2, 1, "from the parameters alone"},
    {"y = [i for i in range(3) if i < x]", MDP_INVALID_PROGRAM, 2, 29, "require()"},
    {"a = [1]\nif x: a += [2]", MDP_INVALID_PROGRAM, 3, 9, "items = items + more"},
    {"z = zip([1], [2])\nlist(z)\nlist(z)", MDP_INVALID_PROGRAM, 4, 1, "only once"},
    /* Names and types. */
    {"cost(poison(2))", MDP_INVALID_PROGRAM, 2, 6, "did you mean `poisson`?"},
    {"cost(true)", MDP_INVALID_PROGRAM, 2, 6, "did you mean `True`?"},
    {"if x: y = 1\ncost(y)", MDP_INVALID_PROGRAM, 3, 6, "`y` has not been assigned"},
    {"def f(): x += 1\nf()", MDP_INVALID_PROGRAM, 2, 10, "return the new one"},
    {"cost = 3\ncost(x)", MDP_INVALID_PROGRAM, 3, 1, "`cost` is called here"},
    {"cost([x])", MDP_INVALID_PROGRAM, 2, 1, "expected a number; got a list"},
    {"cost('a' if x else 0)", MDP_INVALID_PROGRAM, 2, 1, "got \"a\""},
    {"cost(normal(0, 1))", MDP_INVALID_PROGRAM, 2, 6, "needs the argument `step`"},
    {"cost([1, 2][x / 2])", MDP_INVALID_PROGRAM, 2, 6, "must be an integer; got 0.5"},
    {"x = [x]", MDP_INVALID_PROGRAM, 2, 1, "`x` must hold a single value"},
    {"y = [state([0])]\ny = y + y", MDP_INVALID_PROGRAM, 3, 1,
     "list of 1 item, as declared; got 2"},
    /* The order of a period. */
    {"poisson(1)\nrequire(x)", MDP_INVALID_PROGRAM, 3, 1, "before the draw on line 2"},
    {"a = decision([0])\ny = state([0])", MDP_INVALID_PROGRAM, 3, 5, "before every decision"},
    {"if x: a = decision([0])", MDP_INVALID_PROGRAM, 2, 11, "top-level assignment"},
    {"y = state(range(x + 1))", MDP_INVALID_PROGRAM, 2, 5, "depends on the state"},
    {"y = state([1, 2, 1])", MDP_INVALID_PROGRAM, 2, 5, "the value 1 twice"},
    {"x = state([1])", MDP_INVALID_PROGRAM, 2, 1, "already declared on line 1"},
    {"y = parameter()", MDP_MISSING_PARAMETER, 2, 5, "`y` has no default"},
    {"cost_rate(x)", MDP_INVALID_PROGRAM, 2, 1, "call next_event()"},
    {"if x: next_event([0], [1])", MDP_INVALID_PROGRAM, 2, 7, "at the top level"},
    {"cost(period)", MDP_INVALID_PROGRAM, 2, 6, "needs a horizon"},
    {"require(x > 5)", MDP_INVALID_PROGRAM, 2, 1, "excludes every state"},
    /* Numbers. */
    {"cost(6 // x)", MDP_NOT_FINITE, 2, 8, "6 // 0"},
    {"cost(log(x))", MDP_NOT_FINITE, 2, 6, "log(0)"},
    {"cost((x - 1) ** 0.5)", MDP_NOT_FINITE, 2, 14, "(-1) ** 0.5"},
    {"cost(1)\nreward(inf if x else 0)", MDP_NOT_FINITE, 3, 1, "come to inf"},
    {"cost([1, 2][x])", MDP_OUT_OF_RANGE, 2, 6, "index 2 is outside a list of 2 items"},
    {"cost({0: 1, 1: 1}[x])", MDP_OUT_OF_RANGE, 2, 6, "no key 2"},
    {"if bernoulli(0.5):\n  x += 1\nelif x:\n  x -= 1", MDP_OUT_OF_RANGE, 3, 3, "would be 3"},
    {"require(x != 1)\nx //= 2", MDP_OUT_OF_RANGE, 2, 1, "excludes it: x = 1"},
    {"bernoulli(0.6 * x)", MDP_NEGATIVE_PROBABILITY, 2, 1, "got 1.2"},
    {"poisson(1 - x)", MDP_NEGATIVE_PROBABILITY, 2, 1, "mean must not be negative; got -1"},
    {"negative_binomial(3, 2)", MDP_NEGATIVE_PROBABILITY, 2, 1, "the mean, 3; got 2"},
    {"choice([0, 1], [0.5, x / 2])", MDP_ROW_SUM, 2, 1, "sum to 0.5"},
    {"stochastic_round(x, [2, 1])", MDP_INVALID_PROGRAM, 2, 1, "2 comes before 1"},
    {"a = decision(range(x))", MDP_NO_ACTION, 2, 5, "no action"},
    {"a = decision([0])\nrequire(a > 5)\nreward(1 // 0)", MDP_NO_ACTION, 3, 1, "no action"},
    {"if x < 2: terminate()\nreward(1 // 0)", MDP_NOT_FINITE, 3, 10, "1 // 0"},
    /* Limits. */
    {"y = [state(range(1000)) for _ in range(3)]", MDP_TOO_LARGE, 2, 6, "combinations"},
    {"y = [state([0]) for _ in range(64)]", MDP_TOO_LARGE, 2, 6, "state variables: 65"},
    {"y = [0] * 10**9", MDP_TOO_LARGE, 2, 9, "items in a list"},
    {"for i in range(10**6): cost(x * i)", MDP_TOO_LARGE, 2, 24, "operations"},
    {"for i in range(1001): poisson(1)", MDP_TOO_LARGE, 2, 23, "draws"},
    {"a = decision(range(10**12))", MDP_TOO_LARGE, 2, 5, "combinations of decisions"},
    {"a = [decision([0, 1]) for _ in range(60)]", MDP_TOO_LARGE, 2, 6, "combinations of decisions"},
    {"poisson(1e15)", MDP_TOO_LARGE, 2, 1, "outcomes"},
    {"a = [0]\na[0] = a\na == a", MDP_TOO_LARGE, 4, 3, "levels"},
};

START_TEST(reports_location_and_cause) {
    char text[256];
    snprintf(text, sizeof text, "x = state(range(3))\n%s", ERRORS[_i].text);
    SCOPED_RUN run = build_program(&CONTEXT, (ProgramRequest){text, .discount = 0.9});
    ck_assert_msg(run.code == ERRORS[_i].code && run.error.code == run.code &&
                      run.error.line == ERRORS[_i].line && run.error.column == ERRORS[_i].column &&
                      strstr(run.error.message, ERRORS[_i].message),
                  "%s\ngave code %d at %d:%d: %s", text, run.code, run.error.line, run.error.column,
                  run.error.message);
}

START_TEST(traces_an_error_through_earlier_draws) {
    SCOPED_RUN run =
        build_program(&CONTEXT, (ProgramRequest){"x = state(range(4))\n"
                                                 "mode = decision(['slow', 'fast'])\n"
                                                 "y = x + bernoulli(0.5) * (mode == 'fast')\n"
                                                 "y += binomial(period, 0.5)\n"
                                                 "cost(1 / (5 - y))",
                                                 .horizon = 3});
    ck_assert_int_eq(run.code, MDP_NOT_FINITE);
    ck_assert(run.error.has_state && run.error.has_action);
    ck_assert_int_eq(run.error.period, 1);
    ck_assert_double_eq(run.error.state[0].number, 3);
    ck_assert_str_eq(run.error.action[0].string, "fast");
}

START_TEST(names_the_period_of_an_error_in_every_state) {
    SCOPED_RUN run = build_program(
        &CONTEXT, (ProgramRequest){"x = state([0])\npoisson([4, 5][period])", .horizon = 3});
    ck_assert_int_eq(run.code, MDP_OUT_OF_RANGE);
    ck_assert_int_eq(run.error.period, 2);
}

START_TEST(suggests_a_parameter) {
    SCOPED_RUN run =
        build_program(&CONTEXT, (ProgramRequest){"demand = parameter()",
                                                 OBJECT(NUMBER_ITEM("demnad", 1)), .horizon = 1});
    ck_assert_int_eq(run.code, MDP_UNKNOWN_PARAMETER);
    ck_assert_str_eq(run.error.name, "demnad");
    ck_assert_ptr_nonnull(strstr(run.error.message, "did you mean `demand`?"));
}

START_TEST(rejects_states_that_depend_on_the_period) {
    static const char *const TEXTS[] = {
        "x = state(range(3))\nrequire(x >= period)",
        "x = state(range(3))\nif x == period: terminate()",
        "x = state(range(3))\ncost(period)\nif x: terminate()",
        "x = state(range(3))\nterminal_cost(period)",
        "x = state(range(3))\nnext_event([0], [1])",
    };
    for (size_t i = 0; i < countof(TEXTS); i++) {
        SCOPED_RUN run = build_program(&CONTEXT, (ProgramRequest){TEXTS[i], .horizon = 2});
        ck_assert_int_eq(run.code, MDP_INVALID_PROGRAM);
    }
}

/* Each piece, repeated to the size limit, would overflow the stack of a naive compiler. */
START_TEST(bounds_nesting) {
    static const char *const PIECES[] = {"(", "-", "not ", "x**", "x if x else ", "x<"};
    size_t length = strlen(PIECES[_i]);
    size_t count = 20000;
    char *text = calloc(64 + (count * (length + 1)), 1);
    char *end = stpcpy(text, "x = state(range(3))\ny = ");
    for (size_t i = 0; i < count; i++) {
        end = stpcpy(end, PIECES[_i]);
    }
    memset(stpcpy(end, "x"), ')', _i == 0 ? count : 0);
    SCOPED_RUN run = build_program(&CONTEXT, (ProgramRequest){text, .horizon = 1});
    free(text);
    ck_assert_int_eq(run.code, MDP_TOO_LARGE);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("program errors");
    TCase *test_case = tcase_create("errors");
    tcase_add_loop_test(test_case, reports_location_and_cause, 0, countof(ERRORS));
    tcase_add_test(test_case, traces_an_error_through_earlier_draws);
    tcase_add_test(test_case, names_the_period_of_an_error_in_every_state);
    tcase_add_test(test_case, suggests_a_parameter);
    tcase_add_test(test_case, rejects_states_that_depend_on_the_period);
    tcase_add_loop_test(test_case, bounds_nesting, 0, 6);
    suite_add_tcase(suite, test_case);
    return suite;
}
