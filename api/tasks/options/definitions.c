#include "api/tasks/options/definitions.h"

#include "core/mdp.h"

#include <float.h>
#include <string.h>

enum {
    SOLVE_TASKS = TASK_SOLVE | TASK_VALIDATE, /* validate accepts solve's options */
    VALUE_TASKS = SOLVE_TASKS | TASK_EVALUATE,
    SAMPLING_TASKS = TASK_EVALUATE | TASK_SIMULATE | TASK_LEARN,
    ALL_TASKS = VALUE_TASKS | SAMPLING_TASKS | TASK_VERIFY,
};

const Choice TASK_CHOICES[] = {
    {"solve", TASK_SOLVE, ALL_TASKS},
    {"validate", TASK_VALIDATE, ALL_TASKS},
    {"evaluate", TASK_EVALUATE, ALL_TASKS},
    {"verify", TASK_VERIFY, ALL_TASKS},
    {"simulate", TASK_SIMULATE, ALL_TASKS},
    {"learn", TASK_LEARN, ALL_TASKS},
    {0},
};

const Choice CRITERION_CHOICES[] = {
    {"discounted", MDP_DISCOUNTED, ALL_TASKS},
    {"total", MDP_TOTAL, ALL_TASKS},
    {"finite", MDP_FINITE, VALUE_TASKS | TASK_SIMULATE},
    {"average", MDP_AVERAGE, VALUE_TASKS | TASK_SIMULATE},
    {0},
};

const Choice METHOD_CHOICES[] = {
    {"auto", MDP_AUTO, ALL_TASKS},
    {"policy_iteration", MDP_POLICY_ITERATION, SOLVE_TASKS | TASK_SIMULATE},
    {"modified_policy_iteration", MDP_MODIFIED_POLICY_ITERATION, SOLVE_TASKS | TASK_SIMULATE},
    {"value_iteration", MDP_VALUE_ITERATION, SOLVE_TASKS | TASK_SIMULATE},
    {"gauss_seidel", MDP_GAUSS_SEIDEL, SOLVE_TASKS | TASK_SIMULATE},
    {"linear_program", MDP_LINEAR_PROGRAM, SOLVE_TASKS | TASK_SIMULATE},
    {"backward_induction", MDP_BACKWARD_INDUCTION, VALUE_TASKS | TASK_SIMULATE},
    {"inexact_policy_iteration", MDP_INEXACT_POLICY_ITERATION, SOLVE_TASKS | TASK_SIMULATE},
    {"direct", MDP_DIRECT, TASK_EVALUATE},
    {"iterative", MDP_ITERATIVE, TASK_EVALUATE},
    {"in_place", MDP_IN_PLACE, TASK_EVALUATE},
    {"td0", MDP_TD0, TASK_EVALUATE},
    {"q_learning", MDP_Q_LEARNING, TASK_LEARN},
    {0},
};

static const Choice INCLUDE_CHOICES[] = {
    {"q", MDP_INCLUDE_Q, VALUE_TASKS | TASK_LEARN},
    {"optimal_actions", MDP_INCLUDE_OPTIMAL_ACTIONS, VALUE_TASKS},
    {"policy_chain", MDP_INCLUDE_POLICY_CHAIN, VALUE_TASKS},
    {"condition", MDP_INCLUDE_CONDITION, VALUE_TASKS},
    {"occupancy", MDP_INCLUDE_OCCUPANCY, VALUE_TASKS},
    {"trace_values", MDP_INCLUDE_TRACE_VALUES, VALUE_TASKS},
    {"marginals", INCLUDE_MARGINALS, VALUE_TASKS},
    {"sparse_model", INCLUDE_SPARSE_MODEL, VALUE_TASKS | TASK_LEARN},
    {0},
};

