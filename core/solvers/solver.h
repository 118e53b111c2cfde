/* The state of one infinite-horizon solve, and the operations that criteria and methods share. */
#pragma once

#include "core/base/cycle_detector.h"
#include "core/bellman/policy_evaluation.h"
#include "core/solvers/monitor.h"

typedef struct Solver Solver;

/* Only the driver changes the phase, and only forward. */
typedef enum {
    PHASE_METHOD,           /* initialization, and the steps of the method */
    PHASE_POLICY_ITERATION, /* each step evaluates the policy exactly */
    PHASE_REFINEMENT, /* the same in extended precision, for local accuracy and ambiguous ties */
    PHASE_FINISHED,
} SolverPhase;

typedef enum {
    STEP_CONTINUE,
    STEP_NEEDS_REFINEMENT,
    STEP_CONVERGED,
    STEP_PRECISION_LIMIT
} StepStatus;

typedef struct {
    /* Sets the initial value and policy, and computes their residual. */
    mdp_code (*initialize)(Solver *solver);
    /* Sets `value` to that of `policy`, up to rounding. */
    mdp_code (*evaluate_policy)(Solver *solver);
    /* Backs up `value`, improves `policy`, and sets `residual` and `error_bound`. */
    void (*compute_residual)(Solver *solver);
    /* Called after each iteration, with *status set to STEP_CONTINUE. */
    mdp_code (*check_convergence)(Solver *solver, StepStatus *status);
    /* Optional: sets the final value and bound, whether or not the solver converged. */
    void (*finalize)(Solver *solver);
    /* Switches `policy` to the first tied actions, as far as they attain the value. */
    mdp_code (*break_ties)(Solver *solver);
    bool has_gain, needs_rows;
} Criterion;

typedef struct {
    /* Updates `value`, which stays valid even if the step is stopped, and may overwrite
     * `backed_up`. It is nullptr for policy iteration, which is the driver's second phase. */
    mdp_code (*step)(Solver *solver);
    bool (*is_finished)(const Solver *solver); /* optional: policy iteration should take over */
    void (*release)(Solver *solver);           /* optional */
    bool only_sweeps;                          /* it never evaluates a policy to convergence */
    bool needs_rows;
} Method;

struct Solver {
    const mdp_context *context;
    ProgressMonitor *monitor;
    BellmanOperator *bellman;
    const mdp_model *model; /* &bellman->model */
    const mdp_settings *settings;
    const Criterion *criterion;
    const Method *method;
    void *criterion_state, *method_state;
    mdp_error *error;
    Arena arena;
    PolicyEvaluator evaluator;
    double discount;

    SolverPhase phase;
    mdp_status status; /* valid in PHASE_FINISHED */
    int64_t iterations;
    size_t evaluation_work; /* of the latest evaluation in this phase, where that is tracked */
    double *value, *previous_value;
    double *gain; /* nullptr unless the criterion has one */
    int32_t *policy;
    ReductionStats value_change; /* of value - previous_value in the latest step */

    /* The results of the latest backup. */
    double *backed_up;
    ReductionStats change; /* of backed_up - value; `count` is the number of policy changes */
    double rounding, residual, error_bound;
    double *magnitude; /* of `value` if `has_magnitude`: see local_accuracy.h */
    bool has_magnitude;

    /* Stall and cycle detection. */
    double best_residual;
    int64_t best_iteration;
    CycleDetector cycle_detector;
};

/* Whether the latest step evaluated the policy exactly. */
static inline bool solver_is_value_exact(const Solver *solver) {
    return solver->phase == PHASE_POLICY_ITERATION || solver->phase == PHASE_REFINEMENT;
}

/* Imports the initial value, or starts from 0. The policy is the initial one, or else greedy. */
[[nodiscard]] mdp_code solver_import_start(Solver *solver);
/* Then evaluates the initial policy, if the method only sweeps and has no initial value. */
[[nodiscard]] mdp_code solver_prepare_sweeps(Solver *solver);
/* The part of Criterion.compute_residual that all criteria share. */
void solver_back_up(Solver *solver);
/* Runs up to `max_count` steps of value iteration, while each changes more than `min_changes`
 * actions. */
[[nodiscard]] mdp_code solver_repeat_backups(Solver *solver, double max_count, int64_t min_changes);
/* Criterion.evaluate_policy for a criterion under which every policy has a finite value. */
[[nodiscard]] mdp_code solver_evaluate_policy(Solver *solver);
/* Evaluates the policy inexactly, starting from the latest backup. */
[[nodiscard]] mdp_code solver_correct_value(Solver *solver, StoppingCriterion stopping);
TieTest solver_create_tie_test(const Solver *solver);
/* Criterion.break_ties for a criterion under which any tied actions attain the value. */
[[nodiscard]] mdp_code solver_break_ties(Solver *solver);

/* Whether `residual` has stayed above `factor` times its best for `max_stall_iterations`. */
bool solver_has_stalled(Solver *solver, double residual, double factor,
                        int64_t max_stall_iterations);
/* Whether the policy has occurred before. Call it once in each iteration. */
bool solver_detect_policy_cycle(Solver *solver);

/* The error to aim for, and the largest to accept if doubles cannot prove that. */
double get_target_tolerance(const mdp_settings *settings, double scale);
double get_accepted_tolerance(const mdp_settings *settings, double scale);
