#include "core/model/convert.h"

#include "core/base/error.h"

typedef struct {
    const mdp_model *model;
    const void *source;
    void *target;
} CopyArguments;

mdp_code value_import(const mdp_model *model, const double *input, const char *field, double *value,
                      mdp_error *error) {
    mdp_code code = MDP_OK;
    value[model->size - 1] = 0;
    for (int32_t state = 0; state < model->states; state++) {
        value[state] = model->sense * input[state];
        if (!isfinite(value[state])) {
            code = error_add_at(error, MDP_NOT_FINITE, field, "a value must be a finite number",
                                state, MDP_NONE);
        }
    }
    return code;
}

mdp_code value_check(const mdp_model *model, const ReductionStats *change, const double *value,
                     mdp_error *error) {
    if (isfinite(change->max_abs_value + reduction_get_norm(change))) {
        return MDP_OK;
    }
    int32_t largest_state = 0;
    for (int32_t state = 1; state < model->states && isfinite(value[largest_state]); state++) {
        largest_state = fabs(value[state]) <= fabs(value[largest_state]) ? largest_state : state;
    }
    return report_overflow(largest_state, error);
}

mdp_code report_overflow(int32_t state, mdp_error *error) {
    return error_add_at(error, MDP_NOT_FINITE, nullptr,
                        "the value overflows a double; give the rewards in a larger unit", state,
                        MDP_NONE);
}

int32_t pair_import(const mdp_model *model, int32_t state, const int32_t *actions,
                    const char *field, mdp_error *error) {
    if (state_is_terminal(model, state)) {
        return model->first_pair[state];
    }
    int32_t pair = mdp_model_pair(model, state, actions[state]);
    if (pair == MDP_NONE) {
        error_add_at(error, MDP_UNAVAILABLE_ACTION, field,
                     "the policy takes an action that is not available", state, actions[state]);
    }
    return pair;
}

mdp_code policy_import(const mdp_model *model, const int32_t *actions, const char *field,
                       int32_t *policy, mdp_error *error) {
    mdp_code code = MDP_OK;
    for (int32_t state = 0; state < model->size; state++) {
        policy[state] = pair_import(model, state, actions, field, error);
        code = policy[state] == MDP_NONE ? MDP_UNAVAILABLE_ACTION : code;
    }
    return code;
}

static ReductionStats copy_values(const void *argument, int32_t begin, int32_t end) {
    const CopyArguments *copy = argument;
    const double *value = copy->source;
    double *target = copy->target;
    double sense = copy->model->sense;
    for (int32_t state = begin; state < end; state++) {
        target[state] = sense * value[state] + 0.0; /* adding 0 turns -0 into 0 */
    }
    return REDUCTION_IDENTITY;
}

static ReductionStats copy_actions(const void *argument, int32_t begin, int32_t end) {
    const CopyArguments *copy = argument;
    const int32_t *policy = copy->source;
    int32_t *target = copy->target;
    for (int32_t state = begin; state < end; state++) {
        target[state] = copy->model->action[policy[state]];
    }
    return REDUCTION_IDENTITY;
}

void value_write(const mdp_context *context, const mdp_model *model, const double *value,
                 double *target) {
    parallel_reduce(context, model->states, (size_t)model->states, copy_values,
                    &(CopyArguments){model, value, target});
}

void policy_write(const mdp_context *context, const mdp_model *model, const int32_t *policy,
                  int32_t *actions) {
    parallel_reduce(context, model->states, (size_t)model->states, copy_actions,
                    &(CopyArguments){model, policy, actions});
}

double *value_export(const mdp_context *context, const mdp_model *model, const double *value) {
    double *target = mdp_allocate(context, (size_t)model->states, sizeof *target);
    if (target) {
        value_write(context, model, value, target);
    }
    return target;
}
