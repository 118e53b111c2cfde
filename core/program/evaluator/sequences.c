/* Lengths and items of lists, tuples, ranges, dicts and iterators, and new lists made from them. */
#include "core/program/base/limits.h"
#include "core/program/evaluator/evaluator.h"

Value create_list(Evaluator *evaluator, ValueKind kind) {
    compilation_count_steps(evaluator->compilation, 4);
    List *list = ALLOCATE(evaluator->compilation, List, 1);
    list->owner = evaluator->position.arm;
    return (Value){kind, .list = list};
}

void append_item(Evaluator *evaluator, List *list, Value item) {
    compilation_count_steps(evaluator->compilation, 2);
    compilation_check_limit(evaluator->compilation, (double)list->count + 1, MAX_LENGTH,
                            "items in a list");
    APPEND(evaluator->compilation, list, item);
}

static Operand get_iterator_length(Evaluator *evaluator, const Iterator *iterator) {
    Operand length = make_constant(iterator->source_count > 0 ? INFINITY : 0);
    for (size_t i = 0; i < iterator->source_count; i++) {
        length = graph_apply(evaluator->graph, OP_MIN, length,
                             get_length(evaluator, iterator->sources[i]));
    }
    return length;
}

static Operand get_union_length(Evaluator *evaluator, const Union *choice) {
    Operand *lengths = ALLOCATE(evaluator->compilation, Operand, choice->count);
    for (int32_t i = 0; i < choice->count; i++) {
        lengths[i] = get_length(evaluator, choice->alternatives[i]);
    }
    return graph_pick(evaluator->graph, choice->selector, lengths, choice->count);
}

Operand get_length(Evaluator *evaluator, Value sequence) {
    increase_depth(evaluator);
    Operand length = {};
    if (sequence.kind == VALUE_RANGE) {
        length = sequence.range->count;
    } else if (sequence.kind == VALUE_ITERATOR) {
        length = get_iterator_length(evaluator, sequence.iterator);
    } else if (sequence.kind == VALUE_UNION) {
        length = get_union_length(evaluator, sequence.choice);
    } else {
        const List *list = sequence.kind == VALUE_DICT ? &sequence.dict->keys : sequence.list;
        length = make_constant((double)list->count);
    }
    evaluator->position.depth--;
    return length;
}

int32_t get_constant_length(Evaluator *evaluator, Value sequence) {
    Operand length = get_length(evaluator, sequence);
    if (length.node) {
        reject_program(evaluator,
                       "a list's length and a loop's count must follow from the parameters alone; "
                       "go over the largest range, and use `if` or require() for the rest");
    }
    compilation_check_limit(evaluator->compilation, length.constant, MAX_LENGTH,
                            "items in a list or a loop");
    return (int32_t)length.constant;
}

static Value get_iterator_item(Evaluator *evaluator, const Iterator *iterator, int32_t index) {
    if (iterator->is_reversed) {
        Value source = iterator->sources[0];
        return get_item(evaluator, source, get_constant_length(evaluator, source) - 1 - index);
    }
    Value tuple = create_list(evaluator, VALUE_TUPLE);
    for (size_t i = 0; i < iterator->source_count; i++) {
        append_item(evaluator, tuple.list, get_item(evaluator, iterator->sources[i], index));
    }
    return tuple;
}

/* An alternative that is too short is not chosen, so any item can stand in for its own. */
static Value get_union_item(Evaluator *evaluator, const Union *choice, int32_t index) {
    Value *items = ALLOCATE(evaluator->compilation, Value, choice->count);
    Value substitute = make_none();
    for (int32_t i = 0; i < choice->count; i++) {
        Operand length = get_length(evaluator, choice->alternatives[i]);
        if (length.node || index < length.constant) {
            substitute = items[i] = get_item(evaluator, choice->alternatives[i], index);
        }
    }
    for (int32_t i = 0; i < choice->count; i++) {
        items[i] = items[i].kind == VALUE_UNDEFINED ? substitute : items[i];
    }
    return pick_value(evaluator, choice->selector, items, choice->count);
}

Value get_item(Evaluator *evaluator, Value sequence, int32_t index) {
    switch (sequence.kind) {
    case VALUE_RANGE:
        return pick_item(evaluator, sequence, make_constant(index));
    case VALUE_DICT:
        return sequence.dict->keys.items[index];
    case VALUE_ITERATOR:
        return get_iterator_item(evaluator, sequence.iterator, index);
    case VALUE_UNION:
        return get_union_item(evaluator, sequence.choice, index);
    default:
        return sequence.list->items[index];
    }
}

static void append_items(Evaluator *evaluator, List *list, Value sequence) {
    int32_t count = get_constant_length(evaluator, sequence);
    for (int32_t i = 0; i < count; i++) {
        append_item(evaluator, list, get_item(evaluator, sequence, i));
    }
}

