#include "core/undiscounted/component/recurrent_classes.h"

#include "core/base/error.h"
#include "core/undiscounted/component/policy_search.h"

#include <string.h>

/* The end of a random walk under the policy, which is likely to be a frequently visited node. The
 * bias relative to a rarely visited one would be lost to cancellation. */
static int32_t find_frequent_node(const PolicyEvaluation *evaluation, int32_t node,
                                  int64_t step_count) {
    const mdp_rows *rows = &evaluation->submodel->rows;
    uint64_t random = 1;
    for (int64_t step = 0; step < step_count; step++) {
        const int32_t *start = &rows->start[evaluation->policy[node]];
        double draw = draw_fraction(&random) * row_compute_sum(rows, evaluation->policy[node]);
        for (int32_t k = start[0]; k < start[1] && draw >= 0; k++) {
            draw -= rows->probability[k];
            node = rows->next[k];
        }
    }
    return node;
}

/* Writes one node for each of the `count` recurrent classes of the analyzed chain. */
static void select_references(const PolicyEvaluation *evaluation, int32_t *references,
                              int32_t count) {
    const Components *components = &evaluation->system.components;
    int32_t previous = evaluation->reference;
    for (int32_t i = 0, found_count = 0; found_count < count; i++) {
        if (chain_system_is_recurrent(&evaluation->system, i)) {
            bool has_previous = previous != MDP_NONE && components->component_of[previous] == i;
            int32_t start = has_previous ? previous : components->states[components->start[i]];
            int64_t size = components->start[i + 1] - components->start[i];
            references[found_count++] =
                find_frequent_node(evaluation, start, REFERENCE_WALK_STEPS * size);
        }
    }
}

typedef double PairReward(const PolicyEvaluation *evaluation, Precision precision, int32_t node);

typedef struct {
    int32_t *references;
    int32_t count;
    int32_t best; /* the index of the class with the highest mean reward */
    double best_mean;
} RankedClasses;

/* Leaves the chain factorized with all references fixed. */
static mdp_code rank_classes(Arena *arena, PolicyEvaluation *evaluation, Precision precision,
                             PairReward *get_reward, RankedClasses *classes) {
    classes->references = ARENA_ARRAY(arena, int32_t, classes->count);
    RETURN_IF_ERROR(arena_get_status(arena));
    select_references(evaluation, classes->references, classes->count);
    RETURN_IF_ERROR(evaluation_factorize(evaluation, classes->references, classes->count));
    RETURN_IF_ERROR(evaluation_count_steps(evaluation, STEP_COUNT_TOLERANCE));
    for (int32_t node = 0; node < evaluation->submodel->node_count; node++) {
        evaluation->residual[node] = get_reward(evaluation, precision, node);
    }
    RETURN_IF_ERROR(
        evaluation_accumulate(evaluation, evaluation->residual, 0, evaluation->correction));
    classes->best_mean = -INFINITY;
    for (int32_t i = 0; i < classes->count; i++) {
        double mean = evaluation_compute_mean(evaluation, classes->references[i],
                                              evaluation->residual, evaluation->correction);
        classes->best = mean > classes->best_mean ? i : classes->best;
        classes->best_mean = max_double(classes->best_mean, mean);
    }
    return MDP_OK;
}

static bool is_factorization_current(const PolicyEvaluation *evaluation) {
    return evaluation->is_factorized && evaluation_is_unchanged(evaluation);
}

static void mark_factorized(PolicyEvaluation *evaluation) {
    memcpy(evaluation->factorized_policy, evaluation->policy,
           (size_t)evaluation->submodel->node_count * sizeof *evaluation->policy);
    evaluation->is_factorized = true;
}

/* Reduced by more than the error of the mean, so that a positive mean is real. */
static double get_reduced_reward(const PolicyEvaluation *evaluation, Precision, int32_t node) {
    double reward = evaluation->submodel->reward[evaluation->policy[node]];
    double error = evaluation->system.krylov_size > 0 ? 1e3 * KRYLOV_RELATIVE_TOLERANCE : 0x1p-46;
    return reward - error * fabs(reward);
}

