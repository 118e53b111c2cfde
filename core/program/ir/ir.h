/* A period as straight-line code: a dataflow graph, its choice points and its effects. */
#pragma once

#include "core/program/ir/graph.h"

constexpr int32_t MAX_MESSAGE_ARGUMENTS = 3;

/* The sums that a period accumulates. An amount that is paid at once and its rate are adjacent. */
enum {
    CHANNEL_NEXT_STATE, /* the next state's code: its indices in mixed radix */
    CHANNEL_TERMINAL_VALUE,
    CHANNEL_REWARD,
    CHANNEL_REWARD_RATE,
    CHANNEL_FIRST_MEASURE,
};

/* Quantity 0 is the reward, and quantity 1 + m is measure m. */
constexpr int32_t MAX_QUANTITIES = 1 + MDP_PROGRAM_MAX_MEASURES;

static inline int32_t get_amount_channel(int32_t quantity) {
    return CHANNEL_REWARD + (2 * quantity);
}

typedef enum {
    EFFECT_CHECK,     /* if `value`, the program has an error */
    EFFECT_EXCLUDE,   /* if `value`, the state or the action does not exist */
    EFFECT_TERMINATE, /* if `value`, the episode ends */
    EFFECT_ADD,       /* adds `value` to `channel` */
} EffectKind;

typedef struct {
    EffectKind kind;
    int32_t level;          /* where it runs. Effects of one level run in the order of the text. */
    int32_t decision_count; /* that precede it in the text */
    int32_t channel;
    Operand value;
    Operand location; /* as by location_encode */
    /* Of a check: the error, with an argument for each "{}" of the message. */
    mdp_code code;
    int32_t argument_count;
    const char *message;
    Operand arguments[MAX_MESSAGE_ARGUMENTS];
} Effect;

typedef struct {
    Node *node;
    Domain domain;
    int32_t stride; /* of its index in a state's code */
} StateVariable;

/* Chooses `index` in 0..count-1, from which `value` follows. Actions are sorted by `rank`. */
typedef struct {
    Operand count, rank;
    Node *index, *value;
    bool is_boolean;
    Location location;
} Decision;

/* Beside each kind are its parameters. Every draw gives an integer. */
typedef enum {
    DRAW_CATEGORICAL,       /* a weight for each index; with none above 0, the episode ends */
    DRAW_UNIFORM,           /* the number of indices */
    DRAW_BINOMIAL,          /* n, p */
    DRAW_NEGATIVE_BINOMIAL, /* mean, variance */
    DRAW_NORMAL,            /* mean and sd, in steps */
    DRAW_INTERPOLATION,     /* x; it gives an index in the grid */
} DrawKind;

typedef struct {
    DrawKind kind;
    Operand guard; /* where it is 0, the draw gives 0 */
    Node *result;
    const Operand *parameters;
    int32_t parameter_count;
    const double *table; /* [table_size] the grid, or weights that are all constant */
    int32_t table_size;
    Location location;
} Draw;

typedef struct {
    Graph graph;
    ARRAY_OF(Effect) effects;
    ARRAY_OF(Draw) draws;
    StateVariable state_variables[MDP_PROGRAM_MAX_VARIABLES];
    Decision decisions[MDP_PROGRAM_MAX_VARIABLES];
    int32_t combination_count;   /* of the state variables' values */
    size_t decided_effect_count; /* effects up to the end of the last decision */
    bool ends_early;             /* it terminates on every path, so later declarations do not run */
    Operand total_event_rate;    /* in continuous time */
    mdp_program_info info;
} Ir;

/* The operands of an effect, as an array of EFFECT_OPERAND_COUNT. */
constexpr int32_t EFFECT_OPERAND_COUNT = 2 + MAX_MESSAGE_ARGUMENTS;

static inline Operand effect_get_operand(const Effect *effect, int32_t index) {
    if (index < 2) {
        return index == 0 ? effect->value : effect->location;
    }
    return effect->arguments[index - 2];
}
