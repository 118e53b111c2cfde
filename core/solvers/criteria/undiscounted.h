/* Runs the total and average criteria on an operator with rows. */
#pragma once

#include "core/solvers/solver.h"

/* MDP_AUTO and MDP_DIRECT solve by decomposition alone, which counts as one iteration. Any other
 * method iterates first, as they do on wide states under the average criterion. The caller frees
 * `result`, even on failure. */
[[nodiscard]] mdp_code solve_undiscounted(ProgressMonitor *monitor, BellmanOperator *bellman,
                                          mdp_criterion criterion, const Method *method,
                                          mdp_result *result, mdp_error *error);
