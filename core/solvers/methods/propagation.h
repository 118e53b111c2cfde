/* An improvement step moves a policy change by one transition. These heuristics move it further, in
 * models with rows and a large diameter. They affect the iteration count, but not the validity of
 * `error_bound`. */
#pragma once

#include "core/solvers/solver.h"

/* Start from a zeroed one. Its arrays are allocated in the solver's arena on first use. */
typedef struct {
    bool is_probed, is_diameter_large;
    mdp_rows predecessors;
    int32_t *queue; /* [size + 1] circular */
    bool *is_queued;
} Propagation;

typedef enum {
    PROPAGATION_SKIPPED, /* the model is unsuitable, and nothing changed */
    PROPAGATION_FINISHED,
    PROPAGATION_TRUNCATED, /* changes were still spreading at the work limit */
} PropagationStatus;

/* Replaces the value and policy by Dijkstra's estimate, starting from the absorbing states or, if
 * `from_value`, from the maxima of solver->previous_value. */
[[nodiscard]] mdp_code propagate_from_goals(Solver *solver, Propagation *propagation,
                                            bool from_value, PropagationStatus *status);

/* Backs up in place the states with the largest residuals, and then the predecessors of each state
 * that changes, for about `max_work`. Leaves `backed_up` stale. */
[[nodiscard]] mdp_code propagate_from_residuals(Solver *solver, Propagation *propagation,
                                                size_t max_work, PropagationStatus *status);
