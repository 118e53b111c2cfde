#include "core/model/policy.h"

#include "core/base/error.h"
#include "core/base/parallel_range.h"
#include "core/model/convert.h"
#include "core/sparse/csr.h"

#include <float.h>
#include <string.h>

static mdp_code reject_policy(mdp_error *error, mdp_code code, const char *message, int32_t state,
                              int32_t action, double found) {
    error_add_at(error, code, "policy_probabilities", message, state, action);
    if (error->count <= MDP_MAX_FAULTS) {
        error->faults[error->count - 1].found = found;
    }
    return code;
}

static mdp_code normalize_action_probabilities(const mdp_model *model, int32_t state,
                                               const double *probabilities, double *weight,
                                               mdp_error *error) {
    int32_t pair = model->first_pair[state];
    int32_t end = model->first_pair[state + 1];
    long double sum = 0;
    for (int32_t action = 0; action < model->actions; action++) {
        double probability = probabilities[action];
        if (!isfinite(probability) || probability < 0) {
            return reject_policy(error, probability < 0 ? MDP_NEGATIVE_PROBABILITY : MDP_NOT_FINITE,
                                 "a probability must be a number from 0 to 1", state, action,
                                 probability);
        }
        if (pair < end && model->action[pair] == action) {
            weight[pair++] = probability;
        } else if (probability > 0) {
            return reject_policy(error, MDP_UNAVAILABLE_ACTION,
                                 "the policy takes an action that is not available", state, action,
                                 probability);
        }
        sum += probability;
    }
    if (!mdp_sums_to_one((double)sum)) {
        return reject_policy(error, MDP_ROW_SUM, "the policy's probabilities must sum to 1", state,
                             MDP_NONE, (double)sum);
    }
    for (pair = model->first_pair[state]; pair < end; pair++) {
        weight[pair] = (double)(weight[pair] / sum);
    }
    return MDP_OK;
}

mdp_code policy_compute_weights(const mdp_model *model, const mdp_policy *policy, int32_t period,
                                double *weight, mdp_error *error) {
    size_t offset = policy_get_period_offset(policy, model->states, period);
    size_t previous_error_count = error->count;
    for (int32_t state = 0; state < model->size; state++) {
        int32_t first = model->first_pair[state];
        int32_t count = model->first_pair[state + 1] - first;
        bool uniform =
            state_is_terminal(model, state) || (!policy->actions && !policy->probabilities);
        for (int32_t pair = first; pair < first + count; pair++) {
            weight[pair] = uniform ? 1.0 / count : 0;
        }
        size_t index = offset + (size_t)state;
        if (!uniform && policy->actions) {
            int32_t pair = pair_import(model, state, policy->actions + offset, "policy", error);
            weight[pair == MDP_NONE ? first : pair] = 1;
        } else if (!uniform) {
            normalize_action_probabilities(model, state,
                                           policy->probabilities + index * (size_t)model->actions,
                                           weight, error);
        }
    }
    return error->count > previous_error_count ? error->faults[0].code : MDP_OK;
}

static mdp_model *allocate_policy_model(const mdp_context *context, const mdp_model *source,
                                        size_t nonzero_count) {
    mdp_model header = {source->states, source->size, source->actions, source->sense,
                        .pairs = source->states};
    return model_allocate(context, header, (size_t)source->size, nonzero_count);
}

static void add_state(mdp_model *model, int32_t state, int32_t action, double reward, int32_t row) {
    int32_t length = row_get_length(&model->rows, row);
    model->first_pair[state + 1] = state + 1;
    model->action[state] = action;
    model->reward[state] = reward;
    model->row[state] = row;
    model->transitions += length;
    model->longest_row = length > model->longest_row ? length : model->longest_row;
}

