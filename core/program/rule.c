/* A policy given as an expression for each decision. */
#include "core/base/error.h"
#include "core/base/spelling.h"
#include "core/program/frontend/conversion.h"
#include "core/program/frontend/frontend.h"
#include "core/program/program.h"

#include <string.h>

typedef struct {
    const mdp_program_model *model;
    const mdp_value *rule;
    Compilation compilation;
    Ir ir;
    const char *current_name;
    Kernel kernel; /* state variables -> decisions */
    int32_t period;
    int32_t *actions; /* of that period */
} RuleEvaluation;

static mdp_code report_rule_error(mdp_program_error *error, const char *name) {
    if (error->field) {
        diagnostic_set_name(error, "policy", name ? name : "");
    }
    return error->code;
}

static mdp_code validate_names(const Ir *ir, const mdp_value *rule, mdp_program_error *error) {
    const mdp_value *shape = &ir->info.action_shape;
    if (rule->type != MDP_VALUE_OBJECT) {
        diagnostic_set(error, MDP_INVALID_ARGUMENT, (Location){}, "a rule must be an object");
        return report_rule_error(error, nullptr);
    }
    for (const mdp_value *item = rule->items; item != rule->items + rule->count; item++) {
        if (!ir->ends_early && !find_json_item(shape, item->key)) {
            Spelling spelling = {.typed = item->key};
            for (int32_t i = 0; i < shape->count; i++) {
                spelling_add_candidate(&spelling, shape->items[i].key);
            }
            diagnostic_set(error, MDP_INVALID_PROGRAM, (Location){},
                           "the program has no decision `%s`", item->key);
            if (spelling.nearest) {
                diagnostic_append(error, "; did you mean `%s`?", spelling.nearest);
            }
            return report_rule_error(error, item->key);
        }
    }
    for (int32_t i = 0; i < shape->count; i++) {
        if (!find_json_item(rule, shape->items[i].key)) {
            diagnostic_set(error, MDP_INVALID_PROGRAM, (Location){},
                           "the rule needs an expression for the decision `%s`",
                           shape->items[i].key);
            return report_rule_error(error, shape->items[i].key);
        }
    }
    return MDP_OK;
}

static void compile_rule_kernel(Compilation *compilation, void *argument) {
    RuleEvaluation *evaluation = argument;
    const mdp_program *program = evaluation->model->program;
    Ir *ir = &evaluation->ir;
    Operand decisions[MDP_PROGRAM_MAX_VARIABLES] = {};
    compile_rule(compilation, &program->source, &program->ir.info.action_shape, evaluation->rule,
                 ir, decisions, &evaluation->current_name);
    EffectArray checks = {};
    for (size_t i = 0; i < ir->effects.count; i++) {
        APPEND(compilation, &checks, &ir->effects.items[i]);
    }
    NodeArray inputs = list_state_nodes(ir);
    OperandArray outputs = {decisions, .count = (size_t)program->ir.info.decision_count};
    evaluation->kernel = kernel_compile(ir, &inputs, &checks, &outputs);
}

static void read_decisions(const RuleEvaluation *evaluation, const Workspace *workspace,
                           int32_t lane, mdp_value *values) {
    const Ir *program_ir = &evaluation->model->program->ir;
    for (int32_t i = 0; i < program_ir->info.decision_count; i++) {
        double number = workspace_get_output(workspace, i)[lane];
        values[i] =
            decode_scalar(&evaluation->compilation, number,
                          program_ir->decisions[i].is_boolean && (number == 0 || number == 1));
    }
}

