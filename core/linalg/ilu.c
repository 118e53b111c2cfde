/* Relaxed ILU(0): elimination within the sparsity pattern of the matrix, with most of the dropped
 * fill added to the pivot. That removes the smooth error modes, which converge slowest. */
#include "core/linalg/ilu.h"

#include "core/base/parallel_range.h"

typedef struct {
    IluFactors *factors;
    double *row;    /* the row being eliminated, by column; elsewhere it collects the fill */
    int32_t *upper; /* [size + 1] row i of U lies between upper[i + 1] and upper[i] */
} Elimination;

static void eliminate_row(const Elimination *elimination, const mdp_rows *matrix, int32_t row) {
    IluFactors *factors = elimination->factors;
    double *work = elimination->row;
    const int32_t *columns = matrix->next;
    int32_t first_step = factors->lower_count;
    int32_t k = matrix->start[row];
    int32_t end = matrix->start[row + 1];
    double sum = 0; /* of the row as it is eliminated; at the end, of the dropped fill */
    for (int32_t j = k; j < end; j++) {
        work[columns[j]] = matrix->probability[j];
        sum += matrix->probability[j];
    }
    for (; columns[k] < row; k++) {
        double entry = work[columns[k]];
        int32_t first = elimination->upper[columns[k] + 1];
        int32_t last = elimination->upper[columns[k]];
        sum -= entry;
        for (int32_t j = last - first <= MAX_ILU_ROW_LENGTH ? first : last; j < last; j++) {
            work[factors->steps[j].column] -= entry * factors->steps[j].factor;
            sum -= entry * factors->steps[j].factor;
        }
        factors->steps[factors->lower_count++] = (Substitution){row, columns[k], entry};
    }
    for (int32_t j = k; j < end; j++) {
        sum -= work[columns[j]];
    }
    double pivot = max_double(MIN_ILU_PIVOT_RATIO * work[row],
                              work[row] + ILU_RELAXATION * min_double(sum, 0));
    double inverse = 1 / max_double(0x1p-52, pivot);
    for (int32_t step = first_step; step < factors->lower_count; step++) {
        factors->steps[step].factor *= inverse;
    }
    int32_t index = elimination->upper[row];
    for (k++; k < end; k++) {
        factors->steps[--index] = (Substitution){row, columns[k], work[columns[k]] * inverse};
    }
    elimination->upper[row + 1] = index;
    factors->inverse_pivot[row] = inverse;
}

mdp_code ilu_factorize(Arena *arena, const mdp_rows *matrix, IluFactors *factors) {
    int32_t size = matrix->count;
    *factors = (IluFactors){.size = size, .count = matrix->start[size] - size};
    factors->steps = ARENA_ARRAY(arena, Substitution, factors->count);
    factors->inverse_pivot = ARENA_ARRAY(arena, double, size);
    Elimination elimination = {factors, ARENA_ZEROS(arena, double, size), nullptr};
    elimination.upper = ARENA_ARRAY(arena, int32_t, (size_t)size + 1);
    if (arena->failed) {
        return MDP_OUT_OF_MEMORY;
    }
    elimination.upper[0] = factors->count;
    size_t length = (size_t)(factors->count / size) + 1;
    for (int32_t row = 0; row < size; row++) {
        RETURN_IF_ERROR(poll_cancellation(arena->context, row, length * length));
        eliminate_row(&elimination, matrix, row);
    }
    return MDP_OK;
}

void ilu_solve(const IluFactors *factors, const double *b, double *x) {
    for (int32_t i = 0; i < factors->size; i++) {
        x[i] = b[i] * factors->inverse_pivot[i];
    }
    for (const Substitution *step = factors->steps, *end = step + factors->count; step < end;
         step++) {
        x[step->row] -= step->factor * x[step->column];
    }
}

mdp_code ilu_embed(Arena *arena, const IluFactors *factors, const int32_t *indices, int32_t size,
                   IluFactors *result) {
    Substitution *steps = ARENA_ARRAY(arena, Substitution, factors->count);
    double *inverse_pivot = ARENA_ARRAY(arena, double, size);
    RETURN_IF_ERROR(arena_get_status(arena));
    for (int32_t k = 0; k < factors->count; k++) {
        Substitution step = factors->steps[k];
        steps[k] = (Substitution){indices[step.row], indices[step.column], step.factor};
    }
    for (int32_t i = 0; i < size; i++) {
        inverse_pivot[i] = 1;
    }
    for (int32_t i = 0; i < factors->size; i++) {
        inverse_pivot[indices[i]] = factors->inverse_pivot[i];
    }
    *result = (IluFactors){size, steps, factors->lower_count, factors->count, inverse_pivot};
    return MDP_OK;
}
