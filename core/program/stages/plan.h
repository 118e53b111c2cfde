/* A period cut into stages: the state, the decisions, and then one stage for each draw.
 *
 * Between two stages, all that matters of the past is a tuple of live values and the part of the
 * next state's code that is already known. */
#pragma once

#include "core/program/interpreter/kernel.h"

/* The tuple after it is the kept values, followed by the outputs of `outcome`. */
typedef struct {
    const Draw *draw;
    int32_t width;     /* of the tuple before it */
    IndexArray read;   /* indices in that tuple of the values that its kernels need */
    IndexArray kept;   /* and of those that stay live */
    Kernel parameters; /* read values -> the draw's guard and parameters */
    Kernel outcome;    /* read values, the draw's result -> new live values */
} Stage;

typedef struct {
    const Ir *ir;
    int32_t quantity_count; /* the reward and the measures */
    Kernel period;          /* no inputs -> the checks that depend on `period` alone */
    Kernel state;           /* state variables -> effects only */
    /* States with equal keys have the same candidate actions. */
    Kernel action_key; /* state variables -> key */
    /* [decision_count + 1] the key and the indices so far -> the next decision's count; and at
     * last each decision's rank and value */
    const Kernel *decisions;
    /* State variables and decisions -> `live_count` values, then the total event rate. */
    Kernel pair;
    int32_t live_count;
    const Stage *stages;
    int32_t stage_count;
} Plan;

void plan_create(const Ir *ir, Plan *plan);
/* The most lanes that the pair kernel and every stage can run at once. */
int32_t plan_get_min_lane_count(const Plan *plan);
/* The state variables' nodes. */
NodeArray list_state_nodes(const Ir *ir);
/* The location of the last require() of `level`, or else `fallback`. */
Location locate_requirement(const Ir *ir, int32_t level, Location fallback);
