#include "core/program/frontend/frontend.h"

#include "core/base/spelling.h"
#include "core/program/frontend/builtins.h"
#include "core/program/frontend/conversion.h"
#include "core/program/syntax/parser.h"

#include <string.h>

/* Selects visited while tracing one next value back to its assignments. */
constexpr int32_t MAX_ORIGIN_VISITS = 32;

static const Builtin *const BUILTIN_TABLES[] = {
    ITERABLE_BUILTINS, MATH_BUILTINS, AMOUNT_BUILTINS, DRAW_BUILTINS, DECLARATION_BUILTINS, nullptr,
};

static Evaluator *create_evaluator(Compilation *compilation, const mdp_program_source *source,
                                   Ir *ir) {
    *ir = (Ir){.graph = {.compilation = compilation}, .combination_count = 1};
    Evaluator *evaluator = ALLOCATE(compilation, Evaluator, 1);
    *evaluator = (Evaluator){
        compilation,
        &ir->graph,
        ir,
        source,
        BUILTIN_TABLES,
        .position = {.guard = make_constant(1)},
        .state_variables = ALLOCATE(compilation, mdp_program_variable, MDP_PROGRAM_MAX_VARIABLES),
        .decisions = ALLOCATE(compilation, mdp_program_variable, MDP_PROGRAM_MAX_VARIABLES),
        .measure_names = ALLOCATE(compilation, const char *, MDP_PROGRAM_MAX_MEASURES),
        .has_drawn = make_boolean(make_constant(0)),
    };
    ir->info.state_variables = evaluator->state_variables;
    ir->info.decisions = evaluator->decisions;
    ir->info.measure_names = evaluator->measure_names;
    return evaluator;
}

/* Gives every symbol so far a slot. It must not run inside a branch. */
static void allocate_globals(Evaluator *evaluator) {
    size_t count = evaluator->compilation->strings.count;
    compilation_count_steps(evaluator->compilation, (int64_t)count / 4);
    Value *globals = ALLOCATE(evaluator->compilation, Value, count);
    for (size_t i = 0; i < evaluator->global_count; i++) {
        globals[i] = evaluator->globals[i];
    }
    evaluator->globals = globals;
    evaluator->assigned_at = ALLOCATE(evaluator->compilation, Location, count);
    evaluator->global_count = count;
}

static const char *get_target_name(const Evaluator *evaluator, const Expression *target) {
    return symbol_get_text(evaluator->compilation, target->symbol);
}

static void check_parameter_name(Evaluator *evaluator, const Block *statements, const char *name) {
    Spelling spelling = {.typed = name};
    compilation_count_steps(evaluator->compilation, (int64_t)statements->count);
    for (int pass = 0; pass < 2; pass++) { /* the second one only looks for a suggestion */
        for (size_t i = 0; i < statements->count; i++) {
            const Statement *statement = statements->items[i];
            if (statement->declaration != DECLARATION_PARAMETER) {
                continue;
            }
            const char *declared = get_target_name(evaluator, statement->targets.items[0]);
            if (strcmp(declared, name) == 0) {
                return;
            }
            if (pass == 1) {
                spelling_add_candidate(&spelling, declared);
            }
        }
    }
    mdp_program_error *error = evaluator->compilation->error;
    diagnostic_set(error, MDP_UNKNOWN_PARAMETER, (Location){},
                   "the program declares no parameter `%s`", name);
    if (spelling.nearest) {
        diagnostic_append(error, "; did you mean `%s`?", spelling.nearest);
    }
    diagnostic_set_name(error, "parameters", name);
    compilation_abort(evaluator->compilation);
}

