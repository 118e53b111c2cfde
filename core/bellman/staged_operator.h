/* The Bellman operator of a model whose rows are a program's stages. */
#pragma once

#include "core/bellman/operator.h"

/* Creates the staged operator if `model` has no rows, and else the explicit one, as
 * explicit_operator_create does. In both, a policy has a pair for each state. The caller destroys
 * `*bellman`, even on failure. */
[[nodiscard]] mdp_code bellman_create(const mdp_context *context, const mdp_model *model,
                                      double discount, bool is_reused, BellmanOperator **bellman);
