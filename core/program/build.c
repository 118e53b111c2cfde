#include "core/base/error.h"
#include "core/program/program.h"

static mdp_code validate_options(const mdp_program *program, const mdp_program_options *options,
                                 mdp_program_error *error) {
    bool is_finite = options->criterion == MDP_FINITE;
    if (is_finite != (program->source.horizon > 0)) {
        diagnostic_set(error, MDP_INVALID_ARGUMENT, (Location){},
                       "criterion must be MDP_FINITE exactly if horizon is above 0; got %d",
                       program->source.horizon);
        error->field = "horizon";
        return error->code;
    }
    if (!(options->discount >= 0 && options->discount <= 1)) {
        diagnostic_set(error, MDP_INVALID_ARGUMENT, (Location){},
                       "discount must be in [0, 1]; got %g", options->discount);
        error->field = "discount";
        return error->code;
    }
    return MDP_OK;
}

static mdp_code check_periods(const mdp_context *context, const mdp_program_model *model,
                              int32_t *period, Failure *failure) {
    const Kernel *kernel = &model->program->plan.period;
    SCOPED_WORKSPACE workspace = {};
    RETURN_IF_ERROR(workspace_create_for(context, kernel, 1, &workspace));
    for (*period = 0; *period < model->info.problem.model_count; ++*period) {
        mdp_code code = workspace_run(&workspace, *period, 1);
        *failure = workspace.failure;
        RETURN_IF_ERROR(code == MDP_OK ? check_cancellation(context, (size_t)kernel->cost) : code);
    }
    *period = 0;
    return MDP_OK;
}

/* Takes over `pairs` and `rows` if it chooses the staged representation, for all periods. */
static mdp_code try_staging(mdp_program_model *model, const mdp_program_options *options,
                            PairTable *pairs, StagedRows *rows, Failure *failure) {
    int32_t period_count = model->info.problem.model_count;
    if (options->representation == MDP_PROGRAM_EXPLICIT ||
        !can_stage_program(&model->actions, &model->program->plan, options->criterion)) {
        return MDP_OK;
    }
    RETURN_IF_ERROR(staged_rows_measure(rows, pairs->offsets.count));
    model->info.is_staged = (options->representation == MDP_PROGRAM_STAGED ||
                             should_stage_rows(rows, pairs, options->criterion, period_count)) &&
                            can_stage_rows(rows, pairs);
    return model->info.is_staged
               ? staged_periods_create(pairs, rows, period_count, &model->staged, failure)
               : MDP_OK;
}

static mdp_code build_period(const mdp_context *context, mdp_program_model *model,
                             const mdp_program_options *options, int32_t period, Failure *failure) {
    [[gnu::cleanup(pair_table_free)]] PairTable pairs = {};
    [[gnu::cleanup(staged_rows_free)]] StagedRows rows = {};
    RETURN_IF_ERROR(pair_table_create(context, &model->states, &model->actions, period,
                                      options->representation == MDP_PROGRAM_EXPLICIT, &pairs,
                                      failure));
    RETURN_IF_ERROR(layer_graph_create(context, &pairs, &rows.graph, failure));
    model->timing = timing_create(&pairs, options);
    RETURN_IF_ERROR(period == 0 ? try_staging(model, options, &pairs, &rows, failure) : MDP_OK);
    tuple_set_free(&pairs.elements);
    return model->info.is_staged ? MDP_OK
                                 : period_model_create(&pairs, &rows.graph, &model->timing,
                                                       &model->periods[period], failure);
}

