/* Everything is computed as early as possible, which merges states that only differ in what no
 * longer matters: of `stock` and `order`, only their sum stays live. Values that are cheaper to
 * recompute than to carry are then dropped, so that live values are close to independent. */
#include "core/program/stages/cut.h"

#include <string.h>

/* With more live nodes than this, comparing their supports in pairs would take too long. */
constexpr size_t MAX_COMPARED_NODES = 512;

Cutter cutter_create(const Ir *ir) {
    Compilation *compilation = ir->graph.compilation;
    size_t count = ir->graph.nodes.count;
    return (Cutter){ir, ALLOCATE(compilation, InputSet, count), ALLOCATE(compilation, bool, count),
                    ALLOCATE(compilation, bool, count)};
}

static void compute_supports(Cutter *cutter, const NodeArray *inputs) {
    const NodeArray *nodes = &cutter->ir->graph.nodes;
    memset(cutter->support, 0, nodes->count * sizeof *cutter->support);
    for (size_t i = 0; i < inputs->count; i++) {
        cutter->support[inputs->items[i]->id] = (InputSet)1 << i;
    }
    for (size_t id = 0; id < nodes->count; id++) {
        const Node *node = nodes->items[id];
        bool is_input = cutter->support[id] != 0;
        for (int32_t i = 0; !is_input && i < node->operand_count; i++) {
            const Node *operand = node->operands[i].node;
            cutter->support[id] |= operand ? cutter->support[operand->id] : 0;
        }
    }
}

/* Marks the nodes up to `level` that are roots, or operands of later nodes that the roots need. */
static void mark_frontier(Cutter *cutter, int32_t level, const OperandArray *roots) {
    const NodeArray *nodes = &cutter->ir->graph.nodes;
    memset(cutter->is_live, 0, nodes->count * sizeof *cutter->is_live);
    for (size_t i = 0; i < roots->count; i++) {
        if (roots->items[i].node) {
            cutter->is_live[roots->items[i].node->id] = true;
        }
    }
    for (size_t id = nodes->count; id-- > 0;) {
        const Node *node = nodes->items[id];
        bool is_later = cutter->is_live[id] && node->level > level;
        for (int32_t i = 0; is_later && i < node->operand_count; i++) {
            if (node->operands[i].node) {
                cutter->is_live[node->operands[i].node->id] = true;
            }
        }
        cutter->is_live[id] &= !is_later;
    }
}

/* Drops each live node that follows from others, and lists the rest. */
static NodeArray drop_computable_nodes(Cutter *cutter) {
    const Graph *graph = &cutter->ir->graph;
    NodeArray live = {};
    for (size_t id = 0; id < graph->nodes.count; id++) {
        Node *node = graph->nodes.items[id];
        bool is_computable = node->opcode != OP_INPUT && node->opcode != OP_COPY;
        for (int32_t i = 0; is_computable && i < node->operand_count; i++) {
            is_computable =
                !node->operands[i].node || cutter->is_computable[node->operands[i].node->id];
        }
        cutter->is_live[id] &= !is_computable;
        cutter->is_computable[id] = is_computable || cutter->is_live[id];
        if (cutter->is_live[id]) {
            APPEND(graph->compilation, &live, node);
        }
    }
    return live;
}

static bool is_live_within(const Cutter *cutter, const Node *node, InputSet set) {
    return cutter->is_live[node->id] && (cutter->support[node->id] & ~set) == 0;
}

/* If more live nodes depend on `set` alone than it has inputs, its inputs replace them. */
static void replace_by_inputs(Cutter *cutter, NodeArray *live, const NodeArray *inputs,
                              InputSet set) {
    int32_t dependent_count = 0;
    for (size_t i = 0; i < live->count; i++) {
        dependent_count += is_live_within(cutter, live->items[i], set);
    }
    if (dependent_count <= __builtin_popcountg(set)) {
        return;
    }
    size_t kept_count = 0;
    for (size_t i = 0; i < live->count; i++) {
        Node *node = live->items[i];
        cutter->is_live[node->id] &= !is_live_within(cutter, node, set);
        live->items[kept_count] = node;
        kept_count += cutter->is_live[node->id];
    }
    live->count = kept_count;
    for (size_t i = 0; i < inputs->count; i++) {
        if ((set >> i & 1U) != 0) {
            cutter->is_live[inputs->items[i]->id] = true;
            live->items[live->count++] = inputs->items[i];
        }
    }
}

NodeArray cutter_choose_live_nodes(Cutter *cutter, int32_t level, const NodeArray *inputs,
                                   const OperandArray *roots) {
    Compilation *compilation = cutter->ir->graph.compilation;
    compilation_count_steps(compilation, (cutter->ir->graph.size + (int64_t)roots->count) / 2);
    compute_supports(cutter, inputs);
    mark_frontier(cutter, level, roots);
    NodeArray live = drop_computable_nodes(cutter);
    size_t count = live.count;
    InputSet *supports = ALLOCATE(compilation, InputSet, count);
    InputSet whole_support = 0;
    for (size_t i = 0; i < count; i++) {
        whole_support |= supports[i] = cutter->support[live.items[i]->id];
    }
    for (size_t i = 0; count <= MAX_COMPARED_NODES && i < count; i++) {
        compilation_count_steps(compilation, (int64_t)count / 8);
        replace_by_inputs(cutter, &live, inputs, supports[i]);
    }
    replace_by_inputs(cutter, &live, inputs, whole_support);
    return drop_computable_nodes(cutter);
}
