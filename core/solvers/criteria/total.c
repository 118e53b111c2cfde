/* Total reward, for the methods that iterate over all states. They start from a proper policy (see
 * proper_policy.h). The decomposition finishes, proves the result and finds infinite values. */
#include "core/base/error.h"
#include "core/graph/proper_policy.h"
#include "core/graph/state_classes.h"
#include "core/solvers/criteria/criteria.h"
#include "core/solvers/criteria/handover.h"

typedef struct {
    StateClass *classes; /* under the policy */
    int32_t improper_count;
} TotalState;

static mdp_code classify_policy(const Solver *solver) {
    TotalState *total = solver->criterion_state;
    return classify_states(solver->context, solver->model, solver->policy, nullptr, 0,
                           total->classes, &total->improper_count);
}

static mdp_code evaluate_policy(Solver *solver) {
    const TotalState *total = solver->criterion_state;
    for (int32_t state = 0; state < solver->model->size; state++) {
        solver->value[state] =
            total->classes[state] == STATE_ZERO_REWARD_RECURRENT ? 0 : solver->value[state];
    }
    return solver_evaluate_policy(solver);
}

/* The caller's start is kept wherever it is proper. Without a proper policy it returns
 * MDP_UNBOUNDED_VALUE and adds no error. */
static mdp_code select_proper_start(Solver *solver) {
    const TotalState *total = solver->criterion_state;
    const mdp_model *model = solver->model;
    SCOPED_ARENA arena = {.context = solver->context};
    int32_t *proper_policy = ARENA_ARRAY(&arena, int32_t, model->size);
    bool *is_zero_recurrent = ARENA_ARRAY(&arena, bool, model->size);
    RETURN_IF_ERROR(arena_get_status(&arena));
    RETURN_IF_ERROR(find_proper_policy(solver->context, model, proper_policy, is_zero_recurrent));
    bool has_start = solver->settings->initial_policy || solver->settings->initial_value;
    RETURN_IF_ERROR(has_start ? classify_policy(solver) : MDP_OK);
    for (int32_t state = 0; state < model->size; state++) {
        if (proper_policy[state] == MDP_NONE) {
            return MDP_UNBOUNDED_VALUE;
        }
        if (!has_start || total->classes[state] >= STATE_IMPROPER_TRANSIENT) {
            solver->policy[state] = proper_policy[state];
        }
        solver->value[state] = is_zero_recurrent[state] ? 0 : solver->value[state];
    }
    return classify_policy(solver);
}

static mdp_code initialize_solver(Solver *solver) {
    TotalState *total = solver->criterion_state = ARENA_ZEROS(&solver->arena, TotalState, 1);
    StateClass *classes = ARENA_ARRAY(&solver->arena, StateClass, solver->model->size);
    RETURN_IF_ERROR(arena_get_status(&solver->arena));
    total->classes = classes;
    RETURN_IF_ERROR(solver_import_start(solver));
    RETURN_IF_ERROR(select_proper_start(solver));
    if (solver->method->only_sweeps) { /* they converge from the value of a proper policy */
        RETURN_IF_ERROR(model_has_choices(solver->model) ? evaluate_policy(solver) : MDP_OK);
        solver_back_up(solver);
    }
    return MDP_OK;
}

static mdp_code check_convergence(Solver *solver, StepStatus *status) {
    const TotalState *total = solver->criterion_state;
    double theta = solver->settings->theta;
    if (theta > 0) { /* sweeps of one proper policy, which converge */
        bool meets_theta =
            reduction_get_norm(&solver->value_change) <= max_double(theta, solver->rounding);
        *status = meets_theta ? STEP_CONVERGED : STEP_CONTINUE;
        return MDP_OK;
    }
    RETURN_IF_ERROR(solver_is_value_exact(solver) ? classify_policy(solver) : MDP_OK);
    double scale = max_double(solver->change.max_abs_value, solver->change.max_abs_reward);
    if (total->improper_count > 0 || should_hand_over(solver, scale)) {
        *status = STEP_HAND_OVER;
    }
    return MDP_OK;
}

/* Tied pairs can form a cycle that never collects the value. */
static mdp_code keep_policy(Solver *) {
    return MDP_OK;
}

const Criterion TOTAL_CRITERION = {initialize_solver, evaluate_policy, solver_back_up,
                                   check_convergence, nullptr,         keep_policy,
                                   .needs_rows = true};
