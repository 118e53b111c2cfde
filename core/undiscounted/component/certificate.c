#include "core/undiscounted/component/certificate.h"

#include "core/undiscounted/component/plateaus.h"
#include "core/undiscounted/component/recurrent_classes.h"

#include <stdcountof.h>

/* A constant that bounds every value from above: the most that any pair yields on leaving the
 * submodel, provided that no pair which stays has a positive reward. Where the optimum equals it,
 * it saves proving a bound for tied policies that take astronomically long. */
static DoubleDouble compute_cap(const Submodel *submodel) {
    DoubleDouble cap = {-INFINITY, 0};
    for (int32_t pair = 0; pair < submodel->rows.count; pair++) {
        Estimate estimate;
        if (estimate_pair(submodel_get_exits(submodel, pair), submodel->reward[pair], &estimate)) {
            if (!estimate_is_finite(&estimate)) {
                return NO_CAP;
            }
            DoubleDouble upper = double_double_add(
                estimate.value, estimate.error + double_double_bound_rounding(estimate.value));
            cap = double_double_subtract(upper, cap) > 0 ? upper : cap;
        } else if (submodel->reward[pair] > 0) {
            return NO_CAP;
        }
    }
    return cap;
}

static double get_max_abs_value(const Proof *proof) {
    double max_value = 0;
    for (int32_t node = 0; node < proof->node_count; node++) {
        max_value = max_double(max_value, fabs(proof->result[node].value.high));
    }
    return max_value;
}

/* The error that a component may add for the sake of a faster proof. */
static double get_affordable_error(double scale, double tolerance) {
    return min_double(PROOF_RELATIVE_ERROR * scale, tolerance > 0 ? tolerance / 16 : INFINITY);
}

/* The error that a total-reward proof adds to those of the boundary, over the affordable one. */
static double get_error_ratio(const Proof *proof, double tolerance) {
    const Submodel *submodel = proof->evaluation->submodel;
    double inherited = 0;
    for (int32_t i = 0; i < submodel->size - submodel->node_count; i++) {
        inherited = max_double(inherited, submodel->boundary[i].error);
    }
    double added = 0;
    for (int32_t node = 0; node < proof->node_count; node++) {
        const Estimate *estimate = &proof->result[node];
        added = max_double(added, estimate->error - 16 * estimate->noise - inherited);
    }
    return added > 0 ? added / get_affordable_error(get_max_abs_value(proof), tolerance) : 0;
}

static mdp_code prove_with_slack(Proof *proof, double slack) {
    proof_restore(proof);
    RETURN_IF_ERROR(proof_find_upper_bound(proof, slack));
    RETURN_IF_ERROR(proof->outcome == ITERATION_STABLE ? proof_refine_values(proof, slack)
                                                       : MDP_OK);
    return proof->outcome == ITERATION_STABLE ? proof_set_errors(proof, slack, true) : MDP_OK;
}

/* Without a slack, a pair whose successors have equal values has almost no margin, and the search
 * for an upper bound follows the rounding of other rows through many tied policies. With one, the
 * bound grows by that fraction of the value at each step. So the slack starts at one rounding, and
 * shrinks if the steps are too many. */
static mdp_code prove_with_affordable_slack(Proof *proof, double tolerance) {
    double slack = DBL_EPSILON;
    RETURN_IF_ERROR(prove_with_slack(proof, slack));
    while (proof->outcome == ITERATION_STABLE && slack > 0) {
        double ratio = get_error_ratio(proof, tolerance);
        if (ratio <= 2) {
            break;
        }
        slack = slack == DBL_EPSILON ? slack / ratio : 0;
        RETURN_IF_ERROR(prove_with_slack(proof, slack));
    }
    return MDP_OK;
}

/* Improves the saved policy until no pair gains more than its rounding and `slack`. */
static mdp_code improve_precisely(Proof *proof, double slack) {
    proof_restore(proof);
    RETURN_IF_ERROR(
        iterate_policy(proof->evaluation, (Precision){.slack = slack}, NO_CAP, &proof->outcome));
    return proof->outcome == ITERATION_STABLE ? proof_refine_values(proof, 0) : MDP_OK;
}

