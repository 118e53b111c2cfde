/* Choosing among values at run time. Lists keep their identity, so aliasing works as in Python. */
#include "core/program/evaluator/evaluator.h"

typedef ARRAY_OF(Value) ValueArray;

static bool is_same_object(Value a, Value b) {
    return a.kind == b.kind && a.kind != VALUE_SCALAR && a.object == b.object;
}

static Union view_as_union(const Value *value) {
    return value->kind == VALUE_UNION ? *value->choice : (Union){make_constant(0), value, 1};
}

static const Value *find_scalar(const Value *value) {
    Union choice = view_as_union(value);
    for (int32_t i = 0; i < choice.count; i++) {
        if (choice.alternatives[i].kind == VALUE_SCALAR) {
            return &choice.alternatives[i];
        }
    }
    return nullptr;
}

/* One scalar that stands for the scalar alternative of each item; undefined if there is none. */
static Value pick_scalar(Evaluator *evaluator, Operand index, const Value *items, int32_t count) {
    const Value *scalar = nullptr;
    for (int32_t i = 0; i < count && !scalar; i++) {
        scalar = find_scalar(&items[i]);
    }
    if (!scalar) {
        return (Value){};
    }
    Operand *operands = ALLOCATE(evaluator->compilation, Operand, count);
    unsigned types = 0;
    for (int32_t i = 0; i < count; i++) {
        const Value *own = find_scalar(&items[i]);
        operands[i] = (own ? own : scalar)->scalar;
        types |= own ? own->types : 0;
    }
    return make_scalar(graph_pick(evaluator->graph, index, operands, count), types);
}

/* The index of `value` among the first `search_count` alternatives, or else of a new one. */
static int32_t add_alternative(Evaluator *evaluator, ValueArray *alternatives, size_t search_count,
                               Value value) {
    compilation_count_steps(evaluator->compilation, 1 + ((int64_t)search_count / 8));
    for (size_t i = 0; i < search_count; i++) {
        if (is_same_object(alternatives->items[i], value)) {
            return (int32_t)i;
        }
    }
    APPEND(evaluator->compilation, alternatives, value);
    return (int32_t)alternatives->count - 1;
}

/* Looks for repeats only where they could multiply: in unions, and between two arms. */
static Value create_union(Evaluator *evaluator, Operand index, const Value *items, int32_t count) {
    Value scalar = pick_scalar(evaluator, index, items, count);
    ValueArray alternatives = {};
    int32_t scalar_index = MDP_NONE;
    Operand *selectors = ALLOCATE(evaluator->compilation, Operand, count);
    for (int32_t i = 0; i < count; i++) {
        Union choice = view_as_union(&items[i]);
        size_t search_count = choice.count > 1 || count == 2 ? alternatives.count : 0;
        Operand *indices = ALLOCATE(evaluator->compilation, Operand, choice.count);
        for (int32_t k = 0; k < choice.count; k++) {
            Value value = choice.alternatives[k];
            if (value.kind == VALUE_SCALAR && scalar_index == MDP_NONE) {
                scalar_index = add_alternative(evaluator, &alternatives, 0, scalar);
            }
            indices[k] =
                make_constant(value.kind == VALUE_SCALAR
                                  ? scalar_index
                                  : add_alternative(evaluator, &alternatives, search_count, value));
        }
        selectors[i] = graph_pick(evaluator->graph, choice.selector, indices, choice.count);
    }
    if (alternatives.count == 1) {
        return alternatives.items[0];
    }
    Union *choice = ALLOCATE(evaluator->compilation, Union, 1);
    *choice = (Union){graph_pick(evaluator->graph, index, selectors, count), alternatives.items,
                      (int32_t)alternatives.count};
    return (Value){VALUE_UNION, .choice = choice};
}

