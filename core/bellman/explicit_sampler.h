#pragma once

#include "core/bellman/operator.h"

mdp_code explicit_create_sampler(const BellmanOperator *bellman, Arena *arena,
                                 const TransitionSampler **result);
