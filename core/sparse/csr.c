#include "core/sparse/csr.h"

#include "core/base/simd.h"

#include "core/base/parallel_range.h"

VECTOR_CLONES
static double row_dot_simd(const int32_t *next, const double *weight, int32_t length,
                           const double *x) {
    Double4 sum = {0};
    int32_t k = 0;
    if (next[length - 1] - next[0] == length - 1) { /* contiguous columns need no gather */
        const double *run = x + next[0];
        Double4 second = {0};
        for (; k + 8 <= length; k += 8) {
            sum += *(const Double4 *)(weight + k) * *(const Double4 *)(run + k);
            second += *(const Double4 *)(weight + k + 4) * *(const Double4 *)(run + k + 4);
        }
        sum += second;
    }
    for (; k + 4 <= length; k += 4) {
        Double4 gathered = {x[next[k]], x[next[k + 1]], x[next[k + 2]], x[next[k + 3]]};
        sum += *(const Double4 *)(weight + k) * gathered;
    }
    double total = (sum[0] + sum[1]) + (sum[2] + sum[3]);
    for (; k < length; k++) {
        total += weight[k] * x[next[k]];
    }
    return total;
}

double row_dot_long(const int32_t *next, const double *weight, int32_t length, const double *x) {
    return row_dot_simd(next, weight, length, x);
}

int32_t row_dot_count_roundings(int32_t length) {
    return length < LONG_ROW_LENGTH ? length : length / 4 + LONG_ROW_LENGTH;
}

double row_compute_distance(const mdp_rows *rows, int32_t first, int32_t second) {
    int32_t i = rows->start[first];
    int32_t j = rows->start[second];
    double distance = 0;
    while (i < rows->start[first + 1] || j < rows->start[second + 1]) {
        int32_t left = i < rows->start[first + 1] ? rows->next[i] : INT32_MAX;
        int32_t right = j < rows->start[second + 1] ? rows->next[j] : INT32_MAX;
        double a = left <= right ? rows->probability[i++] : 0;
        double b = right <= left ? rows->probability[j++] : 0;
        distance += fabs(a - b);
    }
    return distance;
}

mdp_rows rows_allocate(Arena *arena, int32_t row_count, size_t nonzero_count) {
    arena->failed |= nonzero_count > INT32_MAX;
    mdp_rows rows = {.start = ARENA_ARRAY(arena, int32_t, (size_t)row_count + 1)};
    rows.next = ARENA_ARRAY(arena, int32_t, nonzero_count);
    rows.probability = ARENA_ARRAY(arena, double, nonzero_count);
    if (rows.start) {
        rows.start[0] = 0;
    }
    return rows;
}

/* Shellsort, which is insertion sort on the short rows that are the common case. */
void row_sort(int32_t *next, double *weight, int32_t length) {
    int32_t sorted = 1;
    while (sorted < length && next[sorted - 1] <= next[sorted]) {
        sorted++;
    }
    int32_t gap = sorted < length;
    while (gap < (length - sorted) / 9) {
        gap = 3 * gap + 1;
    }
    for (; gap > 0; gap /= 3) {
        for (int32_t i = gap; i < length; i++) {
            int32_t column = next[i];
            double value = weight[i];
            int32_t j = i;
            for (; j >= gap && next[j - gap] > column; j -= gap) {
                next[j] = next[j - gap];
                weight[j] = weight[j - gap];
            }
            next[j] = column;
            weight[j] = value;
        }
    }
}

void rows_accumulate_offsets(mdp_rows *rows, int32_t count) {
    for (int32_t row = 0; row < count; row++) {
        rows->start[row + 1] += rows->start[row];
    }
    rows->count = count;
}

int32_t rows_finish_row(mdp_rows *rows, int32_t end) {
    int32_t begin = rows->start[rows->count];
    row_sort(rows->next + begin, rows->probability + begin, end - begin);
    int32_t kept = begin;
    for (int32_t k = begin; k < end; k++) {
        if (kept > begin && rows->next[kept - 1] == rows->next[k]) {
            rows->probability[kept - 1] += rows->probability[k];
        } else {
            rows->next[kept] = rows->next[k];
            rows->probability[kept++] = rows->probability[k];
        }
    }
    rows->start[++rows->count] = kept;
    return kept;
}

mdp_rows csr_transpose(Arena *arena, const CsrView *view, int32_t column_count, bool with_values) {
    const mdp_rows *rows = view->rows;
    mdp_rows result = {.count = column_count,
                       .start = ARENA_ZEROS(arena, int32_t, (size_t)column_count + 2)};
    result.next = ARENA_ARRAY(arena, int32_t, view->nonzero_count);
    result.probability = with_values ? ARENA_ARRAY(arena, double, view->nonzero_count) : nullptr;
    if (arena->failed) {
        return result;
    }
    int32_t *cursor = result.start + 1; /* filling moves each start to the next row's */
    for (int32_t i = 0; i < view->size; i++) {
        int32_t row = csr_view_get_row(view, i);
        for (int32_t k = rows->start[row], end = rows->start[row + 1]; k < end; k++) {
            cursor[rows->next[k] + 1]++;
        }
    }
    for (int32_t column = 0; column < column_count; column++) {
        cursor[column + 1] += cursor[column];
    }
    for (int32_t i = 0; i < view->size; i++) {
        int32_t row = csr_view_get_row(view, i);
        for (int32_t k = rows->start[row], end = rows->start[row + 1]; k < end; k++) {
            int32_t index = cursor[rows->next[k]]++;
            result.next[index] = i;
            if (with_values) {
                result.probability[index] = rows->probability[k];
            }
        }
    }
    return result;
}

typedef struct {
    const mdp_model *model;
    const int32_t *policy;
    int32_t *row;
} RowSelection;

static ReductionStats select_rows(const void *argument, int32_t begin, int32_t end) {
    const RowSelection selection = *(const RowSelection *)argument;
    ReductionStats stats = REDUCTION_IDENTITY;
    for (int32_t state = begin; state < end; state++) {
        selection.row[state] = selection.model->row[selection.policy[state]];
        stats.count += row_get_length(&selection.model->rows, selection.row[state]);
    }
    return stats;
}

CsrView create_policy_matrix(Arena *arena, const mdp_model *model, const int32_t *policy) {
    int32_t *row = ARENA_ARRAY(arena, int32_t, model->size);
    CsrView view = {model->size, &model->rows, row, 0};
    if (row) {
        RowSelection selection = {model, policy, row};
        size_t work = 4 * (size_t)model->size;
        view.nonzero_count =
            (size_t)parallel_reduce(arena->context, model->size, work, select_rows, &selection)
                .count;
    }
    return view;
}
