/* Binds arguments to parameters, inlines functions and dispatches to the built-in ones. */
#include "core/program/evaluator/evaluator.h"

#include <string.h>

/* The arguments of a call, in the order of the text. */
typedef struct {
    const Expression *call;
    const Value *values;
    size_t count, positional_count;
} Arguments;

typedef struct {
    const char *function_name;
    const char *const *names;
    size_t count, required_count;
} Signature;

static const char *get_keyword(const Evaluator *evaluator, const Arguments *arguments, size_t i) {
    return symbol_get_text(evaluator->compilation, arguments->call->children.items[1 + i]->symbol);
}

static void bind_keywords(Evaluator *evaluator, const Arguments *arguments,
                          const Signature *signature, Value *slots) {
    for (size_t i = arguments->positional_count; i < arguments->count; i++) {
        const char *keyword = get_keyword(evaluator, arguments, i);
        size_t index = 0;
        while (index < signature->count && strcmp(signature->names[index], keyword) != 0) {
            compilation_count_steps(evaluator->compilation, 1);
            index++;
        }
        if (index == signature->count || slots[index].kind != VALUE_UNDEFINED) {
            raise_error(evaluator, MDP_INVALID_PROGRAM, "%s() %s `%s`", signature->function_name,
                        index == signature->count ? "has no parameter" : "got two values for",
                        keyword);
        }
        slots[index] = arguments->values[i];
    }
}

/* Fills slots[signature->count]. `defaults` may be nullptr. */
static void bind_arguments(Evaluator *evaluator, const Arguments *arguments,
                           const Signature *signature, const Value *defaults, Value *slots) {
    if (arguments->positional_count > signature->count) {
        raise_error(evaluator, MDP_INVALID_PROGRAM, "%s() takes at most %zu argument%s; got %zu",
                    signature->function_name, signature->count, signature->count == 1 ? "" : "s",
                    arguments->positional_count);
    }
    memcpy(slots, arguments->values, arguments->positional_count * sizeof *slots);
    bind_keywords(evaluator, arguments, signature, slots);
    for (size_t i = 0; i < signature->required_count; i++) {
        slots[i] = slots[i].kind == VALUE_UNDEFINED && defaults ? defaults[i] : slots[i];
        if (slots[i].kind == VALUE_UNDEFINED) {
            raise_error(evaluator, MDP_INVALID_PROGRAM, "%s() needs the argument `%s`",
                        signature->function_name, signature->names[i]);
        }
    }
}

static Value call_builtin(Evaluator *evaluator, const Builtin *builtin,
                          const Arguments *arguments) {
    Signature signature = {builtin->name, builtin->parameters, 0, (size_t)builtin->required_count};
    while (signature.count < MAX_BUILTIN_PARAMETERS && builtin->parameters[signature.count]) {
        signature.count++;
    }
    Value slots[MAX_BUILTIN_PARAMETERS] = {};
    Call call = {builtin, arguments->call, slots, arguments->positional_count, {}};
    if (builtin->is_variadic) {
        bind_keywords(evaluator, arguments, &signature, slots);
        call.arguments = arguments->values;
        call.option = slots[0];
    } else {
        bind_arguments(evaluator, arguments, &signature, nullptr, slots);
    }
    return builtin->function(evaluator, &call);
}

static Signature get_signature(Evaluator *evaluator, const Statement *definition) {
    Compilation *compilation = evaluator->compilation;
    size_t count = definition->value->children.count;
    const char **names = ALLOCATE(compilation, const char *, count);
    for (size_t i = 0; i < count; i++) {
        names[i] = symbol_get_text(compilation, definition->locals.items[i]);
    }
    return (Signature){symbol_get_text(compilation, definition->value->symbol), names, count,
                       count};
}

static Value inline_function(Evaluator *evaluator, const Closure *closure,
                             const Arguments *arguments) {
    Position caller = evaluator->position;
    Signature signature = get_signature(evaluator, closure->definition);
    for (const Frame *frame = caller.frame; frame; frame = frame->caller) {
        if (frame->definition == closure->definition) {
            reject_program(evaluator,
                           "%s() calls itself, and recursion is not part of the language; write a "
                           "`for` loop",
                           signature.function_name);
        }
    }
    Frame frame = {caller.frame, closure->definition, .result = {.kind = VALUE_UNUSED},
                   .is_running = make_boolean(make_constant(1)), .owner = caller.arm};
    open_scope(evaluator, closure->scope, &closure->definition->locals);
    bind_arguments(evaluator, arguments, &signature, closure->defaults,
                   evaluator->position.scope->values);
    evaluator->position.frame = &frame;
    execute_block(evaluator, &closure->definition->body);
    evaluator->position = caller;
    return select_value(evaluator, frame.is_running.scalar, make_none(), frame.result);
}

static Value call_alternative(Evaluator *evaluator, Value function, const void *arguments) {
    return function.kind == VALUE_BUILTIN ? call_builtin(evaluator, function.builtin, arguments)
                                          : inline_function(evaluator, function.closure, arguments);
}

static Value evaluate_function(Evaluator *evaluator, const Expression *expression) {
    Value function = evaluate_expression(evaluator, expression);
    if (function.kind == VALUE_FUNCTION || function.kind == VALUE_BUILTIN) {
        return function;
    }
    const char *subject = "only a function can be called";
    if (expression->kind == EXPRESSION_NAME) {
        subject = compilation_format(evaluator->compilation,
                                     "`%s` is called here, so no variable may have that name",
                                     symbol_get_text(evaluator->compilation, expression->symbol));
    }
    return require_kind(evaluator, function, VALUE_FUNCTION | VALUE_BUILTIN, subject);
}

Value evaluate_call(Evaluator *evaluator, const Expression *call) {
    Value function = evaluate_function(evaluator, call->children.items[0]);
    size_t count = call->children.count - 1;
    Value few_values[MAX_BUILTIN_PARAMETERS] = {};
    Value *values = count > MAX_BUILTIN_PARAMETERS ? ALLOCATE(evaluator->compilation, Value, count)
                                                   : few_values;
    Arguments arguments = {call, values, count, 0};
    for (size_t i = 0; i < count; i++) {
        const Expression *argument = call->children.items[1 + i];
        if (argument->kind == EXPRESSION_KEYWORD) {
            argument = argument->children.items[0];
        } else if (arguments.positional_count++ < i) {
            reject_program(evaluator, "a positional argument must not follow a keyword argument");
        }
        values[i] = argument->kind == EXPRESSION_GENERATOR && function.kind == VALUE_BUILTIN
                        ? create_generator(evaluator, argument)
                        : evaluate_expression(evaluator, argument);
    }
    return map_alternatives(evaluator, function, call_alternative, &arguments);
}
