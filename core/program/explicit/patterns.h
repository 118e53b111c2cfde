/* The draws composed: for each post-decision tuple, the distribution of what the draws add to the
 * next state's code. A row of the model is such a pattern, shifted by a pair's own offset. */
#pragma once

#include "core/program/stages/layers.h"

typedef struct {
    IndexArray start;   /* [elements + 1] */
    IndexArray offsets; /* ascending for each element */
    NumberArray probabilities;
} Patterns;

/* The caller frees `patterns`, even on failure. */
[[nodiscard]] mdp_code patterns_create(const LayerGraph *graph, Patterns *patterns,
                                       Failure *failure);
void patterns_free(Patterns *patterns);
/* Sets the failure for a model with `count` transitions, and returns MDP_TOO_LARGE. */
mdp_code report_transition_count(const Plan *plan, double count, Failure *failure);
