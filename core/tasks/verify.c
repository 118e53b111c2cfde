/* One Bellman backup of a caller's value, and the error bound that it proves. */
#include "core/bellman/staged_operator.h"
#include "core/model/convert.h"
#include "core/model/policy.h"
#include "core/tasks/infinite_states.h"
#include "core/tasks/validation.h"

static mdp_code verify_policy(Arena *arena, const mdp_problem *problem, const mdp_policy *policy,
                              const double *value, mdp_verdict *verdict, mdp_error *error) {
    [[gnu::cleanup(period_iterator_free)]] PeriodIterator periods = {
        .context = arena->context, .problem = problem, .policy = policy};
    RETURN_IF_ERROR(period_iterator_seek(&periods, 0, &(bool){}, error));
    const mdp_model *chain = periods.model;
    SCOPED_BELLMAN *bellman = nullptr;
    RETURN_IF_ERROR(bellman_create(arena->context, chain, problem->discount, false, &bellman));
    double *residual = ARENA_ARRAY(arena, double, chain->size);
    RETURN_IF_ERROR(arena_get_status(arena));
    ReductionStats stats =
        bellman->methods->compute_policy_residual(bellman, chain->first_pair, value, residual);
    verdict->policy_residual = reduction_get_norm(&stats);
    return MDP_OK;
}

static mdp_code verify_value(Arena *arena, BellmanOperator *bellman, const double *value,
                             mdp_verdict *verdict, mdp_error *error) {
    const mdp_model *model = &bellman->model;
    double *backed_up = ARENA_ARRAY(arena, double, model->size);
    double *magnitude = ARENA_ARRAY(arena, double, model->size);
    int32_t *greedy = ARENA_ARRAY(arena, int32_t, model->size);
    RETURN_IF_ERROR(mdp_should_stop(arena->context, bellman->work) ? MDP_STOPPED
                                                                   : arena_get_status(arena));
    bellman->methods->reset_policy(bellman, greedy);
    ReductionStats change = bellman->methods->back_up(bellman, value, 0, greedy, backed_up);
    TieTest ties = bellman_create_tie_test(bellman, value, backed_up, &change, 0, 0);
    for (int32_t state = 0; state < model->size; state++) { /* `value` is taken as exact */
        magnitude[state] = fabs(value[state]);
    }
    ties.magnitude = magnitude;
    bellman->methods->break_ties(&ties, greedy);
    ReductionStats visible_change = REDUCTION_IDENTITY; /* without the hidden terminal state */
    for (int32_t state = 0; state < model->states; state++) {
        reduction_add(&visible_change, backed_up[state] - value[state], 0);
    }
    verdict->residual = reduction_get_norm(&change);
    verdict->span = visible_change.high - visible_change.low;
    verdict->error_bound =
        compute_discounted_bound(bellman->discount, verdict->residual + ties.rounding);
    verdict->backup = value_export(arena->context, model, backed_up);
    verdict->greedy_policy = bellman_export_policy(bellman, greedy);
    return verdict->backup && verdict->greedy_policy ? value_check(model, &change, backed_up, error)
                                                     : MDP_OUT_OF_MEMORY;
}

static mdp_code run_verification(const mdp_context *context, const mdp_problem *problem,
                                 const double *value, const mdp_policy *policy,
                                 mdp_verdict *verdict, mdp_error *error) {
    RETURN_IF_ERROR(validate_arguments(problem, nullptr, nullptr, error));
    RETURN_IF_ERROR(policy && !policy->actions ? require_rows(problem, error) : MDP_OK);
    RETURN_IF_ERROR(reject_infinite_rewards(problem, error));
    const mdp_model *model = problem->models[0];
    SCOPED_ARENA arena = {.context = context};
    double *imported = ARENA_ARRAY(&arena, double, model->size);
    RETURN_IF_ERROR(imported ? value_import(model, value, "value", imported, error)
                             : MDP_OUT_OF_MEMORY);
    SCOPED_BELLMAN *bellman = nullptr;
    RETURN_IF_ERROR(bellman_create(context, model, problem->discount, false, &bellman));
    RETURN_IF_ERROR(verify_value(&arena, bellman, imported, verdict, error));
    return policy ? verify_policy(&arena, problem, policy, imported, verdict, error) : MDP_OK;
}

mdp_code mdp_verify(const mdp_context *context, const mdp_problem *problem, const double *value,
                    const mdp_policy *policy, mdp_verdict *verdict, mdp_error *error) {
    *verdict = (mdp_verdict){.policy_residual = NAN};
    mdp_code code = run_verification(context, problem, value, policy, verdict, error);
    if (code != MDP_OK) {
        mdp_verdict_free(verdict);
    }
    return error_finish(error, code);
}

void mdp_verdict_free(mdp_verdict *verdict) {
    mdp_free(verdict->backup);
    mdp_free(verdict->greedy_policy);
    *verdict = (mdp_verdict){};
}
