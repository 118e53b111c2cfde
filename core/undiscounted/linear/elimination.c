#include "core/undiscounted/linear/elimination.h"

#include "core/base/error.h"
#include "core/base/parallel_range.h"

Elimination elimination_create(Arena *arena, int32_t size) {
    Elimination elimination = {.context = arena->context};
    elimination.position = ARENA_ARRAY(arena, int32_t, size);
    elimination.rows = ARENA_ARRAY(arena, FactorRow, size);
    elimination.weights = ARENA_ARRAY(arena, double, size);
    elimination.upper_nodes = ARENA_ARRAY(arena, int32_t, size);
    elimination.lower_nodes = heap_create(arena, size);
    for (int32_t node = 0; !arena->failed && node < size; node++) {
        elimination.weights[node] = -1;
    }
    return elimination;
}

void elimination_free(Elimination *elimination) {
    mdp_free(elimination->entries);
}

static void index_positions(Elimination *elimination, int32_t begin, int32_t end) {
    for (int32_t position = begin; position < end; position++) {
        elimination->position[elimination->order[position]] = position;
    }
}

void elimination_reset(Elimination *elimination, CsrView matrix, const int32_t *order) {
    elimination->matrix = matrix;
    elimination->order = order;
    elimination->entry_count = 0;
    index_positions(elimination, 0, matrix.size);
}

static mdp_code ensure_capacity(Elimination *elimination, size_t extra_count) {
    size_t count = elimination->entry_count + extra_count;
    if (count > elimination->entry_capacity || !elimination->entries) {
        size_t capacity = count + count / 2 + 2 * elimination->matrix.nonzero_count;
        FactorEntry *entries =
            mdp_resize(elimination->context, elimination->entries, capacity, sizeof *entries);
        if (!entries) {
            return MDP_OUT_OF_MEMORY;
        }
        elimination->entries = entries;
        elimination->entry_capacity = capacity;
    }
    return MDP_OK;
}

/* Adds to the row at `position`. Its own entry is accumulated too, but never read. */
static inline void add_weight(Elimination *elimination, int32_t position, int32_t node,
                              double weight) {
    if (elimination->weights[node] >= 0) {
        elimination->weights[node] += weight;
        return;
    }
    elimination->weights[node] = weight;
    if (elimination->position[node] < position) {
        heap_set_key(&elimination->lower_nodes, node, -elimination->position[node]);
    } else {
        elimination->upper_nodes[elimination->upper_count++] = node;
    }
}

/* Appends an entry of the current row to the factors, and returns its weight. */
static inline double take_weight(Elimination *elimination, int32_t node, double scale) {
    double weight = elimination->weights[node];
    elimination->weights[node] = -1;
    elimination->entries[elimination->entry_count++] = (FactorEntry){node, weight * scale};
    return weight;
}

/* Loads a row of the matrix. Returns its probability of leaving the block that starts at `begin`.
 * Such entries go to L, where forward substitution applies them. */
static double load_row(Elimination *elimination, int32_t begin, int32_t position) {
    const mdp_rows *rows = elimination->matrix.rows;
    int32_t row = csr_view_get_row(&elimination->matrix, elimination->order[position]);
    double exit = 0;
    for (int32_t k = rows->start[row]; k < rows->start[row + 1]; k++) {
        if (elimination->position[rows->next[k]] < begin) {
            elimination->entries[elimination->entry_count++] =
                (FactorEntry){rows->next[k], rows->probability[k]};
            exit += rows->probability[k];
        } else {
            add_weight(elimination, position, rows->next[k], rows->probability[k]);
            exit += ELIMINATION_LEAK * rows->probability[k];
        }
    }
    return exit;
}

/* Returns the number of operations. An empty row gets the solution 0. */
static size_t eliminate_row(Elimination *elimination, int32_t begin, int32_t position) {
    int32_t own_node = elimination->order[position];
    FactorRow row = {.lower = elimination->entry_count};
    size_t operation_count = 0;
    elimination->upper_count = 0;
    elimination->weights[own_node] = 0;
    double exit = load_row(elimination, begin, position);
    while (elimination->lower_nodes.count > 0) {
        int32_t node = heap_pop(&elimination->lower_nodes).item;
        FactorRow earlier = elimination->rows[elimination->position[node]];
        double weight = take_weight(elimination, node, 1);
        exit += weight * earlier.exit;
        for (size_t k = earlier.upper; k < earlier.end; k++) {
            const FactorEntry *entry = &elimination->entries[k];
            add_weight(elimination, position, entry->node, weight * entry->weight);
        }
        operation_count += earlier.end - earlier.upper + ELIMINATION_ENTRY_OPERATIONS;
    }
    elimination->weights[own_node] = -1;
    double pivot = exit;
    for (int32_t i = 0; i < elimination->upper_count; i++) {
        pivot += elimination->weights[elimination->upper_nodes[i]];
    }
    row.inverse_pivot = pivot > 0 ? 1 / pivot : 0;
    row.exit = exit * row.inverse_pivot;
    row.upper = elimination->entry_count;
    for (int32_t i = 0; i < elimination->upper_count; i++) {
        take_weight(elimination, elimination->upper_nodes[i], row.inverse_pivot);
    }
    row.end = elimination->entry_count;
    elimination->rows[position] = row;
    return operation_count;
}

mdp_code elimination_factorize(Elimination *elimination, int32_t begin, int32_t end,
                               bool limits_fill, bool *is_factorized) {
    const CsrView *matrix = &elimination->matrix;
    size_t first_entry = elimination->entry_count;
    size_t operation_count = 0;
    size_t polled_count = 0;
    size_t allowed_count = MIN_ELIMINATION_OPERATIONS;
    index_positions(elimination, begin, end);
    *is_factorized = true;
    for (int32_t position = begin; position < end && *is_factorized; position++) {
        int32_t row = csr_view_get_row(matrix, elimination->order[position]);
        size_t length = (size_t)row_get_length(matrix->rows, row);
        RETURN_IF_ERROR(ensure_capacity(elimination, length + (size_t)(end - begin)));
        operation_count += length + eliminate_row(elimination, begin, position);
        allowed_count += ELIMINATION_NONZERO_OPERATIONS * length;
        *is_factorized = !limits_fill || operation_count <= allowed_count;
        if (operation_count - polled_count > CLOCK_INTERVAL_WORK) {
            RETURN_IF_ERROR(
                check_cancellation(elimination->context, operation_count - polled_count));
            polled_count = operation_count;
        }
    }
    elimination->entry_count = *is_factorized ? elimination->entry_count : first_entry;
    return MDP_OK;
}

static inline double add_products(const FactorEntry *entries, size_t begin, size_t end,
                                  const double *x, double sum) {
    for (size_t k = begin; k < end; k++) {
        sum += entries[k].weight * x[entries[k].node];
    }
    return sum;
}

void elimination_solve(const Elimination *elimination, int32_t begin, int32_t end, double *x) {
    const FactorEntry *entries = elimination->entries;
    for (int32_t position = begin; position < end; position++) {
        const FactorRow *row = &elimination->rows[position];
        double *own = &x[elimination->order[position]];
        *own = add_products(entries, row->lower, row->upper, x, *own) * row->inverse_pivot;
    }
    for (int32_t position = end - 2; position >= begin; position--) {
        const FactorRow *row = &elimination->rows[position];
        double *own = &x[elimination->order[position]];
        *own = add_products(entries, row->upper, row->end, x, *own);
    }
}