static void copy_row(const mdp_rows *source, int32_t row, mdp_rows *target) {
    int32_t offset = target->start[target->count];
    int32_t length = row_get_length(source, row);
    memcpy(target->next + offset, source->next + source->start[row],
           (size_t)length * sizeof(int32_t));
    memcpy(target->probability + offset, source->probability + source->start[row],
           (size_t)length * sizeof(double));
    target->start[++target->count] = offset + length;
}

/* Rows that are shared in `source` stay shared. */
static mdp_model *build_deterministic_model(Arena *arena, const mdp_model *source,
                                            const int32_t *policy) {
    int32_t *row_index =
        ARENA_ZEROS(arena, int32_t, source->rows.count); /* in the result, plus 1 */
    if (arena->failed) {
        return nullptr;
    }
    size_t nonzero_count = 0;
    int32_t rows = 0;
    for (int32_t state = 0; state < source->size; state++) {
        int32_t row = source->row[policy[state]];
        if (row_index[row] == 0) {
            row_index[row] = ++rows;
            nonzero_count += (size_t)row_get_length(&source->rows, row);
        }
    }
    mdp_model *model = allocate_policy_model(arena->context, source, nonzero_count);
    for (int32_t state = 0; model && state < source->size; state++) {
        int32_t pair = policy[state];
        int32_t row = source->row[pair];
        if (row_index[row] > model->rows.count) {
            copy_row(&source->rows, row, &model->rows);
        }
        add_state(model, state, source->action[pair], source->reward[pair], row_index[row] - 1);
    }
    return model;
}

/* Accumulates in long double, so that a mixed row is as accurate as a stored one. `sum` is all
 * zeros on entry and on return. */
static void mix_state_pairs(const mdp_model *source, const double *weight, int32_t state,
                            long double *sum, mdp_model *model) {
    const mdp_rows *rows = &source->rows;
    int32_t begin = model->rows.start[state];
    int32_t end = begin;
    int32_t most_probable = source->first_pair[state];
    long double reward = 0;
    long double magnitude = 0;
    for (int32_t pair = most_probable; pair < source->first_pair[state + 1]; pair++) {
        long double probability = weight[pair];
        int32_t row = source->row[pair];
        most_probable = probability > weight[most_probable] ? pair : most_probable;
        reward += probability * source->reward[pair];
        magnitude += probability * fabs(source->reward[pair]);
        for (int32_t k = rows->start[row]; probability > 0 && k < rows->start[row + 1]; k++) {
            if (sum[rows->next[k]] == 0) {
                model->rows.next[end++] = rows->next[k];
            }
            sum[rows->next[k]] += probability * rows->probability[k];
        }
    }
    for (int32_t k = begin; k < end; k++) {
        model->rows.probability[k] = fmax((double)sum[model->rows.next[k]], DBL_TRUE_MIN);
        sum[model->rows.next[k]] = 0;
    }
    rows_finish_row(&model->rows, end);
    bool is_rounding_error = isfinite(reward) && fabsl(reward) <= 2 * DBL_EPSILON * magnitude;
    add_state(model, state, source->action[most_probable], is_rounding_error ? 0 : (double)reward,
              state);
}

static mdp_code build_stochastic_model(Arena *arena, const mdp_model *source, const double *weight,
                                       mdp_model **result) {
    size_t nonzero_count = 0;
    for (int32_t state = 0; state < source->size; state++) {
        size_t length = 0;
        for (int32_t pair = source->first_pair[state]; pair < source->first_pair[state + 1];
             pair++) {
            length +=
                weight[pair] > 0 ? (size_t)row_get_length(&source->rows, source->row[pair]) : 0;
        }
        nonzero_count += length < (size_t)source->size ? length : (size_t)source->size;
    }
    long double *sum = ARENA_ZEROS(arena, long double, source->size);
    mdp_model *model = sum ? allocate_policy_model(arena->context, source, nonzero_count) : nullptr;
    if (!model) {
        return MDP_OUT_OF_MEMORY;
    }
    size_t work = (size_t)source->transitions / (size_t)source->size + 1;
    for (int32_t state = 0; state < source->size; state++) {
        if (poll_should_stop(arena->context, state, work)) {
            mdp_model_free(model);
            return MDP_STOPPED;
        }
        mix_state_pairs(source, weight, state, sum, model);
    }
    *result = model;
    return MDP_OK;
}

