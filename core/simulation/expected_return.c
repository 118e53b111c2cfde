/* Computes a policy's expected return by propagating the state distribution forward. It visits only
 * the distribution's support, and stops once the distribution is stationary. */
#include "core/base/error.h"
#include "core/program/staged/staged_rows.h"
#include "core/simulation/plan.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* A probability has converged once its change is within these tolerances. */
static constexpr double RELATIVE_TOLERANCE = 64 * DBL_EPSILON;
static constexpr double ABSOLUTE_TOLERANCE = 1e-40;
/* Smaller probabilities are dropped, because arithmetic on subnormal products is slow. */
static constexpr double MIN_PROBABILITY = 1e-200;

/* Probabilities, which are 0 outside [begin, end). */
typedef struct {
    double *probability;
    int32_t begin, end;
} StateDistribution;

typedef struct {
    StateDistribution current, next; /* over states, excluding episodes that have ended */
    StateDistribution rows;          /* over rows, so that a shared row is applied once per step */
    size_t work;
} ProbabilityFlow;

static inline void extend_support(StateDistribution *distribution, int32_t first, int32_t last) {
    distribution->begin = first < distribution->begin ? first : distribution->begin;
    distribution->end = last >= distribution->end ? last + 1 : distribution->end;
}

static StateDistribution make_empty_distribution(double *zeros) {
    return (StateDistribution){zeros, INT32_MAX, 0};
}

static inline double add_pair_mass(const mdp_model *model, int32_t pair, double probability,
                                   StateDistribution *rows) {
    int32_t row = model->row[pair];
    rows->probability[row] += probability;
    extend_support(rows, row, row);
    return probability * model->reward[pair];
}

/* Returns the step's expected reward. */
static double apply_decision_rule(const mdp_model *model, const DecisionRule *rule,
                                  ProbabilityFlow *flow) {
    StateDistribution rows = make_empty_distribution(flow->rows.probability);
    const double *weight = rule->choices.probability;
    double reward = 0;
    for (int32_t state = flow->current.begin; state < flow->current.end; state++) {
        double probability = flow->current.probability[state];
        if (probability < MIN_PROBABILITY) {
            continue;
        }
        if (rule->pair) {
            reward += add_pair_mass(model, rule->pair[state], probability, &rows);
            continue;
        }
        for (int32_t pair = model->first_pair[state]; pair < model->first_pair[state + 1]; pair++) {
            reward += add_pair_mass(model, pair, probability * weight[pair], &rows);
        }
        flow->work += (size_t)(model->first_pair[state + 1] - model->first_pair[state]);
    }
    flow->rows = rows;
    return reward;
}

static void apply_transitions(const mdp_model *model, ProbabilityFlow *flow) {
    const mdp_rows rows = model->rows;
    StateDistribution next = make_empty_distribution(flow->next.probability);
    size_t work = 0;
    for (int32_t row = flow->rows.begin; row < flow->rows.end; row++) {
        double probability = flow->rows.probability[row];
        work++;
        if (probability == 0) {
            continue;
        }
        flow->rows.probability[row] = 0;
        int32_t begin = rows.start[row];
        int32_t end = rows.start[row + 1] - (rows.next[rows.start[row + 1] - 1] == model->states);
        for (int32_t k = begin; k < end; k++) {
            next.probability[rows.next[k]] += probability * rows.probability[k];
        }
        if (end > begin) {
            extend_support(&next, rows.next[begin], rows.next[end - 1]);
        }
        work += (size_t)(end - begin);
    }
    flow->next = next;
    flow->work += work;
}

/* Replaces `current` by `next`. Returns true if they are equal within the tolerances. */
static bool advance_distribution(ProbabilityFlow *flow) {
    StateDistribution support = flow->current;
    extend_support(&support, flow->next.begin, flow->next.end - 1);
    bool converged = true;
    for (int32_t state = support.begin; state < support.end; state++) {
        double probability = flow->next.probability[state];
        converged &= fabs(probability - support.probability[state]) <=
                     RELATIVE_TOLERANCE * probability + ABSOLUTE_TOLERANCE;
        support.probability[state] = 0;
    }
    flow->work += support.end > support.begin ? (size_t)(support.end - support.begin) : 0;
    flow->current = flow->next;
    flow->next = make_empty_distribution(support.probability);
    return converged;
}

/* discount + discount^2 + ... + discount^steps */
static double sum_geometric_series(double discount, double steps) {
    if (discount == 1 || discount == 0) {
        return discount * steps;
    }
    return -expm1(steps * log(discount)) * discount / (1 - discount);
}

