/* The built-in functions parameter, state and decision. */
#include "core/program/base/limits.h"
#include "core/program/frontend/builtins.h"
#include "core/program/frontend/conversion.h"

/* Rejects a call that is not in its place, and returns the name that it declares. */
static const char *check_declaration(Evaluator *evaluator, const Call *call) {
    const char *function = call->builtin->name;
    reject_in_rule(evaluator, call);
    if (!call->expression->is_declaration ||
        evaluator->statement->declaration != (DeclarationKind)call->builtin->variant) {
        reject_program(evaluator, "%s() must be all of a top-level assignment to one name: %s",
                       function,
                       call->builtin->variant == DECLARATION_PARAMETER
                           ? "x = parameter(default)"
                           : compilation_format(evaluator->compilation,
                                                "x = %s(values), or x = [%s(values) for ...]",
                                                function, function));
    }
    return symbol_get_text(evaluator->compilation, evaluator->statement->targets.items[0]->symbol);
}

static Value call_parameter(Evaluator *evaluator, const Call *call) {
    const char *name = check_declaration(evaluator, call);
    Compilation *compilation = evaluator->compilation;
    const mdp_value *parameters = evaluator->source->parameters;
    compilation_count_steps(compilation, parameters ? parameters->count : 0);
    const mdp_value *given = find_json_item(parameters, name);
    if (!given && call->arguments[0].kind == VALUE_UNDEFINED) {
        diagnostic_set(compilation->error, MDP_MISSING_PARAMETER, compilation->location,
                       "the parameter `%s` has no default, so `parameters` must give it", name);
        diagnostic_set_name(compilation->error, "parameters", name);
        compilation_abort(compilation);
    }
    if (call->arguments[0].kind == VALUE_GENERATOR) {
        reject_program(evaluator, "a parameter's default must be a list, not a generator");
    }
    return given ? import_json(evaluator, given) : call->arguments[0];
}

static int32_t get_domain_size(Evaluator *evaluator, Value values) {
    double size = require_constant(evaluator, get_length(evaluator, values), "a state's values");
    if (size == 0) {
        reject_program(evaluator, "state() needs one value or more");
    }
    Compilation *compilation = evaluator->compilation;
    compilation_check_limit(compilation, size, MAX_DOMAIN_SIZE, "values of a state variable");
    compilation_check_limit(compilation, size * evaluator->ir->combination_count, MAX_COMBINATIONS,
                            "combinations of the state variables' values");
    compilation_count_steps(compilation, (int64_t)size / 4);
    return (int32_t)size;
}

/* Fills the variable's values and domain, and returns the values' types. */
static unsigned read_domain(Evaluator *evaluator, Value values, mdp_program_variable *variable,
                            Domain *domain) {
    Compilation *compilation = evaluator->compilation;
    int32_t count = get_domain_size(evaluator, values);
    double *numbers = ALLOCATE(compilation, double, count);
    mdp_value *scalars = ALLOCATE(compilation, mdp_value, count);
    unsigned types = 0;
    for (int32_t i = 0; i < count; i++) {
        Value item = require_kind(evaluator, get_item(evaluator, values, i), VALUE_SCALAR,
                                  "a state's values must be numbers, strings or booleans");
        numbers[i] = require_constant(evaluator, item.scalar, "a state's values") + 0;
        if (!isfinite(numbers[i])) {
            raise_error(evaluator, MDP_NOT_FINITE, "a state's values must be finite; got %g",
                        numbers[i]);
        }
        scalars[i] = decode_scalar(compilation, numbers[i], item.types == TYPE_BOOLEAN);
        types |= item.types;
    }
    int32_t repeated = domain_create(compilation, numbers, count, domain);
    if (repeated != MDP_NONE) {
        CHECK(evaluator, make_constant(1), MDP_INVALID_PROGRAM, "state() lists the value {} twice",
              make_constant(numbers[repeated]));
    }
    *variable = (mdp_program_variable){.values = scalars, .value_count = count};
    return types;
}

