#include "core/undiscounted/component/proof.h"

#include <string.h>

void proof_save(Proof *proof) {
    const PolicyEvaluation *evaluation = proof->evaluation;
    for (int32_t node = 0; node < proof->node_count; node++) {
        proof->result[node] = (Estimate){.value = evaluation->value[node]};
    }
    proof->gain = (Estimate){.value = evaluation->gain};
    memcpy(proof->policy, evaluation->policy, (size_t)proof->node_count * sizeof *proof->policy);
}

static void restore_values(const Proof *proof) {
    for (int32_t node = 0; node < proof->node_count; node++) {
        proof->evaluation->value[node] = proof->result[node].value;
    }
    proof->evaluation->gain = proof->gain.value;
    evaluation_set_boundary(proof->evaluation, BOUNDARY_VALUE);
}

void proof_restore(const Proof *proof) {
    restore_values(proof);
    memcpy(proof->evaluation->policy, proof->policy,
           (size_t)proof->node_count * sizeof *proof->policy);
}

mdp_code proof_start(Arena *arena, Proof *proof) {
    proof->policy = ARENA_ARRAY(arena, int32_t, proof->node_count);
    proof->upper = ARENA_ARRAY(arena, DoubleDouble, proof->node_count);
    RETURN_IF_ERROR(arena_get_status(arena));
    evaluation_set_boundary(proof->evaluation, BOUNDARY_VALUE);
    mdp_code code = iterate_policy(proof->evaluation, COARSE_PRECISION, NO_CAP, &proof->outcome);
    proof_save(proof);
    return code;
}

mdp_code proof_find_upper_bound(Proof *proof, double slack) {
    PolicyEvaluation *evaluation = proof->evaluation;
    evaluation_set_boundary(evaluation, BOUNDARY_UPPER);
    RETURN_IF_ERROR(
        iterate_policy(evaluation, get_upper_precision(slack), proof->cap, &proof->outcome));
    for (int32_t node = 0; node < proof->node_count; node++) {
        DoubleDouble value = evaluation->value[node];
        proof->upper[node] = double_double_subtract(value, proof->cap) >= 0 ? proof->cap : value;
    }
    proof->upper_gain = evaluation->gain;
    return MDP_OK;
}

mdp_code proof_refine_values(Proof *proof, double slack) {
    restore_values(proof);
    RETURN_IF_ERROR(
        evaluate_policy(proof->evaluation, (Precision){.slack = slack}, &proof->outcome));
    if (proof->outcome == ITERATION_STABLE) {
        proof_save(proof);
    }
    return MDP_OK;
}

/* A value that is only a residue of cancellation, far below its error, becomes 0. */
void estimate_set_error(Estimate *estimate, double distance) {
    estimate->error = distance * (1 + 0x1p-19) + double_double_bound_rounding(estimate->value);
    estimate->deficit = estimate->noise = estimate->error;
    if (fabs(estimate->value.high) < 0x1p-20 * distance) {
        estimate->value = (DoubleDouble){};
    }
}

mdp_code proof_estimate_noise(Proof *proof) {
    PolicyEvaluation *evaluation = proof->evaluation;
    const Submodel *submodel = evaluation->submodel;
    double *rounding = evaluation->residual;
    double *noise = evaluation->correction;
    restore_values(proof);
    for (int32_t node = 0; node < submodel->node_count; node++) {
        int32_t pair = evaluation->policy[node];
        rounding[node] = evaluation_score_pair(evaluation, NOMINAL_PRECISION, node, pair).margin +
                         submodel_sum_exits(submodel, pair).noise;
    }
    RETURN_IF_ERROR(evaluation_accumulate(evaluation, rounding, ROUGH_TOLERANCE, noise));
    bool has_gain = evaluation->reference != MDP_NONE;
    for (int32_t node = 0; node < submodel->node_count; node++) {
        Estimate *estimate = &proof->result[node];
        estimate->noise = min_double(has_gain ? INFINITY : estimate->error, fabs(noise[node]));
    }
    if (has_gain) {
        double mean = evaluation_compute_mean(evaluation, evaluation->reference, rounding, noise);
        proof->gain.noise = min_double(proof->gain.error, fabs(mean));
    }
    return MDP_OK;
}

static DoubleDouble reflect_value(DoubleDouble value, DoubleDouble center) {
    return double_double_add(center, double_double_subtract(center, value));
}

static double get_distance(DoubleDouble value, DoubleDouble lower, const DoubleDouble *upper) {
    return max_double(fabs(double_double_subtract(value, lower)),
                      upper ? fabs(double_double_subtract(*upper, value)) : 0);
}

/* The upper bound, reflected in the value, usually is a lower bound already. */
mdp_code proof_set_errors(Proof *proof, double slack, bool has_upper_bound) {
    PolicyEvaluation *evaluation = proof->evaluation;
    for (int32_t node = 0; has_upper_bound && node < proof->node_count; node++) {
        evaluation->value[node] = reflect_value(proof->upper[node], proof->result[node].value);
    }
    if (has_upper_bound) {
        evaluation->gain = reflect_value(proof->upper_gain, proof->gain.value);
    }
    evaluation->slack = slack;
    evaluation_set_boundary(evaluation, BOUNDARY_LOWER);
    RETURN_IF_ERROR(evaluate_policy(evaluation, get_lower_precision(slack), &proof->outcome));
    if (proof->outcome != ITERATION_STABLE) {
        return MDP_OK;
    }
    for (int32_t node = 0; node < proof->node_count; node++) {
        Estimate *estimate = &proof->result[node];
        estimate_set_error(estimate, get_distance(estimate->value, evaluation->value[node],
                                                  has_upper_bound ? &proof->upper[node] : nullptr));
    }
    estimate_set_error(&proof->gain,
                       get_distance(proof->gain.value, evaluation->gain, &proof->upper_gain));
    return proof_estimate_noise(proof);
}
