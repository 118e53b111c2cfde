/* Right-preconditioned. It restarts from the true residual after a breakdown, and whenever the
 * recurrence indicates convergence. */
#include "core/linalg/bicgstab.h"

#include "core/linalg/vector.h"

#include <float.h>
#include <stdcountof.h>

struct Bicgstab {
    const mdp_context *context;
    KrylovSystem system;
    int32_t size;
    size_t work;
    double scale; /* about the norm of b: divides all vectors, so inner products stay in range */
    double *x, *residual, *shadow, *direction, *preconditioned, *product, *second_product;
    double rho;
    double best_residual; /* the residual norm of system.x */
    double min_recurrence_residual;
    int32_t restart_count, failed_restart_count;
    int64_t cycle_iterations; /* since the latest restart */
};

typedef struct {
    const Bicgstab *krylov;
    const double *in, *other;
    double *out;
    double step, omega;
} Operands;

/* out = A in, with the inner products of out with `other` and with itself. */
static ReductionStats multiply_range(const void *argument, int32_t begin, int32_t end) {
    const Operands operands = *(const Operands *)argument;
    const KrylovSystem system = operands.krylov->system;
    ReductionStats stats = REDUCTION_IDENTITY;
    for (int32_t i = begin; i < end; i++) {
        double sum = linear_operator_get_product(&system.matrix, i, operands.in, operands.out);
        double out = system.shift * operands.in[i] + system.weight * sum;
        operands.out[i] = out;
        stats.product += out * operands.other[i];
        stats.square += out * out;
    }
    return stats;
}

static ReductionStats apply_matrix(const Bicgstab *krylov, const double *in, double *out,
                                   const double *other) {
    linear_operator_begin_product(&krylov->system.matrix, in, out);
    return parallel_reduce(krylov->context, krylov->size, krylov->work, multiply_range,
                           &(Operands){.krylov = krylov, .in = in, .other = other, .out = out});
}

/* x += step * in, where `other` is A in. Returns the inner product of residual and shadow. */
static ReductionStats update_iterate_range(const void *argument, int32_t begin, int32_t end) {
    const Operands operands = *(const Operands *)argument;
    const Bicgstab krylov = *operands.krylov;
    ReductionStats stats = REDUCTION_IDENTITY;
    for (int32_t i = begin; i < end; i++) {
        double x = krylov.x[i] + operands.step * operands.in[i];
        double residual = krylov.residual[i] - operands.step * operands.other[i];
        krylov.x[i] = x;
        krylov.residual[i] = residual;
        stats.product += residual * krylov.shadow[i];
        stats.high = max_double(stats.high, fabs(residual));
        stats.max_abs_value = max_double(stats.max_abs_value, fabs(x));
    }
    return stats;
}

static ReductionStats update_direction_range(const void *argument, int32_t begin, int32_t end) {
    const Operands operands = *(const Operands *)argument;
    const Bicgstab krylov = *operands.krylov;
    for (int32_t i = begin; i < end; i++) {
        krylov.direction[i] =
            krylov.residual[i] +
            operands.step * (krylov.direction[i] - operands.omega * krylov.product[i]);
    }
    return REDUCTION_IDENTITY;
}

static const double *apply_preconditioner(const Bicgstab *krylov, const double *vector) {
    if (!krylov->system.preconditioner) {
        return vector;
    }
    ilu_solve(krylov->system.preconditioner, vector, krylov->preconditioned);
    return krylov->preconditioned;
}

/* Returns false on convergence or breakdown. */
static bool update_iterate(Bicgstab *krylov, double step, const double *direction,
                           const double *product) {
    if (!isfinite(step)) {
        return false;
    }
    ReductionStats stats = parallel_reduce(
        krylov->context, krylov->size, 2 * (size_t)krylov->size, update_iterate_range,
        &(Operands){.krylov = krylov, .in = direction, .other = product, .step = step});
    krylov->rho = stats.product;
    krylov->min_recurrence_residual = min_double(krylov->min_recurrence_residual, stats.high);
    return stats.high >
           max_double(krylov->system.tolerance / krylov->scale, DBL_EPSILON * stats.max_abs_value);
}

static bool run_iteration(Bicgstab *krylov) {
    double rho = krylov->rho;
    const double *direction = apply_preconditioner(krylov, krylov->direction);
    double alpha = rho / apply_matrix(krylov, direction, krylov->product, krylov->shadow).product;
    if (!update_iterate(krylov, alpha, direction, krylov->product)) {
        return false;
    }
    direction = apply_preconditioner(krylov, krylov->residual);
    ReductionStats second =
        apply_matrix(krylov, direction, krylov->second_product, krylov->residual);
    double omega = second.product / second.square;
    if (!update_iterate(krylov, omega, direction, krylov->second_product)) {
        return false;
    }
    double beta = krylov->rho / rho * (alpha / omega);
    parallel_reduce(krylov->context, krylov->size, 2 * (size_t)krylov->size, update_direction_range,
                    &(Operands){.krylov = krylov, .step = beta, .omega = omega});
    return isfinite(beta) && beta != 0;
}

