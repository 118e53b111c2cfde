/* The language means what Python does. The expected values are CPython's. */
#include "tests/unit/program/support.h"

#include <check.h>
#include <stdcountof.h>
#include <stdio.h>

/* Each computes y from x. */
static const struct {
    const char *text;
    double expected[5]; /* for x from -2 to 2 */
} SNIPPETS[] = {
    {"y = x // 2 + 10 * (x % -3) + 100 * (7.5 % (x + 2.5))", {-21, -11, 0, 30, 291}},
    {"y = 1 // 0.1 + round(x / 2) + 10 * round(x * 1.3375, 3) + round(250 * x + 1000, -2)",
     {481.25, 795.63, 1009, 1222.37, 1536.75}},
    {"y = -2**x + 2**-x + (-2) ** 2 - -x + +x", {3.75, 3.5, 4, 4.5, 4.25}},
    {"y = int(x / 1.5) + 10 * floor(x / 1.5) + 100 * ceil(x / 1.5) + abs(x)",
     {-119, -9, 0, 101, 213}},
    {"y = sqrt(x + 2) + exp(x) + log(x + 3) + log(8, 2) + clip(x, -1, 1)",
     {2.135335283237, 4.061026621731, 6.512825851041, 9.836626997148, 14.99849401136}},
    {"y = 1_000 + .5 + 5. + 1e-2 + 2E+1 + x", {1023.51, 1024.51, 1025.51, 1026.51, 1027.51}},
    {"y = (-2 < x <= 1) + 10 * (x != 0 != 1 / x) + 100 * (not x)", {10, 11, 101, 11, 10}},
    {"y = (x or 5) + 10 * (x and 3) + 100 * (x > 0 and 1 / x or 7)", {728, 729, 705, 131, 82}},
    {"y = 1 / x if x else 9", {-0.5, -1, 9, 1, 0.5}},
    {"y = (x in [1, -2]) + 10 * (x not in range(0, 9, 2)) + 100 * ((x, 1) in [(0, 1), (2, 2)])",
     {11, 10, 100, 11, 0}},
    {"y = ([x, 1] == [1, 1]) + 10 * ([x] != [x, x]) + 100 * ((x,) == [x])", {10, 10, 10, 11, 10}},
    {"y = [10, 20, 30][x] + [[1, 2], [3], [4, 5, 6]][abs(x)][-1]", {26, 33, 12, 23, 36}},
    {"t = [[1, 2, 3], [4, 5, 6]]\n"
     "y = t[x > 0][x] + 10 * len([[1], [2, 3]][x % 2])",
     {12, 23, 11, 25, 16}},
    {"a = [1, 2, 3, 4, 5]\n"
     "y = sum(a[1:-1]) + 10 * a[::-2][x] + 100 * len(a[7:]) + sum(a[-9:2])",
     {42, 22, 62, 42, 22}},
    {"y = sum(([x] + [1, 2]) * 2) + len(3 * (0,)) + (sum([0.1] * 10) == 1)", {6, 8, 10, 12, 14}},
    {"s = \"ab\" if x > 0 else 'c'\n"
     "y = (s == \"a\\x62\") + 10 * {\"ab\": 1, \"c\": 2}[s] + 100 * (s in {\"c\": 0})",
     {120, 120, 120, 11, 11}},
    {"d = {(i, j): 3 * i + j for i in range(2) for j in range(3)}\n"
     "y = d[x > 0, abs(x)] + len({1: 1, 1: 2})",
     {3, 2, 1, 5, 6}},
    {"v = None if x == 0 else x\n"
     "y = 7 if v is None else 2 * v",
     {-4, -2, 7, 2, 4}},
    {"y = sum(i for i in range(4) if i > x) + 10 * max((i for i in range(2) if i < x), default=7)",
     {76, 76, 76, 5, 13}},
    {"a = [3, 0]\n"
     "y = any(6 / v > x for v in a[: 1]) + 10 * all(v < x and 1 / 0 for v in a)",
     {1, 1, 1, 1, 0}},
    {"y = all(x > 2 - i and 1 / (x - 5) for i in range(1, 3)) + any([x == 1, x == 2])",
     {0, 0, 0, 1, 2}},
    {"y = sum(i * v for i, v in enumerate(sorted([x, 1, -x], reverse=True), start=1))",
     {-2, 0, 1, 0, -2}},
    {"y = sum(a * b for a, b in zip(reversed(range(3)), [x, 1, 2, 3])) + linspace(x, 4, 3)[1]",
     {-2, 0.5, 3, 5.5, 8}},
    {"a = [0, 0, 0]\n"
     "a[x] = 5\n"
     "a[1] += x\n"
     "y = a[0] + 10 * a[1] + 100 * a[2]",
     {30, 490, 5, 60, 520}},
    {"a = [1, 2]\n"
     "b = a\n"
     "if x > 0:\n"
     "    b[0] = 7\n"
     "y = a[0]",
     {1, 1, 1, 7, 7}},
    {"a, b = [1], [2]\n"
     "c = a if x > 0 else b\n"
     "c[0] += 10\n"
     "y = 100 * a[0] + b[0]",
     {112, 112, 112, 1102, 1102}},
    {"m = [[0] * 2] * 2\n"
     "m[x > 0][0] = x\n"
     "y = m[0][0] + m[1][0]",
     {-4, -2, 0, 2, 4}},
    {"a = b = []\n"
     "for i in range(3):\n"
     "    a += [i * x]\n"
     "y = sum(b)",
     {-6, -3, 0, 3, 6}},
    {"a = [1, 1, 1]\n"
     "for i, v in enumerate(a):\n"
     "    a[(i + 1) % 3] = v + x\n"
     "y = a[0]",
     {-5, -2, 1, 4, 7}},
    {"a, (b, c) = x, (1, 2)\n"
     "a, b = b, a\n"
     "y = a + 10 * b + 100 * c",
     {181, 191, 201, 211, 221}},
    {"if x < 0:\n"
     "    y = 1\n"
     "elif x == 0: y = 2; y += 1\n"
     "else:\n"
     "    n = 3\n"
     "    y = sum(i * x for i in range(n))",
     {1, 1, 3, 3, 6}},
    {"y = 0\n"
     "if x > 0:\n"
     "    t = [x, 2]\n"
     "if x > 1:\n"
     "    y = t[0] * t[1]",
     {0, 0, 0, 0, 4}},
    {"y = 0\n"
     "if x > 5:\n"
     "    y = [1][3] + 1 / 0 + misspelt + \"a\"",
     {0, 0, 0, 0, 0}},
    {"def f(v, scale=10):\n"
     "    \"\"\"Docstring.\"\"\"\n"
     "    if v > 0:\n"
     "        return v * scale\n"
     "    n = 2\n"
     "    for i in range(n):\n"
     "        if v == -i:\n"
     "            return [7, 8][i]\n"
     "    return -1\n"
     "y = f(x) + f(scale=100, v=x)",
     {-2, 16, 14, 110, 220}},
    {"def bump(a, i):\n"
     "    if i < 0:\n"
     "        return\n"
     "    a[i] += 1\n"
     "a = [0, 0, 0]\n"
     "bump(a, x)\n"
     "y = a[0] + 10 * a[1] + 100 * a[2]",
     {0, 0, 1, 10, 100}},
    {"def outer(k):\n"
     "    def inner(v):\n"
     "        return v + k\n"
     "    return inner\n"
     "y = (outer(1) if x else abs)(x - 5)",
     {-6, -5, 5, -3, -2}},
    {"i = 5\n"
     "a = [i for i in range(3)]\n"
     "y = i + a[x] + \\\n"
     "  (1 +  # comment\n"
     "1)",
     {8, 9, 7, 8, 9}},
    {"λ: float = 2\n"
     "y = λ * x",
     {-4, -2, 0, 2, 4}},
};

