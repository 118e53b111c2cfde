#include "core/program/frontend/frontend.h"
#include "core/program/program.h"

static void compile_and_plan(Compilation *compilation, void *argument) {
    mdp_program *program = argument;
    compile_program(compilation, &program->source, &program->ir);
    compilation->location = (Location){};
    plan_create(&program->ir, &program->plan);
}

mdp_code mdp_program_compile(const mdp_context *context, const mdp_program_source *source,
                             mdp_program **program, mdp_program_error *error) {
    *program = nullptr;
    if (!source->text || source->horizon < 0 ||
        (source->parameters && source->parameters->type != MDP_VALUE_OBJECT)) {
        return diagnostic_set(
            error, MDP_INVALID_ARGUMENT, (Location){},
            "source needs a text, a horizon of 0 or more, and parameters that are "
            "an object or NULL");
    }
    mdp_program *result = mdp_allocate(context, 1, sizeof *result);
    if (!result) {
        return diagnostic_finish(error, MDP_OUT_OF_MEMORY);
    }
    *result = (mdp_program){{.arena = {.context = context}, .error = error}, .source = *source};
    mdp_code code = compilation_run(&result->compilation, compile_and_plan, result);
    if (code != MDP_OK) {
        mdp_program_free(result);
        return code;
    }
    *program = result;
    return MDP_OK;
}

const mdp_program_info *mdp_program_get_info(const mdp_program *program) {
    return &program->ir.info;
}

void mdp_program_free(mdp_program *program) {
    if (program) {
        compilation_free(&program->compilation);
        mdp_free(program);
    }
}
