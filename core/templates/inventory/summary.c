/* Summarizes an inventory policy: its (s, S) rule, fill rate and cost. */
#include "core/base/arena.h"
#include "core/model/model.h"
#include "core/templates/inventory/inventory.h"

#include <math.h>
#include <string.h>

/* A smaller occupancy is treated as 0. */
static constexpr double NEGLIGIBLE_PROBABILITY = 1e-6;

typedef struct {
    const mdp_context *context;
    const mdp_shop *shop;
    const mdp_problem *problem;
    const mdp_policy *policy;
    int32_t states;
    double *occupancy, *next_occupancy; /* [states] in this period and the next */
    double cost, demand, met, bound_probability;
} PolicyStatistics;

static double get_action_probability(const PolicyStatistics *stats, int32_t period, int32_t state,
                                     int32_t action) {
    const mdp_policy *policy = stats->policy;
    size_t index = policy_get_period_offset(policy, stats->states, period) + (size_t)state;
    return policy->actions
               ? policy->actions[index] == action
               : policy->probabilities[index * (size_t)stats->shop->actions + (size_t)action];
}

static int32_t count_actions(const mdp_model *model, int32_t state) {
    return model->first_pair[state + 1] - model->first_pair[state];
}

static bool may_order(const PolicyStatistics *stats, int32_t period, int32_t state) {
    return get_action_probability(stats, period, state, 0) < 1;
}

/* Returns MDP_NONE if the policy is stochastic in `state`. */
static int32_t get_deterministic_action(const PolicyStatistics *stats, int32_t period,
                                        int32_t state) {
    const mdp_policy *policy = stats->policy;
    if (policy->actions) {
        size_t first = policy_get_period_offset(policy, stats->states, period);
        return policy->actions[first + (size_t)state];
    }
    for (int32_t action = 0; action < stats->shop->actions; action++) {
        if (get_action_probability(stats, period, state, action) == 1) {
            return action;
        }
    }
    return MDP_NONE;
}

/* The state after ordering, or MDP_NONE if the order is stochastic. */
static int32_t get_order_up_to_state(const PolicyStatistics *stats, int32_t period, int32_t state) {
    int32_t action = get_deterministic_action(stats, period, state);
    return action == MDP_NONE ? MDP_NONE : state + stats->shop->quantities[action];
}

/* The highest range of states that order, and their common order-up-to state or MDP_NONE. */
typedef struct {
    int32_t lowest, highest, level;
} ReorderRule;

static ReorderRule find_rule(const PolicyStatistics *stats, int32_t period) {
    int32_t state = stats->states - 1;
    while (state >= 0 && !may_order(stats, period, state)) {
        state--;
    }
    ReorderRule rule = {state + 1, state,
                        state >= 0 ? get_order_up_to_state(stats, period, state) : MDP_NONE};
    for (; state >= 0 && get_action_probability(stats, period, state, 0) == 0; state--) {
        rule.lowest = state;
        rule.level =
            get_order_up_to_state(stats, period, state) == rule.level ? rule.level : MDP_NONE;
    }
    return rule;
}

/* Near max_backlog, where demand is dropped, not ordering may be optimal. Such states do not
 * invalidate the rule if their occupancy is negligible. */
static void summarize_rule(const PolicyStatistics *stats, int32_t period,
                           mdp_inventory_summary *summary) {
    ReorderRule rule = find_rule(stats, period);
    bool is_valid = rule.lowest <= rule.highest;
    for (int32_t state = 0; state < rule.lowest; state++) {
        is_valid = is_valid && state < stats->shop->max_backlog &&
                   stats->occupancy[state] < NEGLIGIBLE_PROBABILITY;
    }
    double zero_state = stats->shop->max_backlog;
    summary->reorder_point[period] = is_valid ? rule.highest - zero_state : NAN;
    summary->order_up_to[period] =
        is_valid && rule.level != MDP_NONE ? rule.level - zero_state : NAN;
}

