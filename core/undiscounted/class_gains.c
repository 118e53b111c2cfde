#include "core/undiscounted/class_gains.h"

#include "core/base/error.h"
#include "core/undiscounted/component/end_components.h"
#include "core/undiscounted/component/policy_search.h"

typedef struct {
    const UndiscountedProblem *problem;
    ClassGains *classes;
    SubmodelSource source;
    /* A lower bound on the gain of every closed component so far, and so on the optimal gain of the
     * current component's states. It is -INFINITY while a closed component is being solved. */
    double attainable_gain;
} ClassSolver;

/* A state is an end component by itself if it has a pure self-loop. */
static void solve_single_state(const ClassSolver *solver, int32_t state) {
    const mdp_model *model = solver->problem->model;
    UndiscountedSolution *staying = &solver->classes->staying;
    int32_t *class_of = &solver->classes->class_of[state];
    for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
        int32_t row = model->row[pair];
        double reward = model->reward[pair];
        if (row_get_length(&model->rows, row) == 1 &&
            model->rows.next[model->rows.start[row]] == state && reward > -INFINITY &&
            (*class_of == MDP_NONE || reward > staying->gain[state].value.high)) {
            *class_of = state;
            staying->policy[state] = pair;
            double error = get_relative_rounding(1) * fabs(reward); /* it is a rounded mean */
            staying->gain[state] = (Estimate){{reward, 0}, error, error, error};
        }
    }
}

/* The first policy heads for the pair with the highest reward. */
static mdp_code start_at_best_reward(PolicyEvaluation *evaluation) {
    const Submodel *submodel = evaluation->submodel;
    int32_t best = 0;
    for (int32_t pair = 1; pair < submodel->rows.count; pair++) {
        best = submodel->reward[pair] > submodel->reward[best] ? pair : best;
    }
    evaluation->reference = submodel->pair_node[best];
    evaluation->policy[evaluation->reference] = best;
    int32_t settled_count = 0;
    return search_policy(evaluation->arena.context, submodel,
                         (PolicySearch){.gain = submodel->reward[best]}, evaluation->policy,
                         evaluation->order, &settled_count);
}

/* A class whose best reward is below the attainable gain is never worth staying in, and its bias
 * may be too large for a double. That reward then stands in for its gain, which it bounds. */
static bool skip_dominated_class(const ClassSolver *solver, const int32_t *states,
                                 const Submodel *submodel) {
    double max_reward = -INFINITY;
    for (int32_t pair = 0; pair < submodel->rows.count; pair++) {
        max_reward = max_double(max_reward, submodel->reward[pair]);
    }
    double margin = 0x1p-20 * (fabs(max_reward) + fabs(solver->attainable_gain));
    if (!(max_reward + margin < solver->attainable_gain)) {
        return false;
    }
    for (int32_t node = 0; node < submodel->node_count; node++) {
        solver->classes->class_of[states[node]] = states[0];
        solver->classes->staying.gain[states[node]] = (Estimate){.value = {max_reward, 0}};
    }
    return true;
}

static mdp_code solve_class(const ClassSolver *solver, const int32_t *states,
                            const Submodel *submodel) {
    if (skip_dominated_class(solver, states, submodel)) {
        return MDP_OK;
    }
    SCOPED_EVALUATION evaluation = {};
    RETURN_IF_ERROR(evaluation_create(solver->problem->context, submodel, &evaluation));
    Estimate *bias = ARENA_ZEROS(&evaluation.arena, Estimate, submodel->node_count);
    RETURN_IF_ERROR(arena_get_status(&evaluation.arena));
    RETURN_IF_ERROR(start_at_best_reward(&evaluation));
    apply_initial_policy(solver->problem, states, nullptr, &evaluation);
    Estimate gain = {};
    mdp_code code = certify_average(&evaluation, solver->problem->tolerance, bias, &gain);
    UndiscountedSolution *staying = &solver->classes->staying;
    solution_limit_accuracy(
        staying, isfinite(gain.value.high + gain.error) ? ACCURACY_PROVEN : ACCURACY_OVERFLOW,
        states[0]);
    for (int32_t node = 0; node < submodel->node_count; node++) {
        int32_t state = states[node];
        int32_t pair = evaluation.policy[node]; /* MDP_NONE only if it was stopped */
        solver->classes->class_of[state] = states[0];
        staying->value[state] = bias[node];
        staying->gain[state] = gain;
        staying->policy[state] =
            pair == MDP_NONE ? staying->policy[state] : submodel->source_pair[pair];
    }
    return code;
}

static mdp_code extract_and_solve_class(const ClassSolver *solver, const int32_t *states,
                                        int32_t count) {
    if (count == 1) {
        solve_single_state(solver, states[0]);
        return MDP_OK;
    }
    SCOPED_ARENA arena = {.context = solver->problem->context};
    Submodel submodel;
    RETURN_IF_ERROR(submodel_extract(&arena, &solver->source, states, count, &submodel));
    return solve_class(solver, states, &submodel);
}

static mdp_code solve_open_component(const ClassSolver *solver, const int32_t *states,
                                     int32_t count) {
    SCOPED_ARENA arena = {.context = solver->problem->context};
    Submodel submodel;
    EndComponents ends;
    RETURN_IF_ERROR(submodel_extract(&arena, &solver->source, states, count, &submodel));
    RETURN_IF_ERROR(end_components_find(&arena, &submodel, false, &ends));
    Partition *partition = &ends.partition;
    if (partition->count == 1) {
        return solve_class(solver, states, &submodel);
    }
    for (int32_t group = 0; group < partition->count; group++) {
        int32_t *members = partition->nodes + partition->start[group];
        int32_t member_count = partition->start[group + 1] - partition->start[group];
        for (int32_t i = 0; i < member_count; i++) {
            members[i] = states[members[i]];
        }
        RETURN_IF_ERROR(extract_and_solve_class(solver, members, member_count));
    }
    return MDP_OK;
}

mdp_code find_class_gains(Arena *arena, const UndiscountedProblem *problem, ClassGains *classes) {
    SCOPED_ARENA scratch = {.context = problem->context};
    const Components *components = problem->components;
    const mdp_model *model = problem->model;
    ClassSolver solver = {problem, classes, submodel_source_create(&scratch, model, nullptr),
                          -INFINITY};
    double min_closed_gain = INFINITY;
    classes->staying = solution_create(arena, model);
    classes->staying.gain = ARENA_ZEROS(arena, Estimate, model->size);
    classes->class_of = ARENA_ARRAY(arena, int32_t, model->size);
    RETURN_IF_ERROR(scratch.failed ? MDP_OUT_OF_MEMORY : arena_get_status(arena));
    for (int32_t state = 0; state < model->size; state++) {
        classes->class_of[state] = MDP_NONE;
    }
    for (int32_t i = 0; i < components->count; i++) {
        const int32_t *states = components->states + components->start[i];
        int32_t count = components->start[i + 1] - components->start[i];
        RETURN_IF_ERROR(poll_cancellation(problem->context, i, 8));
        solver.attainable_gain = components->is_closed[i] ? -INFINITY : min_closed_gain;
        RETURN_IF_ERROR(count == 1 || components->is_closed[i]
                            ? extract_and_solve_class(&solver, states, count)
                            : solve_open_component(&solver, states, count));
        if (components->is_closed[i]) {
            const Estimate *gain = &classes->staying.gain[states[0]];
            min_closed_gain = min_double(min_closed_gain, gain->value.high - gain->error);
        }
    }
    return MDP_OK;
}