/* The shadow residual is random and differs at each restart, so a breakdown does not repeat. */
static ReductionStats restart_range(const void *argument, int32_t begin, int32_t end) {
    const Bicgstab krylov = *(const Bicgstab *)argument;
    ReductionStats stats = REDUCTION_IDENTITY;
    uint64_t random = (uint64_t)krylov.restart_count << 32 | (uint64_t)begin;
    for (int32_t i = begin; i < end; i++) {
        double residual = krylov.system.b[i] / krylov.scale - krylov.residual[i];
        krylov.residual[i] = krylov.direction[i] = residual;
        krylov.shadow[i] = draw_fraction(&random) - 0.5;
        stats.product += residual * krylov.shadow[i];
        reduction_add(&stats, residual, krylov.x[i]);
    }
    return stats;
}

static ReductionStats restart_from_residual(Bicgstab *krylov) {
    krylov->restart_count++;
    krylov->cycle_iterations = 0;
    apply_matrix(krylov, krylov->x, krylov->residual, krylov->x);
    ReductionStats stats = parallel_reduce(krylov->context, krylov->size, 4 * (size_t)krylov->size,
                                           restart_range, krylov);
    krylov->rho = stats.product;
    return stats;
}

static void copy_scaled(const Bicgstab *krylov, const double *from, double factor, double *to) {
    for (int32_t i = 0; i < krylov->size; i++) {
        to[i] = factor * from[i];
    }
}

/* Saves x if it is the best iterate, or else restores the best. Returns true on convergence. */
static bool finish_cycle(Bicgstab *krylov) {
    ReductionStats stats = restart_from_residual(krylov);
    double residual = reduction_get_norm(&stats);
    krylov->failed_restart_count =
        residual < 0.9 * krylov->best_residual ? 0 : krylov->failed_restart_count + 1;
    if (!(residual <= krylov->best_residual)) {
        copy_scaled(krylov, krylov->system.x, 1 / krylov->scale, krylov->x);
        restart_from_residual(krylov);
        return false;
    }
    krylov->best_residual = residual;
    copy_scaled(krylov, krylov->x, krylov->scale, krylov->system.x);
    double noise = 16 * DBL_EPSILON * stats.max_abs_value;
    return residual <= max_double(krylov->system.tolerance / krylov->scale, noise);
}

mdp_code bicgstab_run(Bicgstab *krylov, int64_t max_iterations, bool *is_solved) {
    for (; max_iterations > 0 && !*is_solved && krylov->failed_restart_count < MAX_FAILED_RESTARTS;
         max_iterations--) {
        RETURN_IF_ERROR(check_cancellation(krylov->context, 6 * krylov->work));
        krylov->cycle_iterations++;
        if (!run_iteration(krylov) ||
            krylov->cycle_iterations >= KRYLOV_RESTART_ITERATIONS << krylov->failed_restart_count) {
            *is_solved = finish_cycle(krylov);
        }
    }
    return MDP_OK;
}

double bicgstab_get_residual(const Bicgstab *krylov) {
    return krylov->min_recurrence_residual * krylov->scale;
}

Bicgstab *bicgstab_create(Arena *arena, const KrylovSystem *system) {
    int32_t size = system->matrix.size;
    Bicgstab initial = {.context = arena->context, .system = *system, .size = size};
    double **vectors[] = {&initial.x,
                          &initial.residual,
                          &initial.shadow,
                          &initial.direction,
                          &initial.preconditioned,
                          &initial.product,
                          &initial.second_product};
    for (size_t i = 0; i < countof(vectors); i++) {
        *vectors[i] = ARENA_ARRAY(arena, double, size);
    }
    Bicgstab *krylov = ARENA_ARRAY(arena, Bicgstab, 1);
    if (!krylov) {
        return nullptr;
    }
    *krylov = initial;
    krylov->work = system->matrix.work + 2 * (size_t)size;
    double max_abs_b = vector_compute_range(size, system->b).max_abs_value;
    krylov->scale = ldexp(1, ilogb(min_double(max_double(max_abs_b, DBL_MIN), DBL_MAX / 4)));
    copy_scaled(krylov, system->x, 1 / krylov->scale, krylov->x);
    ReductionStats stats = restart_from_residual(krylov);
    krylov->best_residual = krylov->min_recurrence_residual = reduction_get_norm(&stats);
    return krylov;
}
