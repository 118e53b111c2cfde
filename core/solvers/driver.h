/* The one loop of every infinite-horizon method. It owns the phase, the limits and the result. */
#pragma once

#include "core/solvers/solver.h"

/* `bellman` must use monitor->context. The caller frees `result`, even on failure. */
[[nodiscard]] mdp_code solver_run(ProgressMonitor *monitor, BellmanOperator *bellman,
                                  const Criterion *criterion, const Method *method,
                                  mdp_result *result, mdp_error *error);
