/* One period of a program as an mdp_model. */
#pragma once

#include "core/program/stages/timing.h"

typedef struct {
    mdp_model *model;
    double *measures[MDP_PROGRAM_MAX_MEASURES]; /* each by pair of `model` */
    double *weights; /* in continuous time, by pair of `model`: as in PairTiming */
} PeriodModel;

/* The caller frees `period`, even on failure. */
[[nodiscard]] mdp_code period_model_create(const PairTable *pairs, const LayerGraph *graph,
                                           const Timing *timing, PeriodModel *period,
                                           Failure *failure);
void period_model_free(PeriodModel *period);
