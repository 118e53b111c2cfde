/* Models built from a few parameters.
 *
 * The caller checks that each number is finite and within its documented range. Errors that involve
 * several parameters are returned in `error`, whose `field` names one of them. */
#ifndef MDP_TEMPLATES_H
#define MDP_TEMPLATES_H

#include "core/mdp.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Forest: each year, wait (action 0) or cut (action 1). The state is the forest's age. ---- */

typedef struct {
    int32_t states; /* >= 2 */
    double wait_reward, cut_reward;
    double fire_probability;
} mdp_forest;

MDP_MUST_CHECK mdp_code mdp_forest_build(const mdp_context *context, const mdp_forest *forest,
                                         mdp_model **model, mdp_error *error);

/* ---- Random: rewards are uniform on [-1, 1), and each pair has its own successors. ---- */

typedef struct {
    int32_t states, actions; /* >= 1 */
    int32_t successors;      /* >= 1, or MDP_NONE for all the states */
    int32_t seed;
} mdp_random;

MDP_MUST_CHECK mdp_code mdp_random_build(const mdp_context *context, const mdp_random *random,
                                         mdp_model **model, mdp_error *error);

/* ---- Maps. Cells outside the map are walls. ---- */

typedef struct {
    int32_t height, width; /* their product fits in 32 bits too */
    const char *cells;     /* [height][width] */
} mdp_map;

/* A state's coordinates. Speeds are in cells per move, positive downwards and to the right. */
typedef struct {
    int32_t row, column, row_speed, column_speed;
} mdp_place;

/* The actions are up, right, down and left. */
typedef struct {
    mdp_map map; /* . floor, S start, # wall, G goal, H hazard, C cliff */
    double step_reward, goal_reward, hazard_reward;
    double slip_probability;
} mdp_gridworld;

/* Action a changes row_speed by a / 3 - 1 and column_speed by a % 3 - 1. */
typedef struct {
    mdp_map map;       /* . track, S start, # wall, F finish */
    int32_t max_speed; /* 1..100 */
    double slip_probability;
} mdp_racetrack;

/* Both also allocate places[states], which the caller frees with mdp_free even on failure. */
MDP_MUST_CHECK mdp_code mdp_gridworld_build(const mdp_context *context, const mdp_gridworld *world,
                                            mdp_model **model, mdp_place **places,
                                            mdp_error *error);
MDP_MUST_CHECK mdp_code mdp_racetrack_build(const mdp_context *context, const mdp_racetrack *track,
                                            mdp_model **model, mdp_place **places,
                                            mdp_error *error);

/* ---- Inventory. Each period: order, receive, meet demand, pay. ---- */

enum { MDP_MOST_UNITS = 10000000 }; /* of any quantity of stock or demand */

/* One period's demand: `pmf`, or else the Poisson, negative binomial or binomial distribution with
 * these moments. */
typedef struct {
    const double *pmf; /* [count] probabilities of 0, 1, 2..., summing to about 1; or NULL */
    int32_t count;
    double mean, variance; /* >= 0 */
} mdp_demand;

/* Costs are >= 0, except salvage_value. Quantities are 0..MDP_MOST_UNITS, or MDP_NONE. */
typedef struct {
    const mdp_demand *demand; /* [periods], or just one if `periods` is 0 */
    int32_t periods;
    bool lost_sales;
    double holding_cost, shortage_cost, order_cost, unit_cost, price, salvage_value;
    int32_t pack_size, min_order, max_order; /* >= 1 if given */
    const int32_t *order_quantities;         /* [quantity_count] in any order, or NULL */
    int32_t quantity_count;
    int32_t lead_time; /* >= 0 */
    int32_t max_stock, max_backlog;
} mdp_inventory;

/* The meaning of an inventory model's states and actions, and data for mdp_inventory_summarize. */
typedef struct {
    int32_t max_backlog, max_stock; /* state s is a stock of s - max_backlog */
    int32_t *quantities;            /* [actions] ascending from 0 */
    int32_t actions;
    bool more_quantities; /* larger ones are allowed, but never fit under max_stock */
    int32_t periods, lead_time;
    struct StockEffect *effects; /* [models][states] */
    double *mean_demand;         /* [models] */
} mdp_shop;

/* Costs and rates from zero initial stock, in the long run or over a finite horizon. */
typedef struct {
    double fill_rate; /* NAN if there is no demand */
    double cost_per_period;
    bool bound_binding;
    /* [horizon], or just one; NAN where the policy has no such form. Free each with mdp_free. */
    double *reorder_point, *order_up_to;
} mdp_inventory_summary;

/* Fills models[max(periods, 1)]. After a failure there is nothing to free. */
MDP_MUST_CHECK mdp_code mdp_inventory_build(const mdp_context *context,
                                            const mdp_inventory *inventory, mdp_model **models,
                                            mdp_shop *shop, mdp_error *error);
/* `problem` is over the models built with `shop`, and `policy` is valid for it. */
MDP_MUST_CHECK mdp_code mdp_inventory_summarize(const mdp_context *context, const mdp_shop *shop,
                                                const mdp_problem *problem,
                                                const mdp_policy *policy,
                                                mdp_inventory_summary *summary, mdp_error *error);
void mdp_shop_free(mdp_shop *shop);

#ifdef __cplusplus
}
#endif

#endif