static Value pick_from_list(Evaluator *evaluator, const List *list, Operand index) {
    return list->count > 0 ? pick_value(evaluator, index, list->items, (int32_t)list->count)
                           : make_none();
}

/* Concatenates the alternatives, so that table[i][j] is one lookup. */
static Value pick_union_item(Evaluator *evaluator, const Union *choice, Operand index) {
    List items = {};
    Operand *offsets = ALLOCATE(evaluator->compilation, Operand, choice->count);
    for (int32_t i = 0; i < choice->count; i++) {
        offsets[i] = make_constant((double)items.count);
        append_items(evaluator, &items, choice->alternatives[i]);
    }
    Operand offset = graph_pick(evaluator->graph, choice->selector, offsets, choice->count);
    return pick_from_list(evaluator, &items, graph_apply(evaluator->graph, OP_ADD, offset, index));
}

static Value pick_alternative_item(Evaluator *evaluator, Value sequence, const void *index) {
    return pick_item(evaluator, sequence, *(const Operand *)index);
}

Value pick_item(Evaluator *evaluator, Value sequence, Operand index) {
    Graph *graph = evaluator->graph;
    if (sequence.kind == VALUE_RANGE) {
        Operand offset = graph_apply(graph, OP_MULTIPLY, index, sequence.range->step);
        return make_number(graph_apply(graph, OP_ADD, sequence.range->start, offset));
    }
    if (sequence.kind != VALUE_UNION) {
        return pick_from_list(evaluator, sequence.list, index);
    }
    if (get_kinds(sequence) & VALUE_RANGE) {
        return map_alternatives(evaluator, sequence, pick_alternative_item, &index);
    }
    return index.node ? pick_union_item(evaluator, sequence.choice, index)
                      : get_item(evaluator, sequence, (int32_t)index.constant);
}

static ValueKind get_list_kind(Value sequence) {
    return get_kinds(sequence) == VALUE_TUPLE ? VALUE_TUPLE : VALUE_LIST;
}

Value concatenate_sequences(Evaluator *evaluator, Value a, Value b) {
    Value result = create_list(evaluator, get_list_kind(a));
    const char *subject = result.kind == VALUE_LIST ? "only a list can be added to a list"
                                                    : "only a tuple can be added to a tuple";
    append_items(evaluator, result.list, require_kind(evaluator, a, result.kind, subject));
    append_items(evaluator, result.list, require_kind(evaluator, b, result.kind, subject));
    return result;
}

Value repeat_sequence(Evaluator *evaluator, Value sequence, Value count) {
    static const char SUBJECT[] = "the number of times that a list is repeated";
    Value result = create_list(evaluator, get_list_kind(sequence));
    sequence = require_kind(evaluator, sequence, result.kind, "expected a list");
    double times = require_constant(evaluator, require_integer(evaluator, count, SUBJECT), SUBJECT);
    double length = fmax(times, 0) * get_constant_length(evaluator, sequence);
    compilation_check_limit(evaluator->compilation, length, MAX_LENGTH, "items in a list");
    while ((double)result.list->count < length) {
        append_items(evaluator, result.list, sequence);
    }
    return result;
}

static double get_slice_bound(Evaluator *evaluator, Value bound, double fallback) {
    static const char SUBJECT[] = "a slice's bound";
    if (bound.kind == VALUE_SCALAR && bound.types == TYPE_NONE) {
        return fallback;
    }
    return require_constant(evaluator, require_integer(evaluator, bound, SUBJECT), SUBJECT);
}

static double clamp_slice_bound(double bound, double length, double step) {
    double first = step > 0 ? 0 : -1;
    return fmin(fmax(bound < 0 ? bound + length : bound, first), first + length);
}

Value slice_sequence(Evaluator *evaluator, Value sequence, const Value bounds[static 3]) {
    sequence = require_kind(evaluator, sequence, SEQUENCE_KINDS, "only a list can be sliced");
    double length = get_constant_length(evaluator, sequence);
    double step = get_slice_bound(evaluator, bounds[2], 1);
    if (step == 0) {
        raise_error(evaluator, MDP_INVALID_PROGRAM, "a slice's step must not be 0");
    }
    double start = get_slice_bound(evaluator, bounds[0], -step * INFINITY);
    double stop = get_slice_bound(evaluator, bounds[1], step * INFINITY);
    start = clamp_slice_bound(start, length, step);
    double count = ceil((clamp_slice_bound(stop, length, step) - start) / step);
    Value result = create_list(evaluator, get_list_kind(sequence));
    for (int32_t i = 0; i < count; i++) {
        append_item(evaluator, result.list,
                    get_item(evaluator, sequence, (int32_t)(start + (i * step))));
    }
    return result;
}
