/* A small model with a criterion, and the checks that the solve and evaluate tests share. */
#pragma once

#include "tests/unit/solvers/support/oracle.h"

enum { MAX_PERIODS = 5 };

/* `problem` points into it, so it must not move. */
typedef struct {
    SmallModel periods[MAX_PERIODS];
    mdp_model *models[MAX_PERIODS];
    mdp_problem problem;
} TestProblem;

/* Storage for a policy of any form. `policy` points into it. */
typedef struct {
    int32_t actions[MAX_PERIODS * MAX_SMALL_STATES];
    double probabilities[MAX_PERIODS * MAX_SMALL_STATES * MAX_SMALL_ACTIONS];
    mdp_policy policy;
} PolicyBuffer;

extern const mdp_context DEFAULT_CONTEXT;
extern const char *const CRITERION_NAMES[];
extern const char *const METHOD_NAMES[];

bool is_sweep_method(mdp_method method);

void test_problem_generate(Rng *rng, mdp_criterion criterion, TestProblem *test);
void test_problem_free(TestProblem *test);
const SmallModel *test_problem_get_period(const TestProblem *test, int period);
/* Deterministic, stochastic or uniform; under a finite horizon, possibly time-varying. */
void generate_policy(Rng *rng, const TestProblem *test, PolicyBuffer *buffer);
/* A distribution over the states, often on just one. */
void generate_start_distribution(Rng *rng, const TestProblem *test, double *start);
/* Sometimes sets a tolerance, an iteration limit or an initial value, which is stored in `value`.
 */
mdp_settings generate_settings(Rng *rng, const TestProblem *test, mdp_method method, double *value);
/* Describes the settings as command-line flags, for use with the model that a failure prints. */
void describe_settings(const TestProblem *test, const mdp_settings *settings);
void describe_policy(const TestProblem *test, const mdp_policy *policy);

/* An upper bound on the rounding error of a few operations on numbers of magnitude `size`. */
Real bound_rounding_error(Real size);
/* The largest absolute value or reward, which scales the default tolerance. */
Real compute_scale(const RewardProcess *process, const Real *value);

/* Requires a rejection exactly if an expected value is unbounded. Returns whether it was rejected.
 */
bool check_rejection(const TestProblem *test, const ReferenceValue *expected, mdp_code code,
                     const mdp_error *error);
/* Checks the status, the trace, and the true error against the bound and the tolerance. */
void check_accuracy(const TestProblem *test, const mdp_settings *settings,
                    const ReferenceValue *expected, Real scale, const mdp_result *result);
