/* Value iteration and its variants: the methods that only sweep. */
#include "core/bellman/explicit_backup.h"
#include "core/linalg/vector.h"
#include "core/solvers/methods/methods.h"

/* Under the average criterion, damps the step so that periodic chains converge, and subtracts the
 * value of the last state, which is the hidden terminal state if there is one. */
static void apply_aperiodicity_transform(Solver *solver) {
    if (solver->gain) {
        int32_t size = solver->model->size;
        double weight = APERIODICITY_WEIGHT;
        double last =
            weight * solver->value[size - 1] + (1 - weight) * solver->previous_value[size - 1];
        vector_combine(solver->context, size, weight, solver->value, 1 - weight,
                       solver->previous_value, -last);
    }
}

static mdp_code step_value_iteration(Solver *solver) {
    vector_swap(&solver->value, &solver->backed_up);
    apply_aperiodicity_transform(solver);
    return MDP_OK;
}

static mdp_code step_gauss_seidel(Solver *solver) {
    const mdp_model model = *solver->model;
    double *value = solver->value;
    double discount = solver->discount;
    size_t work = (size_t)model.transitions / (size_t)model.size + 1;
    for (int32_t state = 0; state < model.size; state++) {
        RETURN_IF_ERROR(poll_cancellation(solver->context, state, work));
        double gain = solver->gain ? solver->gain[state] : 0;
        value[state] = back_up_state(&model, discount, value, solver->rounding, state,
                                     &solver->policy[state]) -
                       gain;
    }
    apply_aperiodicity_transform(solver);
    return MDP_OK;
}

static mdp_code step_modified_policy_iteration(Solver *solver) {
    mdp_code code =
        solver_correct_value(solver, (StoppingCriterion){.sweep_count = MODIFIED_POLICY_SWEEPS});
    apply_aperiodicity_transform(solver);
    return code;
}

const Method VALUE_ITERATION = {.step = step_value_iteration, .only_sweeps = true};
const Method GAUSS_SEIDEL = {.step = step_gauss_seidel, .only_sweeps = true, .needs_rows = true};
const Method MODIFIED_POLICY_ITERATION = {.step = step_modified_policy_iteration,
                                          .only_sweeps = true};
