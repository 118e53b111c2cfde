/* Enumerates the decisions as nested loops, once for each distinct key, and numbers the actions. */
#include "core/program/stages/actions.h"

#include "core/base/error.h"
#include "core/program/base/limits.h"

#include <stdlib.h>

typedef struct {
    const mdp_context *context;
    const StateSpace *states;
    ActionSpace *actions;
    ActionTable *table;
    int32_t period;
    Failure *failure;
    Workspace workspaces[MDP_PROGRAM_MAX_VARIABLES + 1]; /* by the number of decisions made */
    Workspace key_workspace;
    TupleSet keys;
    double cost; /* spent on the current key */
} Enumeration;

static Location get_decision_location(const Enumeration *enumeration, int32_t depth) {
    int32_t last = enumeration->actions->decision_count - 1;
    return last < 0
               ? (Location){}
               : enumeration->states->plan->ir->decisions[depth < last ? depth : last].location;
}

static mdp_code intern_action(Enumeration *enumeration, int32_t lane, int32_t *action) {
    ActionSpace *actions = enumeration->actions;
    double ranked[2 * MDP_PROGRAM_MAX_VARIABLES];
    workspace_read_outputs(&enumeration->workspaces[actions->decision_count], lane, 0,
                           actions->ranked.width, ranked);
    *action = tuple_set_add(&actions->ranked, ranked);
    for (int32_t i = 0; *action == actions->count && i < actions->decision_count; i++) {
        double value = ranked[(2 * i) + 1];
        if (!isfinite(value)) {
            return set_failure(enumeration->failure, MDP_NOT_FINITE,
                               get_decision_location(enumeration, i),
                               "a decision's values must be finite; got {}", value, 0);
        }
        if (!ARRAY_PUSH(enumeration->context, &actions->values, value)) {
            return MDP_OUT_OF_MEMORY;
        }
    }
    actions->count = actions->ranked.count;
    return *action == MDP_NONE ? MDP_OUT_OF_MEMORY : MDP_OK;
}

static mdp_code add_candidate(Enumeration *enumeration, int32_t lane) {
    ActionTable *table = enumeration->table;
    size_t first = (size_t)table->start.items[table->start.count - 1];
    if (table->actions.count - first >= MAX_LENGTH || table->actions.count >= MAX_ENTRIES) {
        return set_failure(enumeration->failure, MDP_TOO_LARGE,
                           get_decision_location(enumeration, INT32_MAX),
                           "too many actions: the limit is {} in one state, and {} in all",
                           MAX_LENGTH, MAX_ENTRIES);
    }
    int32_t action = MDP_NONE;
    RETURN_IF_ERROR(intern_action(enumeration, lane, &action));
    return ARRAY_PUSH(enumeration->context, &table->actions, action) ? MDP_OK : MDP_OUT_OF_MEMORY;
}

static mdp_code run_depth(Enumeration *enumeration, int32_t depth, int32_t lane_count) {
    Workspace *workspace = &enumeration->workspaces[depth];
    if (workspace_run(workspace, enumeration->period, lane_count) == MDP_OK) {
        return check_cancellation(enumeration->context,
                                  (size_t)workspace->kernel->cost * (size_t)lane_count);
    }
    int32_t action = MDP_NONE;
    if (depth > 0 && depth == enumeration->actions->decision_count) {
        mdp_code code = intern_action(enumeration, workspace->failed_lane, &action);
        RETURN_IF_ERROR(code == MDP_OUT_OF_MEMORY ? code : MDP_OK);
        action = code == MDP_OK ? action : MDP_NONE;
    }
    *enumeration->failure = workspace->failure;
    enumeration->failure->action = action;
    return workspace->failure.code;
}

static mdp_code expand_lanes(Enumeration *enumeration, int32_t depth, int32_t lane_count);

/* Appends a lane for each value of the next decision, and runs the lanes whenever they are full. */
static mdp_code branch_lane(Enumeration *enumeration, int32_t depth, int32_t lane,
                            int32_t *filled) {
    const Workspace *parent = &enumeration->workspaces[depth];
    const Workspace *child = parent + 1;
    int32_t input_count = parent->kernel->input_count;
    double count = workspace_get_output(parent, 0)[lane];
    enumeration->cost += count * (child->kernel->cost + (8.0 * input_count));
    if (!(enumeration->cost <= MAX_ITEM_COST)) {
        return set_failure(enumeration->failure, MDP_TOO_LARGE,
                           get_decision_location(enumeration, depth),
                           "too many combinations of decisions in one state: enumerating them "
                           "takes more than {} operations",
                           MAX_ITEM_COST, 0);
    }
    for (int32_t index = 0; index < count; index++) {
        for (int32_t i = 0; i < input_count; i++) {
            workspace_get_column(child, i)[*filled] = workspace_get_column(parent, i)[lane];
        }
        workspace_get_column(child, input_count)[*filled] = index;
        if (++*filled == child->kernel->lane_count) {
            RETURN_IF_ERROR(expand_lanes(enumeration, depth + 1, *filled));
            *filled = 0;
        }
    }
    return MDP_OK;
}

