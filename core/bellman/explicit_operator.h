/* The Bellman operator of a model that stores its rows. A policy holds a pair for each state. */
#pragma once

#include "core/bellman/operator.h"

/* Combines the transitions of `model` with reward[pairs], both borrowed. `is_reused` enables action
 * elimination, which spends memory to speed up later backups. Free with bellman_destroy. */
[[nodiscard]] mdp_code explicit_operator_create(const mdp_context *context, const mdp_model *model,
                                                double *reward, double discount, bool is_reused,
                                                BellmanOperator **bellman);

/* Replaces the reward vector, and keeps what was derived from the transitions alone. */
void explicit_operator_set_reward(BellmanOperator *bellman, double *reward);

/* Under the average criterion, only the pairs with the best expected next gain are eligible, within
 * `margin_factor` rounding errors. If gains differ by more, returns true, and backups use
 * masked_reward[pairs] until the reward is set again. The operator must not be `is_reused`. */
bool explicit_operator_mask_by_gain(BellmanOperator *bellman, const double *value,
                                    const double *gain, double margin_factor,
                                    double *masked_reward);
