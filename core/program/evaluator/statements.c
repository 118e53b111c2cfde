#include "core/program/evaluator/evaluator.h"

/* Remembers where a value and a name were assigned, to locate an error in the next state. */
static void record_assignment(Evaluator *evaluator, const Expression *target, Value value) {
    if (value.kind == VALUE_SCALAR && value.scalar.node) {
        value.scalar.node->assigned_at = target->location;
    }
    while (target->kind == EXPRESSION_INDEX) {
        target = target->children.items[0];
    }
    if (target->kind == EXPRESSION_NAME && !evaluator->position.scope) {
        evaluator->assigned_at[target->symbol] = target->location;
    }
}

static void unpack_value(Evaluator *evaluator, const Expression *target, Value value) {
    const List *items = collect_items(evaluator, value).list;
    if (items->count != target->children.count) {
        raise_error(evaluator, MDP_INVALID_PROGRAM, "cannot assign %zu values to %zu targets",
                    items->count, target->children.count);
    }
    for (size_t i = 0; i < items->count; i++) {
        assign_target(evaluator, target->children.items[i], items->items[i]);
    }
}

void assign_target(Evaluator *evaluator, const Expression *target, Value value) {
    record_assignment(evaluator, target, value);
    if (target->kind == EXPRESSION_NAME) {
        write_name(evaluator, target->symbol, value);
    } else if (target->kind == EXPRESSION_INDEX) {
        Value container = evaluate_expression(evaluator, target->children.items[0]);
        write_element(evaluator, container,
                      evaluate_expression(evaluator, target->children.items[1]), value);
    } else {
        unpack_value(evaluator, target, value);
    }
}

/* `+=` and `*=` change a list in place, which its aliases see. */
static Value apply_update(Evaluator *evaluator, Value old, const Expression *operand) {
    Value right = evaluate_expression(evaluator, operand);
    evaluator->compilation->location = operand->operator_location;
    if (!(get_kinds(old) & VALUE_LIST)) {
        return apply_operator(evaluator, operand->operator, old, right);
    }
    if (old.kind == VALUE_UNION || old.list->owner != evaluator->position.arm) {
        reject_program(evaluator, "a list's length cannot change under a condition that depends on "
                                  "more than the parameters; write `items = items + more`");
    }
    right = operand->operator == OPERATOR_ADD ? collect_items(evaluator, right) : right;
    if (operand->operator == OPERATOR_ADD) {
        for (size_t i = 0; i < right.list->count; i++) {
            append_item(evaluator, old.list, right.list->items[i]);
        }
    } else {
        *old.list = *apply_operator(evaluator, operand->operator, old, right).list;
    }
    return old;
}

static void execute_update(Evaluator *evaluator, const Statement *statement) {
    const Expression *target = statement->targets.items[0];
    if (target->kind == EXPRESSION_NAME) {
        Value old = evaluate_expression(evaluator, target);
        assign_target(evaluator, target, apply_update(evaluator, old, statement->value));
        return;
    }
    Value container = evaluate_expression(evaluator, target->children.items[0]);
    Value index = evaluate_expression(evaluator, target->children.items[1]);
    Value value =
        apply_update(evaluator, read_element(evaluator, container, index), statement->value);
    record_assignment(evaluator, target, value);
    write_element(evaluator, container, index, value);
}

static void execute_assignment(Evaluator *evaluator, const Statement *statement) {
    Value value = evaluate_expression(evaluator, statement->value);
    for (size_t i = 0; i < statement->targets.count; i++) {
        assign_target(evaluator, statement->targets.items[i], value);
    }
}

static Value execute_arm(Evaluator *evaluator, const void *block) {
    execute_block(evaluator, block);
    return (Value){};
}

static void execute_if(Evaluator *evaluator, const Statement *statement) {
    Operand condition = compute_truth(evaluator, evaluate_expression(evaluator, statement->value));
    run_branch(evaluator, condition, (Arm){execute_arm, .argument = &statement->body},
               statement->alternative.count > 0
                   ? (Arm){execute_arm, .argument = &statement->alternative}
                   : (Arm){});
}

static void execute_loop_body(Evaluator *evaluator, const Consumer *consumer, Value item) {
    const Statement *const *statement = (const Statement *const *)consumer->state;
    assign_target(evaluator, (*statement)->targets.items[0], item);
    execute_block(evaluator, &(*statement)->body);
}

static void execute_for(Evaluator *evaluator, const Statement *statement) {
    Frame *frame = evaluator->position.frame;
    Consumer consumer = {execute_loop_body, .state = (void *)&statement};
    if (frame) {
        consumer.is_running = &frame->is_running;
        consumer.owner = frame->owner;
    }
    iterate_items(evaluator, evaluate_expression(evaluator, statement->value), &consumer);
}

static void define_function(Evaluator *evaluator, const Statement *statement) {
    const Expression *signature = statement->value;
    compilation_count_steps(evaluator->compilation, 2 + (int64_t)signature->children.count);
    Value *defaults = ALLOCATE(evaluator->compilation, Value, signature->children.count);
    for (size_t i = 0; i < signature->children.count; i++) {
        const Expression *parameter = signature->children.items[i];
        if (parameter->children.count > 0) {
            defaults[i] = evaluate_expression(evaluator, parameter->children.items[0]);
        }
    }
    Closure *closure = ALLOCATE(evaluator->compilation, Closure, 1);
    *closure = (Closure){evaluator->position.scope, statement, defaults, nullptr};
    write_name(evaluator, signature->symbol, (Value){VALUE_FUNCTION, .closure = closure});
}

static void execute_return(Evaluator *evaluator, const Statement *statement) {
    Frame *frame = evaluator->position.frame;
    Value result = evaluate_expression(evaluator, statement->value);
    store_value(evaluator, &frame->result, frame->owner, result);
    store_value(evaluator, &frame->is_running, frame->owner, make_boolean(make_constant(0)));
}

void execute_statement(Evaluator *evaluator, const Statement *statement) {
    evaluator->compilation->location = statement->location;
    switch (statement->kind) {
    case STATEMENT_EXPRESSION:
        evaluate_expression(evaluator, statement->value);
        break;
    case STATEMENT_ASSIGN:
        execute_assignment(evaluator, statement);
        break;
    case STATEMENT_UPDATE:
        execute_update(evaluator, statement);
        break;
    case STATEMENT_IF:
        execute_if(evaluator, statement);
        break;
    case STATEMENT_FOR:
        execute_for(evaluator, statement);
        break;
    case STATEMENT_DEF:
        define_function(evaluator, statement);
        break;
    case STATEMENT_RETURN:
        execute_return(evaluator, statement);
        break;
    }
}

/* After a statement that may have returned, the rest of the block is a branch. */
void execute_block(Evaluator *evaluator, const Block *block) {
    Frame *frame = evaluator->position.frame;
    Location location = evaluator->compilation->location;
    increase_depth(evaluator);
    evaluator->position.block_depth++;
    for (size_t i = 0; i < block->count; i++) {
        if (frame && !is_constant(frame->is_running.scalar, 1)) {
            Block rest = {.items = block->items + i, .count = block->count - i};
            run_if_set(evaluator, &frame->is_running, frame->owner,
                       (Arm){execute_arm, .argument = &rest});
            break;
        }
        execute_statement(evaluator, block->items[i]);
    }
    evaluator->position.block_depth--;
    evaluator->position.depth--;
    evaluator->compilation->location = location;
}
