/* Compressed sparse row (CSR) matrices, and the kernel that multiplies a row by a vector. */
#pragma once

#include "core/base/arena.h"
#include "core/base/tuning.h"

/* A selection of rows of a CSR matrix, such as those that a policy selects from a model. */
typedef struct {
    int32_t size;
    const mdp_rows *rows;
    const int32_t *row; /* [size], or nullptr for all rows in order */
    size_t nonzero_count;
} CsrView;

static inline int32_t csr_view_get_row(const CsrView *view, int32_t i) {
    return view->row ? view->row[i] : i;
}

static inline CsrView csr_view_create(const mdp_rows *rows) {
    return (CsrView){rows->count, rows, nullptr, (size_t)rows->start[rows->count]};
}

double row_dot_long(const int32_t *next, const double *weight, int32_t length, const double *x);

/* The product of a row whose columns may be in any order. */
static inline double row_dot_unsorted(const mdp_rows *rows, int32_t row, const double *x) {
    double sum = 0;
    for (int32_t k = rows->start[row], end = rows->start[row + 1]; k < end; k++) {
        sum += rows->probability[k] * x[rows->next[k]];
    }
    return sum;
}

/* The order of summation depends on the row alone, so equal rows give identical results. */
static inline double row_dot(const mdp_rows *rows, int32_t row, const double *x) {
    int32_t begin = rows->start[row];
    int32_t end = rows->start[row + 1];
    if (end - begin >= LONG_ROW_LENGTH) {
        return row_dot_long(rows->next + begin, rows->probability + begin, end - begin, x);
    }
    return row_dot_unsorted(rows, row, x);
}

static inline double row_compute_sum(const mdp_rows *rows, int32_t row) {
    double sum = 0;
    for (int32_t k = rows->start[row]; k < rows->start[row + 1]; k++) {
        sum += rows->probability[k];
    }
    return sum;
}

static inline int32_t row_get_length(const mdp_rows *rows, int32_t row) {
    return rows->start[row + 1] - rows->start[row];
}

/* Prefetches the first, middle and last cache lines of a row. */
[[gnu::always_inline]] static inline void row_prefetch(const mdp_rows *rows, int32_t row) {
    int32_t begin = rows->start[row];
    int32_t last = rows->start[row + 1] - 1;
    __builtin_prefetch(rows->next + begin);
    __builtin_prefetch(rows->next + last);
    __builtin_prefetch(rows->probability + begin);
    __builtin_prefetch(rows->probability + (begin + (last - begin) / 2));
    __builtin_prefetch(rows->probability + last);
}

/* The maximum number of roundings of any term of row_dot, for rows of up to `length` nonzeros. */
int32_t row_dot_count_roundings(int32_t length);

/* The L1 distance between two rows. */
double row_compute_distance(const mdp_rows *rows, int32_t first, int32_t second);

/* Allocates an empty matrix with the given capacity. Sets `arena->failed` on failure. */
mdp_rows rows_allocate(Arena *arena, int32_t row_count, size_t nonzero_count);

/* Converts the lengths of `count` rows, stored in start[row + 1], into offsets. */
void rows_accumulate_offsets(mdp_rows *rows, int32_t count);

/* Sorts entries by column. */
void row_sort(int32_t *next, double *weight, int32_t length);

/* Appends the row whose entries were written in any order up to index `end`: sorts them and sums
 * duplicates. Returns the index at which the next row starts. */
int32_t rows_finish_row(mdp_rows *rows, int32_t end);

/* Returns the transpose, or only its sparsity pattern. Sets `arena->failed` on failure. */
mdp_rows csr_transpose(Arena *arena, const CsrView *view, int32_t column_count, bool with_values);

/* Whether the model has more than one policy. */
static inline bool model_has_choices(const mdp_model *model) {
    return model->first_pair[model->size] > model->size;
}

/* The transition matrix of `policy`, a pair for each state. Sets `arena->failed` on failure. */
CsrView create_policy_matrix(Arena *arena, const mdp_model *model, const int32_t *policy);
