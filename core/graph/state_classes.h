/* Classifies the states of the Markov chain of a policy, for the total criterion. */
#pragma once

#include "core/mdp.h"

typedef enum {
    STATE_ZERO_REWARD_RECURRENT,
    STATE_TRANSIENT,          /* it can reach a zero-reward recurrent class */
    STATE_IMPROPER_TRANSIENT, /* it is transient, and cannot reach one */
    STATE_IMPROPER_RECURRENT, /* in a recurrent class with a nonzero reward */
} StateClass;

/* Given `value`, a recurrent class is also improper if a value in it exceeds `tolerance` in
 * magnitude. `improper_count` receives the number of improper recurrent states. */
[[nodiscard]] mdp_code classify_states(const mdp_context *context, const mdp_model *model,
                                       const int32_t *policy, const double *value, double tolerance,
                                       StateClass *classes, int32_t *improper_count);
