/* Programs: a model written as the rules of one period, in a subset of Python's syntax.
 *
 * Compile the text to an mdp_program, build an mdp_program_model from that, and pass the model's
 * problem to the tasks of mdp.h. Both types are immutable, and may serve many calls at once. */
#ifndef MDP_PROGRAM_H
#define MDP_PROGRAM_H

#include "core/mdp.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    MDP_PROGRAM_MAX_TEXT_BYTES = 1 << 20,
    MDP_PROGRAM_MAX_VARIABLES = 64, /* scalar state variables; and, separately, scalar decisions */
    MDP_PROGRAM_MAX_MEASURES = 32,
};

/* ---- Values: the data model of JSON. ---- */

typedef enum {
    MDP_VALUE_NULL,
    MDP_VALUE_BOOLEAN,
    MDP_VALUE_NUMBER,
    MDP_VALUE_STRING,
    MDP_VALUE_LIST,
    MDP_VALUE_OBJECT,
} mdp_value_type;

typedef struct mdp_value {
    mdp_value_type type;
    int32_t count;                 /* of `items` */
    double number;                 /* of a number; 0 or 1 for a boolean */
    const char *string;            /* of a string: UTF-8, NUL-terminated */
    const struct mdp_value *items; /* [count] of a list or an object */
    const char *key;               /* of an item of an object */
} mdp_value;

/* ---- Errors ---- */

/* Every call that takes one fills it on failure. It needs no freeing, but the strings in `state`
 * and `action` belong to the program. */
typedef struct {
    mdp_code code;
    /* Static text: "program", "parameters", "horizon", "policy", or NULL for no input. */
    const char *field;
    char name[128];       /* the parameter, or the decision of a rule, at fault; else empty */
    int32_t line, column; /* from 1, in code points, in the program or the rule; 0 if unknown */
    int32_t period;       /* MDP_NONE unless the program uses `period` */
    char message[512];    /* the cause with its numbers, without the location */
    bool has_state, has_action;
    mdp_value state[MDP_PROGRAM_MAX_VARIABLES];  /* by state variable */
    mdp_value action[MDP_PROGRAM_MAX_VARIABLES]; /* by decision */
} mdp_program_error;

/* ---- Compiling ---- */

typedef struct mdp_program mdp_program;

typedef struct {
    const char *text; /* [length] UTF-8 */
    size_t length;
    const mdp_value *parameters; /* an object, or NULL */
    int32_t horizon;             /* the value of `horizon`; 0 if there is none */
} mdp_program_source;

/* One scalar of a state or of an action. */
typedef struct {
    const char *name;        /* such as "stock" or "on_order[0]" */
    const mdp_value *values; /* [value_count] */
    int32_t value_count;
} mdp_program_variable;

typedef struct {
    const mdp_program_variable *state_variables; /* [state_variable_count], values as declared */
    const mdp_program_variable *decisions;       /* [decision_count], without values */
    int32_t state_variable_count, decision_count;
    /* A state and an action as objects, with the index of a variable in place of each scalar:
     * {"stock": 0, "on_order": [1, 2]}. The indices ascend in depth-first order. */
    mdp_value state_shape, action_shape;
    mdp_value parameters; /* an object: every declared parameter, with the value in effect */
    const char *const *measure_names; /* [measure_count] */
    int32_t measure_count;
    bool minimize, uses_period, continuous_time;
} mdp_program_info;

/* Parses the text and evaluates all that follows from the parameters. Copies what it keeps of
 * `source`. Beside MDP_INVALID_PROGRAM and the codes of a model's errors, it may return
 * MDP_UNKNOWN_PARAMETER or MDP_MISSING_PARAMETER. `error->field` is "horizon" if the program needs
 * one and has none, or the reverse. */
MDP_MUST_CHECK mdp_code mdp_program_compile(const mdp_context *context,
                                            const mdp_program_source *source, mdp_program **program,
                                            mdp_program_error *error);
/* Valid until the program is freed. */
const mdp_program_info *mdp_program_get_info(const mdp_program *program);
void mdp_program_free(mdp_program *program);

/* ---- Building ---- */

typedef struct mdp_program_model mdp_program_model;

/* A staged model has pairs but no `rows`: it applies the program's draws one at a time, and so
 * needs memory only by pair. It serves mdp_solve, mdp_program_simulate, and mdp_evaluate and
 * mdp_verify with deterministic policies, under any criterion but MDP_TOTAL. Whatever needs rows
 * returns MDP_TOO_LARGE: the other tasks, in-place sweeps, the linear program, and a policy's
 * chain, condition or occupancy. */
