#include "core/simulation/simulation.h"

#include "core/base/compensated_sum.h"
#include "core/base/error.h"
#include "core/bellman/explicit_operator.h"
#include "core/model/convert.h"
#include "core/model/policy.h"
#include "core/simulation/plan.h"
#include "core/simulation/statistics.h"

#include <string.h>

typedef struct {
    SimulationPlan plan;
    const CustomSampling *custom;
    int32_t start_bounds[2];    /* row offsets of plan.start */
    double *baseline, *returns; /* [episodes] returns of the first and of the current policy */
} Simulation;

static mdp_code create_samplers(Arena *arena, SimulationPlan *plan) {
    const mdp_problem *problem = plan->problem;
    int32_t count = problem->model_count > 1 ? (int32_t)plan->steps : 1;
    plan->samplers = ARENA_ARRAY(arena, const TransitionSampler *, count);
    RETURN_IF_ERROR(arena_get_status(arena));
    for (int32_t period = 0; period < count; period++) {
        const mdp_model *model = problem->models[period];
        SCOPED_BELLMAN *bellman = nullptr;
        RETURN_IF_ERROR(explicit_operator_create(arena->context, model, model->reward,
                                                 problem->discount, false, &bellman));
        RETURN_IF_ERROR(bellman->methods->create_sampler(bellman, arena, &plan->samplers[period]));
    }
    return MDP_OK;
}

/* At the horizon every state receives its terminal value; before it, only a terminal state does. */
static void compute_final_values(const SimulationPlan *plan, double *final_value) {
    const mdp_problem *problem = plan->problem;
    bool at_horizon = problem->criterion == MDP_FINITE && plan->steps == problem->horizon;
    int64_t period = at_horizon ? plan->steps - 1 : plan->steps;
    const mdp_model *model = problem_get_model(problem, period);
    for (int32_t state = 0; model->terminal_value && state < model->states; state++) {
        final_value[state] =
            at_horizon || state_is_terminal(model, state) ? model->terminal_value[state] : 0;
    }
}

static mdp_code create_start_distribution(Arena *arena, const double *start,
                                          Simulation *simulation) {
    int32_t states = simulation->start_bounds[1] = simulation->plan.states;
    double *probability = ARENA_ARRAY(arena, double, states);
    RETURN_IF_ERROR(arena_get_status(arena));
    double total = start ? sum_probabilities(start, states, 0) : states;
    for (int32_t state = 0; state < states; state++) {
        probability[state] = (start ? start[state] : 1) / total;
    }
    return categorical_create(arena, 1, simulation->start_bounds, probability,
                              &simulation->plan.start);
}

static mdp_code create_simulation(Arena *arena, const mdp_problem *problem,
                                  const mdp_settings *settings, size_t policy_count,
                                  const CustomSampling *custom, Simulation *simulation) {
    bool finite = problem->criterion == MDP_FINITE;
    int64_t steps = settings->steps > 0 ? settings->steps : MDP_SIMULATED_STEPS;
    if (finite && (settings->steps <= 0 || steps > problem->horizon)) {
        steps = problem->horizon;
    }
    int64_t episodes = settings->episodes > 0 ? settings->episodes : MDP_SIMULATED_EPISODES;
    int32_t states = problem->models[0]->states;
    double *final_value = ARENA_ZEROS(arena, double, (size_t)states + 1);
    *simulation = (Simulation){.plan = {arena->context, problem, states, steps, episodes,
                                        settings->seed, .final_value = final_value},
                               custom};
    simulation->returns = ARENA_ARRAY(arena, double, episodes);
    simulation->baseline = policy_count > 1 ? ARENA_ARRAY(arena, double, episodes) : nullptr;
    RETURN_IF_ERROR(arena_get_status(arena));
    compute_final_values(&simulation->plan, final_value);
    RETURN_IF_ERROR(create_start_distribution(arena, settings->start, simulation));
    if (!custom) {
        return create_samplers(arena, &simulation->plan);
    }
    simulation->plan.samplers = custom->samplers;
    simulation->plan.totals = arena_allocate(
        arena, (size_t)episodes, (size_t)custom->samplers[0]->total_count * sizeof(double));
    return arena_get_status(arena);
}

