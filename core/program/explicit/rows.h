/* The transitions of an explicit model. Pairs with the same post-decision state share a row. */
#pragma once

#include "core/program/stages/timing.h"

/* Fills `rows`, `pair_row`, `row_start`, `next`, `probability` and `done`. The caller frees `data`,
 * even on failure. */
[[nodiscard]] mdp_code write_rows(const PairTable *pairs, const LayerGraph *graph,
                                  const Timing *timing, mdp_model_data *data, Failure *failure);
