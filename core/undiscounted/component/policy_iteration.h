/* Policy iteration on a submodel, with Gauss-Seidel sweeps between evaluations. */
#pragma once

#include "core/undiscounted/component/evaluation.h"

typedef enum {
    ITERATION_STABLE,   /* the evaluation is accurate, and no pair's score exceeds its threshold */
    ITERATION_FAILED,   /* an evaluation was inaccurate, or rounding kept the policy changing */
    ITERATION_OVERFLOW, /* a value is not finite */
    ITERATION_GAINING,  /* under the total criterion: a cycle gains without limit */
} IterationOutcome;

/* Evaluates the current policy, after the changes that recurrent_classes.h describes. */
[[nodiscard]] mdp_code evaluate_policy(PolicyEvaluation *evaluation, Precision precision,
                                       IterationOutcome *outcome);

/* Nodes whose value has reached `cap` keep their pair. With a positive shift, a stable result
 * proves that no other node has a positive advantage. Without a shift the threshold is three
 * margins, and grows whenever rounding makes the iteration cycle. */
[[nodiscard]] mdp_code iterate_policy(PolicyEvaluation *evaluation, Precision precision,
                                      DoubleDouble cap, IterationOutcome *outcome);

static const DoubleDouble NO_CAP = {INFINITY, 0};
