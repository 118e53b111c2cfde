#include "core/program/ir/graph.h"

#include "core/program/base/limits.h"

#include <string.h>

void graph_count_operations(Graph *graph, int64_t count) {
    graph->size += count;
    compilation_check_limit(graph->compilation, (double)graph->size, MAX_OPERATIONS,
                            "operations in the unrolled period");
}

/* The node with this key. A new one has opcode OP_INPUT until initialize_node. */
static Node *intern_node(Graph *graph, const double key[static 4]) {
    int32_t id = tuple_set_add(&graph->compilation->node_keys, key);
    if (id == MDP_NONE) {
        graph->compilation->error->code = MDP_OUT_OF_MEMORY;
        compilation_abort(graph->compilation);
    }
    if ((size_t)id == graph->nodes.count) {
        graph_count_operations(graph, 1);
        Node *node = ALLOCATE(graph->compilation, Node, 1);
        *node = (Node){.opcode = OP_INPUT, .id = id};
        APPEND(graph->compilation, &graph->nodes, node);
    }
    return graph->nodes.items[id];
}

static Node *initialize_node(Graph *graph, Node *node, Opcode opcode, const Operand *operands,
                             int32_t count) {
    Operand *copies = ALLOCATE(graph->compilation, Operand, count);
    for (int32_t i = 0; i < count; i++) {
        copies[i] = operands[i];
        node->level = get_level(operands[i]) > node->level ? get_level(operands[i]) : node->level;
        node->uses_period |= operands[i].node && operands[i].node->uses_period;
    }
    node->opcode = opcode;
    node->operands = copies;
    node->operand_count = count;
    return node;
}

static Node *add_unshared_node(Graph *graph, Opcode opcode, const Operand *operands,
                               int32_t count) {
    Node *node = intern_node(graph, (double[]){-1, (double)graph->nodes.count, 0, 0});
    return initialize_node(graph, node, opcode, operands, count);
}

static Operand add_shared_node(Graph *graph, Opcode opcode, const Operand *operands,
                               int32_t count) {
    double key[4] = {8 * opcode};
    for (int32_t i = 0; i < count; i++) {
        key[0] += operands[i].node ? 1 << i : 0;
        key[1 + i] = operands[i].node ? operands[i].node->id : operands[i].constant;
    }
    Node *node = intern_node(graph, key);
    if (node->opcode == OP_INPUT) {
        initialize_node(graph, node, opcode, operands, count);
    }
    return (Operand){.node = node};
}

Operand graph_add_input(Graph *graph, int32_t level) {
    Node *node = add_unshared_node(graph, OP_INPUT, nullptr, 0);
    node->level = level;
    return (Operand){.node = node};
}

Operand graph_add_period(Graph *graph) {
    Operand period = add_shared_node(graph, OP_PERIOD, nullptr, 0);
    period.node->uses_period = true;
    return period;
}

Operand graph_add_copy(Graph *graph, Operand value, int32_t level) {
    Node *node = add_unshared_node(graph, OP_COPY, &value, 1);
    node->level = level;
    node->uses_period = false;
    return (Operand){.node = node};
}

Operand graph_apply_unary(Graph *graph, Opcode opcode, Operand a) {
    return a.node ? add_shared_node(graph, opcode, &a, 1)
                  : make_constant(apply_operation(opcode, a.constant, 0, 0));
}

static bool is_right_identity(Opcode opcode, Operand b) {
    switch (opcode) {
    case OP_ADD:
    case OP_SUBTRACT:
        return is_constant(b, 0);
    case OP_MULTIPLY:
    case OP_DIVIDE:
    case OP_POWER:
        return is_constant(b, 1);
    case OP_MIN:
        return is_constant(b, INFINITY);
    case OP_MAX:
        return is_constant(b, -INFINITY);
    default:
        return false;
    }
}

Operand graph_apply(Graph *graph, Opcode opcode, Operand a, Operand b) {
    if (!a.node && !b.node) {
        return make_constant(apply_operation(opcode, a.constant, b.constant, 0));
    }
    bool is_commutative =
        opcode == OP_ADD || opcode == OP_MULTIPLY || opcode == OP_MIN || opcode == OP_MAX;
    if (is_right_identity(opcode, b)) {
        return a;
    }
    if (is_commutative && is_right_identity(opcode, a)) {
        return b;
    }
    if (opcode == OP_POWER && is_constant(b, 2)) {
        return add_shared_node(graph, OP_MULTIPLY, (Operand[]){a, a}, 2);
    }
    return add_shared_node(graph, opcode, (Operand[]){a, b}, 2);
}

Operand graph_select(Graph *graph, Operand condition, Operand if_true, Operand if_false) {
    if (!condition.node) {
        return condition.constant != 0 ? if_true : if_false;
    }
    if_true = if_true.node == condition.node ? make_constant(1) : if_true;
    if_false = if_false.node == condition.node ? make_constant(0) : if_false;
    if (is_same_operand(if_true, if_false)) {
        return if_true;
    }
    if (is_constant(if_true, 1) && is_constant(if_false, 0)) {
        return condition;
    }
    return add_shared_node(graph, OP_SELECT, (Operand[]){condition, if_true, if_false}, 3);
}

static Operand add_lookup(Graph *graph, Operand index, const Operand *items, int32_t count) {
    double *table = ALLOCATE(graph->compilation, double, count);
    for (int32_t i = 0; i < count; i++) {
        table[i] = items[i].constant;
    }
    Node *node = add_unshared_node(graph, OP_LOOKUP, &index, 1);
    node->table = table;
    node->table_size = count;
    return (Operand){.node = node};
}

Operand graph_pick(Graph *graph, Operand index, const Operand *items, int32_t count) {
    if (!index.node) {
        return items[index.constant >= 0 && index.constant < count ? (int32_t)index.constant : 0];
    }
    compilation_count_steps(graph->compilation, count / 4);
    bool is_uniform = true;
    bool is_identity = true;
    bool is_table = true;
    for (int32_t i = 0; i < count; i++) {
        is_uniform &= is_same_operand(items[i], items[0]);
        is_identity &= is_constant(items[i], i);
        is_table &= !items[i].node;
    }
    if (is_uniform || is_identity) {
        return is_uniform ? items[0] : index;
    }
    if (is_table) {
        return add_lookup(graph, index, items, count);
    }
    graph_count_operations(graph, count);
    Operand *operands = ALLOCATE(graph->compilation, Operand, count + 1);
    operands[0] = index;
    memcpy(operands + 1, items, (size_t)count * sizeof *items);
    return (Operand){.node = add_unshared_node(graph, OP_PICK, operands, count + 1)};
}

Operand graph_locate(Graph *graph, Operand value, const Domain *domain) {
    if (!value.node) {
        return make_constant(domain_locate(domain, value.constant));
    }
    Node *node = add_unshared_node(graph, OP_LOCATE, &value, 1);
    node->domain = domain;
    return (Operand){.node = node};
}