START_TEST(computes_at_run_time) {
    char text[1024];
    snprintf(text, sizeof text, "x = state(range(-2, 3))\n%s\nreward(y)", SNIPPETS[_i].text);
    SCOPED_RUN run = solve_program((ProgramRequest){text, .horizon = 1});
    for (int32_t state = 0; state < 5; state++) {
        ck_assert_double_eq_tol(run.result.value[state], SNIPPETS[_i].expected[state], 1e-9);
    }
}

START_TEST(folds_at_compile_time) {
    char text[1024];
    snprintf(text, sizeof text, "x = parameter()\nonly = state([0])\n%s\nreward(y)",
             SNIPPETS[_i].text);
    for (int32_t x = -2; x <= 2; x++) {
        SCOPED_RUN run =
            solve_program((ProgramRequest){text, OBJECT(NUMBER_ITEM("x", x)), .horizon = 1});
        ck_assert_double_eq_tol(run.result.value[0], SNIPPETS[_i].expected[x + 2], 1e-9);
    }
}

START_TEST(accepts_windows_text) {
    SCOPED_RUN run = solve_program((ProgramRequest){
        "\xEF\xBB\xBFx = state([3])\r\nif x:\r\n\treward(x)\r\n\r\n  # end", .horizon = 1});
    ck_assert_double_eq(run.result.value[0], 3);
}

Suite *test_suite(void) {
    Suite *suite = suite_create("program language");
    TCase *test_case = tcase_create("language");
    tcase_add_loop_test(test_case, computes_at_run_time, 0, countof(SNIPPETS));
    tcase_add_loop_test(test_case, folds_at_compile_time, 0, countof(SNIPPETS));
    tcase_add_test(test_case, accepts_windows_text);
    suite_add_tcase(suite, test_case);
    return suite;
}
