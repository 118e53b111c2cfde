#include "core/undiscounted/component/policy_iteration.h"

#include "core/base/cycle_detector.h"
#include "core/base/error.h"
#include "core/undiscounted/component/recurrent_classes.h"

#include <string.h>

typedef struct {
    PolicyEvaluation *evaluation;
    Precision precision;
    DoubleDouble cap;
    double threshold; /* in margins: the score at which a pair improves on the policy */
    int64_t switch_count;
} Improvement;

static bool are_values_finite(const PolicyEvaluation *evaluation) {
    double sum = 0 * evaluation->gain.high;
    for (int32_t node = 0; node < evaluation->submodel->node_count; node++) {
        sum += 0 * evaluation->value[node].high;
    }
    return sum == 0;
}

/* From zero, elimination is accurate even where a correction would suffer cancellation. */
static void discard_values(PolicyEvaluation *evaluation) {
    memset(evaluation->value, 0, (size_t)evaluation->submodel->node_count * sizeof(DoubleDouble));
    evaluation->gain = (DoubleDouble){};
}

static mdp_code repair_and_evaluate(PolicyEvaluation *evaluation, Precision precision,
                                    PolicyRepair *repair, IterationOutcome *outcome) {
    *repair = POLICY_KEPT;
    RETURN_IF_ERROR(evaluation->reference == MDP_NONE
                        ? factorize_proper_policy(evaluation, repair)
                        : factorize_unichain_policy(evaluation, precision));
    if (*repair == POLICY_GAINING) {
        *outcome = ITERATION_GAINING;
        return MDP_OK;
    }
    if (precision.is_coarse && chain_system_is_direct(&evaluation->system)) {
        discard_values(evaluation);
    }
    bool is_accurate = false;
    RETURN_IF_ERROR(evaluation_refine(evaluation, precision, &is_accurate));
    *outcome = is_accurate ? ITERATION_STABLE : ITERATION_FAILED;
    if (!is_accurate && !are_values_finite(evaluation)) {
        *outcome = ITERATION_OVERFLOW;
    }
    return MDP_OK;
}

mdp_code evaluate_policy(PolicyEvaluation *evaluation, Precision precision,
                         IterationOutcome *outcome) {
    PolicyRepair repair = POLICY_KEPT;
    return repair_and_evaluate(evaluation, precision, &repair, outcome);
}

/* The change of the node's value that makes a pair's score 0. */
static inline double get_step(double score, double mass) {
    return score / max_double(mass, 0x1p-200);
}

/* Until the first switch the values stay as they were evaluated, so a sweep without a switch
 * verifies them. */
static inline void improve_node(Improvement *improvement, const PolicyEvaluation *evaluation,
                                int32_t node) {
    const int32_t *first_pair = &evaluation->submodel->first_pair[node];
    int32_t current = evaluation->policy[node];
    Score best = {.mass = 1};
    double threshold = improvement->threshold;
    if (improvement->switch_count > 0) {
        threshold /= FOLLOWER_THRESHOLD_DIVISOR;
        best = evaluation_score_pair(evaluation, improvement->precision, node, current);
    }
    double best_step = max_double(0, get_step(best.value, best.mass));
    bool is_capped = double_double_subtract(evaluation->value[node], improvement->cap) >= 0;
    for (int32_t pair = first_pair[0]; pair < first_pair[1] && !is_capped; pair++) {
        if (pair == current) {
            continue;
        }
        Score score = evaluation_score_pair(evaluation, improvement->precision, node, pair);
        double excess = score.value - threshold * score.margin;
        if (excess > 0 && get_step(excess, score.mass) >= best_step) {
            best = score;
            best_step = get_step(excess, score.mass);
            evaluation->policy[node] = pair;
        }
    }
    improvement->switch_count += evaluation->policy[node] != current;
    if (best.mass > 0 && best.value > best.margin) {
        evaluation->value[node] =
            double_double_add(evaluation->value[node], get_step(best.value, best.mass));
    }
}