static mdp_code expand_lanes(Enumeration *enumeration, int32_t depth, int32_t lane_count) {
    RETURN_IF_ERROR(run_depth(enumeration, depth, lane_count));
    int32_t filled = 0;
    for (int32_t lane = 0; lane < lane_count; lane++) {
        if (enumeration->workspaces[depth].is_active[lane] != 0) {
            RETURN_IF_ERROR(depth == enumeration->actions->decision_count
                                ? add_candidate(enumeration, lane)
                                : branch_lane(enumeration, depth, lane, &filled));
        }
    }
    return filled > 0 ? expand_lanes(enumeration, depth + 1, filled) : MDP_OK;
}

static mdp_code assign_key(Enumeration *enumeration, int32_t state, int32_t lane) {
    ActionTable *table = enumeration->table;
    double key[MDP_PROGRAM_MAX_VARIABLES];
    workspace_read_outputs(&enumeration->key_workspace, lane, 0, enumeration->keys.width, key);
    int32_t index = tuple_set_add(&enumeration->keys, key);
    if (index == MDP_NONE) {
        return MDP_OUT_OF_MEMORY;
    }
    if (table->key_of_state) {
        table->key_of_state[state] = index;
    }
    if ((size_t)index + 1 < table->start.count) {
        return MDP_OK;
    }
    workspace_set_inputs(&enumeration->workspaces[0], 0, 1, 0, key, enumeration->keys.width);
    enumeration->cost = 0;
    mdp_code code = expand_lanes(enumeration, 0, 1);
    enumeration->failure->state = state_get_code(enumeration->states, state);
    RETURN_IF_ERROR(code);
    return ARRAY_PUSH(enumeration->context, &table->start, (int32_t)table->actions.count)
               ? MDP_OK
               : MDP_OUT_OF_MEMORY;
}

static mdp_code fill_table(Enumeration *enumeration) {
    const StateSpace *states = enumeration->states;
    ActionTable *table = enumeration->table;
    bool has_keys = enumeration->keys.width > 0;
    tuple_set_free(&enumeration->keys);
    table->key_of_state =
        has_keys ? ARENA_ARRAY(&enumeration->actions->arena, int32_t, (size_t)states->count)
                 : nullptr;
    if ((has_keys && !table->key_of_state) || !ARRAY_PUSH(enumeration->context, &table->start, 0) ||
        !ARRAY_RESERVE(enumeration->context, &table->actions, 1)) {
        return MDP_OUT_OF_MEMORY;
    }
    for (int32_t state = 0; state < states->count && (has_keys || table->start.count == 1);) {
        int32_t lane_states[MAX_LANES];
        int32_t lane_count = 0;
        RETURN_IF_ERROR(run_on_states(states, &enumeration->key_workspace, enumeration->period,
                                      &state, states->count, lane_states, &lane_count));
        for (int32_t lane = 0; lane < lane_count; lane++) {
            RETURN_IF_ERROR(assign_key(enumeration, lane_states[lane], lane));
        }
        RETURN_IF_ERROR(check_cancellation(
            enumeration->context, (size_t)states->plan->action_key.cost * (size_t)lane_count));
    }
    return MDP_OK;
}

static void free_enumeration(Enumeration *enumeration) {
    for (int32_t depth = 0; depth <= MDP_PROGRAM_MAX_VARIABLES; depth++) {
        workspace_free(&enumeration->workspaces[depth]);
    }
    workspace_free(&enumeration->key_workspace);
    tuple_set_free(&enumeration->keys);
}

/* Which numbers of the ranked tuples to compare. */
typedef struct {
    const TupleSet *ranked;
    int32_t first, end;
} SortKey;

static int compare_actions(const void *left, const void *right, void *argument) {
    const SortKey *key = argument;
    const double *a = tuple_set_get(key->ranked, *(const int32_t *)left);
    const double *b = tuple_set_get(key->ranked, *(const int32_t *)right);
    for (int32_t i = key->first; i < key->end; i++) {
        if (a[i] != b[i]) {
            return a[i] < b[i] ? -1 : 1;
        }
    }
    return 0;
}

static mdp_code sort_actions(const ActionSpace *actions, int32_t *order, int32_t first,
                             int32_t end) {
    qsort_r(order, (size_t)actions->count, sizeof *order, compare_actions,
            &(SortKey){&actions->ranked, first, end});
    return check_cancellation(actions->arena.context, 64 * (size_t)actions->count);
}

