#include "core/program/stages/plan.h"

#include "core/program/base/limits.h"
#include "core/program/stages/cut.h"

/* Checks after the last decision that are examined for the table of actions. */
constexpr int32_t MAX_HOISTED_EFFECTS = 16;

typedef struct {
    const Ir *ir;
    Compilation *compilation;
    Cutter cutter;
    bool *is_scheduled; /* by effect */
} Planner;

NodeArray list_state_nodes(const Ir *ir) {
    NodeArray nodes = {};
    for (int32_t i = 0; i < ir->info.state_variable_count; i++) {
        APPEND(ir->graph.compilation, &nodes, ir->state_variables[i].node);
    }
    return nodes;
}

Location locate_requirement(const Ir *ir, int32_t level, Location fallback) {
    for (size_t i = ir->effects.count; i-- > 0;) {
        const Effect *effect = &ir->effects.items[i];
        if (effect->kind == EFFECT_EXCLUDE && effect->level == level) {
            return location_decode(effect->location.constant);
        }
    }
    return fallback;
}

static void add_effect_operands(Planner *planner, const Effect *effect, OperandArray *operands) {
    for (int32_t i = 0; i < EFFECT_OPERAND_COUNT; i++) {
        if (effect_get_operand(effect, i).node) {
            APPEND(planner->compilation, operands, effect_get_operand(effect, i));
        }
    }
}

static void add_draw_operands(Planner *planner, const Draw *draw, OperandArray *operands) {
    APPEND(planner->compilation, operands, draw->guard);
    for (int32_t i = 0; i < draw->parameter_count; i++) {
        APPEND(planner->compilation, operands, draw->parameters[i]);
    }
}

static OperandArray list_operands(Planner *planner, const NodeArray *nodes) {
    OperandArray operands = {};
    for (size_t i = 0; i < nodes->count; i++) {
        APPEND(planner->compilation, &operands, (Operand){.node = nodes->items[i]});
    }
    return operands;
}

/* Running these apart leaves the pairs independent of the period, if only the draws use it. */
static Kernel plan_period(Planner *planner) {
    const Ir *ir = planner->ir;
    EffectArray effects = {};
    for (size_t i = 0; i < ir->effects.count; i++) {
        const Effect *effect = &ir->effects.items[i];
        bool is_period_check =
            effect->kind == EFFECT_CHECK && effect->level == LEVEL_DECISION && effect->value.node;
        for (int32_t k = 0; k < EFFECT_OPERAND_COUNT; k++) {
            is_period_check &= get_level(effect_get_operand(effect, k)) == LEVEL_PERIOD;
        }
        if (is_period_check) {
            APPEND(planner->compilation, &effects, effect);
            planner->is_scheduled[i] = true;
        }
    }
    return kernel_compile(ir, &(NodeArray){}, &effects, &(OperandArray){});
}

/* What a state pays before deciding is also part of each pair, so it stays unscheduled. */
static Kernel plan_state(Planner *planner) {
    const Ir *ir = planner->ir;
    size_t terminate_end = 0;
    for (size_t i = 0; i < ir->effects.count; i++) {
        const Effect *effect = &ir->effects.items[i];
        terminate_end =
            effect->level == LEVEL_STATE && effect->kind == EFFECT_TERMINATE ? i : terminate_end;
    }
    EffectArray effects = {};
    for (size_t i = 0; i < ir->effects.count; i++) {
        const Effect *effect = &ir->effects.items[i];
        bool is_amount = effect->kind == EFFECT_ADD && effect->channel >= CHANNEL_REWARD;
        if (effect->level == LEVEL_STATE && (!is_amount || i < terminate_end)) {
            APPEND(planner->compilation, &effects, effect);
            planner->is_scheduled[i] = !is_amount;
        }
    }
    NodeArray inputs = list_state_nodes(ir);
    return kernel_compile(ir, &inputs, &effects, &(OperandArray){});
}

static bool is_action_condition(const Planner *planner, size_t index) {
    const Effect *effect = &planner->ir->effects.items[index];
    return !planner->is_scheduled[index] && effect->level == LEVEL_DECISION &&
           effect->kind <= EFFECT_EXCLUDE;
}

/* The table of actions takes every condition up to the last decision. It also takes the require()
 * calls after it that read at most one value of the state, since many states then share the result.
 */
