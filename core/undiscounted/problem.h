/* An undiscounted problem and its solution, in the core's terms: maximized, with a policy of pairs.
 */
#pragma once

#include "core/graph/components.h"
#include "core/undiscounted/component/certificate.h"

typedef struct {
    const mdp_context *context;
    const mdp_model *model;        /* a reward of minus infinity makes a pair unavailable */
    const Components *components;  /* of the states, under all pairs */
    const int32_t *initial_policy; /* [size] or nullptr; it affects only the time */
    double tolerance;              /* for the errors, or 0 if there is none */
    /* Selects the first of tied pairs. Otherwise any optimal pair will do, and the deficits mean
     * nothing. */
    bool breaks_ties;
} UndiscountedProblem;

typedef struct {
    Estimate *value; /* [size] the total reward, or the bias */
    int32_t *policy; /* [size] */
    Accuracy accuracy;
    bool has_infinite_state;
    int32_t overflow_state; /* with ACCURACY_OVERFLOW */
    /* Under the average criterion; otherwise nullptr. */
    Estimate *gain;       /* [size] */
    bool *conserves_gain; /* by pair: whether its successors' mean gain is tied with its state's */
} UndiscountedSolution;

/* Sets `value` to 0 and `policy` to the first pairs. Sets `arena->failed` on allocation failure. */
UndiscountedSolution solution_create(Arena *arena, const mdp_model *model);

static inline void solution_limit_accuracy(UndiscountedSolution *solution, Accuracy accuracy,
                                           int32_t state) {
    if (accuracy > solution->accuracy) {
        solution->accuracy = accuracy;
        solution->overflow_state = state;
    }
}

static inline Successors get_successors(const mdp_model *model, int32_t state, int32_t pair,
                                        const Estimate *estimates) {
    return (Successors){&model->rows, model->row[pair], state, 0, estimates};
}

/* Whether `pair` is as good as the best of `state`, as far as the errors of the solution tell. */
bool solution_is_pair_tied(const UndiscountedSolution *solution, const mdp_model *model,
                           int32_t state, int32_t pair);

static inline double get_max_deficit(const UndiscountedProblem *problem) {
    return problem->tolerance > 0 ? problem->tolerance : INFINITY;
}

/* How far below `estimate` the value of a policy that takes tied pairs may be. */
static inline double get_allowed_deficit(const UndiscountedProblem *problem,
                                         const Estimate *estimate) {
    double slack = TIED_POLICY_RELATIVE_DEFICIT * fabs(estimate->value.high);
    return min_double(4 * (estimate->error + estimate_get_tie_width(estimate)) + slack,
                      get_max_deficit(problem));
}

/* Sets the evaluation's policy to the problem's initial one wherever `submodel` has that pair.
 * `source` is the submodel that it was collapsed from, or nullptr. */
void apply_initial_policy(const UndiscountedProblem *problem, const int32_t *states,
                          const Submodel *source, PolicyEvaluation *evaluation);
