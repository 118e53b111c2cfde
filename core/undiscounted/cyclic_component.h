/* Total reward in one strongly connected component of several states, given its exits' values. */
#pragma once

#include "core/undiscounted/problem.h"

typedef struct {
    const UndiscountedProblem *problem;
    const Estimate *stop_value; /* as for solve_total */
    UndiscountedSolution *solution;
    SubmodelSource source;
    bool has_unbounded_state; /* among those solved so far */
} TotalSolver;

static inline const Estimate *total_solver_get_stop_value(const TotalSolver *solver,
                                                          int32_t state) {
    static const Estimate ZERO = {};
    return solver->stop_value ? &solver->stop_value[state] : &ZERO;
}

/* No exit may have a value of plus infinity. */
[[nodiscard]] mdp_code solve_cyclic_component(TotalSolver *solver, const int32_t *states,
                                              int32_t count);
