/* Arithmetic, comparisons and truth values, with Python's errors. */
#include "core/program/evaluator/evaluator.h"

Operand require_number(Evaluator *evaluator, Value value) {
    value = require_kind(evaluator, value, VALUE_SCALAR, "expected a number");
    if (value.types & SYMBOL_TYPES) {
        CHECK(evaluator, graph_apply_unary(evaluator->graph, OP_IS_SYMBOL, value.scalar),
              MDP_INVALID_PROGRAM, "expected a number; got {}", value.scalar);
    }
    return value.scalar;
}

Operand require_integer(Evaluator *evaluator, Value value, const char *subject) {
    Graph *graph = evaluator->graph;
    Operand number = require_number(evaluator, value);
    Operand fraction =
        graph_apply(graph, OP_SUBTRACT, number, graph_apply_unary(graph, OP_FLOOR, number));
    if (!is_constant(fraction, 0)) {
        CHECK(evaluator, graph_apply(graph, OP_NOT_EQUAL, fraction, make_constant(0)),
              MDP_INVALID_PROGRAM,
              compilation_format(evaluator->compilation, "%s must be an integer; got {}", subject),
              number);
    }
    return number;
}

double require_constant(Evaluator *evaluator, Operand value, const char *subject) {
    static const char *const SOURCES[] = {"`period`", "the state", "a decision", "a draw"};
    if (value.node) {
        int32_t level = value.node->level;
        reject_program(evaluator, "%s must follow from the parameters alone, but depends on %s",
                       subject, SOURCES[level < LEVEL_FIRST_DRAW ? level : LEVEL_FIRST_DRAW]);
    }
    return value.constant;
}

void check_result(Evaluator *evaluator, Operand result, const char *message, Operand a, Operand b) {
    Graph *graph = evaluator->graph;
    Operand are_finite = graph_and(graph, graph_apply_unary(graph, OP_IS_FINITE, a),
                                   graph_apply_unary(graph, OP_IS_FINITE, b));
    Operand is_violated =
        graph_apply(graph, OP_LESS, graph_apply_unary(graph, OP_IS_FINITE, result), are_finite);
    CHECK(evaluator, is_violated, MDP_NOT_FINITE, message, a, b);
}

static Operand compute_scalar_truth(Evaluator *evaluator, Value value) {
    Graph *graph = evaluator->graph;
    if (value.types == TYPE_BOOLEAN) {
        return value.scalar;
    }
    Operand truth = graph_apply(graph, OP_NOT_EQUAL, value.scalar, make_constant(0));
    if (value.types & SYMBOL_TYPES) {
        Value empty = make_string(compilation_intern(evaluator->compilation, "", 0));
        truth =
            graph_and(graph, truth, graph_apply(graph, OP_NOT_EQUAL, value.scalar, empty.scalar));
        truth = graph_and(graph, truth,
                          graph_apply(graph, OP_NOT_EQUAL, value.scalar, make_none().scalar));
    }
    return truth;
}

static Value test_alternative(Evaluator *evaluator, Value value, const void *) {
    if (value.kind == VALUE_SCALAR) {
        return make_boolean(compute_scalar_truth(evaluator, value));
    }
    Operand length = value.kind & (SEQUENCE_KINDS | VALUE_DICT) ? get_length(evaluator, value)
                                                                : make_constant(1);
    return make_boolean(graph_apply(evaluator->graph, OP_NOT_EQUAL, length, make_constant(0)));
}

Operand compute_truth(Evaluator *evaluator, Value value) {
    return map_alternatives(evaluator, value, test_alternative, nullptr).scalar;
}

