/* libmdp: solves Markov decision processes and bounds the error of each solution.
 *
 * Build a model, describe a problem over it, call a task, free the result. States and actions are
 * indices from 0. Every call is thread-safe, and one model may serve many calls at once. */
#ifndef MDP_H
#define MDP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define MDP_VERSION "1.0.0"
#define MDP_MUST_CHECK __attribute__((warn_unused_result))

enum {
    MDP_NONE = -1, /* no index; also the action of a terminal state */
    MDP_END = -1,  /* as a successor: the episode ends */
    MDP_MAX_FAULTS = 20,
};

/* ---- Context: the resources of a call. A zeroed one is serial, unlimited and silent. ---- */

/* Limits memory. It must outlive every allocation made under it, and be thread-safe. */
typedef struct mdp_budget {
    bool (*reserve)(struct mdp_budget *budget, size_t bytes);
    void (*release)(struct mdp_budget *budget, size_t bytes);
} mdp_budget;

typedef struct {
    int64_t iteration; /* from 1 */
    double residual;
    double error_bound; /* NAN where none is known */
    double value_change;
    int64_t policy_changes;
    double seconds;
    double *value;   /* [states] the unshifted iterate, with MDP_INCLUDE_TRACE_VALUES; else NULL */
    int32_t *policy; /* [states] likewise */
} mdp_trace_entry;

typedef void mdp_block_function(void *argument, size_t block);

typedef struct {
    void *user; /* passed to the callbacks, which only the calling thread invokes */
    /* Runs blocks 0..blocks-1 once each, in any order on any threads, and then returns. */
    void (*parallel_for)(void *user, size_t blocks, mdp_block_function *run, void *argument);
    /* Polled often. `work` estimates the array elements accessed since the last poll. */
    bool (*should_stop)(void *user, size_t work);
    void (*progress)(void *user, const mdp_trace_entry *entry);
    mdp_budget *budget;
} mdp_context;

/* Allocates count * size uninitialized bytes; NULL on overflow or if the budget is exceeded. */
MDP_MUST_CHECK void *mdp_allocate(const mdp_context *context, size_t count, size_t size);
/* Like realloc: on NULL the old block is untouched. */
MDP_MUST_CHECK void *mdp_resize(const mdp_context *context, void *block, size_t count, size_t size);
void mdp_free(void *block);
/* The context's parallel_for and should_stop, or their defaults. */
void mdp_parallel_for(const mdp_context *context, size_t blocks, mdp_block_function *run,
                      void *argument);
bool mdp_should_stop(const mdp_context *context, size_t work);
/* Seconds on a monotonic clock. */
double mdp_now(void);
/* Call once before any thread starts. False if the installed BLAS is unsafe under threads (errno is
 * ENOTSUP), or its work buffer does not fit the limit on address space (ENOMEM). */
MDP_MUST_CHECK bool mdp_initialize(void);

/* ---- Errors ---- */

typedef enum {
    MDP_OK,
    MDP_OUT_OF_MEMORY,
    MDP_STOPPED, /* cancelled or timed out before there was a result */
    MDP_TOO_LARGE,
    MDP_INVALID_ARGUMENT,
    MDP_SHAPE_MISMATCH,
    MDP_NEGATIVE_PROBABILITY,
    MDP_ROW_SUM,
    MDP_NOT_FINITE,
    MDP_NO_ACTION,
    MDP_DUPLICATE_PAIR,
    MDP_UNAVAILABLE_ACTION,
    MDP_UNBOUNDED_VALUE,
    MDP_INVALID_PROGRAM, /* this and the next three come from mdp_program.h */
    MDP_OUT_OF_RANGE,
    MDP_UNKNOWN_PARAMETER,
    MDP_MISSING_PARAMETER,
} mdp_code;

