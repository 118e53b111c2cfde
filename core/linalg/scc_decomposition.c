#include "core/linalg/scc_decomposition.h"

#include "core/base/parallel_range.h"

mdp_code scc_decompose(Arena *arena, const CsrView *matrix, int32_t *order, SccDecomposition *scc) {
    *scc = (SccDecomposition){.arena = arena, .matrix = matrix};
    scc->local_index = ARENA_ARRAY(arena, int32_t, matrix->size);
    Components *components = &scc->components;
    if (!order) {
        return components_find(arena, matrix, components);
    }
    *components = (Components){.count = 1, .start = ARENA_ZEROS(arena, int32_t, 2)};
    RETURN_IF_ERROR(arena_get_status(arena));
    components->states = order;
    components->start[1] = matrix->size;
    return MDP_OK;
}

/* Returns the end of a random walk inside the component: a state that the chain drifts towards. */
static int32_t find_attractor(const SccDecomposition *scc, int32_t state, int32_t steps) {
    const mdp_rows *rows = scc->matrix->rows;
    const int32_t *component_of = scc->components.component_of;
    uint64_t random = 1;
    for (int32_t step = 0; step < steps; step++) {
        double draw = draw_fraction(&random);
        int32_t row = csr_view_get_row(scc->matrix, state);
        int32_t k = rows->start[row];
        for (; k < rows->start[row + 1] - 1 && draw >= rows->probability[k]; k++) {
            draw -= rows->probability[k];
        }
        state = component_of[rows->next[k]] == component_of[state] ? rows->next[k] : state;
    }
    return state;
}

/* Orders the states by decreasing distance to the attractor. The matrix is then nearly triangular,
 * which makes ILU nearly exact. Returns the size of the largest level. */
static int32_t order_by_flow(SccDecomposition *scc, int32_t *states, int32_t size) {
    const mdp_rows *predecessors = &scc->predecessors;
    const int32_t *component_of = scc->components.component_of;
    for (int32_t i = 0; i < size; i++) {
        scc->local_index[states[i]] = MDP_NONE;
    }
    int32_t attractor = find_attractor(scc, states[0], size < 1000 ? size : 1000 + size / 16);
    int32_t tail = size - 1;
    states[tail] = attractor;
    scc->local_index[attractor] = tail;
    int32_t bandwidth = 1;
    for (int32_t head = tail, level_end = tail; head >= tail; head--) {
        int32_t state = states[head];
        for (int32_t k = predecessors->start[state]; k < predecessors->start[state + 1]; k++) {
            int32_t predecessor = predecessors->next[k];
            if (component_of[predecessor] == component_of[attractor] &&
                scc->local_index[predecessor] == MDP_NONE) {
                states[--tail] = predecessor;
                scc->local_index[predecessor] = tail;
            }
        }
        if (head == level_end) {
            bandwidth = level_end - tail > bandwidth ? level_end - tail : bandwidth;
            level_end = tail;
        }
    }
    return bandwidth;
}

typedef struct {
    const SccDecomposition *scc;
    const int32_t *states; /* nullptr to scan all states, which reads the matrix sequentially */
    int32_t component;
    double discount;
    int32_t border; /* the column to add ones to, or MDP_NONE */
    mdp_rows matrix;
} Extraction;

/* Returns the state at `index` of the scan, or MDP_NONE if it is outside the component. */
static inline int32_t get_scanned_state(const Extraction *extraction, int32_t index) {
    const int32_t *component_of = extraction->scc->components.component_of;
    if (extraction->states) {
        return extraction->states[index];
    }
    return !component_of || component_of[index] == extraction->component ? index : MDP_NONE;
}

/* The column of a successor, or MDP_NONE if it lies outside the component. */
static inline int32_t get_local_column(const SccDecomposition *scc, int32_t state, int32_t next) {
    const int32_t *component_of = scc->components.component_of;
    return !component_of || component_of[next] == component_of[state] ? scc->local_index[next]
                                                                      : MDP_NONE;
}

/* Counts the entries of each row: the diagonal, the border, and the others. */
static ReductionStats count_row_nonzeros(const void *argument, int32_t begin, int32_t end) {
    const Extraction extraction = *(const Extraction *)argument;
    const SccDecomposition scc = *extraction.scc;
    const mdp_rows rows = *scc.matrix->rows;
    for (int32_t scanned = begin; scanned < end; scanned++) {
        int32_t state = get_scanned_state(&extraction, scanned);
        if (state == MDP_NONE) {
            continue;
        }
        int32_t i = scc.local_index[state];
        int32_t row = csr_view_get_row(scc.matrix, state);
        int32_t count = 1 + (extraction.border != MDP_NONE && extraction.border != i);
        for (int32_t k = rows.start[row]; k < rows.start[row + 1]; k++) {
            int32_t column = get_local_column(&scc, state, rows.next[k]);
            count += (column != MDP_NONE) & (column != i) & (column != extraction.border);
        }
        extraction.matrix.start[i + 1] = count;
    }
    return REDUCTION_IDENTITY;
}

