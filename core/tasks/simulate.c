#include "core/program/explicit/embedded.h"
#include "core/simulation/program_sampler.h"
#include "core/simulation/simulation.h"
#include "core/solvers/monitor.h"
#include "core/tasks/validation.h"

#include <string.h>

static mdp_code finish_simulation(mdp_code code, mdp_returns *returns, size_t count,
                                  mdp_error *error) {
    if (code != MDP_OK) {
        mdp_returns_free(returns, count);
    }
    return error_finish(error, code);
}

mdp_code mdp_simulate(const mdp_context *context, const mdp_problem *problem,
                      const mdp_policy *policies, size_t count, const mdp_settings *settings,
                      mdp_returns *returns, mdp_error *error) {
    memset(returns, 0, count * sizeof *returns);
    RETURN_IF_ERROR(validate_arguments(problem, nullptr, settings, error));
    RETURN_IF_ERROR(require_rows(problem, error));
    ProgressMonitor monitor;
    monitor_start(&monitor, context, settings);
    mdp_code code = simulation_run(&monitor.context, problem, policies, count, settings, nullptr,
                                   returns, error);
    return finish_simulation(code, returns, count, error);
}

mdp_code mdp_program_simulate(const mdp_context *context, const mdp_program_model *model,
                              const mdp_policy *policies, size_t count,
                              const mdp_settings *settings, mdp_returns *returns,
                              mdp_estimate *measures, mdp_error *error) {
    mdp_problem problem = model->info.problem;
    memset(returns, 0, count * sizeof *returns);
    RETURN_IF_ERROR(validate_arguments(&problem, nullptr, settings, error));
    ProgressMonitor monitor;
    monitor_start(&monitor, context, settings);
    SCOPED_ARENA arena = {.context = context};
    mdp_model embedded = {};
    const mdp_model *embedded_models[] = {&embedded};
    if (model->program->ir.info.continuous_time) {
        embedded = create_embedded_model(&arena, &model->periods[0], &model->timing);
        problem.models = embedded_models;
        problem.discount = 1;
    }
    ProgramSampler *samplers = ARENA_ARRAY(&arena, ProgramSampler, problem.model_count);
    CustomSampling custom = {ARENA_ARRAY(&arena, const TransitionSampler *, problem.model_count),
                             measures};
    if (arena.failed) {
        return error_finish(error, MDP_OUT_OF_MEMORY);
    }
    _Atomic mdp_code sampling_code = MDP_OK;
    for (int32_t period = 0; period < problem.model_count; period++) {
        samplers[period] = program_sampler_create(context, model, period, &sampling_code);
        custom.samplers[period] = &samplers[period].base;
    }
    mdp_code code = simulation_run(&monitor.context, &problem, policies, count, settings, &custom,
                                   returns, error);
    if (code == MDP_OK && sampling_code != MDP_OK && sampling_code != MDP_OUT_OF_MEMORY) {
        error_report(error, sampling_code, nullptr,
                     "an amount of a simulated period is not finite");
    }
    return finish_simulation(code == MDP_OK ? sampling_code : code, returns, count, error);
}

void mdp_returns_free(mdp_returns *returns, size_t count) {
    for (size_t i = 0; i < count; i++) {
        mdp_free(returns[i].path);
        returns[i] = (mdp_returns){};
    }
}
