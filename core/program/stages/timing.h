/* How a pair's amounts and transitions enter the discrete-time problem that is solved.
 *
 * Continuous time is uniformized. With C at least every total event rate L, and r = -ln(discount),
 * a step has the event with probability L / C and else stays, and is discounted by C / (C + r). The
 * expected reward until the event is scaled by (L + r) / (C + r). Values and policies are
 * unchanged.
 */
#pragma once

#include "core/program/stages/layers.h"

typedef struct {
    mdp_criterion criterion;
    double discount;      /* of one step */
    double discount_rate; /* r */
    double uniform_rate;  /* C, or 0 in discrete time */
    /* Multiplies every amount. Under MDP_AVERAGE it is C, so that gains are for a unit of time. */
    double value_scale;
} Timing;

typedef struct {
    int32_t element;    /* or MDP_NONE if the episode ends at once */
    double event_share; /* L / C, or 1 */
    double weight;      /* (L + r) / (C + r), or 1 */
} PairTiming;

Timing timing_create(const PairTable *pairs, const mdp_program_options *options);
PairTiming timing_describe_pair(const Timing *timing, const PairTable *pairs, int32_t pair);
/* The expected amount of a quantity in one step. */
double timing_compute_amount(const Timing *timing, const PairTable *pairs, const LayerGraph *graph,
                             int32_t pair, int32_t quantity);
