#include "core/linalg/linear_solver.h"

#include "core/base/parallel_range.h"
#include "core/linalg/bicgstab.h"
#include "core/linalg/iterative.h"
#include "core/linalg/scc_decomposition.h"

#include <float.h>
#include <string.h>

/* One strongly connected component. Solving it replaces a right-hand side in x by the solution. */
typedef struct {
    LinearSolver *solver;
    SccDecomposition *decomposition;
    const CsrView *matrix;
    int32_t index, size;
    const int32_t *states;
    bool is_singular; /* a recurrent class at discount 1 */
    bool is_transposed;
} Component;

static Component get_component(LinearSolver *solver, SccDecomposition *decomposition, int32_t index,
                               bool is_transposed) {
    const Components *components = &decomposition->components;
    const int32_t *start = components->start + index;
    return (Component){solver,
                       decomposition,
                       decomposition->matrix,
                       index,
                       start[1] - start[0],
                       components->states + start[0],
                       solver->discount == 1 && components->is_closed[index],
                       is_transposed};
}

static bool is_outside(const Component *component, int32_t state) {
    return component->decomposition->components.component_of[state] != component->index;
}

static double get_singleton_diagonal(const Component *component) {
    const mdp_rows *rows = component->matrix->rows;
    int32_t row = csr_view_get_row(component->matrix, component->states[0]);
    for (int32_t k = rows->start[row]; k < rows->start[row + 1]; k++) {
        if (rows->next[k] == component->states[0]) {
            double diagonal = 1 - component->solver->discount * rows->probability[k];
            return component->is_singular ? 1 : max_double(diagonal, DBL_EPSILON / 4);
        }
    }
    return 1;
}

static mdp_code solve_component_system(const Component *component, double tolerance, double *x) {
    int32_t size = component->size;
    SCOPED_ARENA arena = {.context = component->solver->context};
    LinearSystem system = {.tolerance = tolerance};
    RETURN_IF_ERROR(scc_extract_system(component->decomposition, component->index,
                                       component->solver->discount, &arena, &system));
    double *b = ARENA_ZEROS(&arena, double, size);
    const PreconditionerCache *cache = component->solver->cache;
    if (cache && cache->size == component->matrix->size &&
        size >= MIN_CACHED_COMPONENT_FRACTION * cache->size) {
        system.cached_states = component->states;
    }
    system.b = b;
    system.x = ARENA_ZEROS(&arena, double, size);
    if (component->is_transposed) {
        CsrView matrix = csr_view_create(&system.matrix);
        system.matrix = csr_transpose(&arena, &matrix, size, true);
    }
    RETURN_IF_ERROR(arena_get_status(&arena));
    /* The stationary distribution of a recurrent class is scaled by the total inflow. */
    bool sums_inflow = component->is_singular && component->is_transposed;
    for (int32_t i = 0; i < size; i++) {
        b[sums_inflow ? size - 1 : i] += x[component->states[i]];
    }
    mdp_code code = system_solve(component->solver, &system);
    for (int32_t i = 0; i < size; i++) {
        x[component->states[i]] = system.x[i];
    }
    return code;
}

static mdp_code solve_component(const Component *component, double tolerance, double *x) {
    if (component->size == 1) {
        x[component->states[0]] /= get_singleton_diagonal(component);
        return MDP_OK;
    }
    double norm = 0;
    for (int32_t i = 0; i < component->size; i++) {
        norm = max_double(norm, fabs(x[component->states[i]]));
    }
    return norm == 0 || isinf(norm) ? MDP_OK : solve_component_system(component, tolerance, x);
}

/* Sets the component's elements of x, which must be 0, to b - gain + discount * P x. */
static void gather_right_hand_side(const Component *component, const double *b, const double *gain,
                                   double *x, double *scratch) {
    const CsrView *matrix = component->matrix;
    for (int32_t i = 0; i < component->size; i++) {
        int32_t state = component->states[i];
        double downstream =
            component->index > 0 ? row_dot(matrix->rows, csr_view_get_row(matrix, state), x) : 0;
        scratch[i] = (b ? b[state] : 0) - (gain ? gain[state] : 0) +
                     component->solver->discount * downstream;
    }
    for (int32_t i = 0; i < component->size; i++) {
        x[component->states[i]] = scratch[i];
    }
}

/* In iterative refinement b is nearly constant, so subtracting a constant improves the accuracy. */
static mdp_code solve_recurrent_class(const Component *component, const double *b, double tolerance,
                                      double *x, double *gain) {
    const int32_t *states = component->states;
    double offset = b[states[0]];
    for (int32_t i = 0; i < component->size; i++) {
        x[states[i]] = b[states[i]] - offset;
    }
    mdp_code code = solve_component(component, tolerance, x);
    double last = x[states[component->size - 1]];
    for (int32_t i = 0; i < component->size; i++) {
        x[states[i]] -= last;
        if (gain) {
            gain[states[i]] = offset + last;
        }
    }
    return code;
}

/* A transient component's gain is a mean of the gains at its exits, which are often all equal. */
static mdp_code solve_transient_gain(const Component *component, double *gain, double *scratch) {
    const mdp_rows *rows = component->matrix->rows;
    ReductionStats exits = REDUCTION_IDENTITY;
    for (int32_t i = 0; i < component->size; i++) {
        int32_t row = csr_view_get_row(component->matrix, component->states[i]);
        for (int32_t k = rows->start[row]; k < rows->start[row + 1]; k++) {
            if (is_outside(component, rows->next[k])) {
                reduction_add(&exits, gain[rows->next[k]], 0);
            }
        }
    }
    if (exits.low < exits.high) {
        gather_right_hand_side(component, nullptr, nullptr, gain, scratch);
        RETURN_IF_ERROR(solve_component(component, 0, gain));
    }
    for (int32_t i = 0; i < component->size; i++) {
        int32_t state = component->states[i];
        gain[state] = min_double(exits.high, max_double(exits.low, gain[state]));
    }
    return MDP_OK;
}

