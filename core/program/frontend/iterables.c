/* The built-in functions that make or consume iterables. */
#include "core/base/compensated_sum.h"
#include "core/program/frontend/builtins.h"

#include <stdlib.h>

/* The state of sum, min, max, any or all. */
typedef struct {
    Opcode opcode;
    Value result;
    Value has_items;
    Value rounding_error; /* of a sum of constants */
    ArmId owner;
} Reduction;

static Reduction create_reduction(const Evaluator *evaluator, Opcode opcode, Value initial) {
    return (Reduction){opcode, initial, make_boolean(make_constant(0)),
                       make_number(make_constant(0)), evaluator->position.arm};
}

/* Python compensates a sum's rounding, so that sum([0.1] * 10) == 1. */
static void accept_term(Evaluator *evaluator, const Consumer *consumer, Value item) {
    Reduction *sum = consumer->state;
    Value total = apply_operator(evaluator, OPERATOR_ADD, sum->result, item);
    if (total.kind == VALUE_SCALAR && !total.scalar.node && isfinite(total.scalar.constant) &&
        sum->owner == evaluator->position.arm) {
        CompensatedSum exact = {sum->result.scalar.constant, sum->rounding_error.scalar.constant};
        compensated_sum_add(&exact, item.scalar.constant);
        sum->rounding_error.scalar.constant = exact.low;
    }
    store_value(evaluator, &sum->result, sum->owner, total);
}

static Value call_sum(Evaluator *evaluator, const Call *call) {
    Reduction sum =
        create_reduction(evaluator, OP_ADD, get_argument(call, 1, make_number(make_constant(0))));
    iterate_items(evaluator, call->arguments[0], &(Consumer){accept_term, .state = &sum});
    return is_constant(sum.rounding_error.scalar, 0)
               ? sum.result
               : apply_operator(evaluator, OPERATOR_ADD, sum.result, sum.rounding_error);
}

static void accept_candidate(Evaluator *evaluator, const Consumer *consumer, Value item) {
    Reduction *extremum = consumer->state;
    Operand best = graph_apply(evaluator->graph, extremum->opcode, extremum->result.scalar,
                               require_number(evaluator, item));
    unsigned types =
        extremum->result.types | (item.types == TYPE_BOOLEAN ? TYPE_BOOLEAN : TYPE_NUMBER);
    store_value(evaluator, &extremum->result, extremum->owner, make_scalar(best, types));
    store_value(evaluator, &extremum->has_items, extremum->owner, make_boolean(make_constant(1)));
}

static Value call_extremum(Evaluator *evaluator, const Call *call) {
    Opcode opcode = (Opcode)call->builtin->variant;
    Reduction extremum = create_reduction(
        evaluator, opcode, make_scalar(make_constant(opcode == OP_MIN ? INFINITY : -INFINITY), 0));
    Consumer consumer = {accept_candidate, .state = &extremum};
    if (call->count == 1) {
        iterate_items(evaluator, call->arguments[0], &consumer);
    } else {
        for (size_t i = 0; i < call->count; i++) {
            accept_candidate(evaluator, &consumer, call->arguments[i]);
        }
    }
    if (call->option.kind != VALUE_UNDEFINED) {
        return select_value(evaluator, extremum.has_items.scalar, extremum.result, call->option);
    }
    check_condition(evaluator, graph_not(evaluator->graph, extremum.has_items.scalar),
                    MDP_INVALID_PROGRAM,
                    opcode == OP_MIN ? "min() has no values; give it `default=`"
                                     : "max() has no values; give it `default=`",
                    nullptr, 0);
    return extremum.result;
}

/* The result is whether the search goes on: no true item yet for any, and no false one for all. */
static void accept_condition(Evaluator *evaluator, const Consumer *consumer, Value item) {
    Reduction *search = consumer->state;
    Operand truth = compute_truth(evaluator, item);
    store_value(
        evaluator, &search->result, search->owner,
        make_boolean(search->opcode == OP_MIN ? truth : graph_not(evaluator->graph, truth)));
}

static Value call_quantifier(Evaluator *evaluator, const Call *call) {
    Reduction search =
        create_reduction(evaluator, (Opcode)call->builtin->variant, make_boolean(make_constant(1)));
    iterate_items(evaluator, call->arguments[0],
                  &(Consumer){accept_condition, &search, &search.result, .owner = search.owner});
    return search.opcode == OP_MIN
               ? search.result
               : make_boolean(graph_not(evaluator->graph, search.result.scalar));
}

static Value call_len(Evaluator *evaluator, const Call *call) {
    Value sequence = require_kind(evaluator, call->arguments[0], SEQUENCE_KINDS | VALUE_DICT,
                                  "len() needs a list, a range or a dict");
    return make_number(get_length(evaluator, sequence));
}

static Value create_range(Evaluator *evaluator, Range range) {
    Range *copy = ALLOCATE(evaluator->compilation, Range, 1);
    *copy = range;
    return (Value){VALUE_RANGE, .range = copy};
}

static Value call_range(Evaluator *evaluator, const Call *call) {
    Graph *graph = evaluator->graph;
    Operand bounds[] = {make_constant(0), {}, make_constant(1)}; /* start, stop, step */
    if (call->count < 1 || call->count > 3) {
        raise_error(evaluator, MDP_INVALID_PROGRAM, "range() takes 1 to 3 arguments; got %zu",
                    call->count);
    }
    for (size_t i = 0; i < call->count; i++) {
        bounds[call->count == 1 ? 1 : i] =
            require_integer(evaluator, call->arguments[i], "an argument of range()");
    }
    check_condition(evaluator, graph_not(graph, bounds[2]), MDP_INVALID_PROGRAM,
                    "the step of range() must not be 0", nullptr, 0);
    Operand extent = graph_apply(graph, OP_SUBTRACT, bounds[1], bounds[0]);
    Operand count =
        graph_apply_unary(graph, OP_CEIL, graph_apply(graph, OP_DIVIDE, extent, bounds[2]));
    return create_range(evaluator, (Range){bounds[0], bounds[2],
                                           graph_apply(graph, OP_MAX, count, make_constant(0))});
}