/* Names the variables from `*index` on after their places in `value`. */
static mdp_value create_shape(Evaluator *evaluator, Value value, const char *name,
                              mdp_program_variable *variables, int32_t *index, int32_t end) {
    if (value.kind != VALUE_LIST) {
        if (*index == end) {
            reject_program(evaluator, "`state` and `decision` must not be redefined");
        }
        variables[*index].name = name;
        return (mdp_value){MDP_VALUE_NUMBER, .number = (*index)++};
    }
    increase_depth(evaluator);
    mdp_value *items = ALLOCATE(evaluator->compilation, mdp_value, value.list->count);
    for (size_t i = 0; i < value.list->count; i++) {
        items[i] = create_shape(evaluator, value.list->items[i],
                                compilation_format(evaluator->compilation, "%s[%zu]", name, i),
                                variables, index, end);
    }
    evaluator->position.depth--;
    return (mdp_value){MDP_VALUE_LIST, (int32_t)value.list->count, .items = items};
}

static void execute_declaration(Evaluator *evaluator, const Statement *statement) {
    const mdp_program_info *info = &evaluator->ir->info;
    Declaration declaration = {statement->declaration, .target = statement->targets.items[0]};
    const char *name = get_target_name(evaluator, declaration.target);
    evaluator->compilation->location = statement->location;
    compilation_count_steps(evaluator->compilation, (int64_t)evaluator->declarations.count);
    for (size_t i = 0; i < evaluator->declarations.count; i++) {
        const Expression *earlier = evaluator->declarations.items[i].target;
        if (earlier->symbol == declaration.target->symbol) {
            reject_program(evaluator, "`%s` is already declared on line %d", name,
                           earlier->location.line);
        }
    }
    bool is_state = declaration.kind == DECLARATION_STATE;
    const int32_t *count = is_state ? &info->state_variable_count : &info->decision_count;
    int32_t index = *count;
    execute_statement(evaluator, statement);
    declaration.value = evaluator->globals[declaration.target->symbol];
    if (declaration.kind == DECLARATION_PARAMETER) {
        const mdp_value *given = find_json_item(evaluator->source->parameters, name);
        declaration.shape = given ? *given : export_json(evaluator, declaration.value);
    } else {
        declaration.shape = create_shape(
            evaluator, declaration.value, name,
            is_state ? evaluator->state_variables : evaluator->decisions, &index, *count);
    }
    if (declaration.kind != DECLARATION_PARAMETER && index != *count) {
        reject_program(evaluator, "`state` and `decision` must not be redefined");
    }
    declaration.shape.key = name;
    APPEND(evaluator->compilation, &evaluator->declarations, declaration);
}

static Value execute_top_level(Evaluator *evaluator, const void *argument) {
    const Block *statements = argument;
    for (size_t i = 0; i < statements->count; i++) {
        evaluator->statement = statements->items[i];
        if (evaluator->statement->declaration == DECLARATION_NONE) {
            execute_statement(evaluator, evaluator->statement);
        } else {
            execute_declaration(evaluator, evaluator->statement);
        }
    }
    return (Value){};
}

/* The location of the assignment that gave `value` on the path taken. */
static Operand trace_origin(Graph *graph, Operand value, Location fallback, int32_t *visit_count) {
    const Node *node = value.node;
    if (node && node->assigned_at.line > 0) {
        return make_constant(location_encode(node->assigned_at));
    }
    if (!node || node->opcode != OP_SELECT || (*visit_count)++ >= MAX_ORIGIN_VISITS) {
        return make_constant(location_encode(fallback));
    }
    Operand if_true = trace_origin(graph, node->operands[1], fallback, visit_count);
    Operand if_false = trace_origin(graph, node->operands[2], fallback, visit_count);
    return graph_select(graph, node->operands[0], if_true, if_false);
}

