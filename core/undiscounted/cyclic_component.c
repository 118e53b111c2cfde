/* Each end component without rewards is collapsed to a node that can stop. After that a policy that
 * does not reach the boundary has an infinite value, so the Bellman equation has one solution. */
#include "core/undiscounted/cyclic_component.h"

#include "core/base/error.h"
#include "core/undiscounted/total_policy.h"

static void mark_unbounded(TotalSolver *solver, const CyclicComponent *component) {
    for (int32_t node = 0; node < component->full.node_count; node++) {
        solver->solution->value[component->states[node]] = (Estimate){.value.high = INFINITY};
    }
    solver->has_unbounded_state = solver->solution->has_infinite_state = true;
}

static mdp_code collapse_end_components(Arena *arena, const TotalSolver *solver,
                                        CyclicComponent *component) {
    SCOPED_ARENA scratch = {.context = arena->context};
    const Partition *partition = &component->ends.partition;
    const Estimate **stop_value = ARENA_ARRAY(&scratch, const Estimate *, partition->count);
    RETURN_IF_ERROR(arena_get_status(&scratch));
    for (int32_t group = 0; group < partition->count; group++) {
        int32_t state = component->states[partition->nodes[partition->start[group]]];
        stop_value[group] = component->ends.is_end_component[group]
                                ? total_solver_get_stop_value(solver, state)
                                : nullptr;
    }
    return submodel_collapse(arena, &component->full, partition, stop_value, &component->quotient);
}

static mdp_code solve_quotient(TotalSolver *solver, const CyclicComponent *component,
                               PolicyEvaluation *evaluation) {
    SCOPED_ARENA arena = {.context = solver->problem->context};
    int32_t node_count = component->quotient.node_count;
    Estimate *result = ARENA_ZEROS(&arena, Estimate, node_count);
    RETURN_IF_ERROR(arena_get_status(&arena));
    apply_initial_policy(solver->problem, component->states,
                         component->ends.count > 0 ? &component->full : nullptr, evaluation);
    Accuracy accuracy = ACCURACY_PROVEN;
    mdp_code code = certify_total(evaluation, solver->problem->tolerance, result, &accuracy);
    solution_limit_accuracy(solver->solution, accuracy, component->states[0]);
    for (int32_t node = 0; node < component->full.node_count; node++) {
        solver->solution->value[component->states[node]] =
            result[end_components_get_group(&component->ends, node)];
    }
    if (code != MDP_OK || accuracy == ACCURACY_OVERFLOW) {
        return code;
    }
    if (result[0].value.high == INFINITY) {
        mark_unbounded(solver, component);
        return MDP_OK;
    }
    return select_total_policy(solver->problem, component, evaluation, solver->solution);
}

/* Marks the states from which no policy surely stops, and lists the others. */
static mdp_code remove_improper_states(TotalSolver *solver, const CyclicComponent *component,
                                       int32_t *remaining, int32_t *remaining_count) {
    SCOPED_ARENA arena = {.context = solver->problem->context};
    bool *is_proper = ARENA_ARRAY(&arena, bool, component->quotient.node_count);
    RETURN_IF_ERROR(arena_get_status(&arena));
    RETURN_IF_ERROR(find_proper_nodes(arena.context, &component->quotient, is_proper));
    for (int32_t node = 0; node < component->full.node_count; node++) {
        int32_t state = component->states[node];
        if (!is_proper[end_components_get_group(&component->ends, node)]) {
            solver->solution->value[state] = (Estimate){.value.high = -INFINITY};
            solver->solution->has_infinite_state = true;
        } else {
            remaining[(*remaining_count)++] = state;
        }
    }
    return MDP_OK;
}

/* If some of `states` have no proper policy, it solves none, and lists those that have one. */
static mdp_code try_solve(TotalSolver *solver, const int32_t *states, int32_t count,
                          int32_t *remaining, int32_t *remaining_count) {
    SCOPED_ARENA arena = {.context = solver->problem->context};
    CyclicComponent component = {.states = states};
    RETURN_IF_ERROR(submodel_extract(&arena, &solver->source, states, count, &component.full));
    RETURN_IF_ERROR(end_components_find(&arena, &component.full, true, &component.ends));
    component.quotient = component.full;
    if (component.ends.count > 0) {
        if (submodel_has_internal_reward(&component.full, &component.ends.partition)) {
            mark_unbounded(solver, &component);
            return MDP_OK;
        }
        RETURN_IF_ERROR(collapse_end_components(&arena, solver, &component));
    }
    SCOPED_EVALUATION evaluation = {};
    RETURN_IF_ERROR(evaluation_create(arena.context, &component.quotient, &evaluation));
    bool is_proper = false;
    RETURN_IF_ERROR(evaluation_search_start(&evaluation, &is_proper));
    return is_proper ? solve_quotient(solver, &component, &evaluation)
                     : remove_improper_states(solver, &component, remaining, remaining_count);
}

mdp_code solve_cyclic_component(TotalSolver *solver, const int32_t *states, int32_t count) {
    SCOPED_ARENA arena = {.context = solver->problem->context};
    int32_t *remaining = ARENA_ARRAY(&arena, int32_t, count);
    RETURN_IF_ERROR(arena_get_status(&arena));
    while (count > 0) {
        int32_t remaining_count = 0;
        RETURN_IF_ERROR(try_solve(solver, states, count, remaining, &remaining_count));
        states = remaining;
        count = remaining_count;
    }
    return MDP_OK;
}
