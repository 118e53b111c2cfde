/* Solves a total-reward or average-reward problem by decomposition, and exports the solution. */
#pragma once

#include "core/undiscounted/problem.h"

typedef struct {
    Arena arena;
    const mdp_model *model;
    mdp_model solved_model; /* `model`, or its split form; the solution is indexed by its states */
    UndiscountedSolution solution;
    /* The solution in doubles, with the bias relative to the last state. Minus infinity marks a
     * state from which every policy loses without limit. */
    double *value, *gain; /* [solved_model.size]; `gain` only under the average criterion */
    double residual;
    double error;     /* of any finite value or gain; three times this bounds the policy's loss */
    double scale;     /* the largest finite value or gain, or reward of the policy */
    bool is_complete; /* false if it was stopped */
} Decomposition;

/* `initial_policy` holds pairs and may be nullptr. `tolerance` is 0 if there is none. If it is
 * stopped with a partial solution it returns MDP_OK. Free `decomposition->arena` on every path. */
[[nodiscard]] mdp_code decomposition_solve(Decomposition *decomposition, mdp_criterion criterion,
                                           const int32_t *initial_policy, double tolerance,
                                           mdp_error *error);

/* Allocates and fills the arrays of `result`, with those that `include` requests. */
[[nodiscard]] mdp_code decomposition_export(const Decomposition *decomposition, unsigned include,
                                            mdp_result *result);
