#include "tests/unit/program/support.h"

#include <check.h>
#include <string.h>

ProgramRun build_program(const mdp_context *context, ProgramRequest request) {
    ProgramRun run = {};
    mdp_program_source source = {request.text, strlen(request.text), request.parameters,
                                 request.horizon};
    mdp_program_options options = {request.criterion, request.discount > 0 ? request.discount : 1,
                                   request.representation};
    if (request.horizon > 0) {
        options.criterion = MDP_FINITE;
    } else if (options.criterion == MDP_DISCOUNTED && options.discount == 1) {
        options.criterion = MDP_TOTAL;
    }
    run.code = mdp_program_compile(context, &source, &run.program, &run.error);
    if (run.code == MDP_OK) {
        run.code = mdp_program_build(context, run.program, &options, &run.model, &run.error);
    }
    run.info = run.model ? mdp_program_get_model_info(run.model) : nullptr;
    return run;
}

ProgramRun solve_program(ProgramRequest request) {
    static const mdp_context CONTEXT = {};
    ProgramRun run = build_program(&CONTEXT, request);
    ck_assert_msg(run.code == MDP_OK, "%d:%d: %s\n%s", run.error.line, run.error.column,
                  run.error.message, request.text);
    mdp_error error;
    mdp_settings settings = {.include = MDP_INCLUDE_Q};
    ck_assert_int_eq(mdp_solve(&CONTEXT, &run.info->problem, &settings, &run.result, &error),
                     MDP_OK);
    ck_assert_int_eq(run.result.status, MDP_CONVERGED);
    mdp_program_convert_result(run.model, &run.result);
    return run;
}

void free_program_run(ProgramRun *run) {
    mdp_result_free(&run->result);
    mdp_program_model_free(run->model);
    mdp_program_free(run->program);
}
