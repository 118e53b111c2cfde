#include "tests/unit/solvers/support/oracle.h"

#include <math.h>

typedef struct {
    Quad at[MAX_SMALL_SIZE][MAX_SMALL_SIZE];
} Matrix;

typedef struct {
    bool at[MAX_SMALL_SIZE][MAX_SMALL_SIZE];
} Reachability;

static Real get_sense(const SmallModel *small_model) {
    return small_model->minimize ? -1 : 1;
}

static Quad get_transition_probability(const SmallModel *small_model, int state, int action,
                                       int next) {
    if (small_model->terminal[state]) {
        return next == small_model->states;
    }
    const double *row = small_model->probability[state][action];
    if (row[next] == 0) {
        return 0;
    }
    Quad sum = 0;
    for (int other = 0; other <= small_model->states; other++) {
        sum = row[other] > 0 ? sum + row[other] : sum;
    }
    return row[next] / sum;
}

/* A weight of 0 gives 0 even if `term` is infinite. */
static Quad apply_weight(Quad weight, Quad term) {
    return weight > 0 ? weight * term : 0;
}

static Real get_reward(const SmallModel *small_model, int state, int action) {
    return get_sense(small_model) * (small_model->terminal[state]
                                         ? small_model->terminal_value[state]
                                         : small_model->reward[state][action]);
}

Real oracle_compute_expectation(const SmallModel *small_model, int state, int action,
                                const Real *value) {
    Quad sum = 0;
    for (int next = 0; next <= small_model->states; next++) {
        sum +=
            apply_weight(get_transition_probability(small_model, state, action, next), value[next]);
    }
    return (Real)sum;
}

Real oracle_compute_q(const SmallModel *small_model, int state, int action, Real discount,
                      const Real *value) {
    return get_reward(small_model, state, action) +
           discount * oracle_compute_expectation(small_model, state, action, value);
}

static int find_greedy_action(const SmallModel *small_model, int state, Real discount,
                              const Real *value) {
    int greedy = 0;
    Real best = -INFINITY;
    for (int action = 0; action < small_model->actions; action++) {
        Real q = small_model->available[state][action]
                     ? oracle_compute_q(small_model, state, action, discount, value)
                     : -INFINITY;
        greedy = q > best ? action : greedy;
        best = fmaxl(best, q);
    }
    return greedy;
}

Real oracle_backup(const SmallModel *small_model, int state, Real discount, const Real *value) {
    int action = find_greedy_action(small_model, state, discount, value);
    return oracle_compute_q(small_model, state, action, discount, value);
}

void oracle_find_greedy_actions(const SmallModel *small_model, Real discount, const Real *value,
                                int32_t *actions) {
    for (int state = 0; state < small_model->states; state++) {
        actions[state] = find_greedy_action(small_model, state, discount, value);
    }
}

Real oracle_backup_policy(const RewardProcess *process, int state, Real discount,
                          const Real *value) {
    Quad sum = 0;
    for (int next = 0; next < process->size; next++) {
        sum += apply_weight(process->probability[state][next], value[next]);
    }
    return (Real)(process->reward[state] + discount * sum);
}

void oracle_import(const SmallModel *small_model, const double *input, Real *value) {
    for (int state = 0; state < small_model->states; state++) {
        value[state] = get_sense(small_model) * input[state];
    }
    value[small_model->states] = 0;
}

Real compute_max_norm(int count, const Real *value) {
    Real largest = 0;
    for (int i = 0; i < count; i++) {
        largest = fmaxl(largest, fabsl(value[i]));
    }
    return largest;
}

Real oracle_get_action_probability(const SmallModel *small_model, const mdp_policy *policy,
                                   int period, int state, int action) {
    int index = (policy->periods > 1 ? period * small_model->states : 0) + state;
    if (small_model->terminal[state]) {
        return action == 0;
    }
    if (policy->actions) {
        return policy->actions[index] == action;
    }
    if (policy->probabilities) {
        return policy->probabilities[index * small_model->actions + action];
    }
    int action_count = 0;
    for (int other = 0; other < small_model->actions; other++) {
        action_count += small_model->available[state][other];
    }
    return (Real)small_model->available[state][action] / action_count;
}

