/* The built-in functions with effects: rewards, costs, measures, require and terminate. */
#include "core/program/frontend/builtins.h"

#include <string.h>

/* The bits of an amount's variant. */
enum { IS_COST = 1, IS_RATE = 2, IS_TERMINAL = 4 };

static bool uses_period(Operand operand) {
    return operand.node && operand.node->uses_period;
}

static void add_amount(Evaluator *evaluator, const Call *call, int32_t channel, Value value) {
    unsigned variant = (unsigned)call->builtin->variant;
    Operand amount = require_number(evaluator, value);
    bool depends_on_period = uses_period(amount) || uses_period(evaluator->position.guard);
    bool is_state_level = get_current_level(evaluator) == LEVEL_STATE;
    reject_in_rule(evaluator, call);
    if (variant & IS_RATE) {
        reject_after_draw(evaluator, call, "a rate accrues until the event");
        evaluator->first_rate =
            evaluator->first_rate.line ? evaluator->first_rate : evaluator->compilation->location;
    } else if (variant & IS_TERMINAL) {
        if (!is_state_level) {
            reject_program(evaluator, "%s() must come before every decision and draw",
                           call->builtin->name);
        }
        if (depends_on_period) {
            reject_program(evaluator, "a terminal value must not depend on `period`");
        }
    } else {
        evaluator->pays_by_period |= is_state_level && depends_on_period;
    }
    emit_amount(evaluator, channel + ((variant & IS_RATE) != 0), amount,
                variant & IS_COST ? -1 : 1);
}

static Value call_reward(Evaluator *evaluator, const Call *call) {
    bool is_terminal = ((unsigned)call->builtin->variant & IS_TERMINAL) != 0;
    add_amount(evaluator, call, is_terminal ? CHANNEL_TERMINAL_VALUE : CHANNEL_REWARD,
               call->arguments[0]);
    return make_none();
}

static int32_t find_measure(Evaluator *evaluator, Value name) {
    if (name.kind != VALUE_SCALAR || name.types != TYPE_STRING) {
        raise_error(evaluator, MDP_INVALID_PROGRAM, "a measure's name must be a string; got %s",
                    describe_value(name));
    }
    double code = require_constant(evaluator, name.scalar, "a measure's name");
    const char *text = decode_scalar(evaluator->compilation, code, false).string;
    int32_t *count = &evaluator->ir->info.measure_count;
    for (int32_t i = 0; i < *count; i++) {
        if (evaluator->measure_names[i] == text) {
            return i;
        }
    }
    compilation_check_limit(evaluator->compilation, *count + 1, MDP_PROGRAM_MAX_MEASURES,
                            "measures");
    evaluator->measure_names[*count] = text;
    return (*count)++;
}

static Value call_measure(Evaluator *evaluator, const Call *call) {
    add_amount(evaluator, call, get_amount_channel(1 + find_measure(evaluator, call->arguments[0])),
               call->arguments[1]);
    return make_none();
}

static Value call_require(Evaluator *evaluator, const Call *call) {
    Graph *graph = evaluator->graph;
    reject_after_draw(evaluator, call, "which actions are available cannot depend on a draw");
    Operand is_violated = graph_not(graph, compute_truth(evaluator, call->arguments[0]));
    is_violated = graph_and(graph, evaluator->position.guard, is_violated);
    if (get_current_level(evaluator) == LEVEL_STATE && uses_period(is_violated)) {
        reject_program(evaluator, "which states exist must not depend on `period`; to restrict "
                                  "actions, call require() after a decision");
    }
    emit_effect(evaluator, (Effect){EFFECT_EXCLUDE, .value = is_violated});
    return make_none();
}

static Value call_terminate(Evaluator *evaluator, const Call *call) {
    reject_in_rule(evaluator, call);
    Operand guard = evaluator->position.guard;
    int32_t draw_count = (int32_t)evaluator->ir->draws.count;
    int32_t level = get_current_level(evaluator);
    if (level == LEVEL_STATE && (uses_period(guard) || evaluator->pays_by_period)) {
        reject_program(evaluator, "which states are terminal, and what they have paid, must not "
                                  "depend on `period`");
    }
    if (level != LEVEL_STATE) {
        level = evaluator->barrier_level = LEVEL_DECISION + draw_count;
    }
    emit_effect(evaluator, (Effect){EFFECT_TERMINATE, level, .value = guard});
    if (level == LEVEL_DECISION) {
        evaluator->has_stopped = graph_or(evaluator->graph, evaluator->has_stopped, guard);
    }
    abandon_arm(evaluator);
}

const Builtin AMOUNT_BUILTINS[] = {
    {"reward", call_reward, 1, .parameters = {"x"}},
    {"cost", call_reward, 1, {"x"}, .variant = IS_COST},
    {"reward_rate", call_reward, 1, {"x"}, .variant = IS_RATE},
    {"cost_rate", call_reward, 1, {"x"}, .variant = IS_RATE | IS_COST},
    {"terminal_reward", call_reward, 1, {"x"}, .variant = IS_TERMINAL},
    {"terminal_cost", call_reward, 1, {"x"}, .variant = IS_TERMINAL | IS_COST},
    {"measure", call_measure, 2, .parameters = {"name", "x"}},
    {"measure_rate", call_measure, 2, {"name", "x"}, .variant = IS_RATE},
    {"require", call_require, 1, .parameters = {"condition"}},
    {"terminate", call_terminate, .required_count = 0},
    {},
};