static size_t count_table_effects(Planner *planner, const NodeArray *state_nodes) {
    const Ir *ir = planner->ir;
    size_t count = ir->decided_effect_count;
    int32_t examined_count = 0;
    for (size_t i = count; i < ir->effects.count && examined_count < MAX_HOISTED_EFFECTS; i++) {
        const Effect *effect = &ir->effects.items[i];
        if (!is_action_condition(planner, i)) {
            continue;
        }
        OperandArray roots = {};
        add_effect_operands(planner, effect, &roots);
        if (cutter_choose_live_nodes(&planner->cutter, LEVEL_STATE, state_nodes, &roots).count >
            1) {
            break;
        }
        examined_count++;
        count = effect->kind == EFFECT_EXCLUDE ? i + 1 : count;
    }
    return count;
}

static OperandArray list_decision_outputs(Planner *planner, int32_t depth) {
    const Ir *ir = planner->ir;
    OperandArray outputs = {};
    if (depth < ir->info.decision_count) {
        APPEND(planner->compilation, &outputs, ir->decisions[depth].count);
    }
    for (int32_t i = 0; depth == ir->info.decision_count && i < depth; i++) {
        APPEND(planner->compilation, &outputs, ir->decisions[i].rank);
        APPEND(planner->compilation, &outputs, (Operand){.node = ir->decisions[i].value});
    }
    return outputs;
}

static void plan_actions(Planner *planner, Plan *plan) {
    const Ir *ir = planner->ir;
    int32_t decision_count = ir->info.decision_count;
    NodeArray state_nodes = list_state_nodes(ir);
    EffectArray effects[MDP_PROGRAM_MAX_VARIABLES + 1] = {};
    OperandArray roots = list_decision_outputs(planner, decision_count);
    for (int32_t i = 0; i < decision_count; i++) {
        APPEND(planner->compilation, &roots, ir->decisions[i].count);
    }
    size_t effect_count = count_table_effects(planner, &state_nodes);
    for (size_t i = 0; i < effect_count; i++) {
        const Effect *effect = &ir->effects.items[i];
        if (is_action_condition(planner, i)) {
            APPEND(planner->compilation, &effects[effect->decision_count], effect);
            add_effect_operands(planner, effect, &roots);
            planner->is_scheduled[i] = true;
        }
    }
    NodeArray inputs =
        cutter_choose_live_nodes(&planner->cutter, LEVEL_STATE, &state_nodes, &roots);
    OperandArray key = list_operands(planner, &inputs);
    plan->action_key = kernel_compile(ir, &state_nodes, &(EffectArray){}, &key);
    Kernel *kernels = ALLOCATE(planner->compilation, Kernel, decision_count + 1);
    for (int32_t depth = 0; depth <= decision_count; depth++) {
        OperandArray outputs = list_decision_outputs(planner, depth);
        kernels[depth] = kernel_compile(ir, &inputs, &effects[depth], &outputs);
        if (depth < decision_count) {
            APPEND(planner->compilation, &inputs, ir->decisions[depth].index);
        }
    }
    plan->decisions = kernels;
}

/* Chooses the live values after `level`, and the effects that run in it. A part of the next state
 * that follows from live values is left for later, so that it is not carried twice. */
static NodeArray cut_after_level(Planner *planner, int32_t level, const NodeArray *inputs,
                                 EffectArray *effects) {
    const Ir *ir = planner->ir;
    OperandArray roots = {};
    for (size_t i = 0; i < ir->effects.count; i++) {
        if (ir->effects.items[i].level > level) {
            add_effect_operands(planner, &ir->effects.items[i], &roots);
        }
    }
    for (size_t i = (size_t)level + 1 - LEVEL_FIRST_DRAW; i < ir->draws.count; i++) {
        add_draw_operands(planner, &ir->draws.items[i], &roots);
    }
    NodeArray live = cutter_choose_live_nodes(&planner->cutter, level, inputs, &roots);
    compilation_check_limit(planner->compilation, (double)live.count, MAX_LIVE_VALUES,
                            "values carried from one draw to the next");
    for (size_t i = 0; i < ir->effects.count; i++) {
        const Effect *effect = &ir->effects.items[i];
        const Node *node = effect->value.node;
        bool is_postponed = effect->kind == EFFECT_ADD && effect->channel == CHANNEL_NEXT_STATE &&
                            node && planner->cutter.support[node->id] != 0 &&
                            planner->cutter.is_computable[node->id];
        if (!planner->is_scheduled[i] && effect->level <= level && !is_postponed) {
            APPEND(planner->compilation, effects, effect);
            planner->is_scheduled[i] = true;
        }
    }
    return live;
}

