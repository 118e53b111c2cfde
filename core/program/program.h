/* The opaque types of mdp_program.h. */
#pragma once

#include "core/program/explicit/period_model.h"
#include "core/program/staged/staged_model.h"

struct mdp_program {
    Compilation compilation; /* owns all that the other members point to */
    mdp_program_source source;
    Ir ir;
    Plan plan;
};

struct mdp_program_model {
    const mdp_program *program;
    StateSpace states;
    ActionSpace actions;
    Timing timing;
    Arena arena;
    PeriodModel *periods; /* [info.problem.model_count] empty if the model is staged */
    StagedPeriods staged;
    mdp_program_model_info info;
};

/* Writes values[state_variable_count] for the state with `code`. */
void program_decode_state(const Ir *ir, int32_t code, mdp_value *values);
/* Converts `failure`, whose strings belong to `ir`, and returns its code. `actions` may be nullptr
 * if it names no action. */
mdp_code program_report_failure(const Ir *ir, const ActionSpace *actions, const Failure *failure,
                                int32_t period, mdp_program_error *error);
/* Appends "x = 1, y = 2" to the error's message. */
void program_append_assignments(mdp_program_error *error, const mdp_program_variable *variables,
                                const mdp_value *values, int32_t count);
