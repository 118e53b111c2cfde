#include "core/solvers/methods/propagation.h"

#include "core/bellman/explicit_backup.h"
#include "core/graph/dijkstra_initialization.h"
#include "core/graph/state_graph.h"

typedef struct {
    Propagation *propagation;
    int32_t capacity, head, tail;
} Worklist;

static mdp_code probe_model(const Solver *solver, Propagation *propagation) {
    if (propagation->is_probed || !bellman_has_rows(solver->bellman)) {
        return MDP_OK;
    }
    propagation->is_probed = true;
    return state_graph_probe_diameter(solver->context, solver->model,
                                      &propagation->is_diameter_large);
}

static mdp_code index_predecessors(Solver *solver, Propagation *propagation) {
    if (!propagation->queue) {
        RETURN_IF_ERROR(
            check_cancellation(solver->context, 2 * (size_t)solver->model->transitions));
        propagation->predecessors = state_graph_create_predecessors(&solver->arena, solver->model);
        propagation->is_queued = ARENA_ZEROS(&solver->arena, bool, solver->model->size);
        propagation->queue = ARENA_ARRAY(&solver->arena, int32_t, (size_t)solver->model->size + 1);
    }
    return arena_get_status(&solver->arena);
}

mdp_code propagate_from_goals(Solver *solver, Propagation *propagation, bool from_value,
                              PropagationStatus *status) {
    const mdp_model *model = solver->model;
    *status = PROPAGATION_SKIPPED;
    RETURN_IF_ERROR(probe_model(solver, propagation));
    if (!propagation->is_diameter_large || !(from_value || model_has_absorbing_state(model))) {
        return MDP_OK;
    }
    InitialEstimate estimate = {solver->value, solver->policy,
                                ARENA_ARRAY(&solver->arena, int32_t, model->size),
                                from_value ? solver->previous_value : nullptr};
    RETURN_IF_ERROR(index_predecessors(solver, propagation));
    RETURN_IF_ERROR(dijkstra_estimate_values(solver->context, model, &propagation->predecessors,
                                             solver->discount, &estimate));
    *status = PROPAGATION_FINISHED;
    SCOPED_ARENA arena = {.context = solver->context};
    CsrView matrix = create_policy_matrix(&arena, model, solver->policy);
    RETURN_IF_ERROR(arena_get_status(&arena));
    return linear_suggest_order(&solver->evaluator.linear, &matrix, estimate.order);
}

static void worklist_push(Worklist *worklist, int32_t state) {
    if (!worklist->propagation->is_queued[state]) {
        worklist->propagation->is_queued[state] = true;
        worklist->propagation->queue[worklist->tail] = state;
        worklist->tail = worklist->tail + 1 < worklist->capacity ? worklist->tail + 1 : 0;
    }
}

static int32_t worklist_pop(Worklist *worklist) {
    int32_t state = worklist->propagation->queue[worklist->head];
    worklist->head = worklist->head + 1 < worklist->capacity ? worklist->head + 1 : 0;
    worklist->propagation->is_queued[state] = false;
    return state;
}

mdp_code propagate_from_residuals(Solver *solver, Propagation *propagation, size_t max_work,
                                  PropagationStatus *status) {
    const mdp_model *model = solver->model;
    const mdp_rows *predecessors = &propagation->predecessors;
    *status = PROPAGATION_SKIPPED;
    RETURN_IF_ERROR(probe_model(solver, propagation));
    if (!propagation->is_diameter_large) {
        return MDP_OK;
    }
    RETURN_IF_ERROR(index_predecessors(solver, propagation));
    Worklist worklist = {propagation, model->size + 1, 0, 0};
    double min_change = solver->change.high / FRONT_RESIDUAL_RATIO;
    for (int32_t state = 0; state < model->size; state++) {
        if (solver->backed_up[state] - solver->value[state] > min_change) {
            worklist_push(&worklist, state);
        }
    }
    size_t state_work = solver->bellman->work / (size_t)model->size + 1;
    for (size_t count = 0; worklist.head != worklist.tail && count * state_work < max_work;
         count++) {
        RETURN_IF_ERROR(poll_cancellation(solver->context, (int32_t)(count % 256), state_work));
        int32_t state = worklist_pop(&worklist);
        int32_t previous_pair = solver->policy[state];
        double previous_value = solver->value[state];
        solver->value[state] =
            back_up_state(model, solver->discount, solver->value, 0, state, &solver->policy[state]);
        bool has_changed = solver->policy[state] != previous_pair ||
                           solver->value[state] - previous_value > min_change;
        for (int32_t k = predecessors->start[state];
             has_changed && k < predecessors->start[state + 1]; k++) {
            worklist_push(&worklist, predecessors->next[k]);
        }
    }
    *status = worklist.head == worklist.tail ? PROPAGATION_FINISHED : PROPAGATION_TRUNCATED;
    while (worklist.head != worklist.tail) {
        worklist_pop(&worklist);
    }
    return MDP_OK;
}
