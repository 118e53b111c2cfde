/* Small random models that are hard for double precision. */
#pragma once

#include "tests/unit/solvers/support/small_model.h"

/* Each model has a random subset of these features: rewards of mixed magnitudes from 1e-9 to 1e12,
 * probabilities down to 1e-9, a penalty sink, an infinitely bad state, zero-reward cycles, and
 * exact or near ties. Under MDP_TOTAL, most models have no cycle of positive gain. */
SmallModel ill_conditioned_model_generate(Rng *rng, mdp_criterion criterion);

/* Builds `replica_count` copies of a model, with each transition redirected to random copies of its
 * successor. The result is large and well connected, but state r * model->states + s has the same
 * value as state s of `model`. */
mdp_model *replicate_model(Rng *rng, const SmallModel *model, int32_t replica_count);
