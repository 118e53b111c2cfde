#include "core/program/evaluator/evaluator.h"

/* A chain of operators from one of its operands on, with the value of the operand before. */
typedef struct {
    const Expression *chain;
    size_t index;
    Value previous;
} ChainCursor;

static Value evaluate_child(Evaluator *evaluator, const Expression *parent, size_t index) {
    return evaluate_expression(evaluator, parent->children.items[index]);
}

static Value evaluate_arm(Evaluator *evaluator, const void *expression) {
    return evaluate_expression(evaluator, expression);
}

static Value evaluate_children(Evaluator *evaluator, const Expression *parent, ValueKind kind,
                               size_t first, size_t end) {
    Value result = create_list(evaluator, kind);
    for (size_t i = first; i < end; i++) {
        append_item(evaluator, result.list, evaluate_child(evaluator, parent, i));
    }
    return result;
}

static Value evaluate_dict(Evaluator *evaluator, const Expression *dict) {
    List pairs = {};
    for (size_t i = 0; i < dict->children.count; i += 2) {
        append_item(evaluator, &pairs, evaluate_children(evaluator, dict, VALUE_TUPLE, i, i + 2));
    }
    return create_dict(evaluator, &pairs);
}

static Value evaluate_arithmetic(Evaluator *evaluator, const Expression *chain) {
    Value result = evaluate_child(evaluator, chain, 0);
    for (size_t i = 1; i < chain->children.count; i++) {
        const Expression *operand = chain->children.items[i];
        Value right = evaluate_expression(evaluator, operand);
        evaluator->compilation->location = operand->operator_location;
        result = apply_operator(evaluator, operand->operator, result, right);
    }
    return result;
}

static Value continue_comparison(Evaluator *evaluator, const void *argument) {
    const ChainCursor *cursor = argument;
    const Expression *operand = cursor->chain->children.items[cursor->index];
    ChainCursor next = {cursor->chain, cursor->index + 1, evaluate_expression(evaluator, operand)};
    evaluator->compilation->location = operand->operator_location;
    Value result = apply_operator(evaluator, operand->operator, cursor->previous, next.previous);
    if (next.index < cursor->chain->children.count) {
        increase_depth(evaluator);
        result = run_branch(evaluator, result.scalar, (Arm){continue_comparison, .argument = &next},
                            (Arm){.value = make_boolean(make_constant(0))});
        evaluator->position.depth--;
    }
    return result;
}

static Value evaluate_logical(Evaluator *evaluator, const Expression *chain) {
    Value result = evaluate_child(evaluator, chain, 0);
    for (size_t i = 1; i < chain->children.count; i++) {
        const Expression *operand = chain->children.items[i];
        Operand truth = compute_truth(evaluator, result);
        Arm right = {evaluate_arm, .argument = operand};
        Arm left = {.value = result};
        result = operand->operator == OPERATOR_AND ? run_branch(evaluator, truth, right, left)
                                                   : run_branch(evaluator, truth, left, right);
    }
    return result;
}

static Value evaluate_conditional(Evaluator *evaluator, const Expression *conditional) {
    Expression *const *children = conditional->children.items;
    return run_branch(
        evaluator, compute_truth(evaluator, evaluate_child(evaluator, conditional, 1)),
        (Arm){evaluate_arm, .argument = children[0]}, (Arm){evaluate_arm, .argument = children[2]});
}

static Value evaluate_subscript(Evaluator *evaluator, const Expression *subscript) {
    Value parts[4] = {};
    for (size_t i = 0; i < subscript->children.count; i++) {
        parts[i] = evaluate_child(evaluator, subscript, i);
    }
    return subscript->kind == EXPRESSION_INDEX ? read_element(evaluator, parts[0], parts[1])
                                               : slice_sequence(evaluator, parts[0], parts + 1);
}

static Value dispatch_expression(Evaluator *evaluator, const Expression *expression) {
    switch (expression->kind) {
    case EXPRESSION_NUMBER:
        return make_number(make_constant(expression->number));
    case EXPRESSION_BOOLEAN:
        return make_boolean(make_constant(expression->number));
    case EXPRESSION_STRING:
        return make_string(expression->symbol);
    case EXPRESSION_NONE:
        return make_none();
    case EXPRESSION_NAME:
        return read_name(evaluator, expression->symbol);
    case EXPRESSION_LIST:
        return evaluate_children(evaluator, expression, VALUE_LIST, 0, expression->children.count);
    case EXPRESSION_TUPLE:
        return evaluate_children(evaluator, expression, VALUE_TUPLE, 0, expression->children.count);
    case EXPRESSION_DICT:
        return evaluate_dict(evaluator, expression);
    case EXPRESSION_NOT:
        return make_boolean(graph_not(
            evaluator->graph, compute_truth(evaluator, evaluate_child(evaluator, expression, 0))));
    case EXPRESSION_ARITHMETIC:
        return evaluate_arithmetic(evaluator, expression);
    case EXPRESSION_COMPARISON:
        return continue_comparison(
            evaluator, &(ChainCursor){expression, 1, evaluate_child(evaluator, expression, 0)});
    case EXPRESSION_LOGICAL:
        return evaluate_logical(evaluator, expression);
    case EXPRESSION_CONDITIONAL:
        return evaluate_conditional(evaluator, expression);
    case EXPRESSION_CALL:
        return evaluate_call(evaluator, expression);
    case EXPRESSION_INDEX:
    case EXPRESSION_SLICE:
        return evaluate_subscript(evaluator, expression);
    case EXPRESSION_LIST_COMPREHENSION:
        return collect_items(evaluator, create_generator(evaluator, expression));
    case EXPRESSION_DICT_COMPREHENSION:
        return create_dict(evaluator,
                           collect_items(evaluator, create_generator(evaluator, expression)).list);
    default:
        reject_program(evaluator, "a generator must be an argument of a built-in function; write "
                                  "a list comprehension, in square brackets");
    }
}

Value evaluate_expression(Evaluator *evaluator, const Expression *expression) {
    Location outer_location = evaluator->compilation->location;
    evaluator->compilation->location = expression->location;
    increase_depth(evaluator);
    Value value = dispatch_expression(evaluator, expression);
    evaluator->position.depth--;
    evaluator->compilation->location = outer_location;
    return value;
}