RewardProcess oracle_build_process(const SmallModel *small_model, const mdp_policy *policy,
                                   int period) {
    RewardProcess process = {.size = small_model->states + 1};
    process.probability[small_model->states][small_model->states] = 1;
    for (int state = 0; state < small_model->states; state++) {
        for (int action = 0; action < small_model->actions; action++) {
            Real weight = oracle_get_action_probability(small_model, policy, period, state, action);
            process.reward[state] += apply_weight(weight, get_reward(small_model, state, action));
            for (int next = 0; weight > 0 && next < process.size; next++) {
                process.probability[state][next] +=
                    weight * get_transition_probability(small_model, state, action, next);
            }
        }
    }
    return process;
}

static Reachability compute_reachability(const RewardProcess *process) {
    Reachability reach;
    for (int from = 0; from < process->size; from++) {
        for (int to = 0; to < process->size; to++) {
            reach.at[from][to] = from == to || process->probability[from][to] > 0;
        }
    }
    for (int via = 0; via < process->size; via++) {
        for (int from = 0; from < process->size; from++) {
            for (int to = 0; reach.at[from][via] && to < process->size; to++) {
                reach.at[from][to] |= reach.at[via][to];
            }
        }
    }
    return reach;
}

void oracle_find_recurrent_states(const RewardProcess *process, bool *recurrent) {
    Reachability reach = compute_reachability(process);
    for (int from = 0; from < process->size; from++) {
        recurrent[from] = true;
        for (int to = 0; to < process->size; to++) {
            recurrent[from] &= !reach.at[from][to] || reach.at[to][from];
        }
    }
}

static void add_scaled_row(int size, Quad weight, const Quad *row, Quad *sum) {
    for (int i = 0; weight > 0 && i < size; i++) {
        sum[i] += weight * row[i];
    }
}

/* Expected discounted visits from each state to each, up to and including the first state that is
 * not `transient`. Uses Grassmann-Taksar-Heyman elimination, which has no cancellation. */
static Matrix compute_visit_counts(const RewardProcess *process, Real discount,
                                   const bool *transient) {
    int size = process->size;
    Matrix transitions = {0};
    Matrix visits = {0};
    Quad exit_probability[MAX_SMALL_SIZE];
    for (int from = 0; from < size; from++) {
        visits.at[from][from] = 1;
        exit_probability[from] = transient[from] ? 1 - (Quad)discount : 1;
        for (int to = 0; transient[from] && to < size; to++) {
            transitions.at[from][to] = discount * process->probability[from][to];
        }
    }
    for (int via = 0; via < size; via++) {
        Quad outflow = exit_probability[via];
        transitions.at[via][via] = 0;
        for (int to = 0; to < size; to++) {
            outflow += transitions.at[via][to];
        }
        Quad scale = 1 / outflow;
        exit_probability[via] *= scale;
        for (int to = 0; to < size; to++) {
            transitions.at[via][to] *= scale;
            visits.at[via][to] *= scale;
        }
        for (int from = 0; from < size; from++) {
            Quad share = transitions.at[from][via];
            if (share > 0) {
                transitions.at[from][via] = 0;
                exit_probability[from] += share * exit_probability[via];
                add_scaled_row(size, share, transitions.at[via], transitions.at[from]);
                add_scaled_row(size, share, visits.at[via], visits.at[from]);
            }
        }
    }
    return visits;
}

/* Visit counts up to the reference state of a closed class, which is its first state. */
static Matrix compute_visits_to_reference(const RewardProcess *process, const bool *recurrent,
                                          bool *transient) {
    Reachability reach = compute_reachability(process);
    for (int state = 0; state < process->size; state++) {
        transient[state] = !recurrent[state];
        for (int earlier = 0; earlier < state; earlier++) {
            transient[state] |= reach.at[state][earlier];
        }
    }
    return compute_visit_counts(process, 1, transient);
}

static Quad sum_row(int size, const Quad *row) {
    Quad sum = 0;
    for (int i = 0; i < size; i++) {
        sum += row[i];
    }
    return sum;
}

/* The limiting distribution from each state. In a closed class it is proportional to the visits
 * between two returns to the reference state. Writes the visit counts to *visits. */
