/* The embedded chain of a continuous-time model, in which a step is one event. */
#pragma once

#include "core/program/explicit/period_model.h"

/* A view with the same pairs as `period`, for expected returns only: each pair's discount is part
 * of its row, which therefore sums to less than 1. Where no event can happen and nothing is
 * discounted, a step is one unit of time. Check the arena. */
mdp_model create_embedded_model(Arena *arena, const PeriodModel *period, const Timing *timing);
