/* When a method that iterates over all states leaves the rest to the decomposition. At discount 1 a
 * small residual proves nothing, so sweeps never finish by themselves. */
#pragma once

#include "core/solvers/solver.h"

/* The driver ends with MDP_PRECISION_LIMIT, and solve_undiscounted continues from its policy. */
constexpr StepStatus STEP_HAND_OVER = STEP_PRECISION_LIMIT;

/* The decomposition copies and traverses every transition several times, which costs more than
 * policy iteration on the operator if each state has many. */
static inline bool has_wide_states(const mdp_model *model) {
    return model->transitions >= (int64_t)MIN_WIDE_STATE_NONZEROS * model->size;
}

/* Whether sweeps are near their limit or have stalled, or policy iteration has nothing left to gain
 * but rounding. `scale` is the magnitude that the default tolerance is relative to. */
static inline bool should_hand_over(Solver *solver, double scale) {
    if (solver_is_value_exact(solver)) {
        bool is_slow =
            solver->settings->method == MDP_AUTO && solver->iterations >= MAX_WIDE_ITERATIONS;
        return solver->change.count == 0 || is_slow ||
               solver->residual < HANDOVER_ROUNDING_FACTOR * solver->rounding ||
               solver_detect_policy_cycle(solver);
    }
    double target = max_double(get_target_tolerance(solver->settings, scale), solver->rounding);
    bool is_near = solver->residual <= target || solver->change.max_abs_reward == 0;
    return (is_near && solver->settings->theta == 0) ||
           solver_has_stalled(solver, solver->residual, 0.5, MAX_SWEEPS_PER_HALVING);
}
