#include "api/model/templates/catalogue.h"

#define OFFSET(member) offsetof(TemplateParameters, member)
#define ANY_NUMBER -INFINITY, INFINITY
#define NON_NEGATIVE 0, INFINITY
#define PROBABILITY 0, 1
#define UNITS_FROM(minimum) (minimum), MDP_MOST_UNITS

static const Parameter INVENTORY[] = {
    {"demand", &DEMAND, OFFSET(inventory), OPTIONAL,
     .description = "The demand in each period. Give this or demand_by_period."},
    {"demand_by_period", &DEMAND_BY_PERIOD, OFFSET(inventory), OPTIONAL,
     .description = "A demand for each period of a finite horizon."},
    {"unmet_demand", &CHOICE, OFFSET(inventory.lost_sales), REQUIRED,
     .description = "Whether demand that finds no stock waits (backorder) or leaves (lost).",
     .words = {"backorder", "lost"}},
    {"holding_cost", &NUMBER, OFFSET(inventory.holding_cost), REQUIRED, NON_NEGATIVE,
     .description = "The cost of each unit in stock at a period's end."},
    {"shortage_cost", &NUMBER, OFFSET(inventory.shortage_cost), REQUIRED, NON_NEGATIVE,
     .description = "The cost of each unit still owed at a period's end, or lost during it."},
    {"order_cost", &NUMBER, OFFSET(inventory.order_cost), 0, NON_NEGATIVE,
     .description = "The cost of placing an order, whatever its size."},
    {"unit_cost", &NUMBER, OFFSET(inventory.unit_cost), 0, NON_NEGATIVE,
     .description = "The cost of each unit ordered."},
    {"price", &NUMBER, OFFSET(inventory.price), 0, NON_NEGATIVE,
     .description = "What each unit earns when it is handed over."},
    {"salvage_value", &NUMBER, OFFSET(inventory.salvage_value), 0, ANY_NUMBER,
     .description = "What each unit left in stock is worth at a finite horizon."},
    {"lead_time", &INTEGER, OFFSET(inventory.lead_time), 0, 0, 1000,
     .description = "Periods until an order arrives; for backorders only. The state is then the "
                    "inventory position: stock, less backlog, plus open orders."},
    {"pack_size", &INTEGER, OFFSET(inventory.pack_size), 1, UNITS_FROM(1),
     .description = "Orders are multiples of this."},
    {"min_order", &INTEGER, OFFSET(inventory.min_order), OPTIONAL, UNITS_FROM(0),
     .description = "The smallest order, other than none."},
    {"max_order", &INTEGER, OFFSET(inventory.max_order), OPTIONAL, UNITS_FROM(1),
     .description = "The largest order."},
    {"order_quantities", &QUANTITIES, OFFSET(inventory), OPTIONAL, UNITS_FROM(0),
     .description = "The only order sizes, in place of pack_size, min_order and max_order. "
                    "Ordering nothing is always allowed."},
    {"max_stock", &INTEGER, OFFSET(inventory.max_stock), OPTIONAL, UNITS_FROM(0),
     .description =
         "No order may take the stock above this. The default is wide enough not to bind."},
    {"max_backlog", &INTEGER, OFFSET(inventory.max_backlog), OPTIONAL, UNITS_FROM(0),
     .description =
         "Demand beyond this backlog is dropped. The default is wide enough not to bind."},
    {0},
};

static const Parameter FOREST[] = {
    {"states", &INTEGER, OFFSET(forest.states), 3, 2, INT32_MAX,
     .description = "The number of ages."},
    {"wait_reward", &NUMBER, OFFSET(forest.wait_reward), 4, ANY_NUMBER,
     .description = "The reward for keeping the oldest forest."},
    {"cut_reward", &NUMBER, OFFSET(forest.cut_reward), 2, ANY_NUMBER,
     .description = "The reward for cutting the oldest forest."},
    {"fire_probability", &NUMBER, OFFSET(forest.fire_probability), 0.1, PROBABILITY,
     .description = "The probability each year that a fire sets the age back to the first."},
    {0},
};