static Value call_list(Evaluator *evaluator, const Call *call) {
    return collect_items(evaluator, get_argument(call, 0, create_list(evaluator, VALUE_LIST)));
}

static Value create_iterator(Evaluator *evaluator, const Value *iterables, size_t count,
                             bool is_reversed) {
    Value *sources = ALLOCATE(evaluator->compilation, Value, count);
    for (size_t i = 0; i < count; i++) {
        sources[i] = iterables[i].kind == VALUE_GENERATOR
                         ? collect_items(evaluator, iterables[i])
                         : require_kind(evaluator, iterables[i], ITERABLE_KINDS,
                                        "expected a list or a range");
    }
    Iterator *iterator = ALLOCATE(evaluator->compilation, Iterator, 1);
    *iterator = (Iterator){sources, count, is_reversed, false};
    return (Value){VALUE_ITERATOR, .iterator = iterator};
}

static Value call_zip(Evaluator *evaluator, const Call *call) {
    Value zip = create_iterator(evaluator, call->arguments, call->count, false);
    if (call->option.kind != VALUE_UNDEFINED) {
        Graph *graph = evaluator->graph;
        Operand is_strict = compute_truth(evaluator, call->option);
        Operand shortest = get_length(evaluator, zip);
        for (size_t i = 0; i < call->count; i++) {
            Operand length = get_length(evaluator, zip.iterator->sources[i]);
            CHECK(evaluator,
                  graph_and(graph, is_strict, graph_apply(graph, OP_LESS, shortest, length)),
                  MDP_INVALID_PROGRAM, "zip() got lists of {} and {} items", shortest, length);
        }
    }
    return zip;
}

static Value call_enumerate(Evaluator *evaluator, const Call *call) {
    Operand start = require_integer(evaluator, get_argument(call, 1, make_number(make_constant(0))),
                                    "the `start` of enumerate()");
    Value counter =
        create_range(evaluator, (Range){start, make_constant(1), make_constant(INFINITY)});
    return create_iterator(evaluator, (Value[]){counter, call->arguments[0]}, 2, false);
}

static Value call_reversed(Evaluator *evaluator, const Call *call) {
    Value sequence = require_kind(evaluator, call->arguments[0], SEQUENCE_KINDS | VALUE_DICT,
                                  "reversed() needs a list or a range");
    return create_iterator(evaluator, &sequence, 1, true);
}

static int compare_constants(const void *left, const void *right) {
    double a = ((const Value *)left)->scalar.constant;
    double b = ((const Value *)right)->scalar.constant;
    return (a > b) - (a < b);
}

/* Insertion sort, as a sorting network. */
static void sort_at_run_time(Evaluator *evaluator, List *list) {
    for (size_t end = 1; end < list->count; end++) {
        compilation_count_steps(evaluator->compilation, (int64_t)end);
        for (Value *item = list->items + end; item > list->items; item--) {
            Operand a = item[-1].scalar;
            Operand b = item[0].scalar;
            unsigned types = item[-1].types | item[0].types;
            item[-1] = make_scalar(graph_apply(evaluator->graph, OP_MIN, a, b), types);
            item[0] = make_scalar(graph_apply(evaluator->graph, OP_MAX, a, b), types);
        }
    }
}

static Value call_sorted(Evaluator *evaluator, const Call *call) {
    Value result = collect_items(evaluator, call->arguments[0]);
    List *list = result.list;
    bool are_constants = true;
    for (Value *item = list->items; item != list->items + list->count; item++) {
        *item = make_scalar(require_number(evaluator, *item),
                            item->types == TYPE_BOOLEAN ? TYPE_BOOLEAN : TYPE_NUMBER);
        are_constants &= !item->scalar.node;
    }
    if (are_constants && list->count > 0) {
        compilation_count_steps(evaluator->compilation, 4 * (int64_t)list->count);
        qsort(list->items, list->count, sizeof *list->items, compare_constants);
    } else {
        sort_at_run_time(evaluator, list);
    }
    Operand is_reversed = compute_truth(evaluator, get_argument(call, 1, make_none()));
    if (is_constant(is_reversed, 0)) {
        return result;
    }
    Value reversed = collect_items(evaluator, create_iterator(evaluator, &result, 1, true));
    return select_value(evaluator, is_reversed, reversed, result);
}

const Builtin ITERABLE_BUILTINS[] = {
    {"min", call_extremum, 0, {"default"}, OP_MIN, .is_variadic = true},
    {"max", call_extremum, 0, {"default"}, OP_MAX, .is_variadic = true},
    {"sum", call_sum, 1, .parameters = {"iterable", "start"}},
    {"all", call_quantifier, 1, {"iterable"}, .variant = OP_MIN},
    {"any", call_quantifier, 1, {"iterable"}, .variant = OP_MAX},
    {"len", call_len, 1, .parameters = {"sequence"}},
    {"range", call_range, .is_variadic = true},
    {"list", call_list, 0, .parameters = {"iterable"}},
    {"zip", call_zip, 0, {"strict"}, .is_variadic = true},
    {"enumerate", call_enumerate, 1, .parameters = {"iterable", "start"}},
    {"reversed", call_reversed, 1, .parameters = {"sequence"}},
    {"sorted", call_sorted, 1, .parameters = {"iterable", "reverse"}},
    {},
};
