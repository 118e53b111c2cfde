/* Selects the policy of a cyclic component whose total rewards are known. */
#pragma once

#include "core/undiscounted/component/end_components.h"
#include "core/undiscounted/problem.h"

typedef struct {
    const int32_t *states; /* by node of `full` */
    Submodel full;
    EndComponents ends; /* those without rewards */
    Submodel quotient;  /* `full` with those collapsed, or a copy if there are none */
} CyclicComponent;

/* `solved` is as certify_total left it for the quotient, and `solution` has the values. Sets the
 * policy and the deficits.
 *
 * Tied pairs can form a cycle that never collects the value, or takes astronomically long to. So a
 * policy of tied pairs is selected only once a lower bound of its value is proven. */
[[nodiscard]] mdp_code select_total_policy(const UndiscountedProblem *problem,
                                           const CyclicComponent *component,
                                           PolicyEvaluation *solved,
                                           UndiscountedSolution *solution);
