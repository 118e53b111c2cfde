/* Backward induction over a finite horizon. */
#pragma once

#include "core/solvers/monitor.h"

/* What backward induction keeps of the periods after the first. A zeroed one keeps every state. */
typedef struct {
    const int32_t *states; /* [count] the columns of the result's arrays by period */
    int32_t count;
    double *next_value, *next_magnitude; /* optional: [states + 1] receive those of period 1 */
} PeriodSelection;

typedef struct {
    const mdp_model *final_model; /* as in BellmanOperator, with its `terminal_value` */
    int32_t horizon;
    bool exports_policies; /* fills result->policy_by_period */
    /* Called for each period, from the last. Points *bellman at the period's operator, which it
     * owns, and sets *is_new unless that is the operator of the previous call. */
    mdp_code (*get_operator)(void *state, int32_t period, BellmanOperator **bellman, bool *is_new,
                             mdp_error *error);
    void *state;
    PeriodSelection selection;
    /* Optional: [states], which get_operator sets for its period. These states get the value
     * -INFINITY, and the operator of the period before must avoid them. */
    const bool *is_infinite;
} FiniteProblem;

/* The caller frees `result`, even on failure. */
[[nodiscard]] mdp_code finite_run(ProgressMonitor *monitor, const FiniteProblem *problem,
                                  mdp_result *result, mdp_error *error);