[[gnu::always_inline]] static inline void prefetch_nodes(const PolicyEvaluation *evaluation,
                                                         int32_t index) {
    const Submodel *submodel = evaluation->submodel;
    if (index >= submodel->node_count - 2 * COMPONENT_PREFETCH_STATES) {
        return;
    }
    const int32_t *nodes = evaluation->order + index;
    int32_t far = nodes[(ptrdiff_t)2 * COMPONENT_PREFETCH_STATES];
    __builtin_prefetch(&submodel->first_pair[far]);
    __builtin_prefetch(&evaluation->policy[far]);
    __builtin_prefetch(&evaluation->value[far]);
    int32_t pair = submodel->first_pair[nodes[COMPONENT_PREFETCH_STATES]];
    __builtin_prefetch(&submodel->reward[pair]);
    __builtin_prefetch(&submodel->rows.start[pair]);
    int32_t entry =
        submodel->rows.start[submodel->first_pair[nodes[COMPONENT_PREFETCH_STATES / 2]]];
    __builtin_prefetch(&submodel->rows.next[entry]);
    __builtin_prefetch(&submodel->rows.probability[entry]);
}

/* Successive sweeps use different orders, since a change travels far only along the order. */
static mdp_code run_sweep(Improvement *improvement, int32_t sweep) {
    const PolicyEvaluation evaluation = *improvement->evaluation;
    Improvement local = *improvement;
    int32_t count = evaluation.submodel->node_count;
    size_t node_work = submodel_get_node_work(evaluation.submodel);
    for (int32_t i = 0; i < count; i++) {
        RETURN_IF_ERROR(poll_cancellation(evaluation.arena.context, i, node_work));
        int32_t node = sweep % 4 == 2 ? count - 1 - i : i;
        if (sweep % 2 == 1) {
            prefetch_nodes(&evaluation, i);
            node = evaluation.order[i];
        }
        improve_node(&local, &evaluation, node);
    }
    *improvement = local;
    return MDP_OK;
}

static mdp_code improve_policy(Improvement *improvement) {
    const ChainSystem *system = &improvement->evaluation->system;
    int64_t max_sweeps = SWEEPS_PER_ELIMINATION + (int64_t)SWEEPS_PER_KRYLOV_SOLVE *
                                                      system->krylov_size / system->chain.size;
    improvement->switch_count = 0;
    int64_t previous_count = -1;
    for (int32_t sweep = 0; sweep < max_sweeps && improvement->switch_count > previous_count;
         sweep++) {
        previous_count = improvement->switch_count;
        RETURN_IF_ERROR(run_sweep(improvement, sweep));
    }
    return MDP_OK;
}

mdp_code iterate_policy(PolicyEvaluation *evaluation, Precision precision, DoubleDouble cap,
                        IterationOutcome *outcome) {
    Improvement improvement = {evaluation, precision, cap,
                               .threshold = precision.shift > 0 ? precision.shift - 1 : 3};
    CycleDetector detector = {};
    for (int64_t iteration = 1, failure_count = 0;; iteration++) {
        PolicyRepair repair = POLICY_KEPT;
        RETURN_IF_ERROR(repair_and_evaluate(evaluation, precision, &repair, outcome));
        /* The next policy may be better conditioned than this one. */
        bool may_recover = *outcome == ITERATION_FAILED && precision.is_coarse &&
                           failure_count++ < MAX_INACCURATE_EVALUATIONS;
        if (*outcome != ITERATION_STABLE && !may_recover) {
            return MDP_OK;
        }
        if (repair == POLICY_RESTORED && precision.shift == 0) { /* only rounding improved on it */
            return MDP_OK;
        }
        bool is_cycling =
            repair != POLICY_KEPT ||
            cycle_detector_add(&detector, evaluation->policy, evaluation->submodel->node_count);
        improvement.threshold *= is_cycling ? 4 : 1;
        if ((is_cycling && precision.shift != 0) || improvement.threshold > MAX_THRESHOLD_MARGINS ||
            (!precision.is_coarse && iteration > MAX_PROOF_ITERATIONS)) {
            *outcome = ITERATION_FAILED;
            return MDP_OK;
        }
        RETURN_IF_ERROR(improve_policy(&improvement));
        if (improvement.switch_count == 0) {
            return MDP_OK;
        }
    }
}
