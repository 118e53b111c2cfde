#include "api/model/model.h"

#include <stdlib.h>

ApiModel *api_model_retain(ApiModel *model) {
    atomic_fetch_add(&model->reference_count, 1);
    return model;
}

ApiModel *model_create_view(const mdp_context *context, ApiModel *base) {
    ApiModel *view = mdp_allocate(context, 1, sizeof *view);
    if (!view) {
        api_model_release(base);
        return nullptr;
    }
    /* Copied member by member, since other threads may be updating reference_count. */
    *view = (ApiModel){.models = base->models,
                       .model_count = base->model_count,
                       .has_periods = base->has_periods,
                       .has_rewards = base->has_rewards,
                       .states = base->states,
                       .actions = base->actions,
                       .index_base = base->index_base,
                       .axes = base->axes,
                       .template = base->template,
                       .log = base->log,
                       .reference_count = 1,
                       .base = base,
                       .template_source = base->template_source};
    return view;
}

void model_free_view_period(mdp_model *period) {
    if (period) {
        mdp_free(period->terminal_value);
        mdp_free(period->reward);
        mdp_free(period->outcome_reward);
        mdp_free(period);
    }
}

static void free_view_periods(ApiModel *view) {
    if (view->models == view->base->models) {
        return;
    }
    for (int32_t i = 0; i < view->model_count; i++) {
        if (view->models[i] != view->base->models[i]) {
            model_free_view_period(view->models[i]);
        }
    }
    mdp_free(view->models);
}

// NOLINTNEXTLINE(misc-no-recursion): a model's parts have no stages of their own
void api_model_release(ApiModel *model) {
    if (!model || atomic_fetch_sub(&model->reference_count, 1) > 1) {
        return;
    }
    if (model->program) {
        program_free(model->program);
        mdp_free(model);
        return;
    }
    if (model->base) {
        free_view_periods(model);
        api_model_release(model->base);
        mdp_free(model);
        return;
    }
    for (int32_t i = 0; model->models && i < model->model_count; i++) {
        if (model->stage_owners && model->stage_owners[i]) {
            api_model_release(model->stage_owners[i]);
        } else {
            mdp_model_free(model->models[i]);
        }
    }
    mdp_free(model->models);
    mdp_free(model->stage_owners);
    mdp_free(model->log.pairs);
    names_free(&model->states);
    names_free(&model->actions);
    if (model->template) {
        mdp_shop_free(&model->template->shop);
        mdp_free(model->template);
    }
    json_decref(model->template_source);
    mdp_free(model);
}

bool model_build_program(const mdp_context *context, ApiModel *model, mdp_program_options options,
                         ErrorList *errors) {
    Program *program = model->program;
    RETURN_UNLESS(program_build(context, program, options, errors));
    const mdp_program_model_info *info = program->model_info;
    model->models = (mdp_model **)info->problem.models;
    model->model_count = info->problem.model_count;
    model->has_periods = model->model_count > 1;
    model->has_rewards = true;
    model->states = (Names){info->state_count, .writer = &program->states.writer};
    model->actions = (Names){info->action_count, .writer = &program->actions.writer};
    return true;
}

void model_reset_program(ApiModel *model) {
    program_reset(model->program);
    *model = (ApiModel){
        .index_base = model->index_base, .program = model->program, .reference_count = 1};
}

ModelDescription model_describe(const ApiModel *model) {
    ModelDescription description = {
        .states = model->states.count,
        .actions = model->actions.count,
        .stages = model->has_periods ? model->model_count : 0,
        .axes = model->axes,
        .objective = model->models[0]->sense > 0 ? "max" : "min",
        .index_base = model->index_base,
        .censored_rows =
            model->log.pairs || model->log.censored_rows > 0 ? model->log.censored_rows : MDP_NONE};
    for (int32_t i = 0; i < model->model_count; i++) {
        description.pairs += model->models[i]->pairs;
        description.transitions += model->models[i]->transitions;
        description.rows_normalized += model->models[i]->rows_normalized;
    }
    if (model->program) {
        description.representation = model->program->model_info->is_staged ? "staged" : "explicit";
    }
    return description;
}

int compare_pair_counts(const void *left, const void *right) {
    const PairCount *first = left;
    const PairCount *second = right;
    return first->state != second->state ? first->state - second->state
                                         : first->action - second->action;
}

int64_t model_get_observation_count(const ApiModel *model, int32_t state, int32_t action) {
    const PairCount *found = bsearch(&(PairCount){state, action, 0}, model->log.pairs,
                                     model->log.pair_count, sizeof *found, compare_pair_counts);
    return found ? found->count : 0;
}

bool model_inherit_log(const mdp_context *context, ApiModel *model, const ApiModel *source) {
    model->log.censored_rows += source->log.censored_rows;
    if (source->log.pairs) {
        RETURN_UNLESS(RESIZE(context, model->log.pairs, source->log.pair_count));
        model->log.pair_count = source->log.pair_count;
        memcpy(model->log.pairs, source->log.pairs, source->log.pair_count * sizeof(PairCount));
    }
    return true;
}
