#include "core/undiscounted/average.h"

#include "core/base/error.h"
#include "core/undiscounted/class_gains.h"
#include "core/undiscounted/state_graph.h"
#include "core/undiscounted/total.h"

#include <string.h>

typedef struct {
    Arena *arena;
    const UndiscountedProblem *problem;
    const mdp_model *model;
    ClassGains classes;
    UndiscountedSolution optimal; /* `value` is the optimal gain, and `policy` attains it */
    bool has_gain_policy;         /* whether `optimal.policy` is set */
    double *reward;               /* by pair: those of the latest total-reward problem */
} AverageSolver;

static mdp_code solve_with_rewards(const AverageSolver *solver, const Estimate *stop_value,
                                   UndiscountedSolution *solution) {
    mdp_model model = *solver->model;
    model.reward = solver->reward;
    UndiscountedProblem problem = *solver->problem;
    problem.model = &model;
    problem.breaks_ties = false;
    return solve_total(&problem, stop_value, solution);
}

/* Every state can surely reach a closed component. If all of those have the highest gain of any
 * class, up to its error, then so has every state. */
static bool find_common_gain(const AverageSolver *solver, Estimate *common) {
    const Components *components = solver->problem->components;
    const Estimate *gain = solver->classes.staying.gain;
    const Estimate *best = &gain[components->states[0]];
    double distance = 0;
    for (int32_t state = 0; state < solver->model->size; state++) {
        if (solver->classes.class_of[state] == state) {
            double excess = double_double_subtract(gain[state].value, best->value);
            bool is_closed = components->is_closed[components->component_of[state]];
            distance =
                max_double(distance, (is_closed ? fabs(excess) : excess) + gain[state].error);
        }
    }
    *common = (Estimate){
        .value = best->value, .error = distance * (1 + 4 * DBL_EPSILON), .noise = best->noise};
    return distance <= 4 * best->error;
}

static mdp_code find_gain_policy(AverageSolver *solver) {
    size_t pair_count = (size_t)solver->model->first_pair[solver->model->size];
    memset(solver->reward, 0, pair_count * sizeof *solver->reward);
    solver->has_gain_policy = true;
    return solve_with_rewards(solver, solver->classes.staying.gain, &solver->optimal);
}

static mdp_code find_optimal_gain(AverageSolver *solver) {
    RETURN_IF_ERROR(find_class_gains(solver->arena, solver->problem, &solver->classes));
    solver->optimal = solution_create(solver->arena, solver->model);
    solver->optimal.accuracy = solver->classes.staying.accuracy;
    solver->optimal.overflow_state = solver->classes.staying.overflow_state;
    solver->reward =
        ARENA_ARRAY(solver->arena, double, solver->model->first_pair[solver->model->size]);
    RETURN_IF_ERROR(arena_get_status(solver->arena));
    Estimate common;
    if (!find_common_gain(solver, &common)) {
        return find_gain_policy(solver);
    }
    for (int32_t state = 0; state < solver->model->size; state++) {
        solver->optimal.value[state] = common;
    }
    return MDP_OK;
}

static bool is_staying_optimal(const AverageSolver *solver, int32_t state) {
    const Estimate *staying = &solver->classes.staying.gain[state];
    const Estimate *optimal = &solver->optimal.value[state];
    return solver->classes.class_of[state] != MDP_NONE &&
           double_double_subtract(optimal->value, staying->value) <=
               staying->noise + estimate_get_tie_width(optimal);
}

/* Successors in the state's own class have exactly its gain, so their errors do not count. */
static bool conserves_gain(const AverageSolver *solver, int32_t state, int32_t pair,
                           bool *is_internal) {
    const mdp_rows *rows = &solver->model->rows;
    const int32_t *start = &rows->start[solver->model->row[pair]];
    const int32_t *class_of = solver->classes.class_of;
    const Estimate *gain = solver->optimal.value;
    BoundedAdvantage bounded = {};
    for (int32_t k = start[0]; k < start[1]; k++) {
        int32_t next = rows->next[k];
        if (next != state && (class_of[state] == MDP_NONE || class_of[next] != class_of[state])) {
            advantage_add(&bounded.advantage, rows->probability[k], gain[next].value,
                          gain[state].value);
            bounded.noise += rows->probability[k] * gain[next].noise;
        }
    }
    bounded.rounding =
        advantage_bound_rounding(&bounded.advantage, start[1] - start[0], gain[state].value);
    *is_internal = bounded.advantage.mass == 0;
    return advantage_is_tied(&bounded, &gain[state]) ||
           (solver->has_gain_policy && pair == solver->optimal.policy[state]);
}

/* Where staying is optimal, the bias is that of staying plus a constant. With the bias of staying
 * as a potential, such a class has no rewards, and its total reward is that constant. */