static ReductionStats fill_rows(const void *argument, int32_t begin, int32_t end) {
    const Extraction extraction = *(const Extraction *)argument;
    const SccDecomposition scc = *extraction.scc;
    const mdp_rows rows = *scc.matrix->rows;
    const mdp_rows *matrix = &extraction.matrix;
    for (int32_t scanned = begin; scanned < end; scanned++) {
        int32_t state = get_scanned_state(&extraction, scanned);
        if (state == MDP_NONE) {
            continue;
        }
        int32_t i = scc.local_index[state];
        int32_t row = csr_view_get_row(scc.matrix, state);
        int32_t diagonal = matrix->start[i];
        int32_t index = diagonal;
        matrix->next[index] = i;
        matrix->probability[index++] = 1 + (extraction.border == i);
        int32_t border = index;
        if (extraction.border != MDP_NONE && extraction.border != i) {
            matrix->next[index] = extraction.border;
            matrix->probability[index++] = 1;
        }
        for (int32_t k = rows.start[row]; k < rows.start[row + 1]; k++) {
            int32_t column = get_local_column(&scc, state, rows.next[k]);
            double entry = -extraction.discount * rows.probability[k];
            if (column == i || (column == extraction.border && column != MDP_NONE)) {
                matrix->probability[column == i ? diagonal : border] += entry;
            } else if (column != MDP_NONE) {
                matrix->next[index] = column;
                matrix->probability[index++] = entry;
            }
        }
        row_sort(matrix->next + diagonal, matrix->probability + diagonal, index - diagonal);
    }
    return REDUCTION_IDENTITY;
}

/* Sets the order of a component's states, their local indices, and the system's bandwidth. */
static mdp_code order_states(SccDecomposition *scc, int32_t *states, int32_t size,
                             size_t nonzero_count, LinearSystem *system) {
    const CsrView *matrix = scc->matrix;
    if (!scc->components.component_of || system_is_dense(size, nonzero_count / 2)) {
        for (int32_t i = 0; i < size; i++) {
            scc->local_index[states[i]] = i;
        }
        system->bandwidth = scc->components.component_of ? size : 0;
        return MDP_OK;
    }
    if (!scc->predecessors.start) {
        scc->predecessors = csr_transpose(scc->arena, matrix, matrix->size, false);
    }
    RETURN_IF_ERROR(arena_get_status(scc->arena));
    system->bandwidth = order_by_flow(scc, states, size);
    return MDP_OK;
}

mdp_code scc_extract_system(SccDecomposition *scc, int32_t component, double discount, Arena *arena,
                            LinearSystem *system) {
    const CsrView *matrix = scc->matrix;
    int32_t *states = scc->components.states + scc->components.start[component];
    int32_t size = scc->components.start[component + 1] - scc->components.start[component];
    size_t nonzero_count = size == matrix->size ? matrix->nonzero_count : 0;
    for (int32_t i = 0; size < matrix->size && i < size; i++) {
        nonzero_count += (size_t)row_get_length(matrix->rows, csr_view_get_row(matrix, states[i]));
    }
    RETURN_IF_ERROR(check_cancellation(arena->context, 24 * nonzero_count));
    RETURN_IF_ERROR(order_states(scc, states, size, nonzero_count, system));
    system->matrix = rows_allocate(arena, size, nonzero_count + 2 * (size_t)size);
    RETURN_IF_ERROR(arena_get_status(arena));
    bool is_singular = discount == 1 && scc->components.is_closed[component];
    bool scans_all = size > matrix->size / 4 * 3;
    int32_t scan_count = scans_all ? matrix->size : size;
    Extraction extraction = {scc,      scans_all ? nullptr : states,      component,
                             discount, is_singular ? size - 1 : MDP_NONE, system->matrix};
    parallel_reduce(arena->context, scan_count, 2 * nonzero_count, count_row_nonzeros, &extraction);
    rows_accumulate_offsets(&system->matrix, size);
    parallel_reduce(arena->context, scan_count, 8 * nonzero_count, fill_rows, &extraction);
    return MDP_OK;
}

mdp_code scc_compute_bandwidth(Arena *arena, const CsrView *matrix, int32_t *bandwidth) {
    SccDecomposition scc;
    RETURN_IF_ERROR(scc_decompose(arena, matrix, nullptr, &scc));
    *bandwidth = 0;
    for (int32_t index = 0; index < scc.components.count; index++) {
        if (scc.components.start[index + 1] - scc.components.start[index] > *bandwidth) {
            SCOPED_ARENA scratch = {.context = arena->context};
            LinearSystem system = {};
            RETURN_IF_ERROR(scc_extract_system(&scc, index, 0, &scratch, &system));
            *bandwidth = system.bandwidth > *bandwidth ? system.bandwidth : *bandwidth;
        }
    }
    return MDP_OK;
}