/* `*period` is that of a failure. */
static mdp_code build_periods(const mdp_context *context, mdp_program_model *model,
                              const mdp_program_options *options, int32_t *period,
                              Failure *failure) {
    const mdp_program *program = model->program;
    size_t measure_count = (size_t)program->ir.info.measure_count;
    int32_t count = program->ir.info.uses_period ? program->source.horizon : 1;
    model->periods = ARENA_ZEROS(&model->arena, PeriodModel, (size_t)count);
    const mdp_model **models = ARENA_ARRAY(&model->arena, const mdp_model *, (size_t)count);
    const double **measures =
        ARENA_ARRAY(&model->arena, const double *, (size_t)count *measure_count);
    RETURN_IF_ERROR(arena_get_status(&model->arena));
    model->info.problem.model_count = count;
    RETURN_IF_ERROR(state_space_create(context, &program->plan, &model->states, failure));
    RETURN_IF_ERROR(check_periods(context, model, period, failure));
    RETURN_IF_ERROR(
        action_space_create(context, &model->states, count, &model->actions, failure, period));
    for (*period = 0; *period < count; ++*period) {
        RETURN_IF_ERROR(model->info.is_staged
                            ? MDP_OK
                            : build_period(context, model, options, *period, failure));
        models[*period] = model->info.is_staged ? &model->staged.models[*period].base
                                                : model->periods[*period].model;
        for (size_t i = 0; i < measure_count; i++) {
            measures[((size_t)*period * measure_count) + i] = model->periods[*period].measures[i];
        }
    }
    model->info = (mdp_program_model_info){
        {models, count, options->criterion, model->timing.discount, program->source.horizon},
        model->states.count,
        model->actions.count,
        model->actions.decisions,
        options->representation == MDP_PROGRAM_EXPLICIT ? measures : nullptr,
        model->timing.value_scale,
        model->info.is_staged,
    };
    return MDP_OK;
}

mdp_code mdp_program_build(const mdp_context *context, const mdp_program *program,
                           const mdp_program_options *options, mdp_program_model **model,
                           mdp_program_error *error) {
    *model = nullptr;
    RETURN_IF_ERROR(validate_options(program, options, error));
    mdp_program_model *result = mdp_allocate(context, 1, sizeof *result);
    if (!result) {
        return diagnostic_finish(error, MDP_OUT_OF_MEMORY);
    }
    *result = (mdp_program_model){program, .arena = {.context = context}};
    Failure failure = {};
    int32_t period = 0;
    mdp_code code = build_periods(context, result, options, &period, &failure);
    if (code == MDP_OK) {
        *model = result;
        return MDP_OK;
    }
    if (code != MDP_OUT_OF_MEMORY && code != MDP_STOPPED) {
        program_report_failure(&program->ir, &result->actions, &failure,
                               result->info.is_staged ? result->staged.pairs.period : period,
                               error);
    }
    mdp_program_model_free(result);
    return diagnostic_finish(error, code);
}

const mdp_program_model_info *mdp_program_get_model_info(const mdp_program_model *model) {
    return &model->info;
}

void mdp_program_model_free(mdp_program_model *model) {
    if (!model) {
        return;
    }
    for (int32_t period = 0; period < model->info.problem.model_count; period++) {
        period_model_free(&model->periods[period]);
    }
    staged_periods_free(&model->staged);
    action_space_free(&model->actions);
    state_space_free(&model->states);
    arena_free(&model->arena);
    mdp_free(model);
}

/* A uniformized step changes the value by `weight` times what the whole period does. */
static void convert_state(const mdp_program_model *model, int32_t state, mdp_result *result) {
    const mdp_model *rows = model->periods[0].model;
    const double *weights = model->periods[0].weights;
    double scale = model->timing.value_scale;
    double value = result->value[state];
    for (int32_t pair = rows->first_pair[state]; pair < rows->first_pair[state + 1]; pair++) {
        double weight = weights[pair] > 0 ? weights[pair] : 1;
        if (result->q && isfinite(value)) {
            result->q[pair] = (value + ((result->q[pair] - value) / weight)) / scale;
        }
        if (result->improvement && result->policy[state] == rows->action[pair]) {
            result->improvement[state] /= weight * scale;
        }
    }
    result->value[state] = value / scale;
}

void mdp_program_convert_result(const mdp_program_model *model, mdp_result *result) {
    if (model->program->ir.info.continuous_time && result->value) {
        for (int32_t state = 0; state < model->states.count; state++) {
            convert_state(model, state, result);
        }
    }
}
