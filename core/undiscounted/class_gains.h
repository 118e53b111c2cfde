/* The best gain of staying in each maximal end component. It is the same for all its states. */
#pragma once

#include "core/undiscounted/problem.h"

typedef struct {
    /* `gain`, the bias and the policy of staying. They are unset in states of no end component. */
    UndiscountedSolution staying;
    int32_t *class_of; /* [size] a state that represents the end component, or MDP_NONE */
} ClassGains;

/* After MDP_STOPPED, `classes` holds what was found so far, if `class_of` is not nullptr. */
[[nodiscard]] mdp_code find_class_gains(Arena *arena, const UndiscountedProblem *problem,
                                        ClassGains *classes);
