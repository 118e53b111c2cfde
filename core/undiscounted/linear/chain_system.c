#include "core/undiscounted/linear/chain_system.h"

#include "core/base/error.h"
#include "core/base/parallel_range.h"

#include <string.h>

/* A block that is solved iteratively, until elimination proves to be cheaper. */
typedef struct PendingBlock {
    KrylovBlock krylov;
    int32_t *elimination_order; /* nullptr until it is planned */
    double flops;
} PendingBlock;

ChainSystem chain_system_create(Arena *arena, int32_t size) {
    return (ChainSystem){
        .arena = {.context = arena->context},
        .elimination = elimination_create(arena, size),
        .infeasible_size = INFINITY,
    };
}

void chain_system_free(ChainSystem *system) {
    arena_free(&system->arena);
    elimination_free(&system->elimination);
}

mdp_code chain_system_analyze(ChainSystem *system, CsrView chain) {
    arena_free(&system->arena);
    system->chain = chain;
    system->krylov_blocks = nullptr;
    system->krylov_size = 0;
    return components_find(&system->arena, &system->chain, &system->components);
}

bool chain_system_is_recurrent(const ChainSystem *system, int32_t component) {
    const Components *components = &system->components;
    int32_t row =
        csr_view_get_row(&system->chain, components->states[components->start[component]]);
    return components->is_closed[component] && row != system->chain.rows->count;
}

/* Sorts the nodes of each component that has a pending block as they are in `flow_order`. */
static mdp_code apply_flow_order(ChainSystem *system, const int32_t *flow_order, int32_t count) {
    SCOPED_ARENA arena = {.context = system->arena.context};
    const Components *components = &system->components;
    int32_t *placed_count = ARENA_ZEROS(&arena, int32_t, components->count);
    RETURN_IF_ERROR(arena_get_status(&arena));
    for (int32_t i = 0; i < count; i++) {
        int32_t component = components->component_of[flow_order[i]];
        if (system->krylov_blocks[component]) {
            int32_t position = components->start[component] + placed_count[component]++;
            components->states[position] = flow_order[i];
            system->elimination.position[flow_order[i]] = position;
        }
    }
    return MDP_OK;
}

static mdp_code add_pending_block(ChainSystem *system, int32_t component) {
    if (!system->krylov_blocks) {
        system->krylov_blocks =
            ARENA_ZEROS(&system->arena, PendingBlock *, system->components.count);
    }
    PendingBlock *block = ARENA_ZEROS(&system->arena, PendingBlock, 1);
    RETURN_IF_ERROR(arena_get_status(&system->arena));
    system->krylov_blocks[component] = block;
    system->krylov_size +=
        system->components.start[component + 1] - system->components.start[component];
    return MDP_OK;
}

mdp_code chain_system_factorize(ChainSystem *system, const int32_t *flow_order, int32_t count) {
    const Components *components = &system->components;
    const int32_t *start = components->start;
    elimination_reset(&system->elimination, system->chain, components->states);
    for (int32_t i = 0; i < components->count; i++) {
        bool is_factorized = false;
        RETURN_IF_ERROR(elimination_factorize(&system->elimination, start[i], start[i + 1], true,
                                              &is_factorized));
        RETURN_IF_ERROR(is_factorized ? MDP_OK : add_pending_block(system, i));
    }
    if (system->krylov_size == 0) {
        return MDP_OK;
    }
    RETURN_IF_ERROR(apply_flow_order(system, flow_order, count));
    for (int32_t i = 0; i < components->count; i++) {
        if (system->krylov_blocks[i]) {
            RETURN_IF_ERROR(krylov_block_create(&system->arena, system->chain, components->states,
                                                system->elimination.position, start[i],
                                                start[i + 1], &system->krylov_blocks[i]->krylov));
        }
    }
    return MDP_OK;
}

static mdp_code plan_elimination(ChainSystem *system, PendingBlock *block) {
    int32_t size = block->krylov.matrix.count;
    if (block->elimination_order) {
        return MDP_OK;
    }
    block->flops = INFINITY;
    if (size >= 0.9 * system->infeasible_size) {
        return MDP_OK;
    }
    block->elimination_order = ARENA_ARRAY(&system->arena, int32_t, size);
    RETURN_IF_ERROR(arena_get_status(&system->arena));
    RETURN_IF_ERROR(krylov_block_plan_elimination(system->arena.context, &block->krylov,
                                                  block->elimination_order, &block->flops));
    if (block->flops > MAX_ELIMINATION_FLOPS) {
        block->flops = INFINITY;
        system->infeasible_size = size;
    }
    return MDP_OK;
}

static mdp_code eliminate_pending_block(ChainSystem *system, int32_t component) {
    const int32_t *start = system->components.start + component;
    memcpy(system->components.states + start[0],
           system->krylov_blocks[component]->elimination_order,
           (size_t)(start[1] - start[0]) * sizeof(int32_t));
    system->krylov_blocks[component] = nullptr;
    system->krylov_size -= start[1] - start[0];
    system->prefers_elimination = true;
    bool is_factorized = false;
    return elimination_factorize(&system->elimination, start[0], start[1], false, &is_factorized);
}

/* Iterates for as long as the elimination would take, and eliminates if that was not enough. */
static mdp_code solve_pending_block(ChainSystem *system, int32_t component, KrylovLimits limits,
                                    const double *b, double *x) {
    PendingBlock *block = system->krylov_blocks[component];
    const mdp_rows *matrix = &block->krylov.matrix;
    /* Eliminating a planar block costs a multiple of this many iterations. */
    int64_t first_iterations = KRYLOV_ITERATIONS_BEFORE_LU + (int64_t)sqrt(matrix->count) / 4;
    bool is_solved = false;
    if (!system->prefers_elimination && !block->elimination_order &&
        matrix->count < 0.9 * system->infeasible_size) {
        KrylovLimits first = {limits.tolerance, first_iterations};
        RETURN_IF_ERROR(
            krylov_block_solve(&system->arena, &block->krylov, first, b, x, &is_solved));
    }
    if (is_solved) {
        return MDP_OK;
    }
    RETURN_IF_ERROR(plan_elimination(system, block));
    if (!block->elimination_order || isinf(block->flops)) {
        return krylov_block_solve(&system->arena, &block->krylov, limits, b, x, &is_solved);
    }
    limits.max_iterations =
        (int64_t)(block->flops / LU_FLOPS_PER_NONZERO / matrix->start[matrix->count]);
    if (!system->prefers_elimination && limits.max_iterations > 2 * first_iterations) {
        RETURN_IF_ERROR(
            krylov_block_solve(&system->arena, &block->krylov, limits, b, x, &is_solved));
    }
    return is_solved ? MDP_OK : eliminate_pending_block(system, component);
}

mdp_code chain_system_solve(ChainSystem *system, KrylovLimits limits, const double *b, double *x) {
    const Components *components = &system->components;
    RETURN_IF_ERROR(check_cancellation(system->arena.context, system->elimination.entry_count));
    for (int32_t i = 0; i < components->count; i++) {
        if (system->krylov_size > 0 && system->krylov_blocks[i]) {
            RETURN_IF_ERROR(solve_pending_block(system, i, limits, b, x));
        }
        if (system->krylov_size == 0 || !system->krylov_blocks[i]) {
            for (int32_t k = components->start[i]; k < components->start[i + 1]; k++) {
                x[components->states[k]] = b[components->states[k]];
            }
            elimination_solve(&system->elimination, components->start[i], components->start[i + 1],
                              x);
        }
    }
    return MDP_OK;
}
