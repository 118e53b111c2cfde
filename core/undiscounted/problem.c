#include "core/undiscounted/problem.h"

#include <string.h>

UndiscountedSolution solution_create(Arena *arena, const mdp_model *model) {
    UndiscountedSolution solution = {.value = ARENA_ZEROS(arena, Estimate, model->size)};
    solution.policy = ARENA_ARRAY(arena, int32_t, model->size);
    if (solution.policy) {
        memcpy(solution.policy, model->first_pair, (size_t)model->size * sizeof(int32_t));
    }
    return solution;
}

bool solution_is_pair_tied(const UndiscountedSolution *solution, const mdp_model *model,
                           int32_t state, int32_t pair) {
    if (solution->gain && !solution->conserves_gain[pair]) {
        return false;
    }
    const Estimate *own = &solution->value[state];
    Estimate gain = solution->gain ? solution->gain[state] : (Estimate){};
    BoundedAdvantage bounded =
        bound_advantage(get_successors(model, state, pair, solution->value),
                        advantage_create(model->reward[pair], gain.value), own->value);
    bounded.noise += gain.noise;
    return advantage_is_tied(&bounded, own);
}

void apply_initial_policy(const UndiscountedProblem *problem, const int32_t *states,
                          const Submodel *source, PolicyEvaluation *evaluation) {
    const Submodel *submodel = evaluation->submodel;
    const Submodel *extracted = source ? source : submodel;
    for (int32_t pair = 0; problem->initial_policy && pair < submodel->rows.count; pair++) {
        int32_t original = source ? submodel->source_pair[pair] : pair;
        if (original != MDP_NONE &&
            extracted->source_pair[original] ==
                problem->initial_policy[states[extracted->pair_node[original]]]) {
            evaluation->policy[submodel->pair_node[pair]] = pair;
        }
    }
}