/* Sets *is_proven if the bound is tight. A finer resolution costs more iterations. */
static mdp_code prove_by_merging(Proof *proof, double tolerance, bool *is_proven) {
    const double slacks[] = {COARSE_PRECISION.slack, 0x1p-56, 0x1p-72};
    for (size_t i = 0; i < countof(slacks) && !*is_proven; i++) {
        RETURN_IF_ERROR(improve_precisely(proof, slacks[i]));
        if (proof->outcome != ITERATION_STABLE) {
            return MDP_OK;
        }
        RETURN_IF_ERROR(find_upper_bound_by_merging(proof, PLATEAU_SLACK_RATIO * slacks[i]));
        if (proof->outcome == ITERATION_STABLE) {
            RETURN_IF_ERROR(proof_set_errors(proof, 0, true));
        }
        *is_proven = proof->outcome == ITERATION_STABLE &&
                     get_error_ratio(proof, tolerance) <= MAX_PLATEAU_ERROR_RATIO;
    }
    return MDP_OK;
}

/* The search for an upper bound follows improvements that are too small for the other searches. It
 * fails if they take too many steps, but elimination can still show where they lead. */
static mdp_code save_last_policy_if_better(Proof *proof) {
    PolicyEvaluation *evaluation = proof->evaluation;
    evaluation_set_boundary(evaluation, BOUNDARY_VALUE);
    if (!chain_system_is_direct(&evaluation->system)) {
        return MDP_OK;
    }
    RETURN_IF_ERROR(evaluate_policy(evaluation, COARSE_PRECISION, &proof->outcome));
    bool is_better = false;
    for (int32_t node = 0; node < proof->node_count; node++) {
        double saved = proof->result[node].value.high;
        is_better |= evaluation->value[node].high - saved > 0x1p-30 * fabs(saved);
    }
    if (is_better && proof->outcome == ITERATION_STABLE) {
        proof_save(proof);
    }
    return MDP_OK;
}

static bool has_ambiguous_pair(const PolicyEvaluation *evaluation) {
    const Submodel *submodel = evaluation->submodel;
    bool is_ambiguous = false;
    for (int32_t pair = 0; pair < submodel->rows.count; pair++) {
        int32_t node = submodel->pair_node[pair];
        Score score = evaluation_score_pair(evaluation, COARSE_PRECISION, node, pair);
        is_ambiguous |= pair != evaluation->policy[node] && score.value >= -3 * score.margin;
    }
    return is_ambiguous;
}

/* A policy that takes too many steps for refinement is still evaluated well by elimination, whose
 * error is relative to the sum of the absolute rewards. Its advantages are not that accurate. */
static mdp_code estimate_by_elimination(Proof *proof, Accuracy *accuracy) {
    PolicyEvaluation *evaluation = proof->evaluation;
    double moves = 0;
    proof_restore(proof);
    RETURN_IF_ERROR(evaluate_policy(evaluation, COARSE_PRECISION, &proof->outcome));
    proof_save(proof);
    RETURN_IF_ERROR(evaluation_count_moves(evaluation, &moves));
    bool is_reliable = proof->outcome == ITERATION_STABLE &&
                       chain_system_is_direct(&evaluation->system) &&
                       moves * ELIMINATION_LEAK < DBL_EPSILON && !has_ambiguous_pair(evaluation);
    Accuracy finite_accuracy = is_reliable ? ACCURACY_ESTIMATED : ACCURACY_UNKNOWN;
    *accuracy = proof->outcome == ITERATION_OVERFLOW ? ACCURACY_OVERFLOW : finite_accuracy;
    for (int32_t node = 0; node < proof->node_count; node++) {
        BoundedAdvantage sums = submodel_sum_exits(evaluation->submodel, evaluation->policy[node]);
        evaluation->residual[node] = COARSE_PRECISION.slack * sums.advantage.magnitude + sums.error;
    }
    RETURN_IF_ERROR(
        evaluation_accumulate(evaluation, evaluation->residual, 0, evaluation->correction));
    for (int32_t node = 0; is_reliable && node < proof->node_count; node++) {
        estimate_set_error(&proof->result[node], evaluation->correction[node]);
    }
    return MDP_OK;
}

static bool has_failed(const Proof *proof) {
    return proof->outcome == ITERATION_FAILED || proof->outcome == ITERATION_OVERFLOW;
}

/* Without an upper bound, the policy must be stable in double-double and have a lower bound. */
static mdp_code estimate_errors(Proof *proof, Accuracy *accuracy) {
    *accuracy = ACCURACY_ESTIMATED;
    RETURN_IF_ERROR(save_last_policy_if_better(proof));
    RETURN_IF_ERROR(improve_precisely(proof, 0));
    RETURN_IF_ERROR(proof->outcome == ITERATION_STABLE ? proof_set_errors(proof, 0, false)
                                                       : MDP_OK);
    return has_failed(proof) ? estimate_by_elimination(proof, accuracy) : MDP_OK;
}

