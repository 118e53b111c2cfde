/* The linear program over occupancies x >= 0, one for each pair: maximize reward . x where each
 * state's occupancy is 1 + discount * what flows into it. Its duals are the values, of either
 * sign, and its bases are the policies. */
#include "core/base/blas.h"
#include "core/linalg/scc_decomposition.h"
#include "core/solvers/methods/methods.h"

#include <Clp_C_Interface.h>

enum {
    CLP_BASIC = 1,
    CLP_AT_LOWER_BOUND = 3,
    CLP_ITERATION_LIMIT = 3,
    BYTES_PER_NONZERO = 64,   /* CLP keeps several copies of the matrix, and its factors */
    BYTES_PER_VARIABLE = 400, /* and many arrays by row and by column */
};

constexpr double MAX_RELATIVE_COST = 1e12; /* CLP aborts at 1e25 */

typedef struct {
    Clp_Simplex *clp;
    double scale;
    int max_pivots; /* per step: CLP can be stopped only between steps */
} LinearProgram;

static mdp_rows write_columns(Arena *arena, const Solver *solver, size_t nonzero_count) {
    const mdp_model *model = solver->model;
    mdp_rows columns = rows_allocate(arena, model->first_pair[model->size], nonzero_count);
    for (int32_t state = 0, end = 0; !arena->failed && state < model->size; state++) {
        for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
            int32_t row = model->row[pair];
            for (int32_t k = model->rows.start[row]; k < model->rows.start[row + 1]; k++) {
                columns.next[end] = model->rows.next[k];
                columns.probability[end++] = -solver->discount * model->rows.probability[k];
            }
            columns.next[end] = state;
            columns.probability[end] = 1;
            end = rows_finish_row(&columns, end + 1);
        }
    }
    return columns;
}

static void set_basis_from_policy(const Solver *solver, Clp_Simplex *clp) {
    const mdp_model *model = solver->model;
    for (int32_t state = 0; state < model->size; state++) {
        Clp_setRowStatus(clp, state, CLP_AT_LOWER_BOUND);
        for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
            Clp_setColumnStatus(clp, pair,
                                pair == solver->policy[state] ? CLP_BASIC : CLP_AT_LOWER_BOUND);
        }
    }
}

static mdp_code load_program(Solver *solver) {
    SCOPED_ARENA scratch = {.context = solver->context};
    const mdp_model *model = solver->model;
    int32_t pair_count = model->first_pair[model->size];
    size_t nonzero_count = (size_t)pair_count;
    for (int32_t pair = 0; pair < pair_count; pair++) {
        nonzero_count += (size_t)row_get_length(&model->rows, model->row[pair]);
    }
    /* CLP uses its own allocator, so unused blocks reserve its memory in the budget. */
    arena_allocate(&solver->arena, nonzero_count, BYTES_PER_NONZERO);
    arena_allocate(&solver->arena, (size_t)pair_count + (size_t)model->size, BYTES_PER_VARIABLE);
    LinearProgram *program = ARENA_ZEROS(&solver->arena, LinearProgram, 1);
    scratch.failed = solver->arena.failed;
    mdp_rows columns = write_columns(&scratch, solver, nonzero_count);
    double *cost = ARENA_ARRAY(&scratch, double, pair_count);
    double *ones = ARENA_ARRAY(&scratch, double, model->size);
    RETURN_IF_ERROR(arena_get_status(&scratch));
    program->scale = solver->change.max_abs_reward > 0 ? solver->change.max_abs_reward : 1;
    program->max_pivots = (int)max_double(10, min_double(500, 5e7 / (double)nonzero_count));
    for (int32_t pair = 0; pair < pair_count; pair++) {
        double relative = -model->reward[pair] / program->scale;
        cost[pair] = max_double(-MAX_RELATIVE_COST, min_double(MAX_RELATIVE_COST, relative));
    }
    for (int32_t state = 0; state < model->size; state++) {
        ones[state] = 1;
    }
    program->clp = Clp_newModel();
    solver->method_state = program;
    Clp_setLogLevel(program->clp, 0);
    Clp_loadProblem(program->clp, pair_count, model->size, columns.start, columns.next,
                    columns.probability, nullptr, nullptr, cost, ones, ones);
    set_basis_from_policy(solver, program->clp);
    return MDP_OK;
}

/* Each step begins by factorizing the basis, which cannot be interrupted. */
static mdp_code check_basis(const Solver *solver) {
    if (solver->model->size <= MAX_LP_BANDWIDTH) {
        return MDP_OK;
    }
    SCOPED_ARENA arena = {.context = solver->context};
    CsrView matrix = create_policy_matrix(&arena, solver->model, solver->policy);
    int32_t bandwidth = 0;
    mdp_code code = scc_compute_bandwidth(&arena, &matrix, &bandwidth);
    if (code == MDP_OK && bandwidth > MAX_LP_BANDWIDTH) {
        return error_report(solver->error, MDP_INVALID_ARGUMENT, "method",
                            "this model is too large and too densely connected for linear_program; "
                            "leave method out to solve it");
    }
    return code;
}

static mdp_code step_linear_program(Solver *solver) {
    RETURN_IF_ERROR(check_basis(solver));
    RETURN_IF_ERROR(solver->method_state ? MDP_OK : load_program(solver));
    const LinearProgram *program = solver->method_state;
    size_t work = (size_t)program->max_pivots * (size_t)solver->model->transitions;
    RETURN_IF_ERROR(check_cancellation(solver->context, work));
    Clp_setMaximumIterations(program->clp, program->max_pivots);
    BLAS_SCOPE();
    Clp_primal(program->clp, 0);
    const double *duals = Clp_getRowPrice(program->clp);
    for (int32_t state = 0; state < solver->model->size; state++) {
        solver->value[state] = -program->scale * duals[state];
    }
    return MDP_OK;
}

/* CLP's tolerance is 1e-7, so policy iteration evaluates its final basis exactly. */
static bool is_simplex_finished(const Solver *solver) {
    const LinearProgram *program = solver->method_state;
    return Clp_status(program->clp) != CLP_ITERATION_LIMIT;
}

static void release_program(Solver *solver) {
    const LinearProgram *program = solver->method_state;
    if (program) {
        Clp_deleteModel(program->clp);
    }
}

const Method LINEAR_PROGRAM = {step_linear_program, is_simplex_finished, release_program,
                               .needs_rows = true};
