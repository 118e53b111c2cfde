/* Builds an inventory model: demand distributions, then bounds, then each period's costs. */
#include "core/base/arena.h"
#include "core/templates/inventory/inventory.h"

#include <math.h>

typedef struct {
    const mdp_context *context;
    const mdp_inventory *inventory;
    mdp_shop *shop;
    PeriodDemand *periods; /* [models] */
    int32_t models, states;
    double *state_cost; /* [states] the current period's costs that are independent of the order */
} InventoryBuilder;

static const Demand *get_period_demand(const InventoryBuilder *builder, int32_t period) {
    return builder->periods[builder->inventory->periods > 0 ? period : 0].current;
}

/* Replaces *total by its convolution with the demand of `period`. */
static mdp_code accumulate_demand(const InventoryBuilder *builder, Demand **total, int32_t period) {
    const Demand *demand = get_period_demand(builder, period);
    RETURN_IF_ERROR(
        check_cancellation(builder->context, (size_t)demand->count * (size_t)(*total)->count));
    Demand *sum = nullptr;
    RETURN_IF_ERROR(demand_convolve(builder->context, *total, demand, &sum));
    mdp_free(*total);
    *total = sum;
    return MDP_OK;
}

static mdp_code compute_lead_time_demand(const InventoryBuilder *builder, int32_t now) {
    PeriodDemand *period = &builder->periods[now];
    int32_t arrival = now + builder->inventory->lead_time;
    period->lead_time = demand_create(builder->context, &(mdp_demand){});
    RETURN_IF_ERROR(period->lead_time ? MDP_OK : MDP_OUT_OF_MEMORY);
    for (int32_t t = now; t < arrival; t++) {
        RETURN_IF_ERROR(accumulate_demand(builder, &period->lead_time, t));
    }
    const Demand *last = get_period_demand(builder, arrival);
    return demand_convolve(builder->context, period->lead_time, last, &period->protection);
}

static mdp_code compute_demands(const InventoryBuilder *builder) {
    const mdp_inventory *inventory = builder->inventory;
    for (int32_t t = 0; t < builder->models; t++) {
        builder->periods[t].current = demand_create(builder->context, &inventory->demand[t]);
        if (!builder->periods[t].current) {
            return MDP_OUT_OF_MEMORY;
        }
        RETURN_IF_ERROR(
            check_cancellation(builder->context, (size_t)builder->periods[t].current->count));
    }
    int32_t ordering_periods =
        inventory->periods > 0 ? inventory->periods - inventory->lead_time : 1;
    for (int32_t t = 0; t < ordering_periods; t++) {
        RETURN_IF_ERROR(compute_lead_time_demand(builder, t));
    }
    return MDP_OK;
}

/* The expected holding and shortage cost once `demand` has been taken from `stock`. */
static double compute_period_end_cost(const mdp_inventory *inventory, const Demand *demand,
                                      int32_t stock) {
    double shortage = demand_get_expected_excess(demand, stock);
    double on_hand = stock > demand->first ? stock - demand->mean + shortage : 0;
    return inventory->holding_cost * on_hand + inventory->shortage_cost * shortage;
}

/* Revenue is earned on delivery: the old backlog plus demand, minus the new backlog. */
static void compute_stock_effects(const InventoryBuilder *builder, const PeriodDemand *period,
                                  struct StockEffect *effects) {
    const mdp_inventory *inventory = builder->inventory;
    for (int32_t state = 0; state < builder->states; state++) {
        effects[state] = (struct StockEffect){
            .overflow = inventory->lost_sales
                            ? 0
                            : demand_get_tail_probability(period->current, state + 1)};
        builder->state_cost[state] = 0;
        if (period->protection) {
            int32_t stock = state - builder->shop->max_backlog;
            double unfilled = demand_get_expected_excess(period->lead_time, stock) +
                              period->protection->mean - period->lead_time->mean;
            double shortage = demand_get_expected_excess(period->protection, stock);
            builder->state_cost[state] = -inventory->price * unfilled;
            effects[state].cost = compute_period_end_cost(inventory, period->protection, stock) +
                                  inventory->price * shortage;
            effects[state].met = fmax(0, unfilled - shortage);
        }
    }
}

/* Adds the costs incurred before the first order can arrive, given no outstanding orders. */
static mdp_code add_initial_costs(const InventoryBuilder *builder) {
    const mdp_inventory *inventory = builder->inventory;
    Demand *total = demand_create(builder->context, &(mdp_demand){});
    mdp_code code = total ? MDP_OK : MDP_OUT_OF_MEMORY;
    for (int32_t t = 0; t < inventory->lead_time && code == MDP_OK; t++) {
        code = accumulate_demand(builder, &total, t);
        for (int32_t state = 0; state < builder->states; state++) {
            builder->state_cost[state] +=
                compute_period_end_cost(inventory, total, state - builder->shop->max_backlog);
        }
    }
    for (int32_t stock = 1; stock <= builder->shop->max_stock && code == MDP_OK; stock++) {
        double sold = total->mean - demand_get_expected_excess(total, stock);
        builder->state_cost[builder->shop->max_backlog + stock] -= inventory->price * sold;
    }
    mdp_free(total);
    return code;
}

