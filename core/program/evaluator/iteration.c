/* Unrolls loops, comprehensions and generators. */
#include "core/program/evaluator/evaluator.h"

/* A comprehension from one of its clauses on. */
typedef struct {
    const Expression *comprehension;
    size_t clause;
    const Consumer *consumer;
} ClauseCursor;

typedef struct {
    const Consumer *consumer;
    Value sequence;
    int32_t index;
} Iteration;

static Value run_iteration(Evaluator *evaluator, const void *argument) {
    const Iteration *iteration = argument;
    Value item = get_item(evaluator, iteration->sequence, iteration->index);
    iteration->consumer->accept(evaluator, iteration->consumer, item);
    return (Value){};
}

/* Python's iterators are empty the second time, which is never what a model means. */
static void mark_consumed(Evaluator *evaluator, Value sequence) {
    if (sequence.kind == VALUE_UNION) {
        for (int32_t i = 0; i < sequence.choice->count; i++) {
            mark_consumed(evaluator, sequence.choice->alternatives[i]);
        }
    } else if (sequence.kind == VALUE_ITERATOR) {
        if (sequence.iterator->is_consumed) {
            reject_program(evaluator, "the result of zip, enumerate or reversed can be read only "
                                      "once; wrap it in list()");
        }
        sequence.iterator->is_consumed = true;
        for (size_t i = 0; i < sequence.iterator->source_count; i++) {
            mark_consumed(evaluator, sequence.iterator->sources[i]);
        }
    }
}

static void iterate_sequence(Evaluator *evaluator, Value sequence, const Consumer *consumer) {
    sequence = require_kind(evaluator, sequence, ITERABLE_KINDS, "expected a list or a range");
    int32_t count = get_constant_length(evaluator, sequence);
    mark_consumed(evaluator, sequence);
    Value *is_running = consumer->is_running;
    for (int32_t i = 0; i < count && !(is_running && is_constant(is_running->scalar, 0)); i++) {
        Iteration iteration = {consumer, sequence, i};
        if (is_running && is_running->scalar.node) {
            run_if_set(evaluator, is_running, consumer->owner,
                       (Arm){run_iteration, .argument = &iteration});
        } else {
            run_iteration(evaluator, &iteration);
        }
        count = get_constant_length(evaluator, sequence); /* the body may extend a list */
    }
}

static Value run_clauses(Evaluator *evaluator, const void *argument);

static void accept_loop_item(Evaluator *evaluator, const Consumer *consumer, Value item) {
    const ClauseCursor *next = consumer->state;
    const Expression *clause = next->comprehension->children.items[next->clause - 1];
    assign_target(evaluator, clause->children.items[0], item);
    run_clauses(evaluator, next);
}

/* As in Python, the first iterable is evaluated outside the comprehension's scope. */
static void run_for_clause(Evaluator *evaluator, const Expression *clause, ClauseCursor *next) {
    Value iterable = evaluate_expression(evaluator, clause->children.items[1]);
    if (next->clause == 2) {
        open_scope(evaluator, evaluator->position.scope, &next->comprehension->locals);
    }
    Consumer consumer = *next->consumer;
    consumer.accept = accept_loop_item;
    consumer.state = next;
    iterate_sequence(evaluator, iterable, &consumer);
}

static Value run_clauses(Evaluator *evaluator, const void *argument) {
    const ClauseCursor *cursor = argument;
    Expression *const *children = cursor->comprehension->children.items;
    ClauseCursor next = {cursor->comprehension, cursor->clause + 1, cursor->consumer};
    increase_depth(evaluator);
    if (cursor->clause == cursor->comprehension->children.count) {
        cursor->consumer->accept(evaluator, cursor->consumer,
                                 evaluate_expression(evaluator, children[0]));
    } else if (children[cursor->clause]->kind == EXPRESSION_FOR_CLAUSE) {
        run_for_clause(evaluator, children[cursor->clause], &next);
    } else {
        Operand condition =
            compute_truth(evaluator, evaluate_expression(evaluator, children[cursor->clause]));
        if (condition.node && cursor->consumer->builds_list) {
            evaluator->compilation->location = children[cursor->clause]->location;
            reject_program(evaluator,
                           "this condition would make a list's length depend on more than the "
                           "parameters; pass a generator to sum, min, max, any or all, or exclude "
                           "actions with require()");
        }
        run_branch(evaluator, condition, (Arm){run_clauses, .argument = &next}, (Arm){});
    }
    evaluator->position.depth--;
    return (Value){};
}

void iterate_items(Evaluator *evaluator, Value iterable, const Consumer *consumer) {
    if (iterable.kind != VALUE_GENERATOR) {
        iterate_sequence(evaluator, iterable, consumer);
        return;
    }
    Scope *scope = evaluator->position.scope;
    evaluator->position.scope = iterable.closure->scope;
    run_clauses(evaluator, &(ClauseCursor){iterable.closure->generator, 1, consumer});
    evaluator->position.scope = scope;
}

static void accept_list_item(Evaluator *evaluator, const Consumer *consumer, Value item) {
    append_item(evaluator, consumer->state, item);
}

Value collect_items(Evaluator *evaluator, Value iterable) {
    Value result = create_list(evaluator, VALUE_LIST);
    iterate_items(evaluator, iterable,
                  &(Consumer){accept_list_item, result.list, .builds_list = true});
    return result;
}

Value create_generator(Evaluator *evaluator, const Expression *comprehension) {
    Closure *closure = ALLOCATE(evaluator->compilation, Closure, 1);
    *closure = (Closure){evaluator->position.scope, .generator = comprehension};
    return (Value){VALUE_GENERATOR, .closure = closure};
}
