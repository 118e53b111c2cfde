/* A model in the `program` form: its source and, for one request, its compiled and built forms. */
#pragma once

#include "api/model/program/object_names.h"

typedef struct {
    Buffer text;
    json_t *parameters; /* an object */
    bool is_stored;     /* the request gave model_id instead of the text */
    /* Set by program_compile. */
    bool needs_horizon; /* which is why it failed */
    mdp_program *compiled;
    const mdp_program_info *info;
    ObjectNames states, actions;
    /* Set by program_build. */
    mdp_program_model *built;
    const mdp_program_model_info *model_info;
} Program;

/* Reads `program` and `parameters`. With `stored`, it takes that program's text, and its parameters
 * unless the document overrides them. Returns nullptr on error. */
Program *program_read(const Document *document, const Program *stored, ErrorList *errors);
/* `horizon` is 0 if there is none. */
[[nodiscard]] bool program_compile(const mdp_context *context, Program *program, int32_t horizon,
                                   ErrorList *errors);
[[nodiscard]] bool program_build(const mdp_context *context, Program *program,
                                 mdp_program_options options, ErrorList *errors);
/* Frees what program_compile and program_build made. */
void program_reset(Program *program);
/* Accepts nullptr. */
void program_free(Program *program);

/* A rule that the request gave as a policy. */
typedef struct {
    json_t *json;
    const char *pointer;
} RuleSource;

/* Adds `error` with its location and source line. `rule` may be nullptr. Returns false. */
bool program_report_error(const Program *program, const mdp_program_error *error,
                          const RuleSource *rule, ErrorList *errors);
