/* Conversion between public arrays (the caller's sign, action indices, length model->states) and
 * internal ones (maximized, pair indices, length model->size). */
#pragma once

#include "core/base/parallel_range.h"

/* Rejects non-finite entries of `input`. `field` names the array in errors. */
[[nodiscard]] mdp_code value_import(const mdp_model *model, const double *input, const char *field,
                                    double *value, mdp_error *error);
/* The pair of actions[state]. Adds an error and returns MDP_NONE if it is unavailable. */
int32_t pair_import(const mdp_model *model, int32_t state, const int32_t *actions,
                    const char *field, mdp_error *error);
[[nodiscard]] mdp_code policy_import(const mdp_model *model, const int32_t *actions,
                                     const char *field, int32_t *policy, mdp_error *error);

mdp_code report_overflow(int32_t state, mdp_error *error);
/* Reports an error if `value` has overflowed, given the statistics of its backup. */
[[nodiscard]] mdp_code value_check(const mdp_model *model, const ReductionStats *change,
                                   const double *value, mdp_error *error);

void value_write(const mdp_context *context, const mdp_model *model, const double *value,
                 double *target);
void policy_write(const mdp_context *context, const mdp_model *model, const int32_t *policy,
                  int32_t *actions);

/* Like value_write, into a new array. Returns nullptr on allocation failure. */
double *value_export(const mdp_context *context, const mdp_model *model, const double *value);

static inline bool state_is_terminal(const mdp_model *model, int32_t state) {
    return model->action[model->first_pair[state]] == MDP_NONE;
}