static Value compare_alternative(Evaluator *evaluator, Value a, const void *argument) {
    Value b = *(const Value *)argument;
    if (b.kind == VALUE_UNION) {
        return map_alternatives(evaluator, b, compare_alternative, &a);
    }
    if (a.kind != b.kind) {
        return make_boolean(make_constant(0));
    }
    if (a.kind == VALUE_SCALAR) {
        return make_boolean(graph_apply(evaluator->graph, OP_EQUAL, a.scalar, b.scalar));
    }
    if (a.kind != VALUE_LIST && a.kind != VALUE_TUPLE) {
        reject_program(evaluator, "%s cannot be compared; compare numbers, strings or lists",
                       describe_value(a));
    }
    Operand is_equal = make_constant(a.list->count == b.list->count);
    for (size_t i = 0; i < a.list->count && !is_constant(is_equal, 0); i++) {
        is_equal = graph_and(evaluator->graph, is_equal,
                             compute_equality(evaluator, a.list->items[i], b.list->items[i]));
    }
    return make_boolean(is_equal);
}

Operand compute_equality(Evaluator *evaluator, Value a, Value b) {
    increase_depth(evaluator);
    Value is_equal = map_alternatives(evaluator, a, compare_alternative, &b);
    evaluator->position.depth--;
    return is_equal.scalar;
}

static Operand apply_numeric_operator(Evaluator *evaluator, Operator operator, Operand a,
                                      Operand b) {
    static const struct {
        Opcode opcode;
        bool swaps_operands;
        const char *zero_message;
    } OPERATIONS[] = {
        [OPERATOR_ADD] = {.opcode = OP_ADD},
        [OPERATOR_SUBTRACT] = {.opcode = OP_SUBTRACT},
        [OPERATOR_MULTIPLY] = {.opcode = OP_MULTIPLY},
        [OPERATOR_DIVIDE] = {OP_DIVIDE, .zero_message = "division by zero: {} / 0"},
        [OPERATOR_FLOOR_DIVIDE] = {OP_FLOOR_DIVIDE, .zero_message = "division by zero: {} // 0"},
        [OPERATOR_MODULO] = {OP_MODULO, .zero_message = "division by zero: {} % 0"},
        [OPERATOR_POWER] = {.opcode = OP_POWER},
        [OPERATOR_LESS] = {.opcode = OP_LESS},
        [OPERATOR_LESS_EQUAL] = {.opcode = OP_LESS_EQUAL},
        [OPERATOR_GREATER] = {OP_LESS, .swaps_operands = true},
        [OPERATOR_GREATER_EQUAL] = {OP_LESS_EQUAL, .swaps_operands = true},
    };
    Graph *graph = evaluator->graph;
    auto operation = OPERATIONS[operator];
    if (operation.zero_message) {
        CHECK(evaluator, graph_not(graph, b), MDP_NOT_FINITE, operation.zero_message, a);
    }
    Operand result = operation.swaps_operands ? graph_apply(graph, operation.opcode, b, a)
                                              : graph_apply(graph, operation.opcode, a, b);
    if (operator == OPERATOR_POWER) {
        check_result(evaluator, result, "({}) ** {} is not a finite real number", a, b);
    }
    return result;
}

static bool is_list_or_tuple(Value value) {
    return (get_kinds(value) & (VALUE_LIST | VALUE_TUPLE)) != 0;
}

Value apply_operator(Evaluator *evaluator, Operator operator, Value a, Value b) {
    if (operator >= OPERATOR_EQUAL) {
        Operand holds = operator >= OPERATOR_IN ? compute_membership(evaluator, a, b)
                                                : compute_equality(evaluator, a, b);
        bool is_negated = operator == OPERATOR_NOT_EQUAL || operator == OPERATOR_NOT_IN;
        return make_boolean(is_negated ? graph_not(evaluator->graph, holds) : holds);
    }
    if (operator == OPERATOR_ADD && is_list_or_tuple(a)) {
        return concatenate_sequences(evaluator, a, b);
    }
    if (operator == OPERATOR_MULTIPLY && (is_list_or_tuple(a) || is_list_or_tuple(b))) {
        return is_list_or_tuple(a) ? repeat_sequence(evaluator, a, b)
                                   : repeat_sequence(evaluator, b, a);
    }
    Operand left = require_number(evaluator, a);
    Operand result =
        apply_numeric_operator(evaluator, operator, left, require_number(evaluator, b));
    return operator >= OPERATOR_LESS ? make_boolean(result) : make_number(result);
}