typedef enum {
    MDP_PROGRAM_EXPLICIT, /* with rows and `measures` */
    MDP_PROGRAM_AUTO,     /* staged if that is possible and saves much; without `measures` */
    MDP_PROGRAM_STAGED,   /* staged if that is possible; without `measures` */
} mdp_program_representation;

typedef struct {
    mdp_criterion criterion; /* MDP_FINITE exactly if the program was compiled with a horizon */
    double discount;         /* for one period; in continuous time, for one unit of time */
    mdp_program_representation representation;
} mdp_program_options;

typedef struct {
    /* One model, or one for each period if the program uses `period`. In continuous time it is
     * uniformized: its discount differs from the one given, and results need
     * mdp_program_convert_result. */
    mdp_problem problem;
    int32_t state_count, action_count;
    /* [decision_count] with the values that each takes in some action: in the order
     * of its range or list. */
    const mdp_program_variable *decisions;
    /* [problem.model_count][measure_count] arrays by pair of that model, like its `reward` but in
     * the sign of the program; NULL unless the representation is MDP_PROGRAM_EXPLICIT. */
    const double *const *measures;
    /* The problem's values, as in initial_value or mdp_verify, over the program's. It is 1 but for
     * continuous time under MDP_AVERAGE, whose gain needs no scaling. */
    double value_scale;
    bool is_staged;
} mdp_program_model_info;

/* Enumerates states, actions and outcomes. `program` must outlive the model. */
MDP_MUST_CHECK mdp_code mdp_program_build(const mdp_context *context, const mdp_program *program,
                                          const mdp_program_options *options,
                                          mdp_program_model **model, mdp_program_error *error);
/* Valid until the model is freed. */
const mdp_program_model_info *mdp_program_get_model_info(const mdp_program_model *model);
void mdp_program_model_free(mdp_program_model *model);

/* Converts `value` and `q` from the uniformized problem to the program's own terms. Call it once
 * on each result; it changes nothing in discrete time. */
void mdp_program_convert_result(const mdp_program_model *model, mdp_result *result);

/* ---- States and actions. An action's index means the same in every state and period. ---- */

/* Writes values[state_variable_count]. */
void mdp_program_get_state(const mdp_program_model *model, int32_t state, mdp_value *values);
/* Writes values[decision_count]. A decision that terminate() skipped is MDP_VALUE_NULL. */
void mdp_program_get_action(const mdp_program_model *model, int32_t action, mdp_value *values);
/* The index of `value` among a state variable's values, within 1e-9; else MDP_NONE. */
int32_t mdp_program_find_value(const mdp_program *program, int32_t variable,
                               const mdp_value *value);
/* The state with values[state_variable_count], or MDP_NONE if there is none. */
int32_t mdp_program_find_state(const mdp_program_model *model, const mdp_value *values);
/* The action with values[decision_count], or MDP_NONE if it is not available there and then. */
int32_t mdp_program_find_action(const mdp_program_model *model, int32_t period, int32_t state,
                                const mdp_value *values);

/* ---- Policies ---- */

/* Turns a rule into a policy. `rule` is an object with an item for each name in `action_shape`: a
 * string that holds an expression, a constant, or a list of those. `policy->periods` is the horizon
 * if the rule or the program uses `period`, and else 1. Free `policy->actions` with mdp_free. */
MDP_MUST_CHECK mdp_code mdp_program_evaluate_rule(const mdp_context *context,
                                                  const mdp_program_model *model,
                                                  const mdp_value *rule, mdp_policy *policy,
                                                  mdp_program_error *error);

/* The share of time at each value of each state variable, and then of each of the model's
 * `decisions`, concatenated in order. Time is weighted as by MDP_INCLUDE_OCCUPANCY; a decision's
 * shares are of the time in which it is made. `start` is as in mdp_settings. Free `*shares` with
 * mdp_free. */
MDP_MUST_CHECK mdp_code mdp_program_compute_marginals(const mdp_context *context,
                                                      const mdp_program_model *model,
                                                      const mdp_policy *policy, const double *start,
                                                      double **shares, mdp_error *error);

typedef struct {
    double mean, std_error;
} mdp_estimate;

/* Like mdp_simulate on the model's problem, but each episode runs the program and pays the amounts
 * of its own draws. In continuous time a step is one event. Fills returns[count] and, unless it is
 * NULL, measures[count][measure_count]. */
MDP_MUST_CHECK mdp_code mdp_program_simulate(const mdp_context *context,
                                             const mdp_program_model *model,
                                             const mdp_policy *policies, size_t count,
                                             const mdp_settings *settings, mdp_returns *returns,
                                             mdp_estimate *measures, mdp_error *error);

#ifdef __cplusplus
}
#endif

#endif
