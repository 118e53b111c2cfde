/* The actions of a program, and which of them each state may take. */
#pragma once

#include "core/program/stages/states.h"

/* The candidate actions in one period. The pair kernel may still exclude some. */
typedef struct {
    int32_t *key_of_state; /* [states] nullptr if there is one key */
    IndexArray start;      /* [keys + 1] in `actions` */
    IndexArray actions;    /* ascending for each key */
} ActionTable;

typedef struct {
    int32_t count, decision_count;
    NumberArray values;  /* [count][decision_count] encoded; NONE_CODE for a skipped decision */
    ActionTable *tables; /* [table_count] one, or one for each period */
    int32_t table_count;
    TupleSet ranked; /* while building: each decision's rank and value */
    Arena arena;
    const mdp_program_variable *decisions; /* with their values */
    int32_t *value_indices; /* [count][decision_count] in those values, or MDP_NONE */
} ActionSpace;

/* The caller frees `actions`, even on failure. `*period` is that of a failure, whose `action` has
 * its values in `actions`. */
[[nodiscard]] mdp_code action_space_create(const mdp_context *context, const StateSpace *states,
                                           int32_t period_count, ActionSpace *actions,
                                           Failure *failure, int32_t *period);
void action_space_free(ActionSpace *actions);

static inline const double *action_get_values(const ActionSpace *actions, int32_t action) {
    return actions->values.items + ((size_t)action * (size_t)actions->decision_count);
}

static inline int32_t action_get_value_index(const ActionSpace *actions, int32_t action,
                                             int32_t decision) {
    return actions
        ->value_indices[((size_t)action * (size_t)actions->decision_count) + (size_t)decision];
}

/* The candidates of a state that is not terminal. */
static inline const int32_t *get_candidate_actions(const ActionSpace *actions, int32_t period,
                                                   int32_t state, int32_t *count) {
    const ActionTable *table = &actions->tables[actions->table_count > 1 ? period : 0];
    const int32_t *start =
        &table->start.items[table->key_of_state ? table->key_of_state[state] : 0];
    *count = start[1] - start[0];
    return table->actions.items + start[0];
}
