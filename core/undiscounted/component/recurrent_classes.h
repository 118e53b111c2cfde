/* Deals with the recurrent classes of a policy's chain, so that its system has one solution. */
#pragma once

#include "core/undiscounted/component/evaluation.h"

typedef enum {
    POLICY_KEPT,
    POLICY_REVERTED, /* it had a recurrent class that gains nothing, within rounding */
    POLICY_RESTORED, /* the same, and nothing else had changed */
    POLICY_GAINING,  /* it has one that gains without limit, and was not factorized */
} PolicyRepair;

/* Factorizes a policy under the total criterion. The nodes of recurrent classes first revert to
 * `factorized_policy`, which must be proper. */
[[nodiscard]] mdp_code factorize_proper_policy(PolicyEvaluation *evaluation, PolicyRepair *repair);

/* Factorizes a policy under the average criterion, sets `reference` and counts the steps to it. If
 * there are several recurrent classes, all nodes are first redirected to the one that gains most
 * under `precision`. */
[[nodiscard]] mdp_code factorize_unichain_policy(PolicyEvaluation *evaluation, Precision precision);
