#include "core/undiscounted/component/evaluation.h"

#include "core/base/error.h"
#include "core/linalg/vector.h"
#include "core/undiscounted/component/policy_search.h"

#include <string.h>

mdp_code evaluation_create(const mdp_context *context, const Submodel *submodel,
                           PolicyEvaluation *evaluation) {
    *evaluation = (PolicyEvaluation){
        .arena = {.context = context},
        .submodel = submodel,
        .reference = MDP_NONE,
        .max_krylov_iterations = INT64_MAX,
    };
    Arena *arena = &evaluation->arena;
    evaluation->policy = ARENA_ARRAY(arena, int32_t, submodel->node_count);
    evaluation->order = ARENA_ARRAY(arena, int32_t, submodel->node_count);
    evaluation->factorized_policy = ARENA_ARRAY(arena, int32_t, submodel->node_count);
    evaluation->value = ARENA_ZEROS(arena, DoubleDouble, submodel->size);
    evaluation->chain_row = ARENA_ARRAY(arena, int32_t, submodel->size);
    evaluation->residual = ARENA_ZEROS(arena, double, submodel->size);
    evaluation->correction = ARENA_ARRAY(arena, double, submodel->size);
    evaluation->steps = ARENA_ARRAY(arena, double, submodel->size);
    evaluation->system = chain_system_create(arena, submodel->size);
    for (int32_t node = 0; !arena->failed && node < submodel->node_count; node++) {
        evaluation->policy[node] = MDP_NONE;
    }
    return arena_get_status(arena);
}

void evaluation_free(PolicyEvaluation *evaluation) {
    chain_system_free(&evaluation->system);
    arena_free(&evaluation->arena);
}

static size_t get_policy_bytes(const PolicyEvaluation *evaluation) {
    return (size_t)evaluation->submodel->node_count * sizeof *evaluation->policy;
}

mdp_code evaluation_search_start(PolicyEvaluation *evaluation, bool *is_proper) {
    int32_t settled_count = 0;
    RETURN_IF_ERROR(search_policy(evaluation->arena.context, evaluation->submodel, (PolicySearch){},
                                  evaluation->policy, evaluation->order, &settled_count));
    memcpy(evaluation->factorized_policy, evaluation->policy, get_policy_bytes(evaluation));
    *is_proper = settled_count == evaluation->submodel->node_count;
    return MDP_OK;
}

bool evaluation_is_unchanged(const PolicyEvaluation *evaluation) {
    return memcmp(evaluation->policy, evaluation->factorized_policy,
                  get_policy_bytes(evaluation)) == 0;
}

mdp_code evaluation_analyze(PolicyEvaluation *evaluation, int32_t *class_count) {
    const Submodel *submodel = evaluation->submodel;
    CsrView chain = {submodel->size, &submodel->rows, evaluation->chain_row, 0};
    for (int32_t node = 0; node < submodel->size; node++) {
        bool is_fixed = node >= submodel->node_count || evaluation->policy[node] == MDP_NONE;
        evaluation->chain_row[node] = is_fixed ? submodel->rows.count : evaluation->policy[node];
        chain.nonzero_count += (size_t)row_get_length(chain.rows, evaluation->chain_row[node]);
    }
    evaluation->is_factorized = false;
    RETURN_IF_ERROR(chain_system_analyze(&evaluation->system, chain));
    *class_count = 0;
    for (int32_t i = 0; i < evaluation->system.components.count; i++) {
        *class_count += chain_system_is_recurrent(&evaluation->system, i);
    }
    return MDP_OK;
}

mdp_code evaluation_factorize(PolicyEvaluation *evaluation, const int32_t *fixed_nodes,
                              int32_t fixed_count) {
    ChainSystem *system = &evaluation->system;
    for (int32_t i = 0; i < fixed_count; i++) {
        evaluation->chain_row[fixed_nodes[i]] = evaluation->submodel->rows.count;
    }
    RETURN_IF_ERROR(fixed_count > 0 ? chain_system_analyze(system, system->chain) : MDP_OK);
    return chain_system_factorize(system, evaluation->order, evaluation->submodel->node_count);
}

mdp_code evaluation_accumulate(PolicyEvaluation *evaluation, const double *b, double tolerance,
                               double *sums) {
    KrylovLimits limits = {max_double(KRYLOV_RELATIVE_TOLERANCE, tolerance),
                           evaluation->max_krylov_iterations};
    return chain_system_solve(&evaluation->system, limits, b, sums);
}

mdp_code evaluation_count_steps(PolicyEvaluation *evaluation, double tolerance) {
    for (int32_t node = 0; node < evaluation->submodel->node_count; node++) {
        evaluation->residual[node] = 1;
    }
    return evaluation_accumulate(evaluation, evaluation->residual, tolerance, evaluation->steps);
}

mdp_code evaluation_count_moves(PolicyEvaluation *evaluation, double *max_moves) {
    const mdp_rows *rows = &evaluation->submodel->rows;
    int32_t node_count = evaluation->submodel->node_count;
    for (int32_t node = 0; node < node_count; node++) {
        evaluation->residual[node] = row_compute_sum(rows, evaluation->chain_row[node]);
    }
    RETURN_IF_ERROR(evaluation_accumulate(evaluation, evaluation->residual, ROUGH_TOLERANCE,
                                          evaluation->steps));
    *max_moves = vector_compute_range(node_count, evaluation->steps).max_abs_value;
    return MDP_OK;
}

