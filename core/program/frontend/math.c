/* The built-in functions of numbers. */
#include "core/program/base/limits.h"
#include "core/program/frontend/builtins.h"

static Value call_abs(Evaluator *evaluator, const Call *call) {
    Operand x = require_number(evaluator, call->arguments[0]);
    return make_number(graph_apply_unary(evaluator->graph, OP_ABS, x));
}

static Value call_to_integer(Evaluator *evaluator, const Call *call) {
    Graph *graph = evaluator->graph;
    Operand x = require_number(evaluator, call->arguments[0]);
    CHECK(evaluator, graph_not(graph, graph_apply_unary(graph, OP_IS_FINITE, x)), MDP_NOT_FINITE,
          "{} cannot be converted to an integer", x);
    return make_number(graph_apply_unary(graph, (Opcode)call->builtin->variant, x));
}

static Value call_round(Evaluator *evaluator, const Call *call) {
    Value digits = get_argument(call, 1, make_none());
    if (digits.types == TYPE_NONE) {
        return call_to_integer(evaluator, call);
    }
    Operand x = require_number(evaluator, call->arguments[0]);
    return make_number(graph_apply(evaluator->graph, OP_ROUND_DIGITS, x,
                                   require_integer(evaluator, digits, "ndigits")));
}

static Operand apply_checked(Evaluator *evaluator, Opcode opcode, Value argument) {
    Graph *graph = evaluator->graph;
    Operand x = require_number(evaluator, argument);
    Operand result = graph_apply_unary(graph, opcode, x);
    if (opcode == OP_EXP) {
        check_result(evaluator, result, "exp({}) overflows", x, x);
    } else {
        Opcode comparison = opcode == OP_SQRT ? OP_LESS : OP_LESS_EQUAL;
        CHECK(evaluator, graph_apply(graph, comparison, x, make_constant(0)), MDP_NOT_FINITE,
              opcode == OP_SQRT ? "sqrt({}) is not a real number"
                                : "log({}) is not a finite real number",
              x);
    }
    return result;
}

static Value call_real_function(Evaluator *evaluator, const Call *call) {
    Value result =
        make_number(apply_checked(evaluator, (Opcode)call->builtin->variant, call->arguments[0]));
    if (call->arguments[1].kind == VALUE_UNDEFINED) {
        return result;
    }
    Value base_logarithm = make_number(apply_checked(evaluator, OP_LOG, call->arguments[1]));
    return apply_operator(evaluator, OPERATOR_DIVIDE, result, base_logarithm);
}

static Value call_clip(Evaluator *evaluator, const Call *call) {
    Graph *graph = evaluator->graph;
    Operand x = require_number(evaluator, call->arguments[0]);
    x = graph_apply(graph, OP_MAX, x, require_number(evaluator, call->arguments[1]));
    return make_number(
        graph_apply(graph, OP_MIN, x, require_number(evaluator, call->arguments[2])));
}

static Value call_linspace(Evaluator *evaluator, const Call *call) {
    static const char SUBJECT[] = "the `n` of linspace()";
    Graph *graph = evaluator->graph;
    Operand low = require_number(evaluator, call->arguments[0]);
    Operand extent =
        graph_apply(graph, OP_SUBTRACT, require_number(evaluator, call->arguments[1]), low);
    double count = require_constant(
        evaluator, require_integer(evaluator, call->arguments[2], SUBJECT), SUBJECT);
    if (count < 1) {
        raise_error(evaluator, MDP_INVALID_PROGRAM, "%s must be 1 or more; got %.15g", SUBJECT,
                    count + 0);
    }
    compilation_check_limit(evaluator->compilation, count, MAX_LENGTH, "items in a list");
    Value result = create_list(evaluator, VALUE_LIST);
    for (int32_t i = 0; i < count; i++) {
        Operand offset = graph_apply(graph, OP_MULTIPLY, extent, make_constant(i));
        offset = graph_apply(graph, OP_DIVIDE, offset, make_constant(fmax(count - 1, 1)));
        append_item(evaluator, result.list, make_number(graph_apply(graph, OP_ADD, low, offset)));
    }
    return result;
}

const Builtin MATH_BUILTINS[] = {
    {"abs", call_abs, 1, .parameters = {"x"}},
    {"floor", call_to_integer, 1, {"x"}, .variant = OP_FLOOR},
    {"ceil", call_to_integer, 1, {"x"}, .variant = OP_CEIL},
    {"int", call_to_integer, 1, {"x"}, .variant = OP_TRUNCATE},
    {"round", call_round, 1, {"number", "ndigits"}, .variant = OP_ROUND},
    {"sqrt", call_real_function, 1, {"x"}, .variant = OP_SQRT},
    {"exp", call_real_function, 1, {"x"}, .variant = OP_EXP},
    {"log", call_real_function, 1, {"x", "base"}, .variant = OP_LOG},
    {"clip", call_clip, 3, .parameters = {"x", "low", "high"}},
    {"linspace", call_linspace, 3, .parameters = {"low", "high", "n"}},
    {},
};
