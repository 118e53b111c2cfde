#include "core/tasks/validation.h"

#include "core/base/arena.h"
#include "core/base/compensated_sum.h"
#include "core/model/policy.h"

#include <math.h>

/* Reports `settings->member` unless it is in [0, maximum]. */
#define CHECK_RANGE(member, maximum, range)                                                        \
    check_range((double)settings->member, maximum, #member, #member " must be " range, error)

static void check_range(double value, double maximum, const char *field, const char *message,
                        mdp_error *error) {
    if (!(value >= 0 && value <= maximum)) {
        error_add_invalid(error, field, value, message);
    }
}

mdp_code validate_settings(const mdp_settings *settings, int32_t state_count, mdp_error *error) {
    size_t previous_count = error->count;
    CHECK_RANGE(method, MDP_Q_LEARNING, "an mdp_method");
    CHECK_RANGE(tolerance, INFINITY, ">= 0");
    CHECK_RANGE(theta, INFINITY, ">= 0");
    CHECK_RANGE(max_iterations, INFINITY, ">= 0");
    CHECK_RANGE(time_limit, INFINITY, ">= 0");
    CHECK_RANGE(trace_limit, INFINITY, ">= 0");
    CHECK_RANGE(include, 2 * MDP_INCLUDE_INFINITE_STATES - 1, "a sum of MDP_INCLUDE flags");
    CHECK_RANGE(steps, INFINITY, ">= 0");
    CHECK_RANGE(episodes, INFINITY, ">= 0");
    CHECK_RANGE(exploration, 1, "in [0, 1]");
    CHECK_RANGE(learning_rate, 1, "in [0, 1]");
    for (int32_t state = 0; settings->start && state < state_count; state++) {
        check_range(settings->start[state], INFINITY, "start", "start must have no element below 0",
                    error);
    }
    double total = settings->start ? sum_probabilities(settings->start, state_count, 0) : 1;
    if (!mdp_sums_to_one(total)) {
        error_add_invalid(error, "start", total, "start must sum to 1");
    }
    return error->count > previous_count ? MDP_INVALID_ARGUMENT : MDP_OK;
}

static mdp_code validate_criterion(const mdp_problem *problem, mdp_error *error) {
    double discount = problem->discount;
    switch (problem->criterion) {
    case MDP_DISCOUNTED:
        return discount >= 0 && discount < 1
                   ? MDP_OK
                   : error_add_invalid(error, "discount", discount,
                                       "discount must be in [0, 1) for MDP_DISCOUNTED");
    case MDP_TOTAL:
    case MDP_AVERAGE:
        return discount == 1
                   ? MDP_OK
                   : error_add_invalid(error, "discount", discount,
                                       "discount must be 1 for MDP_TOTAL and MDP_AVERAGE");
    case MDP_FINITE:
        if (!(discount >= 0 && discount <= 1)) {
            return error_add_invalid(error, "discount", discount,
                                     "discount must be in [0, 1] for MDP_FINITE");
        }
        return problem->horizon >= 1
                   ? MDP_OK
                   : error_add_invalid(error, "horizon", problem->horizon, "horizon must be >= 1");
    }
    return error_add_invalid(error, "criterion", problem->criterion,
                             "criterion must be an mdp_criterion");
}

mdp_code require_rows(const mdp_problem *problem, mdp_error *error) {
    return model_has_rows(problem->models[0])
               ? MDP_OK
               : error_report(error, MDP_TOO_LARGE, nullptr,
                              "this needs the model's rows, which a staged model does not store");
}

static bool needs_rows(const mdp_problem *problem, const mdp_policy *policy,
                       const mdp_settings *settings) {
    unsigned analyses = MDP_INCLUDE_POLICY_CHAIN | MDP_INCLUDE_CONDITION | MDP_INCLUDE_OCCUPANCY;
    return problem->criterion == MDP_TOTAL || (policy && !policy->actions) ||
           (settings && (settings->include & analyses || settings->method == MDP_TD0 ||
                         settings->method == MDP_GAUSS_SEIDEL || settings->method == MDP_IN_PLACE ||
                         settings->method == MDP_LINEAR_PROGRAM));
}

mdp_code validate_arguments(const mdp_problem *problem, const mdp_policy *policy,
                            const mdp_settings *settings, mdp_error *error) {
    error->count = 0;
    RETURN_IF_ERROR(validate_criterion(problem, error));
    int32_t period_count = problem->criterion == MDP_FINITE ? problem->horizon : 1;
    if (problem->model_count != 1 && problem->model_count != period_count) {
        return error_add_invalid(error, "models", problem->model_count,
                                 "model_count must be 1, or the horizon for MDP_FINITE");
    }
    const mdp_model *first = problem->models[0];
    for (int32_t period = 1; period < problem->model_count; period++) {
        const mdp_model *model = problem->models[period];
        if (model->states != first->states || model->actions != first->actions ||
            model->sense != first->sense) {
            return error_add_invalid(error, "models", period,
                                     "all periods need the same states, actions and objective");
        }
    }
    if (policy && policy->periods > 1 && policy->periods != period_count) {
        return error_report(error, MDP_SHAPE_MISMATCH, "policy",
                            "give one policy, or one for each period of a finite horizon");
    }
    RETURN_IF_ERROR(needs_rows(problem, policy, settings) ? require_rows(problem, error) : MDP_OK);
    return settings ? validate_settings(settings, first->states, error) : MDP_OK;
}

mdp_code validate_states(const mdp_problem *problem, const int32_t *states, int32_t count,
                         mdp_error *error) {
    if (states && count < 0) {
        return error_add_invalid(error, "count", count, "count must be >= 0");
    }
    for (int32_t i = 0; states && i < count; i++) {
        if (states[i] < 0 || states[i] >= problem->models[0]->states) {
            return error_add_invalid(error, "states", states[i],
                                     "states must be below the model's state count and >= 0");
        }
    }
    return MDP_OK;
}

static mdp_code check_period_policy(const mdp_context *context, const mdp_model *model,
                                    const mdp_policy *policy, int32_t period, mdp_error *error) {
    size_t pair_count = (size_t)model->first_pair[model->size];
    SCOPED_ARENA arena = {.context = context};
    double *weight = ARENA_ARRAY(&arena, double, pair_count);
    RETURN_IF_ERROR(mdp_should_stop(context, pair_count) ? MDP_STOPPED : arena_get_status(&arena));
    mdp_code code = policy_compute_weights(model, policy, period, weight, error);
    for (size_t i = 0; i < error->count && i < MDP_MAX_FAULTS; i++) {
        error->faults[i].entry = period;
    }
    return code;
}

mdp_code mdp_policy_check(const mdp_context *context, const mdp_problem *problem,
                          const mdp_policy *policy, mdp_error *error) {
    mdp_code code = validate_arguments(problem, policy, nullptr, error);
    int32_t period_count = policy->periods > 1 ? policy->periods : problem->model_count;
    for (int32_t period = 0; period < period_count && code == MDP_OK; period++) {
        const mdp_model *model = problem_get_model(problem, period);
        code = check_period_policy(context, model, policy, period, error);
    }
    return error_finish(error, code);
}