static mdp_code create_rule(Arena *arena, const mdp_model *model, const mdp_policy *policy,
                            int32_t period, DecisionRule *rule, mdp_error *error) {
    RETURN_IF_ERROR(check_cancellation(arena->context, (size_t)model->size));
    if (policy->actions) {
        size_t offset = policy_get_period_offset(policy, model->states, period);
        rule->pair = ARENA_ARRAY(arena, int32_t, model->size);
        return rule->pair
                   ? policy_import(model, policy->actions + offset, "policy", rule->pair, error)
                   : MDP_OUT_OF_MEMORY;
    }
    double *weight = ARENA_ARRAY(arena, double, model->first_pair[model->size]);
    RETURN_IF_ERROR(weight ? policy_compute_weights(model, policy, period, weight, error)
                           : MDP_OUT_OF_MEMORY);
    return categorical_create(arena, model->size, model->first_pair, weight, &rule->choices);
}

static mdp_code create_rules(Arena *arena, const mdp_policy *policy, SimulationPlan *plan,
                             mdp_error *error) {
    plan->is_time_varying = plan->problem->model_count > 1 || policy->periods > 1;
    int32_t periods = plan->is_time_varying ? (int32_t)plan->steps : 1;
    DecisionRule *rules = ARENA_ZEROS(arena, DecisionRule, periods);
    RETURN_IF_ERROR(arena_get_status(arena));
    for (int32_t period = 0; period < periods; period++) {
        const mdp_model *model = problem_get_model(plan->problem, period);
        RETURN_IF_ERROR(create_rule(arena, model, policy, period, &rules[period], error));
    }
    plan->rules = rules;
    return MDP_OK;
}

static mdp_code summarize_returns(Simulation *simulation, bool is_first, mdp_returns *result,
                                  mdp_error *error) {
    size_t episodes = (size_t)simulation->plan.episodes;
    Estimate estimate = estimate_mean(simulation->returns, nullptr, episodes);
    Estimate difference = {0, 0};
    if (!is_first) {
        difference = estimate_mean(simulation->returns, simulation->baseline, episodes);
    } else if (simulation->baseline) {
        memcpy(simulation->baseline, simulation->returns, episodes * sizeof(double));
    }
    if (!isfinite(estimate.mean) || !isfinite(difference.mean) || !isfinite(result->expected)) {
        return error_report(error, MDP_NOT_FINITE, nullptr,
                            "the returns overflow; scale the rewards down");
    }
    result->mean = estimate.mean;
    result->std_error = estimate.std_error;
    result->difference = difference.mean;
    result->difference_std_error = difference.std_error;
    return find_quantiles(simulation->plan.context, simulation->returns, episodes,
                          result->quantiles);
}

static mdp_code simulate_policy(Simulation *simulation, const mdp_policy *policy, bool is_first,
                                mdp_returns *result, mdp_error *error) {
    if (policy->periods > 1 && policy->periods < simulation->plan.steps) {
        return error_report(error, MDP_SHAPE_MISMATCH, "policy",
                            "the policy has fewer periods than steps");
    }
    SimulationPlan plan = simulation->plan;
    SCOPED_ARENA arena = {.context = plan.context};
    RETURN_IF_ERROR(create_rules(&arena, policy, &plan, error));
    RETURN_IF_ERROR(simulate_episodes(&plan, simulation->returns, result));
    RETURN_IF_ERROR(compute_expected_return(&plan, &result->expected));
    return summarize_returns(simulation, is_first, result, error);
}

static void estimate_measures(const Simulation *simulation, size_t policy_index) {
    const SimulationPlan *plan = &simulation->plan;
    size_t count = (size_t)plan->samplers[0]->total_count - TOTAL_FIRST_MEASURE;
    size_t episodes = (size_t)plan->episodes;
    for (size_t i = 0; i < count; i++) {
        Estimate estimate =
            estimate_mean(plan->totals + (TOTAL_FIRST_MEASURE + i) * episodes, nullptr, episodes);
        simulation->custom->measures[policy_index * count + i] =
            (mdp_estimate){estimate.mean, estimate.std_error};
    }
}

mdp_code simulation_run(const mdp_context *context, const mdp_problem *problem,
                        const mdp_policy *policies, size_t policy_count,
                        const mdp_settings *settings, const CustomSampling *custom,
                        mdp_returns *returns, mdp_error *error) {
    SCOPED_ARENA arena = {.context = context};
    Simulation simulation;
    mdp_code code = create_simulation(&arena, problem, settings, policy_count, custom, &simulation);
    for (size_t i = 0; i < policy_count && code == MDP_OK; i++) {
        code = simulate_policy(&simulation, &policies[i], i == 0, &returns[i], error);
        if (code == MDP_OK && custom && custom->measures) {
            estimate_measures(&simulation, i);
        }
        for (size_t fault = 0; fault < error->count && fault < MDP_MAX_FAULTS; fault++) {
            error->faults[fault].entry = (int32_t)i;
        }
    }
    return code;
}
