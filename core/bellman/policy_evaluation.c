#include "core/bellman/policy_evaluation.h"

#include "core/linalg/iterative.h"

#include <float.h>
#include <string.h>

typedef struct {
    const int32_t *group; /* nullptr if x is by state */
    double discount;
    const double *residual, *x, *x_gain;
    double *value, *gain;
} Correction;

/* States whose actions share a row have the same expected successor value, so policy evaluation
 * needs only one unknown for each distinct row. That is often far fewer than one for each state. */
typedef struct {
    int32_t *group;  /* [size] each state's group; nullptr if lumping would not save time */
    mdp_rows matrix; /* the transitions between groups */
    double *b;       /* [matrix.count] each group's expectation of the residual */
} LumpedSystem;

/* Appends `row` to the system's matrix, with the columns of each group summed. `sums` is all 0. */
static void append_lumped_row(LumpedSystem *system, const mdp_rows *rows, int32_t row,
                              double *sums) {
    mdp_rows *lumped = &system->matrix;
    int32_t begin = lumped->start[lumped->count];
    int32_t end = begin;
    for (int32_t k = rows->start[row]; k < rows->start[row + 1]; k++) {
        int32_t column = system->group[rows->next[k]];
        lumped->next[end] = column;
        end += sums[column] == 0;
        sums[column] += rows->probability[k];
    }
    for (int32_t k = begin; k < end; k++) {
        lumped->probability[k] = sums[lumped->next[k]];
        sums[lumped->next[k]] = 0;
    }
    row_sort(lumped->next + begin, lumped->probability + begin, end - begin);
    lumped->start[++lumped->count] = end;
}

static mdp_code lump_policy_system(Arena *arena, const mdp_model *model, const int32_t *policy,
                                   const double *residual, LumpedSystem *system) {
    const mdp_rows *rows = &model->rows;
    if (rows->count >= model->first_pair[model->size] / 10 * 9) {
        return MDP_OK;
    }
    int32_t *group = ARENA_ARRAY(arena, int32_t, model->size);
    int32_t *group_row = ARENA_ARRAY(arena, int32_t, model->size);
    int32_t *row_group = ARENA_ZEROS(arena, int32_t, rows->count); /* group + 1 */
    RETURN_IF_ERROR(arena_get_status(arena));
    int32_t group_count = 0;
    size_t full_nonzeros = 0;
    size_t lumped_nonzeros = 0;
    for (int32_t state = 0; state < model->size; state++) {
        int32_t row = model->row[policy[state]];
        full_nonzeros += (size_t)row_get_length(rows, row);
        if (row_group[row] == 0) {
            group_row[group_count] = row;
            lumped_nonzeros += (size_t)row_get_length(rows, row);
            row_group[row] = ++group_count;
        }
        group[state] = row_group[row] - 1;
    }
    if (lumped_nonzeros > full_nonzeros / 4 * 3) {
        return MDP_OK;
    }
    *system = (LumpedSystem){group, rows_allocate(arena, group_count, lumped_nonzeros),
                             ARENA_ARRAY(arena, double, group_count)};
    double *sums = ARENA_ZEROS(arena, double, group_count);
    for (int32_t index = 0; !arena->failed && index < group_count; index++) {
        append_lumped_row(system, rows, group_row[index], sums);
        system->b[index] = row_dot(rows, group_row[index], residual);
    }
    return arena_get_status(arena);
}

PolicyEvaluator evaluator_create(BellmanOperator *bellman) {
    return (PolicyEvaluator){
        .bellman = bellman, .linear = {.context = bellman->context, .discount = bellman->discount}};
}

static ReductionStats apply_correction(const void *argument, int32_t begin, int32_t end) {
    const Correction correction = *(const Correction *)argument;
    for (int32_t state = begin; state < end; state++) {
        int32_t i = correction.group ? correction.group[state] : state;
        double gain = correction.gain ? correction.x_gain[i] : 0;
        correction.value[state] += correction.group ? correction.residual[state] - gain +
                                                          correction.discount * correction.x[i]
                                                    : correction.x[i];
        if (correction.gain) {
            correction.gain[state] = gain;
        }
    }
    return REDUCTION_IDENTITY;
}