/* Whether `action` is the largest order that max_stock allows, and a larger one might be better. */
static bool is_limited_by_max_stock(const PolicyStatistics *stats, const mdp_model *model,
                                    int32_t period, int32_t state, int32_t action) {
    bool larger_exists = action + 1 < stats->shop->actions || stats->shop->more_quantities;
    return action + 1 == count_actions(model, state) && larger_exists &&
           (action > 0 || state == 0 || may_order(stats, period, state - 1));
}

static void add_weighted_row(const mdp_rows *rows, int32_t row, double weight, double *occupancy) {
    for (int32_t k = rows->start[row]; k < rows->start[row + 1]; k++) {
        occupancy[rows->next[k]] += weight * rows->probability[k];
    }
}

/* `decisions` counts the periods left in which an order can arrive in time, this one included. */
static void accumulate_state(PolicyStatistics *stats, int32_t period, int32_t state,
                             int32_t decisions) {
    int32_t index = problem_get_model_index(stats->problem, period);
    const mdp_model *model = stats->problem->models[index];
    const struct StockEffect *effects = stats->shop->effects + (size_t)index * stats->states;
    int32_t deterministic = get_deterministic_action(stats, period, state);
    int32_t end = deterministic == MDP_NONE ? count_actions(model, state) : deterministic + 1;
    for (int32_t action = deterministic == MDP_NONE ? 0 : deterministic; action < end; action++) {
        double weight =
            stats->occupancy[state] * get_action_probability(stats, period, state, action);
        if (weight <= 0) {
            continue;
        }
        int32_t pair = model->first_pair[state] + action;
        const struct StockEffect *effect = &effects[state + stats->shop->quantities[action]];
        stats->cost += weight * model->sense * model->reward[pair];
        stats->met += weight * effect->met;
        stats->bound_probability += decisions > 1 ? weight * effect->overflow : 0;
        stats->bound_probability +=
            decisions > 0 && is_limited_by_max_stock(stats, model, period, state, action) ? weight
                                                                                          : 0;
        if (stats->next_occupancy) {
            add_weighted_row(&model->rows, model->row[pair], weight, stats->next_occupancy);
        }
    }
}

static void accumulate_period(PolicyStatistics *stats, int32_t period, int32_t decisions,
                              mdp_inventory_summary *summary) {
    stats->bound_probability = 0;
    stats->demand += stats->shop->mean_demand[problem_get_model_index(stats->problem, period)];
    for (int32_t state = 0; state < stats->states; state++) {
        if (stats->occupancy[state] > 0) {
            accumulate_state(stats, period, state, decisions);
        }
    }
    summary->bound_binding |= stats->bound_probability > NEGLIGIBLE_PROBABILITY;
    summarize_rule(stats, period, summary);
}

static mdp_code accumulate_horizon(PolicyStatistics *stats, mdp_inventory_summary *summary) {
    int32_t horizon = stats->problem->horizon;
    int32_t decisions = horizon - (stats->shop->periods > 0 ? stats->shop->lead_time : 0);
    const mdp_model *last = stats->problem->models[stats->problem->model_count - 1];
    stats->occupancy[stats->shop->max_backlog] = 1;
    for (int32_t period = 0; period < horizon; period++) {
        RETURN_IF_ERROR(check_cancellation(stats->context, (size_t)last->pairs));
        memset(stats->next_occupancy, 0, (size_t)stats->states * sizeof(double));
        accumulate_period(stats, period, decisions - period, summary);
        memcpy(stats->occupancy, stats->next_occupancy, (size_t)stats->states * sizeof(double));
    }
    for (int32_t state = 0; last->terminal_value && state < stats->states; state++) {
        stats->cost += stats->occupancy[state] * last->sense * last->terminal_value[state];
    }
    return MDP_OK;
}

/* Under an (s, S) rule each order is a renewal, and stock only falls until the next one, so one
 * downward pass counts a cycle's visits to each state. Returns false if the policy is not (s, S) or
 * the expected cycle length is infinite. */
