/* Policy evaluation on a submodel, by iterative refinement in double-double. */
#pragma once

#include "core/undiscounted/component/submodel.h"
#include "core/undiscounted/linear/chain_system.h"

/* Which equation to solve, and how well. The margin of a pair is the rounding error of its
 * advantage, plus a slack. Rewards are shifted by `shift` margins, and residuals of two margins are
 * accepted. So with a shift beyond 3 or -3, the exact advantage has the opposite sign. */
typedef struct {
    double shift;
    double slack;   /* as a fraction of the values in the row */
    bool is_coarse; /* the slack is so wide that double precision suffices */
} Precision;

static const Precision COARSE_PRECISION = {.slack = 0x1p-42, .is_coarse = true};
static const Precision NOMINAL_PRECISION = {};

static inline Precision get_upper_precision(double slack) {
    return (Precision){.shift = 8, .slack = slack};
}

static inline Precision get_lower_precision(double slack) {
    return (Precision){.shift = -8, .slack = slack};
}

typedef struct {
    Arena arena;
    const Submodel *submodel;
    int32_t *policy;     /* by node; MDP_NONE keeps the node's value fixed */
    int32_t *order;      /* all nodes, successors mostly first */
    DoubleDouble *value; /* [size] */
    /* Under the average criterion: the gain, and a recurrent node whose bias stays fixed. */
    DoubleDouble gain;
    int32_t reference; /* MDP_NONE under the total criterion */
    double slack;      /* of the latest proof */

    ChainSystem system;
    int32_t *chain_row;         /* [size] the rows of `system` */
    int32_t *factorized_policy; /* by node: the policy that was factorized last */
    bool is_factorized;
    int64_t max_krylov_iterations;
    double *residual, *correction; /* [size] */
    double *steps;                 /* [size] the expected steps to the reference or the boundary */
} PolicyEvaluation;

/* The values start at 0 and the policy at MDP_NONE. Free it even on failure. */
[[nodiscard]] mdp_code evaluation_create(const mdp_context *context, const Submodel *submodel,
                                         PolicyEvaluation *evaluation);
void evaluation_free(PolicyEvaluation *evaluation);
#define SCOPED_EVALUATION [[gnu::cleanup(evaluation_free)]] PolicyEvaluation

/* Searches for a first policy under the total criterion, which later ones can revert to. */
[[nodiscard]] mdp_code evaluation_search_start(PolicyEvaluation *evaluation, bool *is_proper);

/* Whether `policy` equals `factorized_policy`. */
bool evaluation_is_unchanged(const PolicyEvaluation *evaluation);

/* Finds the components of the policy's chain, and counts its recurrent classes. */
[[nodiscard]] mdp_code evaluation_analyze(PolicyEvaluation *evaluation, int32_t *class_count);

/* After that, factorizes the chain with the value of each of `fixed_nodes` fixed. These must
 * include a node of each recurrent class. */
[[nodiscard]] mdp_code evaluation_factorize(PolicyEvaluation *evaluation,
                                            const int32_t *fixed_nodes, int32_t fixed_count);

/* Sums `b` over the steps until a fixed or boundary node is reached. A Krylov method stops at
 * a residual of `tolerance` times `b`, or as low as it can reach. */
[[nodiscard]] mdp_code evaluation_accumulate(PolicyEvaluation *evaluation, const double *b,
                                             double tolerance, double *sums);
/* The same for a `b` of ones, into `steps`. Overwrites `residual`. */
[[nodiscard]] mdp_code evaluation_count_steps(PolicyEvaluation *evaluation, double tolerance);
/* Roughly the same without self-loops, and the largest of those counts. */
[[nodiscard]] mdp_code evaluation_count_moves(PolicyEvaluation *evaluation, double *max_moves);

/* Given those sums of `b` and the steps, the mean of `b` in the recurrent class of a fixed node. */
double evaluation_compute_mean(const PolicyEvaluation *evaluation, int32_t node, const double *b,
                               const double *sums);

/* Corrects the value and the gain for the factorized policy. Under the average criterion it needs
 * `steps`. Sets *is_accurate if every residual is within two margins. */
[[nodiscard]] mdp_code evaluation_refine(PolicyEvaluation *evaluation, Precision precision,
                                         bool *is_accurate);

/* Sets the policy to MDP_NONE wherever the analyzed chain can reach a node where it is. */
void evaluation_clear_predecessors(PolicyEvaluation *evaluation);

typedef enum { BOUNDARY_VALUE, BOUNDARY_UPPER, BOUNDARY_LOWER, BOUNDARY_POLICY } BoundaryKind;

/* Sets the boundary nodes to their values, their bounds, or what the selected policy attains. */
void evaluation_set_boundary(PolicyEvaluation *evaluation, BoundaryKind kind);

/* An advantage with its shift applied. */
typedef struct {
    double value, margin, mass;
} Score;

static inline Score evaluation_score_pair(const PolicyEvaluation *evaluation, Precision precision,
                                          int32_t node, int32_t pair) {
    const Submodel *submodel = evaluation->submodel;
    DoubleDouble own = evaluation->value[node];
    Advantage advantage =
        submodel_compute_advantage(submodel, node, pair, evaluation->value, evaluation->gain);
    double margin =
        advantage_bound_rounding(&advantage, row_get_length(&submodel->rows, pair), own) +
        precision.slack * (advantage.magnitude + advantage.mass * fabs(own.high));
    return (Score){advantage.value + precision.shift * margin, margin, advantage.mass};
}
