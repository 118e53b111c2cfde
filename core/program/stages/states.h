/* The states of a program. A state's code is its variables' indices in mixed radix. */
#pragma once

#include "core/program/interpreter/pass.h"
#include "core/program/stages/plan.h"

/* 64 consecutive codes: which of them are states, and how many states come before. */
typedef struct {
    uint64_t members;
    int32_t rank;
} CodeBlock;

typedef struct {
    const Plan *plan;
    int32_t count;
    /* Both are empty if every code is a state. */
    IndexArray codes;
    CodeBlock *code_blocks;
    ARRAY_OF(bool) is_terminal;    /* empty if none can be */
    NumberArray terminal_values;   /* empty for zeros; rewards less costs */
    NumberArray terminal_measures; /* [count][measure_count] or empty */
} StateSpace;

/* The caller frees `states`, even on failure. A failure's `state` is a code. */
[[nodiscard]] mdp_code state_space_create(const mdp_context *context, const Plan *plan,
                                          StateSpace *states, Failure *failure);
void state_space_free(StateSpace *states);
/* Sets the failure for a next state that require() excludes. */
void report_excluded_state(const StateSpace *states, int32_t code, Failure *failure);

static inline int32_t state_get_code(const StateSpace *states, int32_t state) {
    return states->code_blocks ? states->codes.items[state] : state;
}

/* The state with this code, or MDP_NONE. */
static inline int32_t state_find_by_code(const StateSpace *states, int32_t code) {
    if (!states->code_blocks) {
        return code;
    }
    const CodeBlock *block = &states->code_blocks[(uint32_t)code / 64];
    uint64_t bit = (uint64_t)1 << ((uint32_t)code % 64);
    return block->members & bit ? block->rank + __builtin_popcountg(block->members & (bit - 1))
                                : MDP_NONE;
}

static inline bool state_space_is_terminal(const StateSpace *states, int32_t state) {
    return states->is_terminal.count > 0 && states->is_terminal.items[state];
}

static inline int32_t code_get_index(const Ir *ir, int32_t code, int32_t variable) {
    const StateVariable *described = &ir->state_variables[variable];
    return code / described->stride % described->domain.count;
}

/* Writes the state variables of `code` to the first inputs of some lanes. */
static inline void load_state(const Ir *ir, int32_t code, const Workspace *workspace, int32_t lane,
                              int32_t lane_count) {
    uint32_t rest = (uint32_t)code;
    for (int32_t i = ir->info.state_variable_count; i-- > 0;) {
        const Domain *domain = &ir->state_variables[i].domain;
        workspace_set_inputs(workspace, lane, lane_count, i,
                             &domain->numbers[rest % (uint32_t)domain->count], 1);
        rest /= (uint32_t)domain->count;
    }
}

/* Runs a kernel of the state variables on the states that are not terminal, from `*state` on, as
 * many as fit. lane_states[] receives each lane's state, and `*state` moves on, up to `end`. A
 * failure's `state` is a code. */
[[nodiscard]] mdp_code run_on_states(const StateSpace *states, Workspace *workspace, int32_t period,
                                     int32_t *state, int32_t end, int32_t *lane_states,
                                     int32_t *lane_count);