/* Lists one decision's distinct values in order of rank. `order` is scratch space. */
static mdp_code list_decision_values(const Ir *ir, ActionSpace *actions, int32_t decision,
                                     const int32_t *new_index, int32_t *order,
                                     mdp_program_variable *variable) {
    RETURN_IF_ERROR(sort_actions(actions, order, 2 * decision, 2 * (decision + 1)));
    [[gnu::cleanup(tuple_set_free)]] TupleSet distinct = {actions->arena.context, .width = 1};
    for (int32_t i = 0; i < actions->count; i++) {
        const double *value =
            tuple_set_get(&actions->ranked, order[i]) + (2 * (size_t)decision) + 1;
        int32_t index = *value == NONE_CODE ? MDP_NONE : tuple_set_add(&distinct, value);
        if (index == MDP_NONE && *value != NONE_CODE) {
            return MDP_OUT_OF_MEMORY;
        }
        size_t position =
            ((size_t)new_index[order[i]] * (size_t)actions->decision_count) + (size_t)decision;
        actions->values.items[position] = *value;
        actions->value_indices[position] = index;
    }
    mdp_value *values = ARENA_ARRAY(&actions->arena, mdp_value, (size_t)distinct.count);
    for (int32_t i = 0; values && i < distinct.count; i++) {
        values[i] = decode_scalar(ir->graph.compilation, distinct.numbers.items[i],
                                  ir->decisions[decision].is_boolean);
    }
    *variable = (mdp_program_variable){ir->info.decisions[decision].name, values, distinct.count};
    return arena_get_status(&actions->arena);
}

/* Renumbers the actions in the order of the nested loops. */
static mdp_code number_actions(const Ir *ir, ActionSpace *actions) {
    size_t count = (size_t)actions->count;
    SCOPED_ARENA scratch = {.context = actions->arena.context};
    int32_t *order = ARENA_ARRAY(&scratch, int32_t, count);
    int32_t *new_index = ARENA_ARRAY(&scratch, int32_t, count);
    mdp_program_variable *decisions =
        ARENA_ARRAY(&actions->arena, mdp_program_variable, (size_t)actions->decision_count);
    actions->decisions = decisions;
    actions->value_indices = ARENA_ARRAY(&actions->arena, int32_t, actions->values.count);
    if (scratch.failed || actions->arena.failed) {
        return MDP_OUT_OF_MEMORY;
    }
    for (int32_t i = 0; i < actions->count; i++) {
        order[i] = i;
    }
    RETURN_IF_ERROR(sort_actions(actions, order, 0, actions->ranked.width));
    for (int32_t i = 0; i < actions->count; i++) {
        new_index[order[i]] = i;
    }
    for (ActionTable *table = actions->tables; table < actions->tables + actions->table_count;
         table++) {
        for (size_t i = 0; i < table->actions.count; i++) {
            table->actions.items[i] = new_index[table->actions.items[i]];
        }
    }
    for (int32_t i = 0; i < actions->decision_count; i++) {
        RETURN_IF_ERROR(list_decision_values(ir, actions, i, new_index, order, &decisions[i]));
    }
    tuple_set_free(&actions->ranked);
    return MDP_OK;
}

mdp_code action_space_create(const mdp_context *context, const StateSpace *states,
                             int32_t period_count, ActionSpace *actions, Failure *failure,
                             int32_t *period) {
    const Plan *plan = states->plan;
    int32_t decision_count = plan->ir->info.decision_count;
    *actions = (ActionSpace){.decision_count = decision_count,
                             .ranked = {context, .width = 2 * decision_count},
                             .arena = {.context = context}};
    [[gnu::cleanup(free_enumeration)]] Enumeration enumeration = {
        context, states, actions, .failure = failure,
        .keys = {context, .width = (int32_t)plan->action_key.outputs.count}};
    bool uses_period = plan->action_key.uses_period;
    RETURN_IF_ERROR(workspace_create(context, &plan->action_key, &enumeration.key_workspace));
    for (int32_t depth = 0; depth <= decision_count; depth++) {
        uses_period |= plan->decisions[depth].uses_period;
        RETURN_IF_ERROR(
            workspace_create(context, &plan->decisions[depth], &enumeration.workspaces[depth]));
    }
    int32_t table_count = uses_period ? period_count : 1;
    actions->tables = ARENA_ZEROS(&actions->arena, ActionTable, (size_t)table_count);
    if (!actions->tables || !ARRAY_RESERVE(context, &actions->values, 1)) {
        return MDP_OUT_OF_MEMORY;
    }
    while (actions->table_count < table_count) {
        enumeration.period = *period = actions->table_count++;
        enumeration.table = &actions->tables[*period];
        RETURN_IF_ERROR(fill_table(&enumeration));
    }
    return number_actions(plan->ir, actions);
}

void action_space_free(ActionSpace *actions) {
    for (int32_t i = 0; i < actions->table_count; i++) {
        mdp_free(actions->tables[i].start.items);
        mdp_free(actions->tables[i].actions.items);
    }
    mdp_free(actions->values.items);
    tuple_set_free(&actions->ranked);
    arena_free(&actions->arena);
    *actions = (ActionSpace){};
}