/* From the cheapest proof to the most general one. */
static mdp_code prove_total(Proof *proof, double tolerance, Accuracy *accuracy) {
    bool is_proven = false;
    proof->cap = compute_cap(proof->evaluation->submodel);
    RETURN_IF_ERROR(prove_with_affordable_slack(proof, tolerance));
    if (!has_failed(proof)) {
        return MDP_OK;
    }
    RETURN_IF_ERROR(prove_by_merging(proof, tolerance, &is_proven));
    if (is_proven || proof->outcome == ITERATION_GAINING) {
        return MDP_OK;
    }
    RETURN_IF_ERROR(prove_with_slack(proof, 0));
    return has_failed(proof) ? estimate_errors(proof, accuracy) : MDP_OK;
}

mdp_code certify_total(PolicyEvaluation *evaluation, double tolerance, Estimate *result,
                       Accuracy *accuracy) {
    SCOPED_ARENA arena = {.context = evaluation->arena.context};
    Proof proof = {evaluation, evaluation->submodel->node_count, .result = result};
    RETURN_IF_ERROR(proof_start(&arena, &proof));
    *accuracy = proof.outcome == ITERATION_OVERFLOW ? ACCURACY_OVERFLOW : ACCURACY_PROVEN;
    if (proof.outcome == ITERATION_STABLE || proof.outcome == ITERATION_FAILED) {
        RETURN_IF_ERROR(prove_total(&proof, tolerance, accuracy));
    }
    for (int32_t node = 0; proof.outcome == ITERATION_GAINING && node < proof.node_count; node++) {
        result[node] = (Estimate){.value.high = INFINITY};
    }
    return MDP_OK;
}

/* Odoni's bounds hold for any bias: the gain lies between the policy's least advantage and the
 * greatest of any pair. Returns the larger distance to them. */
static double compute_span(const PolicyEvaluation *evaluation) {
    const Submodel *submodel = evaluation->submodel;
    double distance = 0;
    for (int32_t pair = 0; pair < submodel->rows.count; pair++) {
        int32_t node = submodel->pair_node[pair];
        Score score = evaluation_score_pair(evaluation, NOMINAL_PRECISION, node, pair);
        double excess = pair == evaluation->policy[node] ? fabs(score.value) : score.value;
        distance = isfinite(excess) ? max_double(distance, excess + score.margin) : INFINITY;
    }
    return distance;
}

/* The default tolerance is relative to this. */
static double get_gain_scale(const Proof *proof) {
    double max_reward = 0;
    for (int32_t node = 0; node < proof->node_count; node++) {
        double reward = proof->evaluation->submodel->reward[proof->policy[node]];
        max_reward = max_double(max_reward, fabs(reward));
    }
    return max_double(fabs(proof->gain.value.high), min_double(1, max_reward) / 16);
}

/* The span suffers from the rounding in every row. Shifted rewards confine each row's rounding to
 * the extent that the policy visits it. */
static mdp_code prove_gain(Proof *proof, double tolerance) {
    PolicyEvaluation *evaluation = proof->evaluation;
    double affordable = get_affordable_error(get_gain_scale(proof), tolerance);
    RETURN_IF_ERROR(proof_refine_values(proof, DBL_EPSILON));
    proof_restore(proof);
    double span = compute_span(evaluation);
    if (span > affordable) {
        double shifted_bias = get_upper_precision(0).shift * get_max_abs_value(proof);
        double slack = min_double(DBL_EPSILON, affordable / shifted_bias);
        RETURN_IF_ERROR(prove_with_slack(proof, slack));
        RETURN_IF_ERROR(has_failed(proof) && slack > 0 ? prove_with_slack(proof, 0) : MDP_OK);
        if (!has_failed(proof)) {
            return MDP_OK;
        }
        RETURN_IF_ERROR(improve_precisely(proof, 0));
        proof_restore(proof);
        RETURN_IF_ERROR(factorize_unichain_policy(evaluation, NOMINAL_PRECISION));
        span = compute_span(evaluation);
    }
    estimate_set_error(&proof->gain, span);
    return proof_estimate_noise(proof);
}

mdp_code certify_average(PolicyEvaluation *evaluation, double tolerance, Estimate *bias,
                         Estimate *gain) {
    SCOPED_ARENA arena = {.context = evaluation->arena.context};
    Proof proof = {evaluation, evaluation->submodel->node_count, .result = bias, .cap = NO_CAP};
    mdp_code code = proof_start(&arena, &proof);
    if (code == MDP_OK && proof.outcome == ITERATION_OVERFLOW) {
        proof.gain.error = INFINITY;
    } else if (code == MDP_OK) {
        code = prove_gain(&proof, tolerance);
    }
    *gain = proof.gain;
    return code;
}
