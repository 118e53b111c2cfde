/* Writes one period's model. Pairs with the same stock after ordering share a row.
 *
 * The pair count is quadratic in the state count and the pairs are valid by construction, so they
 * bypass mdp_model_build, which would take as long as solving the model. */
#include "core/model/model.h"
#include "core/sparse/csr.h"
#include "core/templates/inventory/inventory.h"

ModelCapacity inventory_compute_capacity(const mdp_shop *shop, const Demand *demand,
                                         int32_t actions) {
    int32_t states = shop_count_states(shop);
    ModelCapacity size = {.states = states, .entries = states};
    for (int32_t action = 0; action < actions; action++) {
        size.pairs += states - shop->quantities[action];
    }
    for (int32_t i = 0; i < demand->count && demand->first + i < states; i++) {
        size.entries += demand->probability[i] > 0 ? states - (demand->first + i) : 0;
    }
    return size;
}

/* Writes the distribution of the next stock from `level` after ordering, clamped at state 0. */
static void write_row(const Demand *demand, int32_t level, mdp_rows *rows) {
    int32_t *next = rows->next;
    double *probability = rows->probability;
    int32_t end = rows->start[level];
    next[end] = 0;
    probability[end] = demand_get_tail_probability(demand, level);
    end += probability[end] > 0;
    int32_t max_next = level - demand->first; /* the stock left by the minimum demand */
    for (int32_t i = (max_next < demand->count ? max_next : demand->count) - 1; i >= 0; i--) {
        if (demand->probability[i] > 0) {
            next[end] = max_next - i;
            probability[end++] = demand->probability[i];
        }
    }
    rows->start[level + 1] = end;
}

static mdp_code write_rows(const mdp_context *context, const Demand *demand, mdp_model *model) {
    model->rows.count = model->states;
    for (int32_t level = 0; level < model->states; level++) {
        if (level % 64 == 63 && mdp_should_stop(context, 64 * (size_t)model->longest_row)) {
            return MDP_STOPPED;
        }
        write_row(demand, level, &model->rows);
        int32_t length = row_get_length(&model->rows, level);
        model->longest_row = length > model->longest_row ? length : model->longest_row;
    }
    return MDP_OK;
}

/* Subtracting from 0 negates a cost without producing -0. */
static void write_pairs(const PeriodCosts *costs, int32_t state, int32_t actions,
                        mdp_model *model) {
    const int32_t *quantities = costs->shop->quantities;
    const struct StockEffect *effects = costs->effects;
    const mdp_model copy = *model; /* a local copy cannot alias the stores */
    double per_unit = costs->inventory->unit_cost;
    double per_order = costs->state_cost[state] + costs->inventory->order_cost;
    int32_t first = copy.first_pair[state];
    int64_t transitions = 0;
    for (int32_t action = 0; action < actions; action++) {
        int32_t level = state + quantities[action];
        copy.action[first + action] = action;
        copy.row[first + action] = level;
        copy.reward[first + action] =
            0 - (per_order + per_unit * quantities[action] + effects[level].cost);
        transitions += row_get_length(&copy.rows, level);
    }
    copy.reward[first] = 0 - (costs->state_cost[state] + effects[state].cost);
    model->pairs = model->first_pair[state + 1] = first + actions;
    model->transitions += transitions;
}

static mdp_code write_states(const mdp_context *context, const PeriodCosts *costs,
                             mdp_model *model) {
    int32_t actions = costs->actions;
    for (int32_t state = 0; state < model->states; state++) {
        if (state % 64 == 63 && mdp_should_stop(context, 64 * (size_t)actions)) {
            return MDP_STOPPED;
        }
        while (state + costs->shop->quantities[actions - 1] >= model->states) {
            actions--;
        }
        write_pairs(costs, state, actions, model);
        if (model->terminal_value) {
            int32_t stock = state - costs->shop->max_backlog;
            model->terminal_value[state] = stock > 0 ? costs->inventory->salvage_value * stock : 0;
        }
    }
    return MDP_OK;
}

mdp_code inventory_build_period_model(const mdp_context *context, const PeriodCosts *costs,
                                      const Demand *demand, mdp_model **result, mdp_error *error) {
    ModelCapacity size = inventory_compute_capacity(costs->shop, demand, costs->actions);
    RETURN_IF_ERROR(validate_model_capacity(context, size, 1, error));
    int32_t states = shop_count_states(costs->shop);
    mdp_model header = {states, states, costs->shop->actions, .sense = -1};
    mdp_model *model = model_allocate(context, header, (size_t)size.pairs, (size_t)size.entries);
    *result = model;
    bool salvages = costs->inventory->salvage_value != 0;
    if (model && salvages) {
        model->terminal_value = mdp_allocate(context, (size_t)states, sizeof(double));
    }
    if (!model || (salvages && !model->terminal_value)) {
        return MDP_OUT_OF_MEMORY;
    }
    RETURN_IF_ERROR(write_rows(context, demand, model));
    return write_states(context, costs, model);
}
