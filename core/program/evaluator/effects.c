/* Schedules each effect at the earliest level that its operands and terminate() allow, so that
 * later stages read fewer values. */
#include "core/program/evaluator/evaluator.h"

/* Nodes visited while splitting one amount. It bounds the time and the stack. */
constexpr int32_t MAX_SPLIT_VISITS = 2048;

static int32_t max_level(int32_t a, int32_t b) {
    return a > b ? a : b;
}

int32_t get_current_level(const Evaluator *evaluator) {
    bool is_before_choices =
        evaluator->ir->info.decision_count == 0 && is_constant(evaluator->has_drawn.scalar, 0);
    return max_level(evaluator->barrier_level, is_before_choices ? LEVEL_STATE : LEVEL_DECISION);
}

void emit_effect(Evaluator *evaluator, Effect effect) {
    Graph *graph = evaluator->graph;
    if (is_constant(effect.value, 0)) {
        return;
    }
    if (is_constant(effect.location, 0)) {
        effect.location = make_constant(location_encode(evaluator->compilation->location));
    }
    effect.decision_count = evaluator->ir->info.decision_count;
    effect.level = max_level(effect.level, get_current_level(evaluator));
    for (int32_t i = 0; i < EFFECT_OPERAND_COUNT; i++) {
        Operand operand = effect_get_operand(&effect, i);
        effect.level = max_level(effect.level, get_level(operand));
        if (effect.kind == EFFECT_CHECK && operand.node && operand.node->uses_period) {
            effect.level = max_level(effect.level, LEVEL_DECISION); /* which runs every period */
        }
    }
    if (effect.level == LEVEL_DECISION && effect.kind <= EFFECT_EXCLUDE) {
        effect.value = graph_and(graph, graph_not(graph, evaluator->has_stopped), effect.value);
    }
    evaluator->may_have_exited |= effect.kind == EFFECT_EXCLUDE || effect.kind == EFFECT_TERMINATE;
    graph_count_operations(graph, 1);
    APPEND(evaluator->compilation, &evaluator->ir->effects, effect);
}

typedef struct {
    Evaluator *evaluator;
    int32_t channel;
    int32_t min_level; /* of any term */
    int32_t visit_count;
} AmountSplitter;

static bool is_scale_factor(Operand operand) {
    return !operand.node && operand.constant != 0 && isfinite(operand.constant);
}

static bool is_linear(const Node *node) {
    return node->opcode == OP_ADD || node->opcode == OP_SUBTRACT ||
           (node->opcode == OP_MULTIPLY &&
            (is_scale_factor(node->operands[0]) || is_scale_factor(node->operands[1])));
}

/* Whether `node` is a linear combination with a term that is known before `level`. */
static bool has_earlier_term(AmountSplitter *splitter, const Node *node, int32_t level) {
    if (!node || node->level < level) {
        return node != nullptr;
    }
    return splitter->visit_count++ < MAX_SPLIT_VISITS && is_linear(node) &&
           (has_earlier_term(splitter, node->operands[0].node, level) ||
            has_earlier_term(splitter, node->operands[1].node, level));
}

/* In cost(3 * order + 5 * unmet), the first term is paid before the draw, which then need not read
 * `order`. */
static void emit_terms(AmountSplitter *splitter, Operand amount, double scale) {
    Evaluator *evaluator = splitter->evaluator;
    const Node *node = amount.node;
    if (!node || node->level <= splitter->min_level ||
        !has_earlier_term(splitter, node, node->level)) {
        Operand term = graph_apply(evaluator->graph, OP_MULTIPLY, amount, make_constant(scale));
        term = graph_select(evaluator->graph, evaluator->position.guard, term, make_constant(0));
        emit_effect(evaluator, (Effect){EFFECT_ADD, .channel = splitter->channel, .value = term});
    } else if (node->opcode == OP_MULTIPLY) {
        int32_t factor = node->operands[0].node ? 1 : 0;
        emit_terms(splitter, node->operands[1 - factor], scale * node->operands[factor].constant);
    } else {
        emit_terms(splitter, node->operands[0], scale);
        emit_terms(splitter, node->operands[1], node->opcode == OP_ADD ? scale : -scale);
    }
}

void emit_amount(Evaluator *evaluator, int32_t channel, Operand amount, double scale) {
    int32_t level = max_level(get_current_level(evaluator), get_level(evaluator->position.guard));
    AmountSplitter splitter = {evaluator, channel, max_level(level, LEVEL_DECISION), 0};
    emit_terms(&splitter, amount, scale);
    compilation_count_steps(evaluator->compilation, splitter.visit_count);
}