static mdp_code revert_recurrent_nodes(PolicyEvaluation *evaluation, int32_t class_count,
                                       PolicyRepair *repair) {
    SCOPED_ARENA arena = {.context = evaluation->arena.context};
    int32_t node_count = evaluation->submodel->node_count;
    bool *is_recurrent = ARENA_ARRAY(&arena, bool, node_count);
    RETURN_IF_ERROR(arena_get_status(&arena));
    for (int32_t node = 0; node < node_count; node++) {
        is_recurrent[node] = chain_system_is_recurrent(
            &evaluation->system, evaluation->system.components.component_of[node]);
    }
    RankedClasses classes = {.count = class_count};
    RETURN_IF_ERROR(
        rank_classes(&arena, evaluation, NOMINAL_PRECISION, get_reduced_reward, &classes));
    *repair = classes.best_mean > 0 ? POLICY_GAINING : POLICY_REVERTED;
    for (int32_t node = 0; node < node_count; node++) {
        evaluation->policy[node] =
            is_recurrent[node] ? evaluation->factorized_policy[node] : evaluation->policy[node];
    }
    return MDP_OK;
}

mdp_code factorize_proper_policy(PolicyEvaluation *evaluation, PolicyRepair *repair) {
    *repair = POLICY_KEPT;
    while (*repair != POLICY_GAINING && !is_factorization_current(evaluation)) {
        int32_t class_count = 0;
        RETURN_IF_ERROR(evaluation_analyze(evaluation, &class_count));
        if (class_count > 0) {
            RETURN_IF_ERROR(revert_recurrent_nodes(evaluation, class_count, repair));
        } else {
            RETURN_IF_ERROR(evaluation_factorize(evaluation, nullptr, 0));
            *repair = *repair == POLICY_REVERTED && evaluation_is_unchanged(evaluation)
                          ? POLICY_RESTORED
                          : *repair;
            mark_factorized(evaluation);
        }
    }
    return MDP_OK;
}

/* Its mean over a class is the class's gain less the current gain. */
static double get_score(const PolicyEvaluation *evaluation, Precision precision, int32_t node) {
    return evaluation_score_pair(evaluation, precision, node, evaluation->policy[node]).value;
}

/* The nodes that surely reach the best class keep their pairs. */
static mdp_code redirect_to_best_class(PolicyEvaluation *evaluation, Precision precision,
                                       int32_t class_count) {
    SCOPED_ARENA arena = {.context = evaluation->arena.context};
    RankedClasses classes = {.count = class_count};
    RETURN_IF_ERROR(rank_classes(&arena, evaluation, precision, get_score, &classes));
    evaluation->reference = classes.references[classes.best];
    for (int32_t i = 0; i < class_count; i++) {
        int32_t *pair = &evaluation->policy[classes.references[i]];
        *pair = i == classes.best ? *pair : MDP_NONE;
    }
    evaluation_clear_predecessors(evaluation);
    PolicySearch search = {.gain = evaluation->gain.high + classes.best_mean};
    int32_t settled_count = 0;
    return search_policy(arena.context, evaluation->submodel, search, evaluation->policy,
                         evaluation->order, &settled_count);
}

mdp_code factorize_unichain_policy(PolicyEvaluation *evaluation, Precision precision) {
    if (is_factorization_current(evaluation)) {
        return MDP_OK;
    }
    int32_t class_count = 0;
    RETURN_IF_ERROR(evaluation_analyze(evaluation, &class_count));
    if (class_count > 1) {
        RETURN_IF_ERROR(redirect_to_best_class(evaluation, precision, class_count));
        RETURN_IF_ERROR(evaluation_analyze(evaluation, &class_count));
    }
    select_references(evaluation, &evaluation->reference, 1);
    RETURN_IF_ERROR(evaluation_factorize(evaluation, &evaluation->reference, 1));
    RETURN_IF_ERROR(evaluation_count_steps(evaluation, STEP_COUNT_TOLERANCE));
    mark_factorized(evaluation);
    DoubleDouble origin = evaluation->value[evaluation->reference];
    for (int32_t node = 0; node < evaluation->submodel->node_count; node++) {
        evaluation->value[node] = double_double_add(
            double_double_add(evaluation->value[node], -origin.high), -origin.low);
    }
    return MDP_OK;
}