static mdp_code sum_rewards(const SimulationPlan *plan, ProbabilityFlow *flow, long double *total) {
    double discount = plan->problem->discount;
    long double weight = 1;
    for (int64_t step = 0; step < plan->steps && weight >= DBL_MIN; step++) {
        const mdp_model *model = problem_get_model(plan->problem, step);
        long double reward = weight * apply_decision_rule(model, plan_get_rule(plan, step), flow);
        *total += reward;
        apply_transitions(model, flow);
        if (advance_distribution(flow) && !plan->is_time_varying) {
            *total += reward * sum_geometric_series(discount, (double)(plan->steps - step - 1));
            break;
        }
        weight *= discount;
        if (flow->work >= SAMPLING_POLL_INTERVAL) {
            RETURN_IF_ERROR(check_cancellation(plan->context, flow->work));
            flow->work = 0;
        }
    }
    return MDP_OK;
}

/* Replaces `value` by the expected value of one step of `rule` followed by it. */
static mdp_code back_up_rule(const SimulationPlan *plan, int64_t step, StagedBuffers buffers,
                             double *value) {
    const mdp_model *model = problem_get_model(plan->problem, step);
    const StagedRows *rows = ((const StagedModel *)model)->rows;
    const DecisionRule *rule = plan_get_rule(plan, step);
    const double *expectation = staged_rows_apply(plan->context, rows, value, buffers);
    for (int32_t state = 0; state < model->states; state++) {
        int32_t first = rule->pair ? rule->pair[state] : model->first_pair[state];
        int32_t end = rule->pair ? first + 1 : model->first_pair[state + 1];
        value[state] = 0;
        for (int32_t pair = first; pair < end; pair++) {
            value[state] +=
                (rule->pair ? 1 : rule->choices.probability[pair]) *
                (model->reward[pair] + plan->problem->discount * expectation[model->row[pair]]);
        }
    }
    return check_cancellation(plan->context, (size_t)rows->product_count);
}

/* Staged rows cannot be transposed, so this goes backwards, from the last step that counts. */
static mdp_code compute_staged_return(const SimulationPlan *plan, double *expected) {
    SCOPED_ARENA arena = {.context = plan->context};
    SCOPED_ARENA buffer_arena = arena;
    double *value = ARENA_ARRAY(&arena, double, plan->states);
    RETURN_IF_ERROR(arena_get_status(&arena));
    memcpy(value, plan->final_value, (size_t)plan->states * sizeof *value);
    double discount = plan->problem->discount;
    double relevant_steps =
        discount < 1 ? 1 + log(DBL_EPSILON * DBL_EPSILON) / log(discount) : INFINITY;
    StagedBuffers buffers = {};
    for (int64_t step = (int64_t)fmin((double)plan->steps, relevant_steps); step-- > 0;) {
        if (!buffers.arrays[0] || plan->problem->model_count > 1) {
            arena_free(&buffer_arena);
            buffers = staged_buffers_allocate(
                &buffer_arena, ((const StagedModel *)problem_get_model(plan->problem, step))->rows);
            RETURN_IF_ERROR(arena_get_status(&buffer_arena));
        }
        RETURN_IF_ERROR(back_up_rule(plan, step, buffers, value));
    }
    long double total = 0;
    for (int32_t state = 0; state < plan->states; state++) {
        total += (long double)plan->start.probability[state] * value[state];
    }
    *expected = plan->problem->models[0]->sense * (double)total + 0.0;
    return MDP_OK;
}

mdp_code compute_expected_return(const SimulationPlan *plan, double *expected) {
    if (!model_has_rows(plan->problem->models[0])) {
        return compute_staged_return(plan, expected);
    }
    double max_row_count = 0;
    for (int32_t i = 0; i < plan->problem->model_count; i++) {
        max_row_count = fmax(max_row_count, plan->problem->models[i]->rows.count);
    }
    SCOPED_ARENA arena = {.context = plan->context};
    ProbabilityFlow flow = {.current =
                                make_empty_distribution(ARENA_ZEROS(&arena, double, plan->states))};
    flow.next = make_empty_distribution(ARENA_ZEROS(&arena, double, plan->states));
    flow.rows = make_empty_distribution(ARENA_ZEROS(&arena, double, (size_t)max_row_count));
    RETURN_IF_ERROR(arena_get_status(&arena));
    for (int32_t state = 0; state < plan->states; state++) {
        if (plan->start.probability[state] > 0) {
            flow.current.probability[state] = plan->start.probability[state];
            extend_support(&flow.current, state, state);
        }
    }
    long double total = 0;
    mdp_code code = sum_rewards(plan, &flow, &total);
    long double weight = pow(plan->problem->discount, (double)plan->steps);
    for (int32_t state = flow.current.begin; state < flow.current.end; state++) {
        total += weight * flow.current.probability[state] * plan->final_value[state];
    }
    *expected = plan->problem->models[0]->sense * (double)total + 0.0;
    return code;
}