static mdp_code evaluate_states(const void *argument, Worker *worker) {
    const RuleEvaluation *evaluation = argument;
    const mdp_program_model *model = evaluation->model;
    Workspace *workspace = &worker->workspaces[0];
    RETURN_IF_ERROR(workspace_create(worker->context, &evaluation->kernel, workspace));
    for (int32_t state = worker->begin; state < worker->end;) {
        int32_t states[MAX_LANES];
        int32_t count = 0;
        if (run_on_states(&model->states, workspace, evaluation->period, &state, worker->end,
                          states, &count) != MDP_OK) {
            worker->failure = workspace->failure;
            return worker->failure.code;
        }
        for (int32_t lane = 0; lane < count; lane++) {
            mdp_value values[MDP_PROGRAM_MAX_VARIABLES];
            read_decisions(evaluation, workspace, lane, values);
            int32_t action = evaluation->actions[states[lane]] =
                mdp_program_find_action(model, evaluation->period, states[lane], values);
            if (action == MDP_NONE) {
                set_failure(&worker->failure, MDP_UNAVAILABLE_ACTION, (Location){},
                            "the rule chooses an action that is not available in this state: ", 0,
                            0);
                worker->failure.state = state_get_code(&model->states, states[lane]);
                return MDP_UNAVAILABLE_ACTION;
            }
        }
    }
    return MDP_OK;
}

/* The rule's compilation is about to be freed, so the error may keep none of its strings. */
static mdp_code report_rule_failure(const mdp_context *context, const RuleEvaluation *evaluation,
                                    const Failure *failure, mdp_program_error *error) {
    const Ir *ir = &evaluation->model->program->ir;
    program_report_failure(&evaluation->ir, nullptr, failure, evaluation->period, error);
    if (error->has_state) {
        program_decode_state(ir, failure->state, error->state);
        error->period =
            evaluation->kernel.uses_period || ir->info.uses_period ? evaluation->period : MDP_NONE;
    }
    if (failure->code == MDP_UNAVAILABLE_ACTION) {
        SCOPED_WORKSPACE workspace = {};
        RETURN_IF_ERROR(workspace_create(context, &evaluation->kernel, &workspace));
        load_state(ir, failure->state, &workspace, 0, 1);
        RETURN_IF_ERROR(workspace_run(&workspace, evaluation->period, 1));
        mdp_value values[MDP_PROGRAM_MAX_VARIABLES];
        read_decisions(evaluation, &workspace, 0, values);
        program_append_assignments(error, ir->info.decisions, values, ir->info.decision_count);
    }
    return report_rule_error(error,
                             ir->info.action_shape.count == 1 ? evaluation->current_name : "");
}

static mdp_code tabulate_rule(const mdp_context *context, RuleEvaluation *evaluation,
                              mdp_policy *policy, mdp_program_error *error) {
    const mdp_program_model *model = evaluation->model;
    size_t state_count = (size_t)model->states.count;
    bool uses_period = evaluation->kernel.uses_period || model->program->ir.info.uses_period;
    policy->periods = uses_period ? model->info.problem.horizon : 1;
    int32_t *actions =
        mdp_allocate(context, (size_t)policy->periods * state_count, sizeof *actions);
    policy->actions = actions;
    for (int32_t period = 0; actions && period < policy->periods; period++) {
        evaluation->period = period;
        evaluation->actions = actions + ((size_t)period * state_count);
        memset(evaluation->actions, 0xFF, state_count * sizeof *actions);
        Pass pass = {evaluation, model->states.count, evaluation->kernel.cost + 256,
                     .produce = evaluate_states};
        Failure failure = {};
        mdp_code code = run_pass(context, &pass, &failure);
        if (code != MDP_OK) {
            return code == MDP_OUT_OF_MEMORY || code == MDP_STOPPED
                       ? code
                       : report_rule_failure(context, evaluation, &failure, error);
        }
    }
    return actions ? MDP_OK : MDP_OUT_OF_MEMORY;
}

mdp_code mdp_program_evaluate_rule(const mdp_context *context, const mdp_program_model *model,
                                   const mdp_value *rule, mdp_policy *policy,
                                   mdp_program_error *error) {
    *policy = (mdp_policy){};
    RETURN_IF_ERROR(validate_names(&model->program->ir, rule, error));
    RuleEvaluation evaluation = {model, rule,
                                 .compilation = {.arena = {.context = context}, .error = error}};
    mdp_code code = compilation_run(&evaluation.compilation, compile_rule_kernel, &evaluation);
    code = code == MDP_OK ? tabulate_rule(context, &evaluation, policy, error)
                          : report_rule_error(error, evaluation.current_name);
    compilation_free(&evaluation.compilation);
    if (code != MDP_OK) {
        mdp_free((void *)policy->actions);
        *policy = (mdp_policy){};
    }
    return diagnostic_finish(error, code);
}
