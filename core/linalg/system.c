#include "core/linalg/system.h"
#include "core/base/blas.h"

#include "core/linalg/bicgstab.h"

#include <klu.h>
#include <lapacke.h>
#include <string.h>

bool system_is_dense(int32_t size, size_t nonzero_count) {
    double flops = (double)size * size * size;
    return size <= ALWAYS_DENSE_SIZE ||
           (size <= MAX_DENSE_SIZE && flops <= DENSE_FLOPS_PER_NONZERO * (double)nonzero_count);
}

/* LAPACK and KLU are column-major, so they factorize the transpose and solve with it transposed.
 * Both leave x unchanged if the matrix is singular. */
static mdp_code dense_lu_solve(const mdp_context *context, const LinearSystem *system) {
    const mdp_rows *matrix = &system->matrix;
    int32_t size = matrix->count;
    size_t element_count = (size_t)size * (size_t)size;
    RETURN_IF_ERROR(check_cancellation(context, element_count + element_count * (size_t)size / 32));
    SCOPED_ARENA arena = {.context = context};
    double *dense = ARENA_ZEROS(&arena, double, element_count);
    lapack_int *pivots = ARENA_ARRAY(&arena, lapack_int, size);
    RETURN_IF_ERROR(arena_get_status(&arena));
    for (int32_t row = 0; row < size; row++) {
        for (int32_t k = matrix->start[row]; k < matrix->start[row + 1]; k++) {
            dense[(size_t)row * (size_t)size + (size_t)matrix->next[k]] = matrix->probability[k];
        }
    }
    BLAS_SCOPE();
    if (LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, size, size, dense, size, pivots) == 0) {
        memcpy(system->x, system->b, (size_t)size * sizeof(double));
        LAPACKE_dgetrs_work(LAPACK_COL_MAJOR, 'T', size, 1, dense, size, pivots, system->x, size);
    }
    return MDP_OK;
}

static mdp_code sparse_lu_solve(const mdp_context *context, const LinearSystem *system,
                                klu_symbolic *symbolic, klu_common *common) {
    const mdp_rows *matrix = &system->matrix;
    RETURN_IF_ERROR(check_cancellation(context, (size_t)symbolic->est_flops));
    /* KLU uses its own allocator, so an unused block reserves its memory in the budget. */
    SCOPED_ARENA arena = {.context = context};
    arena_allocate(&arena, (size_t)(symbolic->lnz + symbolic->unz + 6.0 * matrix->count), 16);
    RETURN_IF_ERROR(arena_get_status(&arena));
    klu_numeric *factors =
        klu_factor(matrix->start, matrix->next, matrix->probability, symbolic, common);
    if (!factors) {
        return common->status == KLU_SINGULAR ? MDP_OK : MDP_OUT_OF_MEMORY;
    }
    memcpy(system->x, system->b, (size_t)matrix->count * sizeof(double));
    klu_tsolve(symbolic, factors, matrix->count, 1, system->x, common);
    klu_free_numeric(&factors, common);
    return MDP_OK;
}

/* Iterates for as long as the factorization would take, and then factorizes. That costs at most
 * twice the faster of the two. */
static mdp_code solve_krylov_then_lu(LinearSolver *solver, const LinearSystem *system,
                                     Bicgstab *krylov, bool *is_solved) {
    const mdp_rows *matrix = &system->matrix;
    int32_t nonzero_count = matrix->start[matrix->count];
    if (system->bandwidth > MAX_LU_BANDWIDTH || nonzero_count > MAX_LU_NONZEROS) {
        return MDP_OK;
    }
    klu_common common;
    klu_defaults(&common);
    common.btf = 0; /* the matrix is irreducible */
    /* est_flops assumes diagonal pivots. Pivoting on the dense column of a gain fills the factors
     * in without limit, and KLU cannot be interrupted. */
    common.tol = 0x1p-1000;
    klu_symbolic *symbolic = klu_analyze(matrix->count, matrix->start, matrix->next, &common);
    mdp_code code = symbolic ? MDP_OK : MDP_OUT_OF_MEMORY;
    if (symbolic && symbolic->est_flops <= MAX_LU_FLOPS) {
        double break_even = symbolic->est_flops / LU_FLOPS_PER_NONZERO / nonzero_count;
        code = bicgstab_run(krylov, solver->prefers_lu ? 0 : (int64_t)break_even, is_solved);
        if (code == MDP_OK && !*is_solved) {
            solver->prefers_lu = *is_solved = true;
            code = sparse_lu_solve(solver->context, system, symbolic, &common);
        }
    }
    klu_free_symbolic(&symbolic, &common);
    return code;
}

mdp_code system_solve(LinearSolver *solver, const LinearSystem *system) {
    int32_t size = system->matrix.count;
    if (system_is_dense(size, (size_t)system->matrix.start[size])) {
        return dense_lu_solve(solver->context, system);
    }
    SCOPED_ARENA arena = {.context = solver->context};
    IluFactors factors;
    RETURN_IF_ERROR(ilu_factorize(&arena, &system->matrix, &factors));
    LinearOperator matrix = linear_operator_from_rows(csr_view_create(&system->matrix));
    Bicgstab *krylov = bicgstab_create(
        &arena, &(KrylovSystem){matrix, 0, 1, &factors, system->b, system->x, system->tolerance});
    RETURN_IF_ERROR(arena_get_status(&arena));
    bool is_solved = false;
    RETURN_IF_ERROR(
        bicgstab_run(krylov, solver->prefers_lu ? 2 : KRYLOV_ITERATIONS_BEFORE_LU, &is_solved));
    if (is_solved && system->cached_states) {
        PreconditionerCache *cache = solver->cache;
        return ilu_embed(&cache->arena, &factors, system->cached_states, cache->size,
                         &cache->factors);
    }
    RETURN_IF_ERROR(is_solved ? MDP_OK : solve_krylov_then_lu(solver, system, krylov, &is_solved));
    return !is_solved && size <= MAX_DENSE_SIZE ? dense_lu_solve(solver->context, system)
                                                : bicgstab_run(krylov, INT64_MAX, &is_solved);
}
