/* Errors that depend on the path taken become checks, which the interpreter runs. */
#include "core/program/base/limits.h"
#include "core/program/evaluator/evaluator.h"

static void emit_check(Evaluator *evaluator, Operand is_violated, mdp_code code,
                       const char *message, const Operand *arguments, int32_t argument_count) {
    Effect effect = {EFFECT_CHECK, .code = code, .message = message,
                     .value = graph_and(evaluator->graph, evaluator->position.guard, is_violated),
                     .argument_count = argument_count};
    for (int32_t i = 0; i < argument_count; i++) {
        effect.arguments[i] = arguments[i];
    }
    emit_effect(evaluator, effect);
}

/* Whether to report an error now. A wrong name or type at the top level always is, and so is an
 * error in a declaration or a rule, without which there is no model to run the check in. */
static bool is_reported_at_once(const Evaluator *evaluator, mdp_code code) {
    return evaluator->position.arm == 0 &&
           (!evaluator->may_have_exited || code == MDP_INVALID_PROGRAM || evaluator->is_rule ||
            evaluator->statement->declaration != DECLARATION_NONE);
}

void raise_error(Evaluator *evaluator, mdp_code code, const char *format, ...) {
    Compilation *compilation = evaluator->compilation;
    va_list arguments;
    va_start(arguments, format);
    diagnostic_set_list(compilation->error, code, compilation->location, format, arguments);
    va_end(arguments);
    if (is_reported_at_once(evaluator, code)) {
        compilation_abort(compilation);
    }
    compilation_count_steps(compilation, 100);
    emit_check(evaluator, make_constant(1), code,
               compilation_format(compilation, "%s", compilation->error->message), nullptr, 0);
    abandon_arm(evaluator);
}

void reject_program(Evaluator *evaluator, const char *format, ...) {
    Compilation *compilation = evaluator->compilation;
    va_list arguments;
    va_start(arguments, format);
    diagnostic_set_list(compilation->error, MDP_INVALID_PROGRAM, compilation->location, format,
                        arguments);
    va_end(arguments);
    compilation_abort(compilation);
}

void check_condition(Evaluator *evaluator, Operand is_violated, mdp_code code, const char *message,
                     const Operand *arguments, int32_t argument_count) {
    if (is_constant(is_violated, 0)) {
        return;
    }
    Compilation *compilation = evaluator->compilation;
    double numbers[MAX_MESSAGE_ARGUMENTS] = {};
    bool is_certain = !is_violated.node && is_reported_at_once(evaluator, code);
    for (int32_t i = 0; i < argument_count; i++) {
        numbers[i] = arguments[i].constant;
        is_certain &= !arguments[i].node;
    }
    if (is_certain) {
        diagnostic_set(compilation->error, code, compilation->location, "%s", "");
        append_message(compilation, compilation->error, message, numbers, argument_count);
        compilation_abort(compilation);
    }
    emit_check(evaluator, is_violated, code, message, arguments, argument_count);
    if (!is_violated.node) {
        abandon_arm(evaluator);
    }
}

void increase_depth(Evaluator *evaluator) {
    compilation_count_steps(evaluator->compilation, 1);
    compilation_check_limit(evaluator->compilation, ++evaluator->position.depth,
                            MAX_EVALUATION_DEPTH, "levels of nested calls, branches and values");
}

static const char *describe_scalar(unsigned types) {
    switch (types) {
    case TYPE_BOOLEAN:
        return "a boolean";
    case TYPE_STRING:
        return "a string";
    case TYPE_NONE:
        return "None";
    default:
        return "a number";
    }
}

const char *describe_value(Value value) {
    value = value.kind == VALUE_UNION ? value.choice->alternatives[0] : value;
    switch (value.kind) {
    case VALUE_SCALAR:
        return describe_scalar(value.types);
    case VALUE_LIST:
        return "a list";
    case VALUE_TUPLE:
        return "a tuple";
    case VALUE_RANGE:
        return "a range";
    case VALUE_DICT:
        return "a dict";
    case VALUE_ITERATOR:
    case VALUE_GENERATOR:
        return "an iterator";
    case VALUE_FUNCTION:
    case VALUE_BUILTIN:
        return "a function";
    default:
        return "no value";
    }
}
