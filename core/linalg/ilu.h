/* Incomplete LU factorization, the preconditioner of BiCGSTAB. */
#pragma once

#include "core/sparse/csr.h"

/* x[row] -= factor * x[column] */
typedef struct {
    int32_t row, column;
    double factor;
} Substitution;

/* D L U with unit triangular L and U in coordinate format. Rows are short and vary in length, so a
 * loop over each row would be dominated by branch mispredictions. */
typedef struct {
    int32_t size;
    Substitution *steps; /* those of L by ascending row, then those of U by descending row */
    int32_t lower_count, count;
    double *inverse_pivot;
} IluFactors;

[[nodiscard]] mdp_code ilu_factorize(Arena *arena, const mdp_rows *matrix, IluFactors *factors);

/* x = (D L U)^-1 b */
void ilu_solve(const IluFactors *factors, const double *b, double *x);

/* Copies `factors` into a system of `size` unknowns, in which row i is indices[i]. The other rows
 * are those of the identity. */
[[nodiscard]] mdp_code ilu_embed(Arena *arena, const IluFactors *factors, const int32_t *indices,
                                 int32_t size, IluFactors *result);
