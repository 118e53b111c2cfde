/* Sparse Gaussian elimination without subtraction (Grassmann, Taksar and Heyman).
 *
 * Solves sum of p * (x[node] - x[next]) = b[node] for each row of a Markov chain without its
 * self-loops. A pivot is the sum of what remains of its row, not 1 less the probability of
 * returning, so the factors keep their relative accuracy however rare the exits are. */
#pragma once

#include "core/base/heap.h"
#include "core/sparse/csr.h"

/* Each row gets this extra exit probability, so that no solution overflows. */
constexpr double ELIMINATION_LEAK = 0x1p-800;

typedef struct {
    int32_t node;
    double weight;
} FactorEntry;

typedef struct {
    size_t lower, upper, end; /* the row's entries in L, then those in U */
    double inverse_pivot;
    double exit; /* the probability of leaving the block before reaching a later node */
} FactorRow;

/* The factors of a chain's diagonal blocks. A block is a range of `order`, and its rows lead only
 * to itself and to earlier blocks. */
typedef struct {
    const mdp_context *context;
    CsrView matrix;
    const int32_t *order; /* [size] */
    int32_t *position;    /* [size] the inverse of `order` */
    FactorRow *rows;      /* by position */
    FactorEntry *entries;
    size_t entry_count, entry_capacity;
    /* The row that is being eliminated. */
    double *weights; /* by node; negative where the row has no entry */
    int32_t *upper_nodes;
    int32_t upper_count;
    IndexedHeap lower_nodes;
} Elimination;

/* Allocates for chains of `size` nodes. Sets `arena->failed` on allocation failure. */
Elimination elimination_create(Arena *arena, int32_t size);
void elimination_free(Elimination *elimination);

/* Discards all factors. `matrix` and `order` must outlive their use. */
void elimination_reset(Elimination *elimination, CsrView matrix, const int32_t *order);

/* Factorizes the block order[begin..end), which the caller may have permuted since the reset. With
 * `limits_fill`, it sets *is_factorized to false as soon as the fill-in costs too much. */
[[nodiscard]] mdp_code elimination_factorize(Elimination *elimination, int32_t begin, int32_t end,
                                             bool limits_fill, bool *is_factorized);

/* Replaces the block's right-hand side in `x` with its solution, given those of earlier blocks. */
void elimination_solve(const Elimination *elimination, int32_t begin, int32_t end, double *x);
