#include "core/undiscounted/linear/krylov_block.h"

#include "core/base/error.h"
#include "core/linalg/bicgstab.h"
#include "core/linalg/vector.h"

#include <klu.h>

/* The rows are in the reverse of `order`, in which the preconditioner is more accurate. */
static void append_row(KrylovBlock *block, const int32_t *position, int32_t begin, int32_t end) {
    const mdp_rows *rows = block->chain.rows;
    mdp_rows *matrix = &block->matrix;
    int32_t index = matrix->count;
    int32_t row = csr_view_get_row(&block->chain, block->nodes[index]);
    block->inverse_mass[index] = 1 / row_compute_sum(rows, row);
    int32_t entry = matrix->start[index];
    matrix->next[entry] = index;
    matrix->probability[entry++] = 1;
    for (int32_t k = rows->start[row]; k < rows->start[row + 1]; k++) {
        if (position[rows->next[k]] >= begin) {
            matrix->next[entry] = end - 1 - position[rows->next[k]];
            matrix->probability[entry++] = -rows->probability[k] * block->inverse_mass[index];
        }
    }
    rows_finish_row(matrix, entry);
}

mdp_code krylov_block_create(Arena *arena, CsrView chain, const int32_t *order,
                             const int32_t *position, int32_t begin, int32_t end,
                             KrylovBlock *block) {
    int32_t size = end - begin;
    size_t nonzero_count = (size_t)size;
    for (int32_t i = begin; i < end; i++) {
        nonzero_count += (size_t)row_get_length(chain.rows, csr_view_get_row(&chain, order[i]));
    }
    mdp_rows matrix = rows_allocate(arena, size, nonzero_count);
    *block = (KrylovBlock){chain, ARENA_ARRAY(arena, int32_t, size), .matrix = matrix};
    block->inverse_mass = ARENA_ARRAY(arena, double, size);
    RETURN_IF_ERROR(arena_get_status(arena));
    for (int32_t index = 0; index < size; index++) {
        RETURN_IF_ERROR(poll_cancellation(arena->context, index, nonzero_count / (size_t)size));
        block->nodes[index] = order[end - 1 - index];
        append_row(block, position, begin, end);
    }
    return MDP_OK;
}

mdp_code krylov_block_solve(Arena *arena, KrylovBlock *block, KrylovLimits limits, const double *b,
                            double *x, bool *is_solved) {
    SCOPED_ARENA scratch = {.context = arena->context};
    int32_t size = block->matrix.count;
    double *right_side = ARENA_ARRAY(&scratch, double, size);
    double *solution = ARENA_ZEROS(&scratch, double, size);
    RETURN_IF_ERROR(arena_get_status(&scratch));
    for (int32_t i = 0; i < size; i++) {
        x[block->nodes[i]] = 0;
    }
    for (int32_t i = 0; i < size; i++) {
        int32_t node = block->nodes[i];
        double inflow =
            row_dot_unsorted(block->chain.rows, csr_view_get_row(&block->chain, node), x);
        right_side[i] = (b[node] + inflow) * block->inverse_mass[i];
    }
    double norm = vector_compute_range(size, right_side).max_abs_value;
    *is_solved = norm == 0;
    if (*is_solved) {
        return MDP_OK;
    }
    /* Long rows mix fast, and their incomplete factors cost nearly as much as complete ones. */
    bool is_preconditioned = block->matrix.start[size] / size < MIN_WIDE_STATE_NONZEROS;
    if (is_preconditioned && !block->preconditioner.steps) {
        RETURN_IF_ERROR(ilu_factorize(arena, &block->matrix, &block->preconditioner));
    }
    KrylovSystem system = {
        .matrix = linear_operator_from_rows(csr_view_create(&block->matrix)),
        .weight = 1,
        .preconditioner = is_preconditioned ? &block->preconditioner : nullptr,
        .b = right_side,
        .x = solution,
        .tolerance = limits.tolerance * norm,
    };
    Bicgstab *krylov = bicgstab_create(&scratch, &system);
    RETURN_IF_ERROR(arena_get_status(&scratch));
    RETURN_IF_ERROR(bicgstab_run(krylov, limits.max_iterations, is_solved));
    for (int32_t i = 0; i < size; i++) {
        x[block->nodes[i]] = solution[i];
    }
    return MDP_OK;
}

/* The size of the largest level of a breadth-first search, which predicts the fill-in. */
static mdp_code measure_bandwidth(const mdp_context *context, const mdp_rows *matrix,
                                  int32_t *queue, int32_t *bandwidth) {
    SCOPED_ARENA arena = {.context = context};
    bool *is_seen = ARENA_ZEROS(&arena, bool, matrix->count);
    RETURN_IF_ERROR(arena_get_status(&arena));
    queue[0] = 0;
    is_seen[0] = true;
    *bandwidth = 1;
    for (int32_t head = 0, level_end = 1, tail = 1; head < tail; head++) {
        if (head == level_end) {
            *bandwidth = tail - head > *bandwidth ? tail - head : *bandwidth;
            level_end = tail;
        }
        for (int32_t k = matrix->start[queue[head]]; k < matrix->start[queue[head] + 1]; k++) {
            if (!is_seen[matrix->next[k]]) {
                is_seen[matrix->next[k]] = true;
                queue[tail++] = matrix->next[k];
            }
        }
    }
    return MDP_OK;
}

mdp_code krylov_block_plan_elimination(const mdp_context *context, const KrylovBlock *block,
                                       int32_t *order, double *flops) {
    const mdp_rows *matrix = &block->matrix;
    int32_t bandwidth = 0;
    *flops = INFINITY;
    RETURN_IF_ERROR(measure_bandwidth(context, matrix, order, &bandwidth));
    bool is_planar = bandwidth <= MAX_LU_BANDWIDTH + 2 * sqrt(matrix->count); /* or as narrow */
    if (!is_planar || matrix->start[matrix->count] > MAX_LU_NONZEROS) {
        return MDP_OK;
    }
    klu_common common;
    klu_defaults(&common);
    common.btf = 0; /* the matrix is irreducible */
    klu_symbolic *symbolic = klu_analyze(matrix->count, matrix->start, matrix->next, &common);
    if (!symbolic) {
        return MDP_OUT_OF_MEMORY;
    }
    *flops = symbolic->est_flops;
    for (int32_t i = 0; i < matrix->count; i++) {
        order[i] = block->nodes[symbolic->Q[i]];
    }
    klu_free_symbolic(&symbolic, &common);
    return MDP_OK;
}
