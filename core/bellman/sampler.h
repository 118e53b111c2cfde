/* Samples the outcomes of actions. BellmanMethods.create_sampler makes one. */
#pragma once

#include "core/mdp.h"

typedef struct {
    double uniform; /* input: a random number in [0, 1) */
    int32_t choice; /* input: the action, as an element of the operator's policies */
    int32_t state;  /* input, replaced by the successor, which may be the hidden absorbing state */
    double reward;  /* output: maximized */
    double weight;  /* input: the discount of the steps so far */
    double *totals; /* input: the episode's own [total_count], which start at 0 */
} Transition;

/* An episode's totals. In continuous time the sampler does the discounting: the first is -ln of the
 * discount so far. The discounted sum of each measure follows. */
enum { TOTAL_DECAY, TOTAL_FIRST_MEASURE };

/* An implementation embeds this as its first member. */
typedef struct TransitionSampler {
    /* Completes up to MAX_SAMPLE_BATCH transitions. It is thread-safe. */
    void (*sample)(const struct TransitionSampler *sampler, Transition *transitions, size_t count);
    int32_t total_count; /* 0 if it keeps none */
} TransitionSampler;
