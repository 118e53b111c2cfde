/* Checks a result against the accuracy guarantees, state by state. */
#pragma once

#include "tests/unit/solvers/support/random_problem.h"

typedef struct {
    const TestProblem *test;
    const SmallModel *model;
    const mdp_policy *policy; /* to evaluate; nullptr to solve */
    ReferenceValue expected;
    Real next_value[MAX_SMALL_SIZE]; /* the expected values after one step */
    mdp_settings settings;
    mdp_result result;
} AccuracyCase;

/* Computes the expected values. The caller fills `settings` and `result`. */
AccuracyCase accuracy_create_case(const TestProblem *test, const mdp_policy *policy);
/* Checks the values, the bound and, if converged, the policy or the improved policy. */
void accuracy_check_result(AccuracyCase *accuracy);
/* Checks the values and the greediness of the actions in a result for a replicated model. */
void accuracy_check_replicas(const AccuracyCase *accuracy, int32_t replica_count);