static Matrix compute_limiting_matrix(const RewardProcess *process, const bool *recurrent,
                                      Matrix *visits) {
    int size = process->size;
    bool transient[MAX_SMALL_SIZE] = {};
    *visits = compute_visits_to_reference(process, recurrent, transient);
    Matrix limiting = {};
    for (int reference = 0; reference < size; reference++) {
        if (transient[reference]) {
            continue;
        }
        Quad cycle[MAX_SMALL_SIZE] = {};
        for (int next = 0; next < size; next++) {
            add_scaled_row(size, process->probability[reference][next], visits->at[next], cycle);
        }
        Quad length = sum_row(size, cycle);
        for (int from = 0; from < size; from++) {
            add_scaled_row(size, visits->at[from][reference] / length, cycle, limiting.at[from]);
        }
    }
    return limiting;
}

static void find_transient_states(const RewardProcess *process, Real discount,
                                  const bool *recurrent, bool *transient) {
    for (int state = 0; state < process->size; state++) {
        transient[state] = discount < 1 || !recurrent[state];
    }
}

/* Sets *magnitude to the weighted sum of the absolute rewards. */
static Real sum_rewards(const RewardProcess *process, const Quad *weight, Real *magnitude) {
    Quad sum = 0;
    *magnitude = 0;
    for (int state = 0; state < process->size; state++) {
        Quad term = apply_weight(weight[state], process->reward[state]);
        sum += term;
        *magnitude += fabsl((Real)term);
    }
    return (Real)sum;
}

static void compute_local_maxima(const RewardProcess *process, const Matrix *visits,
                                 ReferenceValue *reference) {
    Reachability reach = compute_reachability(process);
    for (int to = 0; to < process->size; to++) {
        Real scale = fmaxl(fabsl(reference->value[to]), fabsl((Real)process->reward[to]));
        Real steps = (Real)sum_row(process->size, visits->at[to]);
        for (int from = 0; from < process->size; from++) {
            if (reach.at[from][to]) {
                reference->local_scale[from] = fmaxl(reference->local_scale[from], scale);
                reference->local_steps[from] = fmaxl(reference->local_steps[from], steps);
            }
        }
    }
}

ReferenceValue oracle_evaluate(const RewardProcess *process, mdp_criterion criterion,
                               Real discount) {
    constexpr Real MARGINAL_GAIN = 1e-11L; /* relative to the mean absolute reward */
    bool recurrent[MAX_SMALL_SIZE] = {};
    bool transient[MAX_SMALL_SIZE] = {};
    oracle_find_recurrent_states(process, recurrent);
    find_transient_states(process, discount, recurrent, transient);
    Matrix visits = compute_visit_counts(process, discount, transient);
    Matrix local_visits = visits;
    Matrix limiting =
        discount < 1 ? (Matrix){} : compute_limiting_matrix(process, recurrent, &local_visits);
    ReferenceValue reference = {};
    for (int state = 0; state < process->size; state++) {
        Real magnitude = 0;
        Real value = sum_rewards(process, visits.at[state], &magnitude);
        Real gain = sum_rewards(process, limiting.at[state], &magnitude);
        bool diverges = criterion == MDP_TOTAL && magnitude > 0;
        reference.unbounded[state] = diverges || isinf(value + gain);
        value = criterion == MDP_AVERAGE ? gain : value;
        reference.value[state] = reference.unbounded[state] ? -INFINITY : value;
        reference.steps = fmaxl(reference.steps, (Real)sum_row(process->size, visits.at[state]));
        if (diverges && recurrent[state] && isfinite(gain)) {
            reference.has_positive_gain[state] = gain > MARGINAL_GAIN * magnitude;
            reference.has_marginal_gain |= fabsl(gain) <= MARGINAL_GAIN * magnitude;
        }
    }
    compute_local_maxima(process, &local_visits, &reference);
    return reference;
}

/* Increments `actions` as a mixed-radix number. Returns false after the last policy. */
static bool advance_policy(const SmallModel *small_model, int32_t *actions) {
    for (int state = 0; state < small_model->states; state++) {
        actions[state] =
            small_model->terminal[state] ? 0 : (actions[state] + 1) % small_model->actions;
        if (actions[state] > 0) {
            return true;
        }
    }
    return false;
}

