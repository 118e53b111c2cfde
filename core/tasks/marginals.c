/* The share of time at each value of a program's variables and decisions. */
#include "core/base/error.h"
#include "core/model/policy.h"
#include "core/program/program.h"
#include "core/tasks/policy_analysis.h"
#include "core/tasks/validation.h"

#include <string.h>

typedef struct {
    const mdp_program_model *model;
    const mdp_policy *policy;
    double *shares;
    size_t first_share[2 * MDP_PROGRAM_MAX_VARIABLES + 1]; /* by variable, then by decision */
    mdp_error *error;
} MarginalSums;

static void add_pair_share(const MarginalSums *sums, int32_t action, double share) {
    const ActionSpace *actions = &sums->model->actions;
    const size_t *first = sums->first_share + sums->model->program->ir.info.state_variable_count;
    for (int32_t i = 0; action != MDP_NONE && i < actions->decision_count; i++) {
        int32_t index = action_get_value_index(actions, action, i);
        if (index != MDP_NONE) {
            sums->shares[first[i] + (size_t)index] += share;
        }
    }
}

/* Adds one period's distribution over states. Unless `next` is nullptr, it receives the discounted
 * distribution of the period after. */
static mdp_code add_period(const mdp_context *context, const MarginalSums *sums, int32_t period,
                           const double *distribution, double *next) {
    const mdp_problem *problem = &sums->model->info.problem;
    const mdp_model *model = problem_get_model(problem, period);
    const Ir *ir = &sums->model->program->ir;
    SCOPED_ARENA arena = {.context = context};
    double *weight = ARENA_ARRAY(&arena, double, model->first_pair[model->size]);
    RETURN_IF_ERROR(arena_get_status(&arena));
    RETURN_IF_ERROR(policy_compute_weights(model, sums->policy, period, weight, sums->error));
    for (int32_t state = 0; state < model->states; state++) {
        int32_t code = state_get_code(&sums->model->states, state);
        for (int32_t i = 0; i < ir->info.state_variable_count; i++) {
            sums->shares[sums->first_share[i] + (size_t)code_get_index(ir, code, i)] +=
                distribution[state];
        }
        for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
            double share = distribution[state] * weight[pair];
            const int32_t *start = &model->rows.start[model->row[pair]];
            add_pair_share(sums, model->action[pair], share);
            for (int32_t k = start[0]; next && share > 0 && k < start[1]; k++) {
                next[model->rows.next[k]] += problem->discount * share * model->rows.probability[k];
            }
        }
    }
    return check_cancellation(context, (size_t)model->transitions);
}

static mdp_code add_horizon(const mdp_context *context, const MarginalSums *sums,
                            const double *start) {
    size_t state_count = (size_t)sums->model->states.count;
    SCOPED_ARENA arena = {.context = context};
    double *current = ARENA_ARRAY(&arena, double, state_count);
    double *next = ARENA_ARRAY(&arena, double, state_count + 1);
    RETURN_IF_ERROR(arena_get_status(&arena));
    for (size_t state = 0; state < state_count; state++) {
        current[state] = start ? start[state] : 1;
    }
    for (int32_t period = 0; period < sums->model->info.problem.horizon; period++) {
        memset(next, 0, (state_count + 1) * sizeof *next);
        RETURN_IF_ERROR(add_period(context, sums, period, current, next));
        memcpy(current, next, state_count * sizeof *next);
    }
    return MDP_OK;
}

static mdp_code add_all_periods(const mdp_context *context, const MarginalSums *sums,
                                const double *start) {
    const mdp_problem *problem = &sums->model->info.problem;
    mdp_settings settings = {.include = MDP_INCLUDE_OCCUPANCY, .start = start};
    RETURN_IF_ERROR(validate_arguments(problem, sums->policy, &settings, sums->error));
    if (problem->criterion == MDP_FINITE) {
        return add_horizon(context, sums, start);
    }
    [[gnu::cleanup(mdp_result_free)]] mdp_result result = {};
    RETURN_IF_ERROR(
        analyze_policy(context, problem, sums->policy, &settings, &result, sums->error));
    return add_period(context, sums, 0, result.occupancy, nullptr);
}

static void normalize_shares(double *shares, size_t count) {
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        total += shares[i];
    }
    for (size_t i = 0; total > 0 && i < count; i++) {
        shares[i] /= total;
    }
}

mdp_code mdp_program_compute_marginals(const mdp_context *context, const mdp_program_model *model,
                                       const mdp_policy *policy, const double *start,
                                       double **shares, mdp_error *error) {
    const mdp_program_info *info = &model->program->ir.info;
    int32_t count = info->state_variable_count + info->decision_count;
    MarginalSums sums = {model, policy, .error = error};
    for (int32_t i = 0; i < count; i++) {
        int32_t decision = i - info->state_variable_count;
        const mdp_program_variable *variable =
            decision < 0 ? &info->state_variables[i] : &model->info.decisions[decision];
        sums.first_share[i + 1] = sums.first_share[i] + (size_t)variable->value_count;
    }
    *shares = nullptr;
    sums.shares = mdp_allocate(context, sums.first_share[count], sizeof(double));
    if (!sums.shares) {
        return error_finish(error, MDP_OUT_OF_MEMORY);
    }
    memset(sums.shares, 0, sums.first_share[count] * sizeof(double));
    mdp_code code = add_all_periods(context, &sums, start);
    if (code != MDP_OK) {
        mdp_free(sums.shares);
        return error_finish(error, code);
    }
    for (int32_t i = 0; i < count; i++) {
        normalize_shares(sums.shares + sums.first_share[i],
                         sums.first_share[i + 1] - sums.first_share[i]);
    }
    *shares = sums.shares;
    return MDP_OK;
}
