#include "core/undiscounted/total.h"

#include "core/base/error.h"
#include "core/undiscounted/cyclic_component.h"

static const Estimate WORST = {.value.high = -INFINITY};
static const Estimate UNBOUNDED = {.value.high = INFINITY};

/* The value of taking `pair` until it leaves `state`, or forever if it cannot. */
static inline Estimate estimate_option(const TotalSolver *solver, int32_t state, int32_t pair) {
    const mdp_model *model = solver->problem->model;
    double reward = model->reward[pair];
    const int32_t *start = &model->rows.start[model->row[pair]];
    int32_t next = model->rows.next[start[0]];
    if (start[1] - start[0] == 1 && next != state && reward > -INFINITY) {
        return estimate_add_reward(&solver->solution->value[next], reward);
    }
    Estimate estimate = WORST;
    if (reward == -INFINITY ||
        estimate_pair(get_successors(model, state, pair, solver->solution->value), reward,
                      &estimate)) {
        return isnan(estimate.value.high) ? UNBOUNDED : estimate;
    }
    if (reward == 0) {
        return *total_solver_get_stop_value(solver, state);
    }
    return reward > 0 ? UNBOUNDED : WORST;
}

static bool has_infinite_successor(const TotalSolver *solver, int32_t pair, double infinity) {
    const mdp_model *model = solver->problem->model;
    const int32_t *start = &model->rows.start[model->row[pair]];
    bool is_found = false;
    for (int32_t k = start[0]; k < start[1]; k++) {
        is_found |= solver->solution->value[model->rows.next[k]].value.high == infinity;
    }
    return is_found;
}

/* Whether a pair has an infinite value that no successor explains. */
static bool has_overflow(const TotalSolver *solver, int32_t state) {
    const mdp_model *model = solver->problem->model;
    bool is_found = false;
    for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
        Estimate estimate;
        is_found |= isfinite(model->reward[pair]) &&
                    estimate_pair(get_successors(model, state, pair, solver->solution->value),
                                  model->reward[pair], &estimate) &&
                    !estimate_is_finite(&estimate) &&
                    !has_infinite_successor(solver, pair, INFINITY) &&
                    !has_infinite_successor(solver, pair, -INFINITY);
    }
    return is_found;
}

/* Sets the error of the best option, and returns the first that is tied with it. */
static int32_t resolve_ties(const TotalSolver *solver, const Estimate *options, int32_t count,
                            int32_t best, Estimate *result) {
    for (int32_t i = 0; i < count; i++) {
        double gap = double_double_subtract(result->value, options[i].value);
        result->error = max_double(result->error, options[i].error - gap * (1 - 4 * DBL_EPSILON));
        result->noise = max_double(result->noise, options[i].noise - gap);
    }
    double width = estimate_get_tie_width(result);
    for (int32_t i = 0; i < best && solver->problem->breaks_ties; i++) {
        double gap = double_double_subtract(result->value, options[i].value);
        if (gap <= options[i].noise + width &&
            gap + options[i].deficit <= get_allowed_deficit(solver->problem, result)) {
            result->deficit = gap + options[i].deficit;
            return i;
        }
    }
    return best;
}

/* `options` has capacity for the state's pairs. */
static void solve_single_state(TotalSolver *solver, int32_t state, Estimate *options) {
    const int32_t *first_pair = &solver->problem->model->first_pair[state];
    int32_t count = first_pair[1] - first_pair[0];
    int32_t best = 0;
    for (int32_t i = 0; i < count; i++) {
        options[i] = estimate_option(solver, state, first_pair[0] + i);
        best = double_double_subtract(options[i].value, options[best].value) > 0 ? i : best;
    }
    Estimate result = options[best];
    if (!estimate_is_finite(&result)) {
        solver->solution->has_infinite_state = true;
        solver->has_unbounded_state |= result.value.high > 0;
        solution_limit_accuracy(solver->solution,
                                has_overflow(solver, state) ? ACCURACY_OVERFLOW : ACCURACY_PROVEN,
                                state);
    } else if (count > 1) {
        best = resolve_ties(solver, options, count, best, &result);
    }
    solver->solution->value[state] = result;
    solver->solution->policy[state] = first_pair[0] + best;
}

/* Finds the value that all states of a component have if no solve is needed, or returns nullptr. */
static const Estimate *find_common_value(const TotalSolver *solver, const int32_t *states,
                                         int32_t count, bool is_closed) {
    const mdp_model *model = solver->problem->model;
    bool only_stops = is_closed;
    for (int32_t i = 0; i < count && (only_stops || solver->has_unbounded_state); i++) {
        int32_t end = model->first_pair[states[i] + 1];
        for (int32_t pair = model->first_pair[states[i]]; pair < end; pair++) {
            only_stops &= model->reward[pair] == 0;
            if (solver->has_unbounded_state && has_infinite_successor(solver, pair, INFINITY)) {
                return &UNBOUNDED;
            }
        }
    }
    return only_stops ? total_solver_get_stop_value(solver, states[0]) : nullptr;
}

static mdp_code solve_component(Arena *arena, TotalSolver *solver, int32_t index) {
    const Components *components = solver->problem->components;
    const int32_t *states = components->states + components->start[index];
    int32_t count = components->start[index + 1] - components->start[index];
    const Estimate *common = find_common_value(solver, states, count, components->is_closed[index]);
    if (common) {
        for (int32_t i = 0; i < count; i++) {
            solver->solution->value[states[i]] = *common;
        }
        return MDP_OK;
    }
    if (!solver->source.model) {
        solver->source =
            submodel_source_create(arena, solver->problem->model, solver->solution->value);
        RETURN_IF_ERROR(arena_get_status(arena));
    }
    return solve_cyclic_component(solver, states, count);
}

static int32_t count_most_pairs(const mdp_model *model) {
    int32_t most = 0;
    for (int32_t state = 0; state < model->size; state++) {
        int32_t count = model->first_pair[state + 1] - model->first_pair[state];
        most = count > most ? count : most;
    }
    return most;
}

mdp_code solve_total(const UndiscountedProblem *problem, const Estimate *stop_value,
                     UndiscountedSolution *solution) {
    SCOPED_ARENA arena = {.context = problem->context};
    const Components *components = problem->components;
    const mdp_model *model = problem->model;
    TotalSolver solver = {problem, stop_value, .solution = solution};
    Estimate *options = ARENA_ARRAY(&arena, Estimate, count_most_pairs(model));
    RETURN_IF_ERROR(arena_get_status(&arena));
    size_t state_work = 4 * (size_t)model->rows.start[model->rows.count] / (size_t)model->size + 4;
    for (int32_t i = 0; i < components->count && solution->accuracy != ACCURACY_OVERFLOW; i++) {
        RETURN_IF_ERROR(poll_cancellation(problem->context, i, state_work));
        if (components->start[i + 1] - components->start[i] == 1) {
            int32_t index = components->start[i];
            prefetch_states(model, components->states, index, model->size);
            if (index < model->size - COMPONENT_PREFETCH_STATES) {
                int32_t ahead = components->states[index + COMPONENT_PREFETCH_STATES];
                __builtin_prefetch(&solution->value[ahead].noise, 1);
                __builtin_prefetch(&solution->value[ahead], 1);
                __builtin_prefetch(&solution->policy[ahead], 1);
            }
            solve_single_state(&solver, components->states[components->start[i]], options);
        } else {
            RETURN_IF_ERROR(solve_component(&arena, &solver, i));
        }
    }
    return MDP_OK;
}