static mdp_code set_bias_rewards(const AverageSolver *solver, bool *conserves) {
    const mdp_model *model = solver->model;
    Estimate *potential = solver->classes.staying.value;
    for (int32_t state = 0; state < model->size; state++) {
        potential[state] = is_staying_optimal(solver, state) ? potential[state] : (Estimate){};
    }
    size_t state_work = 4 * (size_t)model->rows.start[model->rows.count] / (size_t)model->size + 4;
    for (int32_t state = 0; state < model->size; state++) {
        RETURN_IF_ERROR(poll_cancellation(solver->problem->context, state, state_work));
        bool stays = is_staying_optimal(solver, state);
        for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
            bool is_internal = false;
            conserves[pair] = conserves_gain(solver, state, pair, &is_internal);
            if (!conserves[pair] || (stays && is_internal)) {
                solver->reward[pair] = conserves[pair] ? 0 : -INFINITY;
                continue;
            }
            Advantage start =
                advantage_create(model->reward[pair], solver->optimal.value[state].value);
            Successors successors = get_successors(model, state, pair, potential);
            solver->reward[pair] =
                bound_advantage(successors, start, potential[state].value).advantage.value;
        }
    }
    return MDP_OK;
}

/* Sets *is_found to false if rounding gave a cycle or a state an infinite total. */
static mdp_code find_bias(const AverageSolver *solver, UndiscountedSolution *solution,
                          bool *is_found) {
    const mdp_model *model = solver->model;
    const UndiscountedSolution *staying = &solver->classes.staying;
    UndiscountedSolution bias = solution_create(solver->arena, model);
    bias.gain = solver->optimal.value;
    bias.conserves_gain = ARENA_ARRAY(solver->arena, bool, model->first_pair[model->size]);
    RETURN_IF_ERROR(arena_get_status(solver->arena));
    RETURN_IF_ERROR(set_bias_rewards(solver, bias.conserves_gain));
    RETURN_IF_ERROR(solve_with_rewards(solver, nullptr, &bias));
    *is_found = bias.accuracy != ACCURACY_OVERFLOW;
    for (int32_t state = 0; state < model->size; state++) {
        Estimate *value = &bias.value[state];
        const Estimate *potential = &staying->value[state];
        *is_found &= estimate_is_finite(value);
        value->value = double_double_add(double_double_add(value->value, potential->value.high),
                                         potential->value.low);
        value->noise += potential->noise;
        bias.policy[state] =
            is_staying_optimal(solver, state) ? staying->policy[state] : bias.policy[state];
    }
    bias.accuracy = solver->optimal.accuracy;
    *solution = bias;
    return MDP_OK;
}

/* Finds the gain of `policy` and, if `solution` is not nullptr, its bias. */
static mdp_code evaluate_average(Arena *arena, const AverageSolver *parent, const int32_t *policy,
                                 UndiscountedSolution *gain, UndiscountedSolution *solution) {
    mdp_model chain = *parent->model;
    chain.first_pair = ARENA_ARRAY(arena, int32_t, (size_t)chain.size + 1);
    chain.row = ARENA_ARRAY(arena, int32_t, chain.size);
    chain.reward = ARENA_ARRAY(arena, double, chain.size);
    RETURN_IF_ERROR(arena_get_status(arena));
    for (int32_t state = 0; state < chain.size; state++) {
        chain.first_pair[state] = state;
        chain.row[state] = parent->model->row[policy[state]];
        chain.reward[state] = parent->model->reward[policy[state]];
    }
    chain.first_pair[chain.size] = chain.size;
    Components components;
    RETURN_IF_ERROR(find_state_components(arena, &chain, &components));
    UndiscountedProblem problem = {arena->context, &chain, .components = &components,
                                   .tolerance = parent->problem->tolerance};
    AverageSolver solver = {arena, &problem, .model = &chain};
    RETURN_IF_ERROR(find_optimal_gain(&solver));
    *gain = solver.optimal;
    bool is_found = true;
    if (solution && gain->accuracy != ACCURACY_OVERFLOW) {
        RETURN_IF_ERROR(find_bias(&solver, solution, &is_found));
    }
    solution_limit_accuracy(gain, is_found ? ACCURACY_PROVEN : ACCURACY_OVERFLOW, 0);
    return MDP_OK;
}

/* A policy's gain is a mean, over recurrent states, of reward + P bias - bias (Odoni). Returns how
 * far that can be below the highest gain, without evaluating the policy. */
static double bound_deficit_by_span(const AverageSolver *solver,
                                    const UndiscountedSolution *solution, const int32_t *policy,
                                    const Estimate **highest) {
    const mdp_model *model = solver->model;
    *highest = &solution->gain[0];
    for (int32_t state = 1; state < model->size; state++) {
        const Estimate *gain = &solution->gain[state];
        *highest = double_double_subtract(gain->value, (*highest)->value) > 0 ? gain : *highest;
    }
    double deficit = 0;
    for (int32_t state = 0; state < model->size; state++) {
        if (solver->classes.class_of[state] != MDP_NONE) {
            BoundedAdvantage bounded =
                bound_advantage(get_successors(model, state, policy[state], solution->value),
                                advantage_create(model->reward[policy[state]], (*highest)->value),
                                solution->value[state].value);
            deficit = max_double(deficit, bounded.rounding - bounded.advantage.value);
        }
    }
    return deficit;
}