static const Parameter RANDOM[] = {
    {"states", &INTEGER, OFFSET(random.states), 10, 1, INT32_MAX,
     .description = "The number of states."},
    {"actions", &INTEGER, OFFSET(random.actions), 2, 1, INT32_MAX,
     .description = "The number of actions."},
    {"successors", &INTEGER, OFFSET(random.successors), OPTIONAL, 1, INT32_MAX,
     .description = "The next states of each state and action. Without it the model is dense."},
    {"seed", &INTEGER, OFFSET(random.seed), 0, 0, INT32_MAX,
     .description = "The same seed gives the same model."},
    {0},
};

static const Parameter GRIDWORLD[] = {
    {"map", &MAP, OFFSET(gridworld.map), REQUIRED,
     .description = "One string for each row: . or F floor, S start, # wall, G goal, H hazard, C "
                    "cliff (back to the start).",
     .words = {".FS#GHC"}},
    {"step_reward", &NUMBER, OFFSET(gridworld.step_reward), -0.04, ANY_NUMBER,
     .description = "The reward for each move."},
    {"goal_reward", &NUMBER, OFFSET(gridworld.goal_reward), 1, ANY_NUMBER,
     .description = "What a goal is worth. The walk ends there."},
    {"hazard_reward", &NUMBER, OFFSET(gridworld.hazard_reward), -1, ANY_NUMBER,
     .description =
         "What a hazard is worth, where the walk ends too; and the reward for a move off a cliff."},
    {"slip_probability", &NUMBER, OFFSET(gridworld.slip_probability), 0.2, PROBABILITY,
     .description = "The probability that a move goes sideways instead, either way alike."},
    {0},
};

static const Parameter RACETRACK[] = {
    {"map", &MAP, OFFSET(racetrack.map), REQUIRED,
     .description = "One string for each row: . track, S start, # wall, F finish.",
     .words = {".S#F"}},
    {"max_speed", &INTEGER, OFFSET(racetrack.max_speed), 4, 1, 100,
     .description = "The most cells that a move covers along each axis."},
    {"slip_probability", &NUMBER, OFFSET(racetrack.slip_probability), 0.1, PROBABILITY,
     .description = "The probability that the speed stays as it is, whatever the action."},
    {0},
};

const TemplateDefinition CATALOGUE[] = {
    {"inventory",
     "How much to order at each stock level, for the least cost. Each period: order, receive, meet "
     "demand, pay.",
     INVENTORY,
     "{\"demand\":{\"poisson\":10},\"unmet_demand\":\"backorder\",\"holding_cost\":1,\"shortage_"
     "cost\":9,\"order_cost\":64}",
     build_inventory},
    {"forest",
     "MDPtoolbox's forest. The state is its age; each year, wait (the first action) or cut (the "
     "second).",
     FOREST, "{\"states\":20}", build_forest},
    {"random", "A seeded random model, dense or sparse, with rewards between -1 and 1.", RANDOM,
     "{\"states\":50,\"actions\":3,\"successors\":4}", build_random},
    {"gridworld",
     "A walk to a goal over a slippery map. States are named \"row,column\"; the actions are up, "
     "right, down and left.",
     GRIDWORLD, "{\"map\":[\"....#..G\",\".##.#.#H\",\".#....#.\",\".#.##...\",\"S....H..\"]}",
     build_gridworld},
    {"racetrack",
     "A race to the finish in the fewest moves. States are named "
     "\"row,column,row_speed,column_speed\"; an action changes each speed by -1, 0 or 1. A crash "
     "leads back to the start.",
     RACETRACK,
     "{\"map\":[\"##.......F\",\"#........F\",\"....######\",\"...#######\",\"...#######\",\"SSS###"
     "####\"],\"max_speed\":3}",
     build_racetrack},
    {0},
};
