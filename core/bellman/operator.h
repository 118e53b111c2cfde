/* The Bellman operator: (T v)(s) = max over actions of reward + discount * expected v.
 *
 * Solvers see a model only through this interface. A value has `model.size` elements and is
 * maximized. A policy has one int32_t for each state, whose meaning is private to the
 * implementation: in the explicit one it is a pair. Each method covers all states and splits them
 * into blocks itself, so its kernel is inlined. Results must not depend on the thread count. */
#pragma once

#include "core/base/parallel_range.h"
#include "core/bellman/sampler.h"
#include "core/linalg/linear_operator.h"

typedef struct BellmanOperator BellmanOperator;

/* Decides which actions are tied with the best. Valid until the operator's next backup. An action
 * is tied if its gap is at most rounding + uncertainty * (L1 distance of the two rows, at most 2).
 */
typedef struct {
    BellmanOperator *bellman;
    const double *value, *backed_up; /* the input and output of the latest backup */
    double rounding;                 /* the rounding error of any Q value */
    double uncertainty; /* the effect of the error in `value` on a discounted expectation */
    /* If `magnitude` is set, the explicit operator narrows both to the rows being compared. */
    const double *magnitude; /* [size] of `value`: see local_accuracy.h */
    double unsolved;         /* the error of `value` beyond rounding */
    double tolerance;        /* as in mdp_settings */
    double horizon;          /* the number of steps over which a gap is lost; 0 for no limit */
} TieTest;

typedef struct {
    /* Writes T value to `backed_up`, and switches `policy` to a greedy action wherever that gains
     * more than `margin`, or optionally a smaller local one. Returns the statistics of backed_up -
     * value, with the number of switches in `count` and the new policy's `max_abs_reward`. */
    ReductionStats (*back_up)(BellmanOperator *bellman, const double *value, double margin,
                              int32_t *policy, double *backed_up);
    /* Optional: a faster reset_policy and back_up for the first backup, of a zero vector. */
    ReductionStats (*back_up_zero)(BellmanOperator *bellman, const double *zeros, int32_t *policy,
                                   double *backed_up);
    /* Writes reward + discount * P value - value under `policy`. Statistics as in back_up. */
    ReductionStats (*compute_policy_residual)(BellmanOperator *bellman, const int32_t *policy,
                                              const double *value, double *residual);
    /* Creates the undiscounted transition matrix P of `policy`. It is valid while `arena` and
     * `policy` are, and until the next call. */
    mdp_code (*create_policy_operator)(BellmanOperator *bellman, Arena *arena,
                                       const int32_t *policy, LinearOperator *transitions);
    /* Switches a greedy `policy` to the first tied action of each state. Returns the switch count.
     */
    int64_t (*break_ties)(const TieTest *ties, int32_t *policy);
    /* Optional: allocates and fills result->q and result->optimal, as `include` requests.
     * `policy` is greedy. `gain`, unless nullptr, is subtracted from each Q value. */
    mdp_code (*export_action_values)(const TieTest *ties, const int32_t *policy, const double *gain,
                                     unsigned include, mdp_result *result);
    /* Sets `policy` to the first available action of each state. */
    void (*reset_policy)(const BellmanOperator *bellman, int32_t *policy);
    /* Converts from and to actions[model.states]. `field` names the array in errors. */
    mdp_code (*import_policy)(const BellmanOperator *bellman, const int32_t *actions,
                              const char *field, int32_t *policy, mdp_error *error);
    void (*export_policy)(const BellmanOperator *bellman, const int32_t *policy, int32_t *actions);
    void (*destroy)(BellmanOperator *bellman);
    /* Optional: creates a sampler that is valid while `arena` and the model are. */
    mdp_code (*create_sampler)(const BellmanOperator *bellman, Arena *arena,
                               const TransitionSampler **sampler);
} BellmanMethods;

/* An implementation embeds this as its first member. */
struct BellmanOperator {
    const BellmanMethods *methods;
    const mdp_context *context;
    /* `states`, `size`, `actions` and `sense` are always set. The arrays are borrowed, and are
     * nullptr if the operator has no rows. */
    mdp_model model;
    double discount;
    size_t work;            /* of one backup */
    int32_t rounding_count; /* the most roundings of any term of T value - value, inputs included */
};

/* Factorization, graph analysis, in-place sweeps and the linear program need rows. */
static inline bool bellman_has_rows(const BellmanOperator *bellman) {
    return bellman->model.first_pair != nullptr;
}

/* Bounds the rounding error of T value - value, if no value or result exceeds `max_abs_value`. */
double bellman_bound_rounding(const BellmanOperator *bellman, double max_abs_value);

/* Bounds the distance from the fixed point of a value with this residual. NAN at discount 1. */
double compute_discounted_bound(double discount, double residual);

/* `change` is the result of the backup. `error_bound` may be NAN, or 0 to treat `value` as exact.
 */
TieTest bellman_create_tie_test(BellmanOperator *bellman, const double *value,
                                const double *backed_up, const ReductionStats *change,
                                double residual, double error_bound);

/* The largest gap that counts as a tie between rows that have nothing in common. */
static inline double bellman_get_max_tie_gap(const TieTest *ties) {
    return ties->rounding + 2 * ties->uncertainty;
}

/* Narrows `ties` so that taking tied actions for `horizon` steps loses at most the tolerance. */
void tie_test_limit_loss(TieTest *ties, double tolerance, double scale, double horizon);

/* Returns `tolerance` or, if it is 0, the default for values of magnitude `scale`. */
static inline double resolve_tolerance(double tolerance, double scale) {
    return tolerance > 0 ? tolerance : 1e-8 * min_double(1, scale);
}

/* Calls export_action_values if `include` requests them and the operator has it. */
[[nodiscard]] mdp_code bellman_export_action_values(const TieTest *ties, const int32_t *policy,
                                                    const double *gain, unsigned include,
                                                    mdp_result *result);

/* Returns the actions of `policy` in a new array, or nullptr on allocation failure. */
int32_t *bellman_export_policy(const BellmanOperator *bellman, const int32_t *policy);

/* Destroys *bellman unless it is nullptr, and sets it to nullptr. */
void bellman_destroy(BellmanOperator **bellman);
#define SCOPED_BELLMAN [[gnu::cleanup(bellman_destroy)]] BellmanOperator