Value pick_value(Evaluator *evaluator, Operand index, const Value *items, int32_t count) {
    if (!index.node) {
        return items[index.constant >= 0 && index.constant < count ? (int32_t)index.constant : 0];
    }
    compilation_count_steps(evaluator->compilation, count / 4);
    bool are_scalars = true;
    bool are_same = true;
    for (int32_t i = 0; i < count; i++) {
        are_scalars &= items[i].kind == VALUE_SCALAR;
        are_same &= is_same_object(items[i], items[0]);
    }
    if (are_same) {
        return items[0];
    }
    return are_scalars ? pick_scalar(evaluator, index, items, count)
                       : create_union(evaluator, index, items, count);
}

Value select_value(Evaluator *evaluator, Operand condition, Value if_true, Value if_false) {
    if (if_true.kind == VALUE_UNUSED || if_false.kind == VALUE_UNUSED) {
        return if_true.kind == VALUE_UNUSED ? if_false : if_true;
    }
    if (condition.node && if_true.kind == VALUE_SCALAR && if_false.kind == VALUE_SCALAR) {
        return make_scalar(
            graph_select(evaluator->graph, condition, if_true.scalar, if_false.scalar),
            if_true.types | if_false.types);
    }
    return pick_value(evaluator, condition, (Value[]){if_false, if_true}, 2);
}

typedef struct {
    AlternativeFunction *function;
    const void *argument;
    Value alternative;
} AlternativeCall;

static Value call_on_alternative(Evaluator *evaluator, const void *argument) {
    const AlternativeCall *call = argument;
    return call->function(evaluator, call->alternative, call->argument);
}

Value map_alternatives(Evaluator *evaluator, Value value, AlternativeFunction *function,
                       const void *argument) {
    if (value.kind != VALUE_UNION) {
        return function(evaluator, value, argument);
    }
    Value result = {.kind = VALUE_UNUSED};
    for (int32_t i = 0; i < value.choice->count; i++) {
        AlternativeCall call = {function, argument, value.choice->alternatives[i]};
        Operand is_chosen =
            graph_apply(evaluator->graph, OP_EQUAL, value.choice->selector, make_constant(i));
        result = run_branch(evaluator, is_chosen, (Arm){call_on_alternative, .argument = &call},
                            (Arm){.value = result});
    }
    if (result.kind == VALUE_UNUSED) {
        abandon_arm(evaluator);
    }
    return result;
}

unsigned get_kinds(Value value) {
    Union choice = view_as_union(&value);
    unsigned kinds = 0;
    for (int32_t i = 0; i < choice.count; i++) {
        kinds |= choice.alternatives[i].kind;
    }
    return kinds;
}

Value require_kind(Evaluator *evaluator, Value value, unsigned kinds, const char *subject) {
    Union choice = view_as_union(&value);
    const Value *valid = nullptr;
    const Value *invalid = nullptr;
    compilation_count_steps(evaluator->compilation, choice.count / 8);
    for (int32_t i = 0; i < choice.count; i++) {
        *(choice.alternatives[i].kind & kinds ? &valid : &invalid) = &choice.alternatives[i];
    }
    if (!invalid) {
        return value;
    }
    const char *message = invalid->kind == VALUE_UNDEFINED
                              ? subject
                              : compilation_format(evaluator->compilation, "%s; got %s", subject,
                                                   describe_value(*invalid));
    if (!valid) {
        raise_error(evaluator, MDP_INVALID_PROGRAM, "%s", message);
    }
    Operand *is_invalid = ALLOCATE(evaluator->compilation, Operand, choice.count);
    Value *items = ALLOCATE(evaluator->compilation, Value, choice.count);
    for (int32_t i = 0; i < choice.count; i++) {
        bool is_valid = (choice.alternatives[i].kind & kinds) != 0;
        is_invalid[i] = make_constant(!is_valid);
        items[i] = is_valid ? choice.alternatives[i] : *valid;
    }
    check_condition(evaluator,
                    graph_pick(evaluator->graph, choice.selector, is_invalid, choice.count),
                    MDP_INVALID_PROGRAM, message, nullptr, 0);
    return pick_value(evaluator, choice.selector, items, choice.count);
}