static NodeArray plan_pair(Planner *planner, Plan *plan) {
    const Ir *ir = planner->ir;
    NodeArray inputs = list_state_nodes(ir);
    for (int32_t i = 0; i < ir->info.decision_count; i++) {
        APPEND(planner->compilation, &inputs, ir->decisions[i].value);
    }
    EffectArray effects = {};
    NodeArray live = cut_after_level(planner, LEVEL_DECISION, &inputs, &effects);
    OperandArray outputs = list_operands(planner, &live);
    APPEND(planner->compilation, &outputs, ir->total_event_rate);
    plan->pair = kernel_compile(ir, &inputs, &effects, &outputs);
    plan->live_count = (int32_t)live.count;
    return live;
}

static InputSet get_joint_support(const Planner *planner, const OperandArray *operands) {
    InputSet support = 0;
    for (size_t i = 0; i < operands->count; i++) {
        const Node *node = operands->items[i].node;
        support |= node ? planner->cutter.support[node->id] : 0;
    }
    return support;
}

/* Returns the tuple after the stage. */
static NodeArray plan_stage(Planner *planner, const Draw *draw, NodeArray inputs, Stage *stage) {
    Compilation *compilation = planner->compilation;
    *stage = (Stage){draw, .width = (int32_t)inputs.count};
    compilation->location = draw->location;
    APPEND(compilation, &inputs, draw->result);
    EffectArray effects = {};
    NodeArray live = cut_after_level(planner, draw->result->level, &inputs, &effects);
    NodeArray next = {};
    for (int32_t i = 0; i < stage->width; i++) {
        if (planner->cutter.is_live[inputs.items[i]->id]) {
            planner->cutter.is_live[inputs.items[i]->id] = false;
            APPEND(compilation, &stage->kept, i);
            APPEND(compilation, &next, inputs.items[i]);
        }
    }
    OperandArray outputs = {};
    for (size_t i = 0; i < live.count; i++) {
        if (planner->cutter.is_live[live.items[i]->id]) {
            APPEND(compilation, &outputs, (Operand){.node = live.items[i]});
            APPEND(compilation, &next, live.items[i]);
        }
    }
    OperandArray parameters = {};
    OperandArray effect_operands = {};
    add_draw_operands(planner, draw, &parameters);
    for (size_t i = 0; i < effects.count; i++) {
        add_effect_operands(planner, effects.items[i], &effect_operands);
    }
    InputSet support = get_joint_support(planner, &outputs) |
                       get_joint_support(planner, &parameters) |
                       get_joint_support(planner, &effect_operands);
    NodeArray read = {};
    for (int32_t i = 0; i < stage->width; i++) {
        if ((support >> (unsigned)i & 1U) != 0) {
            APPEND(compilation, &stage->read, i);
            APPEND(compilation, &read, inputs.items[i]);
        }
    }
    stage->parameters = kernel_compile(planner->ir, &read, &(EffectArray){}, &parameters);
    APPEND(compilation, &read, draw->result);
    stage->outcome = kernel_compile(planner->ir, &read, &effects, &outputs);
    return next;
}

void plan_create(const Ir *ir, Plan *plan) {
    Compilation *compilation = ir->graph.compilation;
    Planner planner = {ir, compilation, cutter_create(ir),
                       ALLOCATE(compilation, bool, ir->effects.count)};
    Stage *stages = ALLOCATE(compilation, Stage, ir->draws.count);
    *plan = (Plan){ir, 1 + ir->info.measure_count, .stages = stages,
                   .stage_count = (int32_t)ir->draws.count};
    plan->period = plan_period(&planner);
    plan->state = plan_state(&planner);
    plan_actions(&planner, plan);
    NodeArray live = plan_pair(&planner, plan);
    for (size_t i = 0; i < ir->draws.count; i++) {
        live = plan_stage(&planner, &ir->draws.items[i], live, &stages[i]);
    }
}

int32_t plan_get_min_lane_count(const Plan *plan) {
    int32_t count = plan->pair.lane_count;
    for (const Stage *stage = plan->stages; stage < plan->stages + plan->stage_count; stage++) {
        count = stage->parameters.lane_count < count ? stage->parameters.lane_count : count;
        count = stage->outcome.lane_count < count ? stage->outcome.lane_count : count;
    }
    return count;
}