static bool is_available(const SmallModel *small_model, const int32_t *actions) {
    bool available = true;
    for (int state = 0; state < small_model->states; state++) {
        available &= small_model->terminal[state] || small_model->available[state][actions[state]];
    }
    return available;
}

static void keep_better_value(const ReferenceValue *candidate, int state, ReferenceValue *best) {
    best->has_positive_gain[state] |= candidate->has_positive_gain[state];
    if (candidate->value[state] > best->value[state]) {
        best->value[state] = candidate->value[state];
        best->local_scale[state] = best->local_steps[state] = 0;
    }
    if (candidate->value[state] == best->value[state]) {
        best->local_scale[state] = fmaxl(best->local_scale[state], candidate->local_scale[state]);
        best->local_steps[state] = fmaxl(best->local_steps[state], candidate->local_steps[state]);
    }
}

ReferenceValue oracle_solve(const SmallModel *small_model, mdp_criterion criterion, Real discount) {
    ReferenceValue best = {0};
    for (int state = 0; state < small_model->states; state++) {
        best.value[state] = -INFINITY;
    }
    int32_t actions[MAX_SMALL_STATES] = {0};
    do {
        if (!is_available(small_model, actions)) {
            continue;
        }
        RewardProcess process =
            oracle_build_process(small_model, &(mdp_policy){actions, nullptr, 1}, 0);
        ReferenceValue reference = oracle_evaluate(&process, criterion, discount);
        best.steps = fmaxl(best.steps, reference.steps);
        best.has_marginal_gain |= reference.has_marginal_gain;
        for (int state = 0; state < small_model->states; state++) {
            keep_better_value(&reference, state, &best);
        }
    } while (advance_policy(small_model, actions));
    RewardProcess uniform_process =
        oracle_build_process(small_model, &(mdp_policy){.periods = 1}, 0);
    Reachability reach = compute_reachability(&uniform_process);
    for (int state = 0; state < small_model->states; state++) {
        best.unbounded[state] = isinf(best.value[state]);
        for (int other = 0; other < small_model->states; other++) {
            best.unbounded[state] |= reach.at[state][other] && best.has_positive_gain[other];
        }
    }
    return best;
}

/* Writes start * matrix, normalized to sum to 1, and returns its sum before normalization. */
static Real compute_weighted_occupancy(const Matrix *matrix, int states, const double *start,
                                       Real *share) {
    Real sum = 0;
    for (int to = 0; to < states; to++) {
        share[to] = 0;
        for (int from = 0; from < states; from++) {
            share[to] += (Real)(start[from] * matrix->at[from][to]);
        }
        sum += share[to];
    }
    for (int to = 0; sum > 0 && to < states; to++) {
        share[to] /= sum;
    }
    return sum;
}

void oracle_compute_occupancy(const RewardProcess *process, Real discount, const double *start,
                              Real *share) {
    bool recurrent[MAX_SMALL_SIZE] = {0};
    bool transient[MAX_SMALL_SIZE] = {0};
    oracle_find_recurrent_states(process, recurrent);
    find_transient_states(process, discount, recurrent, transient);
    Matrix visits;
    Matrix limiting = compute_limiting_matrix(process, recurrent, &visits);
    if (discount < 1 ||
        compute_weighted_occupancy(&limiting, process->size - 1, start, share) == 0) {
        visits = compute_visit_counts(process, discount, transient);
        compute_weighted_occupancy(&visits, process->size - 1, start, share);
    }
}

Real oracle_compute_condition(const RewardProcess *process, Real discount, const bool *unknown) {
    Matrix inverse = compute_visit_counts(process, discount, unknown);
    Real norm = 0;
    Real inverse_norm = 0;
    for (int from = 0; from < process->size; from++) {
        Real sum = 0;
        Real inverse_sum = 0;
        for (int to = 0; unknown[from] && to < process->size; to++) {
            sum += unknown[to]
                       ? fabsl((Real)((from == to) - discount * process->probability[from][to]))
                       : 0;
            inverse_sum += unknown[to] ? (Real)inverse.at[from][to] : 0;
        }
        norm = fmaxl(norm, sum);
        inverse_norm = fmaxl(inverse_norm, inverse_sum);
    }
    return fmaxl(1, norm * inverse_norm);
}