static mdp_model *build_staged_model(const mdp_context *context, const mdp_model *source,
                                     const int32_t *policy) {
    StagedModel *staged = mdp_allocate(context, 1, sizeof *staged);
    if (!staged) {
        return nullptr;
    }
    size_t size = (size_t)source->size;
    *staged =
        (StagedModel){{source->states, source->size, source->actions, source->sense,
                       .first_pair = mdp_allocate(context, size + 1, sizeof(int32_t)),
                       .action = mdp_allocate(context, size, sizeof(int32_t)),
                       .reward = mdp_allocate(context, size, sizeof(double)),
                       .row = mdp_allocate(context, size, sizeof(int32_t)), .pairs = source->size},
                      ((const StagedModel *)source)->rows};
    mdp_model *model = &staged->base;
    if (!model->first_pair || !model->action || !model->reward || !model->row) {
        mdp_model_free(model);
        return nullptr;
    }
    model->first_pair[0] = 0;
    for (int32_t state = 0; state < source->size; state++) {
        model->first_pair[state + 1] = state + 1;
        model->action[state] = source->action[policy[state]];
        model->reward[state] = source->reward[policy[state]];
        model->row[state] = source->row[policy[state]];
    }
    return model;
}

mdp_code policy_build_model(const mdp_context *context, const mdp_model *model,
                            const mdp_policy *policy, int32_t period, mdp_model **result,
                            mdp_error *error) {
    SCOPED_ARENA arena = {.context = context};
    *result = nullptr;
    if (!policy->actions) {
        double *weight = ARENA_ARRAY(&arena, double, model->first_pair[model->size]);
        RETURN_IF_ERROR(weight ? policy_compute_weights(model, policy, period, weight, error)
                               : MDP_OUT_OF_MEMORY);
        return build_stochastic_model(&arena, model, weight, result);
    }
    const int32_t *actions =
        policy->actions + policy_get_period_offset(policy, model->states, period);
    int32_t *pairs = ARENA_ARRAY(&arena, int32_t, model->size);
    RETURN_IF_ERROR(pairs ? policy_import(model, actions, "policy", pairs, error)
                          : MDP_OUT_OF_MEMORY);
    *result = model_has_rows(model) ? build_deterministic_model(&arena, model, pairs)
                                    : build_staged_model(context, model, pairs);
    return *result ? MDP_OK : MDP_OUT_OF_MEMORY;
}

mdp_code period_iterator_seek(PeriodIterator *periods, int32_t period, bool *changed,
                              mdp_error *error) {
    const mdp_problem *problem = periods->problem;
    const mdp_policy *policy = periods->policy;
    *changed = !periods->model || problem->model_count > 1 || (policy && policy->periods > 1);
    if (!*changed) {
        return MDP_OK;
    }
    period_iterator_free(periods);
    periods->model = problem_get_model(problem, period);
    if (policy) {
        RETURN_IF_ERROR(policy_build_model(periods->context, periods->model, policy, period,
                                           &periods->owned, error));
        periods->model = periods->owned;
    }
    return MDP_OK;
}

void period_iterator_free(PeriodIterator *periods) {
    mdp_model_free(periods->owned);
    periods->owned = nullptr;
    periods->model = nullptr;
}

void policy_fill_missing_actions(const mdp_problem *problem, int32_t *actions,
                                 int32_t period_count) {
    for (int32_t period = 0; period < period_count; period++) {
        const mdp_model *model = problem_get_model(problem, period);
        for (int32_t state = 0; state < model->states; state++, actions++) {
            *actions = *actions == MDP_NONE ? model->action[model->first_pair[state]] : *actions;
        }
    }
}