mdp_code evaluator_correct(PolicyEvaluator *evaluator, const int32_t *policy,
                           const double *residual, StoppingCriterion stopping, double *value,
                           double *gain) {
    BellmanOperator *bellman = evaluator->bellman;
    SCOPED_ARENA arena = {.context = bellman->context};
    LumpedSystem lumped = {};
    if (bellman_has_rows(bellman)) {
        RETURN_IF_ERROR(lump_policy_system(&arena, &bellman->model, policy, residual, &lumped));
    }
    LinearOperator matrix;
    if (lumped.group) {
        matrix = linear_operator_from_rows(csr_view_create(&lumped.matrix));
    } else {
        RETURN_IF_ERROR(bellman->methods->create_policy_operator(bellman, &arena, policy, &matrix));
    }
    const double *b = lumped.group ? lumped.b : residual;
    double *x = ARENA_ARRAY(&arena, double, matrix.size);
    double *x_gain = gain ? ARENA_ZEROS(&arena, double, matrix.size) : nullptr;
    RETURN_IF_ERROR(arena_get_status(&arena));
    int32_t sweep_count = stopping.sweep_count - (lumped.group ? 1 : 0); /* lumping is one sweep */
    RETURN_IF_ERROR(
        stopping.sweep_count > 0
            ? iterative_run_sweeps(&evaluator->linear, &matrix, b, sweep_count, x)
            : linear_solve(&evaluator->linear, &matrix, b, stopping.tolerance, x, x_gain));
    parallel_reduce(
        bellman->context, bellman->model.size, 2 * (size_t)bellman->model.size, apply_correction,
        &(Correction){lumped.group, bellman->discount, residual, x, x_gain, value, gain});
    return MDP_OK;
}

static double compute_max_difference(int32_t size, const double *first, const double *second) {
    double maximum = 0;
    for (int32_t i = 0; i < size; i++) {
        maximum = max_double(maximum, fabs(first[i] - second[i]));
    }
    return maximum;
}

mdp_code evaluator_solve(PolicyEvaluator *evaluator, const int32_t *policy, double *value,
                         double *gain) {
    BellmanOperator *bellman = evaluator->bellman;
    int32_t size = bellman->model.size;
    SCOPED_ARENA arena = {.context = bellman->context};
    double *residual = ARENA_ARRAY(&arena, double, size);
    RETURN_IF_ERROR(arena_get_status(&arena));
    double previous_norm = INFINITY;
    for (int round = 0; round < MAX_REFINEMENT_ROUNDS; round++) {
        ReductionStats stats =
            bellman->methods->compute_policy_residual(bellman, policy, value, residual);
        if (stats.max_abs_reward == 0) { /* the value is 0, which corrections only approach */
            memset(value, 0, (size_t)size * sizeof *value);
            memset(gain ? gain : value, 0, (size_t)size * sizeof *value);
            evaluator->final_residual = 0;
            break;
        }
        double norm =
            gain ? compute_max_difference(size, residual, gain) : reduction_get_norm(&stats);
        evaluator->final_residual = norm;
        double scale = max_double(stats.max_abs_value, stats.max_abs_reward);
        bool is_norm_valid = round > 0 || !gain; /* the gain is unknown before the first solve */
        if (is_norm_valid &&
            !(norm > bellman_bound_rounding(bellman, scale) / 2 && norm < previous_norm / 2)) {
            break;
        }
        previous_norm = round > 0 ? norm : INFINITY;
        StoppingCriterion stopping = {.tolerance = DBL_EPSILON * scale};
        RETURN_IF_ERROR(evaluator_correct(evaluator, policy, residual, stopping, value, gain));
    }
    return MDP_OK;
}