static mdp_code build_period(const InventoryBuilder *builder, int32_t t, mdp_model **model,
                             mdp_error *error) {
    const mdp_inventory *inventory = builder->inventory;
    const PeriodDemand *period = &builder->periods[t];
    struct StockEffect *effects = builder->shop->effects + (size_t)t * (size_t)builder->states;
    builder->shop->mean_demand[t] = period->current->mean;
    compute_stock_effects(builder, period, effects);
    if (t == 0 && inventory->periods > 0 && inventory->lead_time > 0) {
        RETURN_IF_ERROR(add_initial_costs(builder));
    }
    PeriodCosts costs = {inventory, builder->shop, builder->state_cost, effects,
                         .actions = period->protection ? builder->shop->actions : 1};
    return inventory_build_period_model(builder->context, &costs, period->current, model, error);
}

/* Checks an upper bound on the cost of any period for overflow. */
static bool are_costs_finite(const InventoryBuilder *builder) {
    const mdp_inventory *inventory = builder->inventory;
    double per_unit = inventory->holding_cost + inventory->shortage_cost + inventory->unit_cost +
                      inventory->price + fabs(inventory->salvage_value);
    return isfinite((inventory->order_cost + per_unit) * INT32_MAX * (inventory->lead_time + 1));
}

static mdp_code build_periods(InventoryBuilder *builder, Arena *arena, mdp_model **models,
                              mdp_error *error) {
    mdp_shop *shop = builder->shop;
    RETURN_IF_ERROR(compute_demands(builder));
    RETURN_IF_ERROR(
        inventory_set_bounds(builder->context, builder->inventory, builder->periods, shop, error));
    if (!are_costs_finite(builder)) {
        return error_report(error, MDP_NOT_FINITE, nullptr,
                            "the costs would overflow; use a larger currency unit");
    }
    builder->states = shop_count_states(shop);
    ModelCapacity size =
        inventory_compute_capacity(shop, builder->periods[0].current, shop->actions);
    RETURN_IF_ERROR(validate_model_capacity(builder->context, size, builder->models, error));
    size_t count = (size_t)builder->models;
    builder->state_cost = ARENA_ARRAY(arena, double, (size_t)builder->states);
    shop->effects =
        mdp_allocate(builder->context, count * (size_t)builder->states, sizeof *shop->effects);
    shop->mean_demand = mdp_allocate(builder->context, count, sizeof *shop->mean_demand);
    if (arena->failed || !shop->effects || !shop->mean_demand) {
        return MDP_OUT_OF_MEMORY;
    }
    for (int32_t t = 0; t < builder->models; t++) {
        models[t] = nullptr;
        mdp_code code = build_period(builder, t, &models[t], error);
        if (code != MDP_OK) {
            for (; t >= 0; t--) {
                mdp_model_free(models[t]);
                models[t] = nullptr;
            }
            return code;
        }
    }
    return MDP_OK;
}

mdp_code mdp_inventory_build(const mdp_context *context, const mdp_inventory *inventory,
                             mdp_model **models, mdp_shop *shop, mdp_error *error) {
    error->count = 0;
    *shop = (mdp_shop){.periods = inventory->periods, .lead_time = inventory->lead_time};
    RETURN_IF_ERROR(inventory_validate(inventory, error));
    SCOPED_ARENA arena = {.context = context};
    InventoryBuilder builder = {context, inventory, shop,
                                .models = inventory_count_models(inventory)};
    builder.periods = ARENA_ZEROS(&arena, PeriodDemand, (size_t)builder.models);
    mdp_code code =
        builder.periods ? build_periods(&builder, &arena, models, error) : MDP_OUT_OF_MEMORY;
    for (int32_t t = 0; builder.periods && t < builder.models; t++) {
        mdp_free(builder.periods[t].current);
        mdp_free(builder.periods[t].lead_time);
        mdp_free(builder.periods[t].protection);
    }
    if (code != MDP_OK) {
        mdp_shop_free(shop);
    }
    return error_finish(error, code);
}

void mdp_shop_free(mdp_shop *shop) {
    mdp_free(shop->quantities);
    mdp_free(shop->effects);
    mdp_free(shop->mean_demand);
    *shop = (mdp_shop){};
}
