#include "core/bellman/operator.h"

#include <float.h>

double bellman_bound_rounding(const BellmanOperator *bellman, double max_abs_value) {
    return bellman->rounding_count * (DBL_EPSILON / 2) * max_abs_value;
}

double compute_discounted_bound(double discount, double residual) {
    return discount < 1 ? residual / (1 - discount) * (1 + 4 * DBL_EPSILON) : NAN;
}

/* A value that is exact up to rounding is far more accurate than its proven bound, which diverges
 * as the discount approaches 1. The driver refines the value if that makes a tie ambiguous. */
TieTest bellman_create_tie_test(BellmanOperator *bellman, const double *value,
                                const double *backed_up, const ReductionStats *change,
                                double residual, double error_bound) {
    double discount = bellman->discount;
    double rounding =
        bellman_bound_rounding(bellman, change->max_abs_value + reduction_get_norm(change));
    double unsolved =
        residual > rounding ? (residual + rounding) / (discount < 1 ? 1 - discount : 1) : 0;
    double error = min_double(unsolved + TIE_ROUNDING_FACTOR * rounding, error_bound);
    return (TieTest){bellman, value, backed_up, rounding, discount * error, .unsolved = unsolved};
}

void tie_test_limit_loss(TieTest *ties, double tolerance, double scale, double horizon) {
    double max_gap = resolve_tolerance(tolerance, scale) / horizon;
    ties->uncertainty = min_double(ties->uncertainty, max_double(0, max_gap - ties->rounding) / 2);
    ties->tolerance = tolerance;
    ties->horizon = horizon;
}

mdp_code bellman_export_action_values(const TieTest *ties, const int32_t *policy,
                                      const double *gain, unsigned include, mdp_result *result) {
    const BellmanMethods *methods = ties->bellman->methods;
    return methods->export_action_values && include & (MDP_INCLUDE_Q | MDP_INCLUDE_OPTIMAL_ACTIONS)
               ? methods->export_action_values(ties, policy, gain, include, result)
               : MDP_OK;
}

int32_t *bellman_export_policy(const BellmanOperator *bellman, const int32_t *policy) {
    int32_t *actions =
        mdp_allocate(bellman->context, (size_t)bellman->model.states, sizeof *actions);
    if (actions) {
        bellman->methods->export_policy(bellman, policy, actions);
    }
    return actions;
}

void bellman_destroy(BellmanOperator **bellman) {
    if (*bellman) {
        (*bellman)->methods->destroy(*bellman);
        *bellman = nullptr;
    }
}