static bool compute_occupancy_by_renewal(PolicyStatistics *stats) {
    ReorderRule rule = find_rule(stats, 0);
    if (rule.lowest > 0 || rule.level == MDP_NONE ||
        stats->shop->mean_demand[0] < NEGLIGIBLE_PROBABILITY) {
        return false;
    }
    const mdp_model *model = stats->problem->models[0];
    const mdp_rows *rows = &model->rows;
    add_weighted_row(rows, model->row[model->first_pair[rule.level]], 1, stats->occupancy);
    for (int32_t state = rule.level; state > rule.highest; state--) {
        int32_t row = model->row[model->first_pair[state]];
        int32_t last = rows->start[row + 1] - 1;
        double self_loop = rows->next[last] == state ? rows->probability[last] : 0;
        add_weighted_row(rows, row, stats->occupancy[state] / (1 - self_loop), stats->occupancy);
    }
    double cycle_length = 0;
    for (int32_t state = 0; state < stats->states; state++) {
        cycle_length += stats->occupancy[state];
    }
    for (int32_t state = 0; state < stats->states; state++) {
        stats->occupancy[state] /= cycle_length;
    }
    return isfinite(cycle_length);
}

static mdp_code compute_long_run_occupancy(PolicyStatistics *stats, mdp_error *error) {
    if (compute_occupancy_by_renewal(stats)) {
        return MDP_OK;
    }
    memset(stats->occupancy, 0, (size_t)stats->states * sizeof(double));
    stats->occupancy[stats->shop->max_backlog] = 1;
    mdp_problem long_run = {stats->problem->models, 1, MDP_AVERAGE, 1, 0};
    mdp_settings settings = {.include = MDP_INCLUDE_OCCUPANCY, .start = stats->occupancy};
    mdp_result result;
    RETURN_IF_ERROR(
        mdp_evaluate(stats->context, &long_run, stats->policy, &settings, &result, error));
    if (result.occupancy) {
        memcpy(stats->occupancy, result.occupancy, (size_t)stats->states * sizeof(double));
    }
    mdp_code code = result.occupancy ? MDP_OK : MDP_STOPPED;
    mdp_result_free(&result);
    return code;
}

mdp_code mdp_inventory_summarize(const mdp_context *context, const mdp_shop *shop,
                                 const mdp_problem *problem, const mdp_policy *policy,
                                 mdp_inventory_summary *summary, mdp_error *error) {
    error->count = 0;
    bool finite = problem->criterion == MDP_FINITE;
    int32_t periods = finite ? problem->horizon : 1;
    SCOPED_ARENA arena = {.context = context};
    PolicyStatistics stats = {context, shop, problem, policy, .states = problem->models[0]->states};
    stats.occupancy = ARENA_ZEROS(&arena, double, (size_t)stats.states);
    stats.next_occupancy = finite ? ARENA_ARRAY(&arena, double, (size_t)stats.states) : nullptr;
    *summary = (mdp_inventory_summary){
        .reorder_point = mdp_allocate(context, (size_t)periods, sizeof(double)),
        .order_up_to = mdp_allocate(context, (size_t)periods, sizeof(double)),
    };
    mdp_code code = MDP_OUT_OF_MEMORY;
    if (!arena.failed && summary->reorder_point && summary->order_up_to) {
        code = finite ? accumulate_horizon(&stats, summary)
                      : compute_long_run_occupancy(&stats, error);
    }
    if (code == MDP_OK && !finite) {
        accumulate_period(&stats, 0, INT32_MAX, summary);
    }
    summary->cost_per_period = stats.cost / periods;
    summary->fill_rate = stats.demand > 0 ? fmin(1, stats.met / stats.demand) : NAN;
    if (code != MDP_OK) {
        mdp_free(summary->reorder_point);
        mdp_free(summary->order_up_to);
    }
    return error_finish(error, code);
}