static Value call_state(Evaluator *evaluator, const Call *call) {
    Ir *ir = evaluator->ir;
    check_declaration(evaluator, call);
    if (ir->info.decision_count > 0 || ir->draws.count > 0) {
        reject_program(evaluator, "state() must come before every decision and draw");
    }
    int32_t index = ir->info.state_variable_count;
    compilation_check_limit(evaluator->compilation, index + 1, MDP_PROGRAM_MAX_VARIABLES,
                            "state variables");
    StateVariable *variable = &ir->state_variables[index];
    unsigned types = read_domain(evaluator, get_value_set(evaluator, call->arguments[0]),
                                 &evaluator->state_variables[index], &variable->domain);
    for (int32_t i = 0; i < index; i++) {
        ir->state_variables[i].stride *= variable->domain.count;
    }
    variable->stride = 1;
    variable->node = graph_add_input(evaluator->graph, LEVEL_STATE).node;
    ir->combination_count *= variable->domain.count;
    ir->info.state_variable_count++;
    return evaluator->state_scalars[index] = make_scalar((Operand){.node = variable->node}, types);
}

static bool may_have_repeats(Evaluator *evaluator, const List *list) {
    double *numbers = ALLOCATE(evaluator->compilation, double, list->count);
    for (size_t i = 0; i < list->count; i++) {
        if (list->items[i].kind != VALUE_SCALAR || list->items[i].scalar.node) {
            return true;
        }
        numbers[i] = list->items[i].scalar.constant;
    }
    return list->count > 1 && domain_create(evaluator->compilation, numbers, (int32_t)list->count,
                                            &(Domain){}) != MDP_NONE;
}

/* A value that a list holds twice, as in [0, min(stock, 5)], is one action. */
static void exclude_repeats(Evaluator *evaluator, const List *list, Operand index, Value value) {
    Graph *graph = evaluator->graph;
    Operand is_repeat = make_constant(0);
    for (size_t i = 0; i + 1 < list->count; i++) {
        Operand is_earlier = graph_apply(graph, OP_LESS, make_constant((double)i), index);
        Operand is_equal = compute_equality(evaluator, list->items[i], value);
        is_repeat = graph_or(graph, is_repeat, graph_and(graph, is_earlier, is_equal));
    }
    emit_effect(evaluator, (Effect){EFFECT_EXCLUDE, .value = is_repeat});
}

/* A range ranks its actions by value, so that an action's index is the same in every state. */
static Operand get_action_rank(Graph *graph, Value values, Operand index, Operand value) {
    if (values.kind != VALUE_RANGE || values.range->step.node) {
        return index;
    }
    return graph_apply(graph, OP_MULTIPLY, value,
                       make_constant(values.range->step.constant > 0 ? 1 : -1));
}

static Value call_decision(Evaluator *evaluator, const Call *call) {
    Graph *graph = evaluator->graph;
    Ir *ir = evaluator->ir;
    check_declaration(evaluator, call);
    Value values = get_value_set(evaluator, call->arguments[0]);
    reject_after_draw(evaluator, call,
                      "what is observed before deciding belongs in the state, and is drawn at the "
                      "end of the period before");
    compilation_check_limit(evaluator->compilation, ir->info.decision_count + 1,
                            MDP_PROGRAM_MAX_VARIABLES, "decisions");
    Operand stopped = evaluator->has_stopped;
    Operand count = graph_select(graph, stopped, make_constant(1), get_length(evaluator, values));
    Operand index = graph_add_input(graph, LEVEL_DECISION);
    Decision *decision = &ir->decisions[ir->info.decision_count++];
    Value item = require_kind(evaluator, pick_item(evaluator, values, index), VALUE_SCALAR,
                              "a decision's values must be numbers, strings or booleans");
    Operand rank = get_action_rank(graph, values, index, item.scalar);
    Operand value = graph_add_copy(
        graph, graph_select(graph, stopped, make_none().scalar, item.scalar), LEVEL_DECISION);
    *decision = (Decision){count,
                           graph_select(graph, stopped, make_constant(0), rank),
                           index.node,
                           value.node,
                           item.types == TYPE_BOOLEAN,
                           evaluator->compilation->location};
    if (values.kind & (VALUE_LIST | VALUE_TUPLE) && may_have_repeats(evaluator, values.list)) {
        exclude_repeats(evaluator, values.list, index, item);
    }
    ir->decided_effect_count = ir->effects.count;
    return make_scalar(value, item.types);
}

const Builtin DECLARATION_BUILTINS[] = {
    {"parameter", call_parameter, 0, {"default"}, .variant = DECLARATION_PARAMETER},
    {"state", call_state, 1, {"values"}, .variant = DECLARATION_STATE},
    {"decision", call_decision, 1, {"values"}, .variant = DECLARATION_DECISION},
    {},
};