typedef struct {
    mdp_code code;
    const char *message; /* static text: the cause, without the location */
    const char *field;   /* static text: the invalid member or argument, or NULL */
    int32_t state;       /* the location; each is MDP_NONE where it does not apply */
    int32_t action;
    int32_t pair;  /* in the caller's mdp_model_data */
    int32_t entry; /* index in `field` */
    int32_t next;  /* the successor at `entry`, for an error in a row */
    double found;  /* the invalid value, if it is a number */
} mdp_fault;

typedef struct {
    size_t count; /* all that were found; the first MDP_MAX_FAULTS are kept */
    mdp_fault faults[MDP_MAX_FAULTS];
} mdp_error;

/* ---- Models ---- */

/* Unvalidated input. Every array comes from mdp_allocate; those marked ? may be NULL. */
typedef struct {
    int32_t states, actions, pairs, rows;
    int32_t *pair_state;    /* [pairs] in any order */
    int32_t *pair_action;   /* [pairs] */
    int32_t *pair_row;      /* [pairs]? NULL: pair i has row i */
    double *reward;         /* [pairs]? the worst infinity makes a pair unavailable */
    bool *available;        /* [pairs]? */
    double *done;           /* [rows]? the probability that the row ends the episode */
    int32_t *row_start;     /* [rows + 1] */
    int32_t *next;          /* [row_start[rows]] in any order, with repeats */
    double *probability;    /* [row_start[rows]] */
    double *outcome_reward; /* [row_start[rows]]? added to `reward` */
    bool *outcome_done;     /* [row_start[rows]]? */
    bool *terminal;         /* [states]? */
    double *terminal_value; /* [states]? */
    bool minimize;
    bool normalize;
} mdp_model_data;

/* A matrix in compressed sparse row format. */
typedef struct {
    int32_t count;
    int32_t *start;      /* [count + 1] */
    int32_t *next;       /* [start[count]] */
    double *probability; /* [start[count]] */
} mdp_rows;

/* Read-only. Rewards are stored to be maximised: multiply by `sense` for the caller's sign.
 * If anything ends, `size` is states + 1 and index `states` is a hidden absorbing state with
 * reward 0. A terminal state pays its terminal value and moves there. Both have one
 * pair, whose action is MDP_NONE. A state whose rewards are all the worst infinity is stored as a
 * terminal state with reward -INFINITY. */
typedef struct {
    int32_t states, size, actions;
    double sense;           /* 1 or -1 */
    int32_t *first_pair;    /* [size + 1] every state has a pair; its actions ascend */
    int32_t *action;        /* [first_pair[size]] */
    double *reward;         /* [first_pair[size]] expected; exactly 0 if 0 within rounding */
    int32_t *row;           /* [first_pair[size]] pairs with equal rows may share one */
    mdp_rows rows;          /* successors strictly ascend; probabilities are > 0 and sum to 1 */
    int32_t longest_row;    /* the maximum row length */
    double *terminal_value; /* [size] or NULL for zeros */
    /* For sampling, where rewards came by outcome: row i is pair i's outcomes, unmerged. */
    mdp_rows outcomes;      /* count is 0 otherwise */
    double *outcome_reward; /* [outcomes.start[outcomes.count]] the whole reward of each */
    int64_t pairs, transitions, rows_normalized; /* as the caller would count them */
} mdp_model;

/* Takes ownership of and frees the arrays of `data`, whether or not it succeeds. */
MDP_MUST_CHECK mdp_code mdp_model_build(const mdp_context *context, mdp_model_data *data,
                                        mdp_model **model, mdp_error *error);
void mdp_model_data_free(mdp_model_data *data);
void mdp_model_free(mdp_model *model);
/* Whether probabilities with this sum form a distribution: the sum is within 1e-6 of 1. */
bool mdp_sums_to_one(double total);

/* The pair of a state and an action, or MDP_NONE if it is unavailable. */
int32_t mdp_model_pair(const mdp_model *model, int32_t state, int32_t action);

/* ---- Problems and settings ---- */

