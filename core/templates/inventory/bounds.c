/* The bounds on the inventory's stock and backlog, and its order quantities.
 *
 * A default bound must not change the optimal policy from zero stock, under any criterion. The pair
 * count is quadratic in the stock range, so the bounds should be as tight as that allows. */
#include "core/templates/inventory/inventory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static constexpr double TAIL_PROBABILITY = 1e-9;

/* Extremes over all periods. */
typedef struct {
    const mdp_inventory *inventory;
    OrderRange orders;
    double mean, variance, peak; /* of one period's demand; `peak` is its upper quantile */
    double protection_level;     /* the upper quantile of demand until the next order can arrive */
    double max_useful_stock;     /* costs more for one period than the best stock plus an order */
    double min_useful_stock;     /* below this, each further unit of stock lowers the cost */
} DemandBounds;

/* Division in which a non-positive numerator gives 0, even if the denominator is 0. */
static double divide(double numerator, double denominator) {
    return numerator > 0 ? numerator / denominator : 0;
}

/* Veinott and Wagner's upper bound on the order-up-to level, from the newsvendor cost. */
static double bound_order_up_to_level(const mdp_inventory *inventory, const Demand *demand) {
    double holding = inventory->holding_cost;
    double total_cost = holding + inventory->shortage_cost + inventory->price;
    int32_t best = demand_get_upper_quantile(demand, divide(holding, total_cost));
    return best +
           divide(total_cost * demand_get_expected_excess(demand, best) + inventory->order_cost,
                  holding);
}

static DemandBounds compute_demand_bounds(const mdp_inventory *inventory,
                                          const PeriodDemand *periods) {
    DemandBounds bounds = {inventory, inventory_get_order_range(inventory),
                           .min_useful_stock = INFINITY};
    double fractile = divide(inventory->shortage_cost - inventory->unit_cost,
                             inventory->shortage_cost + inventory->holding_cost);
    for (int32_t t = 0; t < inventory_count_models(inventory); t++) {
        bounds.mean = fmax(bounds.mean, periods[t].current->mean);
        bounds.variance = fmax(bounds.variance, periods[t].current->variance);
        bounds.peak =
            fmax(bounds.peak, demand_get_upper_quantile(periods[t].current, TAIL_PROBABILITY));
        if (periods[t].protection) {
            bounds.protection_level =
                fmax(bounds.protection_level,
                     demand_get_upper_quantile(periods[t].protection, TAIL_PROBABILITY));
            bounds.max_useful_stock = fmax(
                bounds.max_useful_stock, bound_order_up_to_level(inventory, periods[t].protection));
            bounds.min_useful_stock =
                fmin(bounds.min_useful_stock,
                     demand_get_lower_quantile(periods[t].protection, fractile / 10));
        }
    }
    if (fractile == 0 || isfinite(bounds.orders.max_quantity)) {
        bounds.min_useful_stock = 0;
    }
    return bounds;
}

/* An upper quantile of the total demand over `periods` periods. */
static double bound_total_demand(const DemandBounds *bounds, double periods) {
    if (isinf(periods)) {
        return bounds->peak > 0 ? INFINITY : 0;
    }
    double spread = 6 * sqrt(bounds->variance) * (sqrt(periods) - 1);
    return fmin(periods * bounds->peak, bounds->peak + (periods - 1) * bounds->mean + spread);
}

/* With a limit on orders, the shortfall from the target stock behaves like a queue with an
 * exponential tail. Returns that tail's scale: Kingman's bound plus a term for skewed demand. */
static double compute_shortfall_scale(const DemandBounds *bounds) {
    double spare_capacity = bounds->orders.max_quantity - bounds->mean;
    if (bounds->orders.max_quantity >= bounds->peak) {
        return 0;
    }
    /* If max_quantity does not exceed the mean demand, the shortfall is bounded only for stationary
     * demand with lost sales. */
    if (spare_capacity <= TAIL_PROBABILITY * bounds->mean &&
        (!bounds->inventory->lost_sales || bounds->inventory->periods > 0)) {
        return INFINITY;
    }
    return divide(bounds->variance, 2 * fabs(spare_capacity)) + bounds->variance / bounds->mean;
}

/* Ordering beyond protection_level saves only order costs. That stops paying once holding the
 * excess for one period costs more than an order, or splitting the order in two is cheaper. */
static double derive_max_stock(const DemandBounds *bounds) {
    const mdp_inventory *inventory = bounds->inventory;
    if (inventory->salvage_value > inventory->unit_cost + inventory->holding_cost) {
        return INFINITY;
    }
    double cost_ratio = divide(inventory->order_cost, inventory->holding_cost);
    double batch = fmin(fmin(cost_ratio, bounds->orders.max_quantity),
                        bounds->mean > 0 ? 2 * sqrt(cost_ratio * bounds->mean) : 0);
    double reserve = -log(TAIL_PROBABILITY) * compute_shortfall_scale(bounds);
    if (inventory->lost_sales) {
        double margin = inventory->shortage_cost + inventory->price;
        reserve =
            fmin(reserve, bound_total_demand(bounds, 1 + divide(margin, inventory->holding_cost)));
    }
    double stock = bounds->protection_level + batch + reserve;
    bool any_size = bounds->orders.step == 1 && isinf(bounds->orders.max_quantity);
    if (any_size && inventory->salvage_value <= inventory->unit_cost) {
        stock = fmin(stock, fmax(bounds->protection_level, bounds->max_useful_stock));
    }
    if (inventory->periods > 0) {
        stock = fmin(
            stock, fmax(bounds->protection_level, bound_total_demand(bounds, inventory->periods)));
    }
    return stock + 2 * bounds->orders.step;
}

