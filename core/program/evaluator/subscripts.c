/* Reading and writing elements, at indices and keys that may be known only at run time. */
#include "core/program/evaluator/evaluator.h"

static Operand check_index(Evaluator *evaluator, Value sequence, Value index) {
    Graph *graph = evaluator->graph;
    Operand length = get_length(evaluator, sequence);
    Operand number = require_integer(evaluator, index, "an index");
    Operand normalized = graph_apply(graph, OP_INDEX, number, length);
    CHECK(evaluator, graph_apply(graph, OP_LESS, normalized, make_constant(0)), MDP_OUT_OF_RANGE,
          "index {} is outside a list of {} items", number, length);
    return !number.node && number.constant >= 0 && number.constant < INT32_MAX ? number
                                                                               : normalized;
}

/* The index of the first of `keys` that equals `key`, or -1. */
static Operand find_key(Evaluator *evaluator, const List *keys, Value key) {
    Operand index = make_constant(-1);
    for (size_t i = keys->count; i-- > 0;) {
        index = graph_select(evaluator->graph, compute_equality(evaluator, key, keys->items[i]),
                             make_constant((double)i), index);
    }
    return index;
}

static Value read_alternative(Evaluator *evaluator, Value container, const void *argument) {
    Value key = *(const Value *)argument;
    if (container.kind != VALUE_DICT) {
        return pick_item(evaluator, container, check_index(evaluator, container, key));
    }
    const Dict *dict = container.dict;
    Operand index = find_key(evaluator, &dict->keys, key);
    Operand is_missing = graph_apply(evaluator->graph, OP_LESS, index, make_constant(0));
    bool is_scalar = key.kind == VALUE_SCALAR;
    check_condition(evaluator, is_missing, MDP_OUT_OF_RANGE,
                    is_scalar ? "the dict has no key {}" : "the dict has no such key", &key.scalar,
                    is_scalar);
    return pick_value(evaluator, index, dict->values.items, (int32_t)dict->values.count);
}

Value read_element(Evaluator *evaluator, Value container, Value index) {
    container = require_kind(evaluator, container, SEQUENCE_KINDS | VALUE_DICT,
                             "only a list or a dict can be indexed");
    return get_kinds(container) & VALUE_DICT
               ? map_alternatives(evaluator, container, read_alternative, &index)
               : read_alternative(evaluator, container, &index);
}

/* `argument` is the index and the value. */
static Value write_alternative(Evaluator *evaluator, Value container, const void *argument) {
    const Value *index_and_value = argument;
    List *list = container.list;
    Operand index = check_index(evaluator, container, index_and_value[0]);
    size_t first = index.node ? 0 : (size_t)index.constant;
    for (size_t i = first; i < (index.node ? list->count : first + 1); i++) {
        compilation_count_steps(evaluator->compilation, 1);
        Operand is_chosen =
            graph_apply(evaluator->graph, OP_EQUAL, index, make_constant((double)i));
        store_value(evaluator, &list->items[i], list->owner,
                    select_value(evaluator, is_chosen, index_and_value[1], list->items[i]));
    }
    return make_none();
}

void write_element(Evaluator *evaluator, Value container, Value index, Value value) {
    container =
        require_kind(evaluator, container, VALUE_LIST, "only a list's elements can be assigned to");
    map_alternatives(evaluator, container, write_alternative, (Value[]){index, value});
}

static Operand compute_range_membership(Graph *graph, Operand number, const Range *range) {
    Operand index = graph_apply(graph, OP_DIVIDE,
                                graph_apply(graph, OP_SUBTRACT, number, range->start), range->step);
    Operand normalized = graph_apply(graph, OP_INDEX, index, range->count);
    return graph_apply(graph, OP_LESS_EQUAL, make_constant(0),
                       graph_apply(graph, OP_MIN, index, normalized));
}

static Value search_alternative(Evaluator *evaluator, Value container, const void *argument) {
    Value item = *(const Value *)argument;
    if (container.kind == VALUE_RANGE && item.kind == VALUE_SCALAR) {
        return make_boolean(
            compute_range_membership(evaluator->graph, item.scalar, container.range));
    }
    Operand is_found = make_constant(0);
    int32_t count = get_constant_length(evaluator, container);
    for (int32_t i = 0; i < count && !is_constant(is_found, 1); i++) {
        is_found = graph_or(evaluator->graph, is_found,
                            compute_equality(evaluator, item, get_item(evaluator, container, i)));
    }
    return make_boolean(is_found);
}

Operand compute_membership(Evaluator *evaluator, Value item, Value container) {
    container = require_kind(evaluator, container, SEQUENCE_KINDS | VALUE_DICT,
                             "`in` needs a list, a range or a dict");
    return map_alternatives(evaluator, container, search_alternative, &item).scalar;
}

static void check_key(Evaluator *evaluator, Value key) {
    increase_depth(evaluator);
    key = require_kind(evaluator, key, VALUE_SCALAR | VALUE_TUPLE,
                       "a dict's key must be a number, a string or a tuple");
    if (key.kind != VALUE_TUPLE) {
        require_constant(evaluator, key.kind == VALUE_UNION ? key.choice->selector : key.scalar,
                         "a dict's key");
    }
    for (size_t i = 0; key.kind == VALUE_TUPLE && i < key.list->count; i++) {
        check_key(evaluator, key.list->items[i]);
    }
    evaluator->position.depth--;
}

Value create_dict(Evaluator *evaluator, const List *pairs) {
    Dict *dict = ALLOCATE(evaluator->compilation, Dict, 1);
    for (size_t i = 0; i < pairs->count; i++) {
        const Value *pair = pairs->items[i].list->items;
        check_key(evaluator, pair[0]);
        double index = find_key(evaluator, &dict->keys, pair[0]).constant;
        if (index >= 0) {
            dict->values.items[(size_t)index] = pair[1];
        } else {
            append_item(evaluator, &dict->keys, pair[0]);
            append_item(evaluator, &dict->values, pair[1]);
        }
    }
    return (Value){VALUE_DICT, .dict = dict};
}
