/* Infinitely bad states: those whose reward is -INFINITY, and those where every action risks one.
 * Solvers never see an infinite value. They solve a model in which those states are avoided. */
#pragma once

#include "core/base/arena.h"

bool problem_has_infinite_reward(const mdp_problem *problem);

/* Reports each state with reward -INFINITY as MDP_NO_ACTION, for the tasks that cannot avoid them.
 */
[[nodiscard]] mdp_code reject_infinite_rewards(const mdp_problem *problem, mdp_error *error);

/* The infinite states of one period, and rewards that avoid those of the next. */
typedef struct {
    bool *is_infinite; /* [states + 1] */
    double *reward; /* [pairs] -INFINITY if the pair is infinite, except 0 for the first pair of an
                       infinite state */
} InfiniteMask;

/* Steps back one period: replaces the next period's `is_infinite` by that of `model`, and writes
 * `reward`. Returns whether `is_infinite` changed. */
bool mask_infinite_pairs(const mdp_model *model, const InfiniteMask *mask);

/* Sets the pairs of the masked infinite states in result->q and result->optimal. */
void export_infinite_pairs(const mdp_model *model, const bool *is_infinite, mdp_result *result);

/* A stationary model without its infinite pairs, in which each infinite state is terminal. */
typedef struct {
    const mdp_model *original;
    mdp_model model; /* borrows the rows of `original` */
    bool *is_infinite;
    int32_t *original_pair; /* [pairs of `model`] */
} FiniteSubmodel;

[[nodiscard]] mdp_code submodel_create(Arena *arena, const mdp_model *model,
                                       FiniteSubmodel *submodel);
/* Replaces the initial value and policy in `settings` by copies that are valid for the submodel. */
[[nodiscard]] mdp_code submodel_convert_settings(Arena *arena, const FiniteSubmodel *submodel,
                                                 mdp_settings *settings);
/* Converts a result for the submodel into one for the original model. */
[[nodiscard]] mdp_code submodel_convert_result(const mdp_context *context,
                                               const FiniteSubmodel *submodel, mdp_result *result);

/* Sets every policy in `result` to MDP_NONE wherever the matching value is infinite. Its arrays by
 * period have `column_count` columns. */
void clear_infinite_actions(const mdp_problem *problem, int32_t column_count, mdp_result *result);

/* Reports each state whose value in `result` is infinite. */
[[nodiscard]] mdp_code reject_infinite_values(const mdp_problem *problem, const mdp_result *result,
                                              mdp_error *error);