/* The reorder point is at most reorder_delay below min_useful_stock, and one period's demand
 * follows. Near a horizon, ordering stops for net_cost / shortage periods. The same depth makes it
 * unprofitable to stay at the bound, where further demand is dropped; discounting reduces the cost
 * of a distant backlog, so the depth is multiplied by up to 4. */
static double derive_max_backlog(const DemandBounds *bounds) {
    const mdp_inventory *inventory = bounds->inventory;
    double shortage = inventory->shortage_cost;
    double cost_ratio = divide(inventory->order_cost, 0.9 * shortage);
    double reorder_delay =
        fmin(cost_ratio, bounds->mean > 0 ? 6 * sqrt(cost_ratio * bounds->mean) : 0);
    double net_cost = inventory->unit_cost + inventory->order_cost / bounds->orders.max_quantity -
                      inventory->price;
    double idle_periods = shortage > 0 ? floor(divide(net_cost, shortage)) : INFINITY;
    idle_periods *= fmin(4, 1 + floor(idle_periods / 2) / 2);
    double backlog = bound_total_demand(bounds, 1 + idle_periods) + reorder_delay +
                     bounds->orders.step - log(TAIL_PROBABILITY) * compute_shortfall_scale(bounds) -
                     bounds->min_useful_stock;
    if (inventory->periods > 0) {
        backlog = fmin(backlog, bound_total_demand(bounds, inventory->periods));
    }
    return fmax(backlog, 0);
}

static mdp_code set_bound(int32_t given, double default_value, const char *field,
                          const char *required_message, int32_t *bound, mdp_error *error) {
    if (given != MDP_NONE) {
        *bound = given;
        return MDP_OK;
    }
    if (isinf(default_value)) {
        return error_report(error, MDP_INVALID_ARGUMENT, field, required_message);
    }
    if (default_value > MDP_MOST_UNITS) {
        return error_report(error, MDP_TOO_LARGE, field,
                            "its default would be over ten million units");
    }
    *bound = (int32_t)ceil(default_value);
    return MDP_OK;
}

static int compare_quantities(const void *left, const void *right) {
    return *(const int32_t *)left - *(const int32_t *)right;
}

/* Appends the distinct listed quantities that are at most `range`, after the initial 0. */
static void add_listed_quantities(const mdp_inventory *inventory, int32_t range, mdp_shop *shop) {
    int32_t *listed = shop->quantities + 1;
    size_t count = (size_t)inventory->quantity_count;
    memcpy(listed, inventory->order_quantities, count * sizeof *listed);
    qsort(listed, count, sizeof *listed, compare_quantities);
    for (size_t i = 0; i < count && listed[i] <= range; i++) {
        if (listed[i] > shop->quantities[shop->actions - 1]) {
            shop->quantities[shop->actions++] = listed[i];
        }
    }
}

static mdp_code list_quantities(const mdp_context *context, const mdp_inventory *inventory,
                                OrderRange orders, mdp_shop *shop) {
    int32_t range = shop->max_stock + shop->max_backlog;
    int32_t pack = inventory->pack_size > 1 ? inventory->pack_size : 1;
    int32_t max_quantity = (int32_t)fmin(orders.max_quantity, range);
    int32_t capacity =
        inventory->order_quantities ? inventory->quantity_count : max_quantity / pack;
    shop->quantities = mdp_allocate(context, (size_t)capacity + 1, sizeof *shop->quantities);
    if (!shop->quantities) {
        return MDP_OUT_OF_MEMORY;
    }
    shop->quantities[shop->actions++] = 0;
    shop->more_quantities = orders.max_quantity > range;
    if (inventory->order_quantities) {
        add_listed_quantities(inventory, range, shop);
        return MDP_OK;
    }
    for (int32_t quantity = (int32_t)orders.min_quantity; quantity <= max_quantity;
         quantity += pack) {
        shop->quantities[shop->actions++] = quantity;
    }
    return MDP_OK;
}

mdp_code inventory_set_bounds(const mdp_context *context, const mdp_inventory *inventory,
                              const PeriodDemand *periods, mdp_shop *shop, mdp_error *error) {
    DemandBounds bounds = compute_demand_bounds(inventory, periods);
    if (!inventory->lost_sales) {
        RETURN_IF_ERROR(
            set_bound(inventory->max_backlog, derive_max_backlog(&bounds), "max_backlog",
                      "it is needed here: a backlog grows without limit if shortage_cost is 0, or "
                      "if the largest order is not above the mean demand",
                      &shop->max_backlog, error));
    }
    RETURN_IF_ERROR(set_bound(
        inventory->max_stock, derive_max_stock(&bounds), "max_stock",
        "it is needed here: more stock is always better if holding_cost is 0, if salvage_value "
        "exceeds unit_cost plus holding_cost, or if the largest order is not above the mean demand",
        &shop->max_stock, error));
    return list_quantities(context, inventory, bounds.orders, shop);
}
