/* The available state-action pairs of one period, each with its post-decision state: a tuple of
 * live values, and the known part of the next state's code. */
#pragma once

#include "core/program/stages/actions.h"

/* A pair's amounts are those of each quantity. In continuous time, their rates follow, and then the
 * total event rate. */
typedef struct {
    const StateSpace *states;
    const ActionSpace *actions;
    int32_t period;
    int32_t quantity_count; /* that are kept: all, or the reward alone */
    int32_t amount_count;
    int32_t *first_pair;     /* [states + 1] */
    IndexArray action;       /* by pair */
    IndexArray element;      /* by pair: in `elements`, or MDP_NONE if it terminates */
    IndexArray offset_index; /* by pair: in `offsets` */
    NumberArray amounts;     /* [pairs][amount_count] */
    TupleSet elements;       /* the distinct tuples of live values */
    IndexArray offsets;      /* the distinct partial codes */
    GridMap index_of_offset;
} PairTable;

/* Continuous time always keeps the measures. The caller frees `pairs`, even on failure. */
[[nodiscard]] mdp_code pair_table_create(const mdp_context *context, const StateSpace *states,
                                         const ActionSpace *actions, int32_t period,
                                         bool keeps_measures, PairTable *pairs, Failure *failure);
void pair_table_free(PairTable *pairs);
/* Sets the state and the action of a failure. */
void pair_table_locate_failure(const PairTable *pairs, int32_t pair, Failure *failure);
