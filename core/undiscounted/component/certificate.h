/* Solves a submodel, and proves the result in the cheapest way that gives a tight bound. */
#pragma once

#include "core/undiscounted/component/evaluation.h"

/* From the best outcome to the worst. */
typedef enum {
    ACCURACY_PROVEN,
    ACCURACY_ESTIMATED, /* no pair improves on the policy, but the errors are only estimates */
    ACCURACY_UNKNOWN,
    ACCURACY_OVERFLOW,
} Accuracy;

/* Starts from `evaluation->policy`, with a proper `factorized_policy` to revert to, and leaves the
 * best policy factorized. Writes result[node_count], with deficits that are valid if no boundary
 * node's exceeds its error. The values are infinite if a cycle gains without limit.
 * `tolerance` is the error to stay well below, or 0. */
[[nodiscard]] mdp_code certify_total(PolicyEvaluation *evaluation, double tolerance,
                                     Estimate *result, Accuracy *accuracy);

/* The same for an end component, given a `reference`. The error of `gain` is always proven. Of
 * bias[node_count], only the values and their noise are meaningful. */
[[nodiscard]] mdp_code certify_average(PolicyEvaluation *evaluation, double tolerance,
                                       Estimate *bias, Estimate *gain);