static void emit_next_value(Evaluator *evaluator, int32_t index, Operand value) {
    Graph *graph = evaluator->graph;
    const StateVariable *variable = &evaluator->ir->state_variables[index];
    const Domain *domain = &variable->domain;
    Operand position = graph_locate(graph, value, domain);
    if (value.node != variable->node) {
        emit_effect(evaluator,
                    (Effect){EFFECT_CHECK, LEVEL_DECISION,
                             .value = graph_apply(graph, OP_LESS, position, make_constant(0)),
                             .location = trace_origin(
                                 graph, value, evaluator->compilation->location, &(int32_t){0}),
                             .code = MDP_OUT_OF_RANGE, .argument_count = 3,
                             .message = compilation_format(
                                 evaluator->compilation,
                                 "the next `%s` would be {}, which is not among its %d declared "
                                 "values, {} to {}",
                                 evaluator->state_variables[index].name, domain->count),
                             .arguments = {value, make_constant(domain->numbers[0]),
                                           make_constant(domain->numbers[domain->count - 1])}});
    }
    Operand offset = graph_apply(graph, OP_MULTIPLY, position, make_constant(variable->stride));
    emit_effect(evaluator, (Effect){EFFECT_ADD, LEVEL_DECISION, .channel = CHANNEL_NEXT_STATE,
                                    .value = offset});
}

static Value execute_period(Evaluator *evaluator, const void *statements) {
    execute_top_level(evaluator, statements);
    Value scalars[MDP_PROGRAM_MAX_VARIABLES];
    int32_t index = 0;
    for (size_t i = 0; i < evaluator->declarations.count; i++) {
        const Declaration *declaration = &evaluator->declarations.items[i];
        if (declaration->kind != DECLARATION_STATE) {
            continue;
        }
        Symbol name = declaration->target->symbol;
        evaluator->compilation->location = evaluator->assigned_at[name];
        memset(scalars, 0, sizeof scalars);
        flatten_value(evaluator, read_name(evaluator, name), &declaration->shape,
                      declaration->shape.key, scalars);
        for (; index < MDP_PROGRAM_MAX_VARIABLES && scalars[index].kind == VALUE_SCALAR; index++) {
            emit_next_value(evaluator, index, scalars[index].scalar);
        }
    }
    return (Value){};
}

static mdp_value collect_declarations(Evaluator *evaluator, DeclarationKind kind) {
    mdp_value *items = ALLOCATE(evaluator->compilation, mdp_value, evaluator->declarations.count);
    int32_t count = 0;
    for (size_t i = 0; i < evaluator->declarations.count; i++) {
        if (evaluator->declarations.items[i].kind == kind) {
            items[count++] = evaluator->declarations.items[i].shape;
        }
    }
    return (mdp_value){MDP_VALUE_OBJECT, count, .items = items};
}

static void copy_source(Evaluator *evaluator, mdp_program_source *source) {
    source->text = memcpy(ALLOCATE(evaluator->compilation, char, source->length + 1), source->text,
                          source->length);
    if (source->parameters) {
        mdp_value *parameters = ALLOCATE(evaluator->compilation, mdp_value, 1);
        *parameters = copy_json(evaluator, source->parameters);
        source->parameters = parameters;
    }
}

/* An unconditional terminate() or error may end the program before a declaration is complete. */
static void check_completeness(Evaluator *evaluator) {
    const mdp_program_info *info = &evaluator->ir->info;
    if (evaluator->ir->ends_early && evaluator->statement->declaration != DECLARATION_NONE &&
        (evaluator->declarations.count == 0 ||
         evaluator->declarations.items[evaluator->declarations.count - 1].target !=
             evaluator->statement->targets.items[0])) {
        evaluator->compilation->location = evaluator->statement->location;
        reject_program(evaluator, "this declaration fails or terminates in every state");
    }
    if (info->state_shape.count == 0) {
        evaluator->compilation->location = (Location){1, 1};
        reject_program(evaluator, "the program declares no state; write, for example, "
                                  "x = state(range(10)), or x = state([0]) for a single state");
    }
    if (evaluator->first_rate.line > 0 && !info->continuous_time && !evaluator->ir->ends_early) {
        evaluator->compilation->location = evaluator->first_rate;
        reject_program(evaluator, "a rate needs continuous time; call next_event() after it");
    }
}