static const Range FRACTION = {0, 1, false, "a number from 0 to 1"};
static const Range RATE = {DBL_TRUE_MIN, 1, false, "a number above 0, up to 1"};
static const Range POSITIVE = {DBL_TRUE_MIN, DBL_MAX, false, "a finite number above 0"};
static const Range PERIODS = {1, DBL_MAX, true, "a whole number of periods, 1 or more"};
static const Range COUNT = {1, DBL_MAX, true, "a whole number, 1 or more"};
static const Range SEED = {0, 0x1p63, true, "a whole number from 0 to 2^63 - 1"};
static const Range NONNEGATIVE_INTEGER = {0, DBL_MAX, true, "a whole number, 0 or more"};

#define OPTION(member, task_mask, ...)                                                             \
    {#member, task_mask, .offset = offsetof(Options, member), __VA_ARGS__}

const Option OPTIONS[] = {
    OPTION(discount, ALL_TASKS, .type = OPTION_NUMBER, .range = &FRACTION),
    OPTION(criterion, ALL_TASKS, .type = OPTION_KEYWORD, .choices = CRITERION_CHOICES),
    OPTION(horizon, VALUE_TASKS | TASK_SIMULATE, .type = OPTION_NUMBER, .range = &PERIODS),
    OPTION(method, VALUE_TASKS | SAMPLING_TASKS, .type = OPTION_KEYWORD, .choices = METHOD_CHOICES),
    OPTION(tolerance, VALUE_TASKS | TASK_SIMULATE, .type = OPTION_NUMBER, .range = &POSITIVE),
    OPTION(theta, TASK_EVALUATE, .type = OPTION_NUMBER, .range = &POSITIVE),
    OPTION(max_iterations, VALUE_TASKS | TASK_SIMULATE, .type = OPTION_INTEGER, .range = &COUNT),
    OPTION(time_limit, ALL_TASKS, .type = OPTION_NUMBER, .range = &POSITIVE),
    OPTION(allow_partial, VALUE_TASKS | TASK_LEARN, .type = OPTION_BOOLEAN),
    OPTION(allow_infinite, VALUE_TASKS, .type = OPTION_BOOLEAN),
    OPTION(trace_limit, VALUE_TASKS | TASK_LEARN, .type = OPTION_INTEGER,
           .range = &NONNEGATIVE_INTEGER),
    OPTION(include, VALUE_TASKS | TASK_LEARN, .type = OPTION_KEYWORD_SET,
           .choices = INCLUDE_CHOICES),
    OPTION(steps, SAMPLING_TASKS, .type = OPTION_INTEGER, .range = &COUNT),
    OPTION(episodes, TASK_SIMULATE, .type = OPTION_INTEGER, .range = &COUNT),
    OPTION(seed, SAMPLING_TASKS, .type = OPTION_INTEGER, .range = &SEED),
    OPTION(exploration, TASK_LEARN, .type = OPTION_NUMBER, .range = &FRACTION),
    OPTION(learning_rate, TASK_EVALUATE | TASK_LEARN, .type = OPTION_NUMBER, .range = &RATE),
    {.name = "at", .tasks = ALL_TASKS & ~TASK_SIMULATE},
    {.name = "initial_policy", .tasks = SOLVE_TASKS},
    {.name = "initial_value", .tasks = VALUE_TASKS},
    {.name = "start", .tasks = VALUE_TASKS | TASK_SIMULATE},
    {.name = "start_distribution", .tasks = VALUE_TASKS | TASK_SIMULATE},
    {.name = "policy", .tasks = TASK_EVALUATE | TASK_VERIFY},
    {.name = "policy_probabilities", .tasks = TASK_EVALUATE | TASK_VERIFY},
    {.name = "value", .tasks = TASK_VERIFY},
    {.name = "policies", .tasks = TASK_SIMULATE},
    {},
};

const Option *find_option(const char *name) {
    for (const Option *option = OPTIONS; option->name; option++) {
        if (strcmp(option->name, name) == 0) {
            return option;
        }
    }
    return nullptr;
}

const char *choice_get_name(const Choice *choices, int value) {
    while (choices->name && choices->value != value) {
        choices++;
    }
    return choices->name;
}