mdp_code linear_suggest_order(LinearSolver *solver, const CsrView *matrix, int32_t *order) {
    SCOPED_ARENA arena = {.context = solver->context};
    Components components;
    RETURN_IF_ERROR(components_find(&arena, matrix, &components));
    solver->order = order;
    solver->order_size = components.count > matrix->size / 8 * 7 ? 0 : matrix->size;
    solver->sweeps_are_slow = solver->unpreconditioned_krylov_is_slow = true;
    return MDP_OK;
}

static mdp_code solve_by_components(LinearSolver *solver, const CsrView *matrix, const double *b,
                                    double tolerance, double *x, double *gain) {
    SCOPED_ARENA arena = {.context = solver->context};
    double *scratch = ARENA_ARRAY(&arena, double, matrix->size);
    bool has_order = solver->order_size == matrix->size && solver->discount < 1;
    SccDecomposition decomposition;
    RETURN_IF_ERROR(
        scc_decompose(&arena, matrix, has_order ? solver->order : nullptr, &decomposition));
    memset(x, 0, (size_t)matrix->size * sizeof *x);
    if (gain) {
        memset(gain, 0, (size_t)matrix->size * sizeof *gain);
    }
    for (int32_t index = 0; index < decomposition.components.count; index++) {
        Component component = get_component(solver, &decomposition, index, false);
        RETURN_IF_ERROR(poll_cancellation(solver->context, index, 8));
        if (component.is_singular) {
            RETURN_IF_ERROR(solve_recurrent_class(&component, b, tolerance, x, gain));
            continue;
        }
        RETURN_IF_ERROR(gain ? solve_transient_gain(&component, gain, scratch) : MDP_OK);
        gather_right_hand_side(&component, b, gain, x, scratch);
        RETURN_IF_ERROR(solve_component(&component, tolerance, x));
    }
    return MDP_OK;
}

/* Tries the cached preconditioner, and discards it if too many rows have changed or it is slow. */
static mdp_code solve_with_cache(LinearSolver *solver, const LinearOperator *transitions,
                                 const double *b, double tolerance, double *x, bool *is_solved) {
    PreconditionerCache *cache = solver->cache;
    if (cache->factors.size == transitions->size &&
        (double)cache->changed_row_count <= MAX_STALE_ROW_FRACTION * cache->size) {
        SCOPED_ARENA arena = {.context = solver->context};
        memset(x, 0, (size_t)transitions->size * sizeof *x);
        Bicgstab *krylov =
            bicgstab_create(&arena, &(KrylovSystem){*transitions, 1, -solver->discount,
                                                    &cache->factors, b, x, tolerance});
        RETURN_IF_ERROR(krylov ? bicgstab_run(krylov, KRYLOV_ITERATIONS_BEFORE_LU, is_solved)
                               : MDP_OUT_OF_MEMORY);
    }
    if (!*is_solved) {
        arena_free(&cache->arena);
        *cache = (PreconditionerCache){cache->arena, .size = cache->size};
    }
    return MDP_OK;
}

mdp_code linear_solve(LinearSolver *solver, const LinearOperator *transitions, const double *b,
                      double tolerance, double *x, double *gain) {
    bool is_discounted = solver->discount < 1;
    bool is_solved = false;
    if (!transitions->matrix.rows || (is_discounted && transitions->size >= MIN_ITERATIVE_SIZE)) {
        RETURN_IF_ERROR(iterative_solve(solver, transitions, b, tolerance, x, &is_solved));
    }
    if (!is_solved && solver->cache) {
        RETURN_IF_ERROR(solve_with_cache(solver, transitions, b, tolerance, x, &is_solved));
    }
    if (is_solved || !transitions->matrix.rows) {
        return MDP_OK;
    }
    return solve_by_components(solver, &transitions->matrix, b, tolerance, x,
                               is_discounted ? nullptr : gain);
}

/* Adds the component's outflow to the right-hand sides of its successor components. */
static void scatter_outflow(const Component *component, double *x) {
    const mdp_rows *rows = component->matrix->rows;
    for (int32_t i = 0; i < component->size; i++) {
        int32_t row = csr_view_get_row(component->matrix, component->states[i]);
        double flow = component->solver->discount * x[component->states[i]];
        for (int32_t k = rows->start[row]; k < rows->start[row + 1]; k++) {
            if (is_outside(component, rows->next[k])) {
                x[rows->next[k]] += flow * rows->probability[k];
            }
        }
    }
}

mdp_code linear_solve_visits(LinearSolver *solver, const CsrView *matrix, const double *start,
                             double *x) {
    SCOPED_ARENA arena = {.context = solver->context};
    SccDecomposition decomposition;
    RETURN_IF_ERROR(scc_decompose(&arena, matrix, nullptr, &decomposition));
    memcpy(x, start, (size_t)matrix->size * sizeof *x);
    for (int32_t index = decomposition.components.count - 1; index >= 0; index--) {
        Component component = get_component(solver, &decomposition, index, true);
        RETURN_IF_ERROR(poll_cancellation(solver->context, index, 8));
        RETURN_IF_ERROR(solve_component(&component, 0, x));
        scatter_outflow(&component, x);
    }
    return MDP_OK;
}
