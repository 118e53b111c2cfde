/* The built-in functions, and what they share. */
#pragma once

#include "core/program/evaluator/evaluator.h"

extern const Builtin MATH_BUILTINS[], ITERABLE_BUILTINS[], DECLARATION_BUILTINS[],
    AMOUNT_BUILTINS[], DRAW_BUILTINS[];

/* The argument, or `fallback` if it was omitted. */
static inline Value get_argument(const Call *call, int32_t index, Value fallback) {
    return call->arguments[index].kind == VALUE_UNDEFINED ? fallback : call->arguments[index];
}

static inline void reject_in_rule(Evaluator *evaluator, const Call *call) {
    if (evaluator->is_rule) {
        reject_program(evaluator, "a rule only computes decisions, so it cannot call %s()",
                       call->builtin->name);
    }
}

static inline void reject_after_draw(Evaluator *evaluator, const Call *call, const char *advice) {
    reject_in_rule(evaluator, call);
    if (evaluator->ir->draws.count > 0) {
        reject_program(evaluator, "%s() must come before the draw on line %d; %s",
                       call->builtin->name, evaluator->ir->draws.items[0].location.line, advice);
    }
}

/* The values of a decision or a draw, as a list or a range. A range is not expanded. */
static inline Value get_value_set(Evaluator *evaluator, Value values) {
    if (values.kind & (VALUE_GENERATOR | VALUE_ITERATOR | VALUE_DICT)) {
        return collect_items(evaluator, values);
    }
    return require_kind(evaluator, values, SEQUENCE_KINDS, "the values must be a list or a range");
}
