/* Declarations shared by the files of the inventory template.
 *
 * An order placed now is the last to arrive before the end of the period `lead_time` later, so that
 * period's costs are a function of the inventory position after ordering. They are charged now. */
#pragma once

#include "core/templates/inventory/demand.h"
#include "core/templates/model_writer.h"

/* The demands relevant to one period's order. The last two are nullptr if the order would arrive
 * after the horizon. */
typedef struct {
    Demand *current;    /* in the period of the order */
    Demand *lead_time;  /* from then until it arrives */
    Demand *protection; /* from then to the end of the period in which it arrives */
} PeriodDemand;

/* Expectations given an inventory position after ordering. */
struct StockEffect {
    double cost;     /* holding and shortage cost, plus the revenue that a shortage defers */
    double met;      /* demand that is met at once from stock */
    double overflow; /* the probability that the backlog exceeds max_backlog */
};

/* The cost data of one period. */
typedef struct {
    const mdp_inventory *inventory;
    const mdp_shop *shop;
    const double *state_cost;          /* [states] the part that is independent of the order */
    const struct StockEffect *effects; /* [states] */
    int32_t actions; /* the number of the shop's order quantities that are allowed */
} PeriodCosts;

/* Checks the parameters against each other. */
[[nodiscard]] mdp_code inventory_validate(const mdp_inventory *inventory, mdp_error *error);
/* Sets the shop's bounds and order quantities. */
[[nodiscard]] mdp_code inventory_set_bounds(const mdp_context *context,
                                            const mdp_inventory *inventory,
                                            const PeriodDemand *periods, mdp_shop *shop,
                                            mdp_error *error);

ModelCapacity inventory_compute_capacity(const mdp_shop *shop, const Demand *demand,
                                         int32_t actions);
/* The caller frees *result, even on failure. */
[[nodiscard]] mdp_code inventory_build_period_model(const mdp_context *context,
                                                    const PeriodCosts *costs, const Demand *demand,
                                                    mdp_model **result, mdp_error *error);

static inline int32_t shop_count_states(const mdp_shop *shop) {
    return shop->max_backlog + 1 + shop->max_stock;
}

static inline int32_t inventory_count_models(const mdp_inventory *inventory) {
    return inventory->periods > 0 ? inventory->periods : 1;
}

/* The allowed order quantities, regardless of the stock. */
typedef struct {
    double min_quantity, max_quantity; /* positive; max_quantity may be infinite */
    double step;                       /* an upper bound on the gap between adjacent quantities */
} OrderRange;

OrderRange inventory_get_order_range(const mdp_inventory *inventory);
