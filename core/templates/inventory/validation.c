/* Validation of the inventory parameters against each other. */
#include "core/templates/inventory/inventory.h"

#include <math.h>

/* Multiplications allowed for convolving demand over lead times: a few seconds. */
static constexpr double MAX_CONVOLUTION_WORK = 4e9;

static mdp_code reject_field(mdp_error *error, const char *field, const char *message) {
    return error_report(error, MDP_INVALID_ARGUMENT, field, message);
}

OrderRange inventory_get_order_range(const mdp_inventory *inventory) {
    if (inventory->order_quantities) {
        double max_quantity = 0;
        for (int32_t i = 0; i < inventory->quantity_count; i++) {
            max_quantity = fmax(max_quantity, inventory->order_quantities[i]);
        }
        return (OrderRange){1, max_quantity, max_quantity};
    }
    double pack = fmax(1, inventory->pack_size);
    double min_quantity = pack * ceil(fmax(1, inventory->min_order) / pack);
    double max_quantity =
        inventory->max_order == MDP_NONE ? INFINITY : pack * floor(inventory->max_order / pack);
    return (OrderRange){min_quantity, max_quantity, min_quantity};
}

static mdp_code validate_orders(const mdp_inventory *inventory, mdp_error *error) {
    OrderRange orders = inventory_get_order_range(inventory);
    if (!inventory->order_quantities) {
        const char *message = "no order is possible: max_order must reach a multiple of pack_size "
                              "that is at least min_order";
        return orders.min_quantity > orders.max_quantity ? reject_field(error, "max_order", message)
                                                         : MDP_OK;
    }
    if (inventory->pack_size > 1 || inventory->min_order > 1 || inventory->max_order != MDP_NONE) {
        return reject_field(error, "order_quantities",
                            "it lists every allowed order, so leave out pack_size, min_order and "
                            "max_order");
    }
    return orders.max_quantity > 0
               ? MDP_OK
               : reject_field(error, "order_quantities", "at least one quantity must be above 0");
}

static mdp_code validate_demand(const mdp_inventory *inventory, mdp_error *error) {
    const char *field = inventory->periods > 0 ? "demand_by_period" : "demand";
    double support_size = 0;
    double mean = 0;
    for (int32_t period = 0; period < inventory_count_models(inventory); period++) {
        const mdp_demand *demand = &inventory->demand[period];
        const char *message = demand_get_validation_error(demand);
        mdp_fault *fault =
            message ? error_add(error, MDP_INVALID_ARGUMENT, field, message) : nullptr;
        if (fault) {
            fault->entry = inventory->periods > 0 ? period : MDP_NONE;
            return fault->code;
        }
        support_size = fmax(support_size, demand_bound_support_size(demand));
        mean = fmax(mean, demand->pmf ? demand->count : demand->mean);
    }
    /* The support of a sum grows about as the square root of its term count. */
    double lead_time = inventory->lead_time;
    double work = inventory_count_models(inventory) * support_size *
                  (50 + lead_time * sqrt(lead_time) * support_size);
    if (work > MAX_CONVOLUTION_WORK || lead_time * (mean + support_size) > 10.0 * MDP_MOST_UNITS) {
        return error_report(error, MDP_TOO_LARGE, lead_time > 0 ? "lead_time" : field,
                            "the demand over so many periods takes too many values");
    }
    return MDP_OK;
}

mdp_code inventory_validate(const mdp_inventory *inventory, mdp_error *error) {
    if (inventory->lost_sales && inventory->lead_time > 0) {
        return reject_field(
            error, "lead_time",
            "a lead time needs unmet_demand \"backorder\": with lost sales the state "
            "would have to hold every open order");
    }
    if (inventory->lost_sales && inventory->max_backlog > 0) {
        return reject_field(error, "max_backlog",
                            "lost sales leave no backlog; leave it out, or set unmet_demand to "
                            "\"backorder\"");
    }
    if (inventory->periods > 0 && inventory->lead_time >= inventory->periods) {
        return reject_field(error, "lead_time",
                            "no order could arrive within the periods of demand_by_period");
    }
    RETURN_IF_ERROR(validate_orders(inventory, error));
    return validate_demand(inventory, error);
}