typedef enum { MDP_DISCOUNTED, MDP_TOTAL, MDP_FINITE, MDP_AVERAGE } mdp_criterion;

typedef struct {
    const mdp_model *const *models; /* one, or one for each period over the same states */
    int32_t model_count;            /* the last one gives the values at the horizon */
    mdp_criterion criterion;
    double discount; /* 1 under MDP_TOTAL and MDP_AVERAGE */
    int32_t horizon; /* under MDP_FINITE */
} mdp_problem;

/* Give one of the two arrays. Entries of terminal states are ignored. */
typedef struct {
    const int32_t *actions;      /* [periods][states] */
    const double *probabilities; /* [periods][states][actions] */
    int32_t periods;             /* 1, or the horizon */
} mdp_policy;

typedef enum {
    MDP_AUTO,
    MDP_POLICY_ITERATION,
    MDP_MODIFIED_POLICY_ITERATION,
    MDP_VALUE_ITERATION,
    MDP_GAUSS_SEIDEL,
    MDP_LINEAR_PROGRAM,
    MDP_BACKWARD_INDUCTION,
    MDP_INEXACT_POLICY_ITERATION, /* what MDP_AUTO runs on a discounted problem */
    MDP_DIRECT,                   /* this and the next three evaluate */
    MDP_ITERATIVE,
    MDP_IN_PLACE,
    MDP_TD0,
    MDP_Q_LEARNING,
} mdp_method;

bool mdp_method_serves(mdp_method method, mdp_criterion criterion);

enum {
    MDP_INCLUDE_Q = 1,
    MDP_INCLUDE_OPTIMAL_ACTIONS = 2,
    MDP_INCLUDE_POLICY_CHAIN = 4,
    MDP_INCLUDE_CONDITION = 8,
    MDP_INCLUDE_OCCUPANCY = 16,
    MDP_INCLUDE_TRACE_VALUES = 32,
    /* An infinitely bad state gets the worst infinity as its value and MDP_NONE as its action.
     * Without this, mdp_solve and mdp_evaluate reject a model that has one. */
    MDP_INCLUDE_INFINITE_STATES = 64,
};

enum { MDP_SIMULATED_STEPS = 100, MDP_SIMULATED_EPISODES = 1000 }; /* by default */

/* Zero means the default, or no limit, unless documented otherwise. A task rejects a negative, NaN
 * or out-of-range member with MDP_INVALID_ARGUMENT: `field` names it and `found` is its value. */
typedef struct {
    mdp_method method;
    double tolerance;
    double theta; /* sweeps that evaluate: stop once no value changes by more */
    int64_t max_iterations;
    double time_limit;
    int32_t trace_limit; /* 0 keeps no trace */
    unsigned include;
    const int32_t *initial_policy; /* [states] */
    const double *initial_value;   /* [states] */
    const double *start;           /* [states] a distribution; NULL is uniform */
    /* For sampling. */
    int64_t steps, episodes;
    uint64_t seed;
    double exploration;   /* the probability of a random action; 0 is greedy */
    double learning_rate; /* 0 is 1 / visits^0.7 */
} mdp_settings;

/* ---- Results, in the caller's sign. The matching free takes a zeroed struct too. ---- */

typedef enum {
    MDP_CONVERGED,
    MDP_ITERATION_LIMIT,
    MDP_TIME_LIMIT,
    MDP_PRECISION_LIMIT,
    MDP_CANCELLED,
} mdp_status;