double evaluation_compute_mean(const PolicyEvaluation *evaluation, int32_t node, const double *b,
                               const double *sums) {
    const mdp_rows *rows = &evaluation->submodel->rows;
    int32_t pair = evaluation->policy[node];
    return (b[node] + row_dot_unsorted(rows, pair, sums)) /
           (1 + row_dot_unsorted(rows, pair, evaluation->steps));
}

typedef struct {
    const PolicyEvaluation *evaluation;
    Precision precision;
    /* Correcting residuals that are only rounding would disturb rows with smaller margins. */
    bool zeroes_small_residuals;
} ResidualPass;

/* `count` is the number of residuals above two margins, and `high` the largest of those. `low` is
 * the smallest margin. Both are divided by the probability of leaving the node. */
static ReductionStats compute_residuals(const void *argument, int32_t begin, int32_t end) {
    const ResidualPass pass = *(const ResidualPass *)argument;
    const PolicyEvaluation evaluation = *pass.evaluation;
    ReductionStats stats = REDUCTION_IDENTITY;
    for (int32_t node = begin; node < end; node++) {
        if (evaluation.policy[node] == MDP_NONE) {
            continue;
        }
        Score score =
            evaluation_score_pair(&evaluation, pass.precision, node, evaluation.policy[node]);
        bool is_small = pass.zeroes_small_residuals && fabs(score.value) <= score.margin;
        bool is_violated = fabs(score.value) > 2 * score.margin;
        double scale = score.mass > 0 ? 1 / score.mass : 1;
        evaluation.residual[node] = is_small ? 0 : score.value;
        stats.count += is_violated;
        stats.high = max_double(stats.high, is_violated ? fabs(score.value) * scale : 0);
        stats.low = min_double(stats.low, score.margin * scale);
        stats.nan_accumulator += 0 * (score.value + score.margin);
    }
    return stats;
}

static mdp_code apply_correction(PolicyEvaluation *evaluation, double tolerance) {
    double *correction = evaluation->correction;
    RETURN_IF_ERROR(evaluation_accumulate(evaluation, evaluation->residual, tolerance, correction));
    bool has_gain = evaluation->reference != MDP_NONE;
    double gain = has_gain ? evaluation_compute_mean(evaluation, evaluation->reference,
                                                     evaluation->residual, correction)
                           : 0;
    evaluation->gain = double_double_add(evaluation->gain, gain);
    for (int32_t node = 0; node < evaluation->submodel->node_count; node++) {
        double change = correction[node] - (has_gain ? gain * evaluation->steps[node] : 0);
        evaluation->value[node] = double_double_add(evaluation->value[node], change);
    }
    return MDP_OK;
}

mdp_code evaluation_refine(PolicyEvaluation *evaluation, Precision precision, bool *is_accurate) {
    ChainSystem *system = &evaluation->system;
    size_t work = 4 * system->chain.nonzero_count;
    double best_violation = INFINITY;
    for (int32_t round = 0, stall_count = 0;; round++) {
        ResidualPass pass = {evaluation, precision, round > 0};
        ReductionStats stats =
            parallel_reduce(evaluation->arena.context, evaluation->submodel->node_count, work,
                            compute_residuals, &pass);
        bool is_finite = stats.nan_accumulator == 0;
        *is_accurate = is_finite && stats.count == 0;
        stall_count += !(stats.high < best_violation / 2);
        best_violation = stats.count > 0 ? min_double(best_violation, stats.high) : best_violation;
        bool adds_digits = round == 0 && precision.shift == 0 && !precision.is_coarse;
        if ((*is_accurate && !adds_digits) || !is_finite || stall_count > MAX_REFINEMENT_STALLS ||
            round == MAX_REFINEMENT_ROUNDS) {
            return MDP_OK;
        }
        /* A Krylov method resolves a limited range of magnitudes in each round. */
        system->prefers_elimination |= system->krylov_size > 0 && round >= MAX_KRYLOV_ROUNDS;
        RETURN_IF_ERROR(apply_correction(
            evaluation, min_double(MAX_CORRECTION_TOLERANCE, stats.low / stats.high / 2)));
    }
}

void evaluation_set_boundary(PolicyEvaluation *evaluation, BoundaryKind kind) {
    const Submodel *submodel = evaluation->submodel;
    for (int32_t node = submodel->node_count; node < submodel->size; node++) {
        const Estimate *estimate = &submodel->boundary[node - submodel->node_count];
        double distance = (kind == BOUNDARY_POLICY ? estimate->deficit : estimate->error) +
                          double_double_bound_rounding(estimate->value);
        double shift = kind == BOUNDARY_UPPER ? distance : -distance;
        evaluation->value[node] =
            double_double_add(estimate->value, kind == BOUNDARY_VALUE ? 0 : shift);
    }
}

void evaluation_clear_predecessors(PolicyEvaluation *evaluation) {
    const Components *components = &evaluation->system.components;
    const mdp_rows *rows = &evaluation->submodel->rows;
    int32_t node_count = evaluation->submodel->node_count;
    int32_t *policy = evaluation->policy;
    for (int32_t i = 0; i < components->count; i++) {
        bool is_cleared = false;
        for (int32_t j = components->start[i]; j < components->start[i + 1]; j++) {
            const int32_t *start = &rows->start[evaluation->chain_row[components->states[j]]];
            for (int32_t k = start[0]; k < start[1]; k++) {
                is_cleared |= rows->next[k] < node_count && policy[rows->next[k]] == MDP_NONE;
            }
        }
        for (int32_t j = components->start[i]; is_cleared && j < components->start[i + 1]; j++) {
            policy[components->states[j]] = MDP_NONE;
        }
    }
}
