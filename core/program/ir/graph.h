/* The dataflow graph of one period: pure scalar operations in static single assignment form. The
 * constructors fold constants and share equal nodes. */
#pragma once

#include "core/program/ir/domain.h"

typedef struct Node Node;

typedef struct {
    Node *node; /* nullptr for a constant */
    double constant;
} Operand;

/* A value's level is the earliest part of the period in which it is known. Draw k has the level
 * LEVEL_FIRST_DRAW + k. */
enum { LEVEL_PERIOD, LEVEL_STATE, LEVEL_DECISION, LEVEL_FIRST_DRAW };

struct Node {
    Opcode opcode;
    int32_t id; /* its index in the graph, which is above those of its operands */
    int32_t level;
    int32_t operand_count;
    const Operand *operands;
    const double *table; /* [table_size] of OP_LOOKUP */
    int32_t table_size;
    bool uses_period;
    const Domain *domain; /* of OP_LOCATE */
    Location assigned_at; /* the latest assignment of this value, or else zeros */
};

typedef ARRAY_OF(Node *) NodeArray;
typedef ARRAY_OF(Operand) OperandArray;

/* A compilation has one graph. Start from {.compilation = compilation}. */
typedef struct {
    Compilation *compilation;
    NodeArray nodes;
    int64_t size; /* nodes, operands of picks and effects, against MAX_OPERATIONS */
} Graph;

static inline Operand make_constant(double number) {
    return (Operand){.constant = number};
}

static inline bool is_constant(Operand operand, double number) {
    return !operand.node && operand.constant == number;
}

static inline bool is_same_operand(Operand a, Operand b) {
    return a.node ? a.node == b.node : is_constant(b, a.constant);
}

static inline int32_t get_level(Operand operand) {
    return operand.node ? operand.node->level : LEVEL_PERIOD;
}

void graph_count_operations(Graph *graph, int64_t count);
Operand graph_add_input(Graph *graph, int32_t level);
Operand graph_add_period(Graph *graph);
/* A node of its own that equals `value`, at which the graph can be cut. */
Operand graph_add_copy(Graph *graph, Operand value, int32_t level);
Operand graph_apply_unary(Graph *graph, Opcode opcode, Operand a);
Operand graph_apply(Graph *graph, Opcode opcode, Operand a, Operand b);
/* Every condition is 0 or 1. */
Operand graph_select(Graph *graph, Operand condition, Operand if_true, Operand if_false);
/* items[index], for an index in 0..count-1. */
Operand graph_pick(Graph *graph, Operand index, const Operand *items, int32_t count);
Operand graph_locate(Graph *graph, Operand value, const Domain *domain);

static inline Operand graph_not(Graph *graph, Operand a) {
    return graph_apply(graph, OP_EQUAL, a, make_constant(0));
}

static inline Operand graph_and(Graph *graph, Operand a, Operand b) {
    return graph_select(graph, a, b, make_constant(0));
}

static inline Operand graph_or(Graph *graph, Operand a, Operand b) {
    return graph_select(graph, a, make_constant(1), b);
}