/* Arrays that do not apply, or were not requested, are NULL. */
typedef struct {
    mdp_status status;
    mdp_method method; /* what ran */
    int64_t iterations;
    double residual;
    double error_bound;        /* NAN where none is known */
    double *value;             /* [states] NULL if a finite horizon was not finished */
    int32_t *policy;           /* [states] from mdp_evaluate, the improved policy */
    double *improvement;       /* [states] from mdp_evaluate: what that gains in one step, >= 0 */
    double *gain;              /* [states] */
    double *value_by_period;   /* [horizon + 1][states] */
    int32_t *policy_by_period; /* [horizon][states] */
    mdp_trace_entry *trace;    /* [trace_length] */
    int32_t trace_length;
    double *q;         /* by pair of the first model */
    bool *optimal;     /* by pair of the first model */
    mdp_model *chain;  /* the policy as a model with one pair for each state */
    double condition;  /* NAN unless requested; infinite if beyond double precision */
    double *occupancy; /* [states] */
} mdp_result;

typedef struct {
    double *backup;         /* [states] */
    int32_t *greedy_policy; /* [states] */
    double residual, span;
    double error_bound;     /* NAN at discount 1 */
    double policy_residual; /* NAN without a policy */
} mdp_verdict;

enum { MDP_QUANTILES = 5 }; /* 5, 25, 50, 75 and 95 per cent */

typedef struct {
    int32_t state, action, next; /* next is MDP_END if the episode ended */
    double reward;
} mdp_step;

typedef struct {
    double mean, std_error, expected, difference, difference_std_error;
    double quantiles[MDP_QUANTILES];
    mdp_step *path; /* [path_length] the start of the first episode */
    int32_t path_length;
} mdp_returns;

/* ---- Tasks. On failure `error` says why and there is nothing to free. ---- */

MDP_MUST_CHECK mdp_code mdp_solve(const mdp_context *context, const mdp_problem *problem,
                                  const mdp_settings *settings, mdp_result *result,
                                  mdp_error *error);
MDP_MUST_CHECK mdp_code mdp_evaluate(const mdp_context *context, const mdp_problem *problem,
                                     const mdp_policy *policy, const mdp_settings *settings,
                                     mdp_result *result, mdp_error *error);
/* The same, but a finite horizon keeps only states[count] in each period: `value_by_period` and
 * `policy_by_period` have `count` columns. If `states` is NULL, all states are kept. */
MDP_MUST_CHECK mdp_code mdp_solve_at(const mdp_context *context, const mdp_problem *problem,
                                     const mdp_settings *settings, const int32_t *states,
                                     int32_t count, mdp_result *result, mdp_error *error);
MDP_MUST_CHECK mdp_code mdp_evaluate_at(const mdp_context *context, const mdp_problem *problem,
                                        const mdp_policy *policy, const mdp_settings *settings,
                                        const int32_t *states, int32_t count, mdp_result *result,
                                        mdp_error *error);
/* Q-learning, under MDP_DISCOUNTED or MDP_TOTAL. Always fills `q`. */
MDP_MUST_CHECK mdp_code mdp_learn(const mdp_context *context, const mdp_problem *problem,
                                  const mdp_settings *settings, mdp_result *result,
                                  mdp_error *error);
void mdp_result_free(mdp_result *result);

/* Validates `policy` without evaluating it. Each error's `entry` is the period. */
MDP_MUST_CHECK mdp_code mdp_policy_check(const mdp_context *context, const mdp_problem *problem,
                                         const mdp_policy *policy, mdp_error *error);

/* One Bellman backup of value[states]. `policy` may be NULL. */
MDP_MUST_CHECK mdp_code mdp_verify(const mdp_context *context, const mdp_problem *problem,
                                   const double *value, const mdp_policy *policy,
                                   mdp_verdict *verdict, mdp_error *error);
void mdp_verdict_free(mdp_verdict *verdict);

/* Fills returns[count]. A policy with neither array picks uniformly among available actions. */
MDP_MUST_CHECK mdp_code mdp_simulate(const mdp_context *context, const mdp_problem *problem,
                                     const mdp_policy *policies, size_t count,
                                     const mdp_settings *settings, mdp_returns *returns,
                                     mdp_error *error);
void mdp_returns_free(mdp_returns *returns, size_t count);

#ifdef __cplusplus
}
#endif

#endif