static double get_gain_deficit(const Estimate *optimal, const Estimate *attained) {
    return max_double(0, double_double_subtract(optimal->value, attained->value)) + attained->error;
}

/* Selects `policy` if it attains the gain. Tied pairs may not: a loss that is too rare to show in
 * one step adds up over the visits to its state. */
static mdp_code try_policy(const AverageSolver *solver, const int32_t *policy,
                           UndiscountedSolution *solution, bool *is_selected) {
    SCOPED_ARENA arena = {.context = solver->problem->context};
    int32_t size = solver->model->size;
    const Estimate *highest = nullptr;
    double span = bound_deficit_by_span(solver, solution, policy, &highest);
    UndiscountedSolution attained = {};
    *is_selected = span <= get_allowed_deficit(solver->problem, highest);
    if (!*is_selected) {
        RETURN_IF_ERROR(evaluate_average(&arena, solver, policy, &attained, nullptr));
        *is_selected = attained.accuracy <= solution->accuracy;
    }
    for (int32_t state = 0; attained.value && *is_selected && state < size; state++) {
        const Estimate *gain = &solution->gain[state];
        double allowed = get_allowed_deficit(solver->problem, gain) +
                         2 * min_double(attained.value[state].error, MAX_TIED_GAIN_ERROR);
        *is_selected = get_gain_deficit(gain, &attained.value[state]) <=
                       min_double(allowed, get_max_deficit(solver->problem));
    }
    for (int32_t state = 0; *is_selected && state < size; state++) {
        Estimate *gain = &solution->gain[state];
        gain->deficit = attained.value ? get_gain_deficit(gain, &attained.value[state]) : span;
        solution->policy[state] = policy[state];
    }
    return MDP_OK;
}

static mdp_code try_first_tied_pairs(const AverageSolver *solver, UndiscountedSolution *solution,
                                     bool *is_selected) {
    SCOPED_ARENA arena = {.context = solver->problem->context};
    const mdp_model *model = solver->model;
    int32_t *policy = ARENA_ARRAY(&arena, int32_t, model->size);
    RETURN_IF_ERROR(arena_get_status(&arena));
    bool is_changed = false;
    for (int32_t state = 0; state < model->size; state++) {
        int32_t pair = model->first_pair[state];
        while (pair < solution->policy[state] &&
               !solution_is_pair_tied(solution, model, state, pair)) {
            pair++;
        }
        policy[state] = pair;
        is_changed |= pair != solution->policy[state];
    }
    return is_changed ? try_policy(solver, policy, solution, is_selected) : MDP_OK;
}

/* Selects the policy that the optimal gain was found with, and its own bias. */
static mdp_code select_gain_policy(AverageSolver *solver, UndiscountedSolution *solution) {
    RETURN_IF_ERROR(solver->has_gain_policy ? MDP_OK : find_gain_policy(solver));
    int32_t *policy = solver->optimal.policy;
    for (int32_t state = 0; state < solver->model->size; state++) {
        policy[state] = is_staying_optimal(solver, state) ? solver->classes.staying.policy[state]
                                                          : policy[state];
    }
    UndiscountedSolution attained = {};
    UndiscountedSolution evaluated = *solution;
    RETURN_IF_ERROR(evaluate_average(solver->arena, solver, policy, &attained, &evaluated));
    solution->value = evaluated.value;
    solution->policy = policy;
    solution_limit_accuracy(solution, solver->optimal.accuracy, 0);
    solution_limit_accuracy(solution, attained.accuracy, attained.overflow_state);
    for (int32_t state = 0; state < solver->model->size; state++) {
        Estimate *gain = &solution->gain[state];
        gain->deficit = get_gain_deficit(gain, &attained.value[state]);
    }
    return MDP_OK;
}

mdp_code solve_average(Arena *arena, const UndiscountedProblem *problem,
                       UndiscountedSolution *solution) {
    AverageSolver solver = {arena, problem, .model = problem->model};
    mdp_code code = find_optimal_gain(&solver);
    *solution = solver.classes.staying;
    solution_limit_accuracy(solution, solver.optimal.accuracy, solver.optimal.overflow_state);
    if (code != MDP_OK || solution->accuracy == ACCURACY_OVERFLOW) {
        return code;
    }
    bool is_found = false;
    RETURN_IF_ERROR(find_bias(&solver, solution, &is_found));
    if (is_found && !model_has_choices(problem->model)) {
        return MDP_OK;
    }
    bool is_selected = false;
    RETURN_IF_ERROR(is_found ? try_first_tied_pairs(&solver, solution, &is_selected) : MDP_OK);
    if (is_found && !is_selected) {
        RETURN_IF_ERROR(try_policy(&solver, solution->policy, solution, &is_selected));
    }
    return is_selected ? MDP_OK : select_gain_policy(&solver, solution);
}
