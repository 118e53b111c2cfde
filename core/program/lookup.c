/* Between the indices of states and actions and the values of their variables. */
#include "core/model/model.h"
#include "core/program/program.h"

void program_decode_state(const Ir *ir, int32_t code, mdp_value *values) {
    for (int32_t i = 0; i < ir->info.state_variable_count; i++) {
        values[i] = ir->info.state_variables[i].values[code_get_index(ir, code, i)];
    }
}

void mdp_program_get_state(const mdp_program_model *model, int32_t state, mdp_value *values) {
    program_decode_state(&model->program->ir, state_get_code(&model->states, state), values);
}

static mdp_value get_decision_value(const ActionSpace *actions, int32_t action, int32_t decision) {
    int32_t index = action_get_value_index(actions, action, decision);
    return index == MDP_NONE ? (mdp_value){} : actions->decisions[decision].values[index];
}

void mdp_program_get_action(const mdp_program_model *model, int32_t action, mdp_value *values) {
    for (int32_t i = 0; i < model->actions.decision_count; i++) {
        values[i] = get_decision_value(&model->actions, action, i);
    }
}

int32_t mdp_program_find_value(const mdp_program *program, int32_t variable,
                               const mdp_value *value) {
    const mdp_program_variable *declared = &program->ir.info.state_variables[variable];
    if (value->type == MDP_VALUE_NUMBER || value->type == MDP_VALUE_BOOLEAN) {
        return is_symbol_code(value->number)
                   ? MDP_NONE
                   : domain_locate(&program->ir.state_variables[variable].domain, value->number);
    }
    for (int32_t i = 0; i < declared->value_count; i++) {
        if (matches_declared_scalar(value, &declared->values[i])) {
            return i;
        }
    }
    return MDP_NONE;
}

int32_t mdp_program_find_state(const mdp_program_model *model, const mdp_value *values) {
    const Ir *ir = &model->program->ir;
    int32_t code = 0;
    for (int32_t i = 0; i < ir->info.state_variable_count; i++) {
        int32_t index = mdp_program_find_value(model->program, i, &values[i]);
        if (index == MDP_NONE) {
            return MDP_NONE;
        }
        code += index * ir->state_variables[i].stride;
    }
    return state_find_by_code(&model->states, code);
}

/* A decision that terminate() skipped matches anything. */
static bool has_values(const ActionSpace *actions, int32_t action, const mdp_value *values) {
    for (int32_t i = 0; i < actions->decision_count; i++) {
        mdp_value own = get_decision_value(actions, action, i);
        if (own.type != MDP_VALUE_NULL && !matches_declared_scalar(&values[i], &own)) {
            return false;
        }
    }
    return true;
}

int32_t mdp_program_find_action(const mdp_program_model *model, int32_t period, int32_t state,
                                const mdp_value *values) {
    const mdp_model *rows = problem_get_model(&model->info.problem, period);
    for (int32_t pair = rows->first_pair[state]; pair < rows->first_pair[state + 1]; pair++) {
        int32_t action = rows->action[pair];
        if (action != MDP_NONE && has_values(&model->actions, action, values)) {
            return action;
        }
    }
    return MDP_NONE;
}