void compile_program(Compilation *compilation, mdp_program_source *source, Ir *ir) {
    Evaluator *evaluator = create_evaluator(compilation, source, ir);
    Module module = parse_module(compilation, source->text, source->length);
    allocate_globals(evaluator);
    compilation->location = (Location){};
    copy_source(evaluator, source);
    for (int32_t i = 0; source->parameters && i < source->parameters->count; i++) {
        check_parameter_name(evaluator, &module.statements, source->parameters->items[i].key);
    }
    ir->ends_early =
        !try_arm(evaluator, (Arm){execute_period, .argument = &module.statements}, &(Value){});
    ir->info.parameters = collect_declarations(evaluator, DECLARATION_PARAMETER);
    ir->info.state_shape = collect_declarations(evaluator, DECLARATION_STATE);
    ir->info.action_shape = collect_declarations(evaluator, DECLARATION_DECISION);
    ir->info.minimize = !module.calls_reward;
    check_completeness(evaluator);
}

typedef struct {
    const mdp_value *action_shape, *rule;
    Operand *decisions;
    const char **current_name;
} RuleRequest;

static Value evaluate_rule_item(Evaluator *evaluator, const mdp_value *item) {
    if (item->type == MDP_VALUE_STRING) {
        const Expression *expression = parse_rule(evaluator->compilation, item->string);
        allocate_globals(evaluator);
        return evaluate_expression(evaluator, expression);
    }
    if (item->type != MDP_VALUE_LIST) {
        return import_json(evaluator, item);
    }
    increase_depth(evaluator);
    Value list = create_list(evaluator, VALUE_LIST);
    for (int32_t i = 0; i < item->count; i++) {
        append_item(evaluator, list.list, evaluate_rule_item(evaluator, &item->items[i]));
    }
    evaluator->position.depth--;
    return list;
}

/* A decision's expression may also use the decisions before it. */
static Value evaluate_rule(Evaluator *evaluator, const void *argument) {
    const RuleRequest *request = argument;
    Compilation *compilation = evaluator->compilation;
    Value scalars[MDP_PROGRAM_MAX_VARIABLES] = {};
    for (int32_t i = 0; i < request->action_shape->count; i++) {
        const mdp_value *shape = &request->action_shape->items[i];
        *request->current_name = shape->key;
        Value value = evaluate_rule_item(evaluator, find_json_item(request->rule, shape->key));
        compilation->location = (Location){1, 1};
        flatten_value(evaluator, value, shape, shape->key, scalars);
        write_name(evaluator, compilation_intern(compilation, shape->key, strlen(shape->key)),
                   value);
    }
    for (int32_t i = 0; i < MDP_PROGRAM_MAX_VARIABLES; i++) {
        request->decisions[i] = scalars[i].scalar;
    }
    return (Value){};
}

/* The program may have assigned to its parameters and state variables before deciding. */
static void restore_declarations(Evaluator *evaluator) {
    for (size_t i = 0; i < evaluator->declarations.count; i++) {
        const Declaration *declaration = &evaluator->declarations.items[i];
        write_name(evaluator, declaration->target->symbol,
                   declaration->kind == DECLARATION_STATE
                       ? unflatten_value(evaluator, &declaration->shape, evaluator->state_scalars)
                       : declaration->value);
    }
}

void compile_rule(Compilation *compilation, const mdp_program_source *source,
                  const mdp_value *action_shape, const mdp_value *rule, Ir *ir, Operand *decisions,
                  const char **current_name) {
    Evaluator *evaluator = create_evaluator(compilation, source, ir);
    Block statements = parse_module(compilation, source->text, source->length).statements;
    allocate_globals(evaluator);
    for (size_t i = 0; i < statements.count; i++) {
        statements.count =
            statements.items[i]->declaration == DECLARATION_DECISION ? i : statements.count;
    }
    try_arm(evaluator, (Arm){execute_top_level, .argument = &statements}, &(Value){});
    restore_declarations(evaluator);
    ir->effects.count = 0;
    evaluator->is_rule = true;
    RuleRequest request = {action_shape, rule, decisions, current_name};
    try_arm(evaluator, (Arm){evaluate_rule, .argument = &request}, &(Value){});
}
