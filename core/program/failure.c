/* From a failure of the interpreter to an error that names its state and action. */
#include "core/program/program.h"

void program_append_assignments(mdp_program_error *error, const mdp_program_variable *variables,
                                const mdp_value *values, int32_t count) {
    for (int32_t i = 0; i < count; i++) {
        diagnostic_append(error, "%s%s = ", i > 0 ? ", " : "", variables[i].name);
        diagnostic_append_value(error, &values[i]);
    }
}

mdp_code program_report_failure(const Ir *ir, const ActionSpace *actions, const Failure *failure,
                                int32_t period, mdp_program_error *error) {
    const mdp_program_info *info = &ir->info;
    diagnostic_set(error, failure->code, failure->location, "%s", "");
    append_message(ir->graph.compilation, error, failure->message, failure->arguments,
                   failure->argument_count);
    if (failure->has_next_code) {
        program_decode_state(ir, failure->next_code, error->state);
        diagnostic_append(error, ": ");
        program_append_assignments(error, info->state_variables, error->state,
                                   info->state_variable_count);
    }
    error->has_state = failure->state != MDP_NONE;
    error->has_action = failure->action != MDP_NONE && info->decision_count > 0;
    error->period = info->uses_period ? period : MDP_NONE;
    if (error->has_state) {
        program_decode_state(ir, failure->state, error->state);
    }
    for (int32_t i = 0; error->has_action && i < info->decision_count; i++) {
        error->action[i] =
            decode_scalar(ir->graph.compilation, action_get_values(actions, failure->action)[i],
                          ir->decisions[i].is_boolean);
    }
    return failure->code;
}
