/* Allocation of, and accessors for, explicit models. */
#pragma once

#include "core/mdp.h"

/* A model without rows is the first member of one of these. A pair's `row` is then an index in the
 * result of applying `rows`. */
typedef struct {
    mdp_model base;
    const struct StagedRows *rows; /* borrowed */
} StagedModel;

static inline bool model_has_rows(const mdp_model *model) {
    return model->rows.start != nullptr;
}

/* Allocates a copy of `header` with empty arrays for `pair_count` pairs, header.size rows and
 * `nonzero_count` transitions. Returns nullptr on allocation failure. */
[[nodiscard]] mdp_model *model_allocate(const mdp_context *context, mdp_model header,
                                        size_t pair_count, size_t nonzero_count);

/* The index in problem->models of the model of `period`. */
static inline int32_t problem_get_model_index(const mdp_problem *problem, int64_t period) {
    return problem->model_count > 1 ? (int32_t)period : 0;
}

static inline const mdp_model *problem_get_model(const mdp_problem *problem, int64_t period) {
    return problem->models[problem_get_model_index(problem, period)];
}

/* The index of state 0 of `period` in the [periods][states] arrays of `policy`. */
static inline size_t policy_get_period_offset(const mdp_policy *policy, int32_t state_count,
                                              int32_t period) {
    return policy->periods > 1 ? (size_t)period * (size_t)state_count : 0;
}
