/* Reference results for small models, by dense arithmetic that shares no code with the core.
 * Policies are evaluated in quadruple precision, and the results rounded to long double. Values are
 * maximized, and state index `states` is the end of the episode. */
#pragma once

#include "tests/unit/solvers/support/small_model.h"

typedef long double Real;
typedef float Quad [[gnu::mode(TF)]]; /* IEEE binary128; clang-tidy has no _Float128 */

typedef struct {
    int size;
    Quad reward[MAX_SMALL_SIZE];
    Quad probability[MAX_SMALL_SIZE][MAX_SMALL_SIZE];
} RewardProcess;

typedef struct {
    Real value[MAX_SMALL_SIZE];     /* under MDP_AVERAGE, the gain */
    bool unbounded[MAX_SMALL_SIZE]; /* `value` is -INFINITY, or a positive gain is reachable */
    bool has_positive_gain[MAX_SMALL_SIZE]; /* under MDP_TOTAL: recurrent, with positive gain */
    bool has_marginal_gain; /* under MDP_TOTAL: a class has nonzero rewards and a gain of about 0 */
    Real steps;             /* the maximum expected discounted steps until a closed class */
    /* Maxima over the states that the policy reaches from each state: of the absolute value and
     * reward, and of the expected discounted steps until a given state of a closed class. */
    Real local_scale[MAX_SMALL_SIZE], local_steps[MAX_SMALL_SIZE];
    Real scale; /* set by accuracy.c: the largest local_scale of a finite state, in any period */
} ReferenceValue;

/* The probability that `policy` takes `action`. */
Real oracle_get_action_probability(const SmallModel *small_model, const mdp_policy *policy,
                                   int period, int state, int action);
RewardProcess oracle_build_process(const SmallModel *small_model, const mdp_policy *policy,
                                   int period);
/* Not for MDP_FINITE. */
ReferenceValue oracle_evaluate(const RewardProcess *process, mdp_criterion criterion,
                               Real discount);
/* Enumerates all deterministic policies. The local maxima are over the optimal ones. */
ReferenceValue oracle_solve(const SmallModel *small_model, mdp_criterion criterion, Real discount);
/* The fraction of time in each state before the episode ends, from the distribution `start`. */
void oracle_compute_occupancy(const RewardProcess *process, Real discount, const double *start,
                              Real *share);
/* The infinity-norm condition number of I - discount * P, restricted to the `unknown` states. */
Real oracle_compute_condition(const RewardProcess *process, Real discount, const bool *unknown);
void oracle_find_recurrent_states(const RewardProcess *process, bool *recurrent);

/* An available action's expectation of `value`, and its Q. A terminal state takes any action. */
Real oracle_compute_expectation(const SmallModel *small_model, int state, int action,
                                const Real *value);
Real oracle_compute_q(const SmallModel *small_model, int state, int action, Real discount,
                      const Real *value);
Real oracle_backup(const SmallModel *small_model, int state, Real discount, const Real *value);
void oracle_find_greedy_actions(const SmallModel *small_model, Real discount, const Real *value,
                                int32_t *actions);
Real oracle_backup_policy(const RewardProcess *process, int state, Real discount,
                          const Real *value);
/* Converts a public array to the oracle's sign and length. */
void oracle_import(const SmallModel *small_model, const double *input, Real *value);
Real compute_max_norm(int count, const Real *value);
