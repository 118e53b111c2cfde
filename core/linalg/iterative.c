#include "core/linalg/iterative.h"

#include "core/linalg/bicgstab.h"
#include "core/linalg/vector.h"

#include <string.h>

/* x is a partial sum of the terms (discount * P)^k b, and the next term is its residual. */
typedef struct {
    const LinearSolver *solver;
    const LinearOperator *transitions;
    double *term, *next_term, *x;
} NeumannSeries;

static ReductionStats add_term_range(const void *argument, int32_t begin, int32_t end) {
    const NeumannSeries series = *(const NeumannSeries *)argument;
    const LinearOperator transitions = *series.transitions;
    double discount = series.solver->discount;
    ReductionStats stats = REDUCTION_IDENTITY;
    for (int32_t i = begin; i < end; i++) {
        double term =
            discount * linear_operator_get_product(&transitions, i, series.term, series.next_term);
        series.next_term[i] = term;
        series.x[i] += term;
        reduction_add(&stats, term, 0);
    }
    return stats;
}

static mdp_code series_start(Arena *arena, NeumannSeries *series, const double *b) {
    size_t size = (size_t)series->transitions->size;
    series->term = ARENA_ARRAY(arena, double, size);
    series->next_term = ARENA_ARRAY(arena, double, size);
    RETURN_IF_ERROR(arena_get_status(arena));
    memcpy(series->term, b, size * sizeof *b);
    memcpy(series->x, b, size * sizeof *b);
    return MDP_OK;
}

static mdp_code series_add_term(NeumannSeries *series, ReductionStats *term) {
    const LinearOperator *transitions = series->transitions;
    size_t work = transitions->work + 2 * (size_t)transitions->size;
    RETURN_IF_ERROR(check_cancellation(series->solver->context, work));
    linear_operator_begin_product(transitions, series->term, series->next_term);
    *term =
        parallel_reduce(series->solver->context, transitions->size, work, add_term_range, series);
    vector_swap(&series->term, &series->next_term);
    return MDP_OK;
}

mdp_code iterative_run_sweeps(const LinearSolver *solver, const LinearOperator *transitions,
                              const double *b, int32_t sweep_count, double *x) {
    SCOPED_ARENA arena = {.context = solver->context};
    NeumannSeries series = {solver, transitions, .x = x};
    RETURN_IF_ERROR(series_start(&arena, &series, b));
    for (int32_t sweep = 0; sweep < sweep_count; sweep++) {
        RETURN_IF_ERROR(series_add_term(&series, &(ReductionStats){}));
    }
    return MDP_OK;
}

static mdp_code sweep_while_fast(LinearSolver *solver, const LinearOperator *transitions,
                                 const double *b, double tolerance, double *x) {
    SCOPED_ARENA arena = {.context = solver->context};
    NeumannSeries series = {solver, transitions, .x = x};
    RETURN_IF_ERROR(series_start(&arena, &series, b));

    double radii[SWEEP_RATE_WINDOW];
    ReductionStats term = vector_compute_range(transitions->size, b);
    for (int32_t sweep = 0;; sweep++) {
        double previous_radius = reduction_get_radius(&term);
        RETURN_IF_ERROR(series_add_term(&series, &term));
        double radius = reduction_get_radius(&term);
        double noise = 0x1p-50 * reduction_get_norm(&term);
        double predicted_residual = radius * min_double(1, radius / previous_radius);
        if (!(radius > noise && predicted_residual > tolerance)) {
            /* Terms become constant long before they vanish, so the tail is a geometric sum. */
            double tail = reduction_get_center(&term) * solver->discount / (1 - solver->discount);
            vector_combine(solver->context, transitions->size, 1, x, 0, x, tail);
            return MDP_OK;
        }
        if (sweep >= SWEEP_RATE_WINDOW) {
            double rate = log(radii[sweep % SWEEP_RATE_WINDOW] / radius) / SWEEP_RATE_WINDOW;
            double remaining = log(radius / max_double(tolerance, noise));
            if (!(remaining < rate * MAX_PREDICTED_SWEEPS) || sweep > 2 * MAX_PREDICTED_SWEEPS) {
                solver->sweeps_are_slow = true;
                return MDP_OK;
            }
        }
        radii[sweep % SWEEP_RATE_WINDOW] = radius;
    }
}

/* Removes the few slow modes of a chain that is absorbing or nearly decomposable. */
static mdp_code run_krylov_while_fast(LinearSolver *solver, const LinearOperator *transitions,
                                      Bicgstab *krylov, double tolerance, bool *is_solved) {
    /* ILU costs about one product for each nonzero of a row, and an iteration takes two. */
    bool is_parallel = transitions->work >= MIN_PARALLEL_NONZEROS;
    int32_t ilu_iterations =
        (int32_t)min_double((double)transitions->work / transitions->size, MAX_ILU_ROW_LENGTH) / 2;
    int32_t break_even = is_parallel ? PARALLEL_BREAK_EVEN_PRODUCTS / 2 + ilu_iterations
                                     : SERIAL_BREAK_EVEN_PRODUCTS / 2;
    /* Convergence often starts slowly, so each earlier success earns a longer trial. */
    int64_t min_count = KRYLOV_RATE_WINDOW * (1 + solver->krylov_success_count) +
                        (is_parallel ? ilu_iterations : 0);
    double initial = bicgstab_get_residual(krylov);
    double required = log(initial / max_double(tolerance, 0x1p-50 * initial));
    for (int32_t count = KRYLOV_RATE_WINDOW; count <= 2 * break_even; count += KRYLOV_RATE_WINDOW) {
        mdp_code code = bicgstab_run(krylov, KRYLOV_RATE_WINDOW, is_solved);
        if (code != MDP_OK || *is_solved) {
            solver->krylov_success_count++;
            return code;
        }
        double rate = log(initial / bicgstab_get_residual(krylov)) / count;
        if (count > min_count && !(required < rate * (count + break_even))) {
            break;
        }
    }
    solver->unpreconditioned_krylov_is_slow = true;
    return MDP_OK;
}

mdp_code iterative_solve(LinearSolver *solver, const LinearOperator *transitions, const double *b,
                         double tolerance, double *x, bool *is_solved) {
    if (solver->sweeps_are_slow) {
        memset(x, 0, (size_t)transitions->size * sizeof *x);
    } else {
        RETURN_IF_ERROR(sweep_while_fast(solver, transitions, b, tolerance, x));
        *is_solved = !solver->sweeps_are_slow;
    }
    if (*is_solved || solver->unpreconditioned_krylov_is_slow) {
        return MDP_OK;
    }
    SCOPED_ARENA arena = {.context = solver->context};
    Bicgstab *krylov = bicgstab_create(
        &arena, &(KrylovSystem){*transitions, 1, -solver->discount, nullptr, b, x, tolerance});
    RETURN_IF_ERROR(arena_get_status(&arena));
    return transitions->matrix.rows
               ? run_krylov_while_fast(solver, transitions, krylov, tolerance, is_solved)
               : bicgstab_run(krylov, INT64_MAX, is_solved);
}
