#include "api/model/builder/overrides.h"

#include "api/model/builder/assemble.h"

/* Only default names may be replaced; a reordering of the model's own names is an error. */
static bool choose_names(const ModelReader *reader, const char *name, const Names *given,
                         const Names **names) {
    const Names *current = *names;
    if (!find_stage_field(reader, name) || names_equal(given, current)) {
        return true;
    }
    *names = given;
    if (given->count != current->count) {
        return FIELD_ERROR(reader, name, ERROR_SHAPE_MISMATCH,
                           "%s is a list of %d, but the model has %d. Give a name for each.", name,
                           given->count, current->count);
    }
    return current->by_default ||
           FIELD_ERROR(
               reader, name, ERROR_SHAPE_MISMATCH,
               "The model's %s have names of their own, starting with %.60s. Leave %s out, or list "
               "the same names in the same order; arrays in the request follow that order too.",
               name, names_format(current, 0).text, name);
}

/* The copy has no template data, since the inventory summary would be invalid for it. */
static ApiModel *rebuild_model(const ModelReader *reader, const ApiModel *base, const Names *states,
                               const Names *actions) {
    const mdp_context *context = reader->context;
    ApiModel *model = mdp_allocate(context, 1, sizeof *model);
    if (model) {
        size_t count = (size_t)base->model_count;
        *model = (ApiModel){.models = mdp_allocate(context, count, sizeof(mdp_model *)),
                            .has_periods = base->has_periods,
                            .has_rewards = true,
                            .index_base = base->index_base,
                            .axes = base->axes,
                            .reference_count = 1};
    }
    bool valid = (model && model->models && names_copy(context, states, &model->states) &&
                  names_copy(context, actions, &model->actions) &&
                  model_inherit_log(context, model, base)) ||
                 errors_set_out_of_memory(reader->errors);
    ModelReader period = *reader;
    period.model = model;
    for (int32_t i = 0; valid && model && i < base->model_count; i++) {
        period.built = base->models[i];
        model->models[model->model_count++] = assemble_stage(&period, &PREBUILT_FORM);
        valid = model->models[i] != nullptr;
    }
    if (!valid) {
        api_model_release(model);
    }
    return valid ? model : nullptr;
}

static double *copy_numbers(const mdp_context *context, const double *numbers, int32_t count) {
    double *copy = mdp_allocate(context, (size_t)count, sizeof *copy);
    return copy ? memcpy(copy, numbers, (size_t)count * sizeof *copy) : nullptr;
}

/* A terminal state's value is also the reward of its one pair, and of that pair's one outcome. */
static void set_terminal_values(mdp_model *period, const double *values) {
    for (int32_t state = 0; state < period->size; state++) {
        double value = state < period->states ? period->sense * values[state] + 0 : 0;
        int32_t pair = period->first_pair[state];
        period->terminal_value[state] = value;
        if (period->action[pair] == MDP_NONE && !has_only_infinite_rewards(period, state)) {
            period->reward[pair] = value;
            if (period->outcome_reward) {
                period->outcome_reward[period->outcomes.start[pair]] = value;
            }
        }
    }
}

static mdp_model *create_period(const mdp_context *context, const mdp_model *given,
                                const double *values) {
    mdp_model *period = mdp_allocate(context, 1, sizeof *period);
    RETURN_UNLESS(period);
    int32_t pairs = given->first_pair[given->size];
    *period = *given;
    period->terminal_value = mdp_allocate(context, (size_t)given->size, sizeof(double));
    period->reward = copy_numbers(context, given->reward, pairs);
    if (given->outcome_reward) {
        period->outcome_reward =
            copy_numbers(context, given->outcome_reward, given->outcomes.start[pairs]);
    }
    if (!period->terminal_value || !period->reward ||
        (given->outcome_reward && !period->outcome_reward)) {
        model_free_view_period(period);
        return nullptr;
    }
    set_terminal_values(period, values);
    return period;
}

/* Returns a view that borrows the transition rows of `base`. */
static ApiModel *override_terminal_values(const ModelReader *reader, ApiModel *base) {
    Document *owner = find_field_owner(reader, "terminal_value");
    RETURN_UNLESS(document_expand_field(owner, document_find_field(owner, "terminal_value"),
                                        &base->states, &base->actions, reader->errors));
    const double *values =
        document_get_numbers(owner, "terminal_value", (Shape){1, {(size_t)base->states.count}},
                             "one for each state", reader->errors);
    RETURN_UNLESS(values);
    size_t count = (size_t)base->model_count;
    ApiModel *view = model_create_view(reader->context, api_model_retain(base));
    mdp_model **periods =
        view ? mdp_allocate(reader->context, count, sizeof(mdp_model *)) : nullptr;
    bool valid =
        periods && (view->models = memcpy(periods, base->models, count * sizeof(mdp_model *)));
    for (size_t i = 0; valid && i < count; i++) {
        bool is_affected = i + 1 == count || periods[i]->size > periods[i]->states;
        valid = !is_affected || (periods[i] = create_period(reader->context, periods[i], values));
    }
    if (!valid) {
        errors_set_out_of_memory(reader->errors);
        api_model_release(view);
    }
    return valid ? view : nullptr;
}

ApiModel *apply_overrides(ModelReader *reader, ApiModel *base) {
    const Names *states = &base->states;
    const Names *actions = &base->actions;
    RETURN_UNLESS(read_name_lists(reader, reader->document) &&
                  choose_names(reader, "states", &reader->model->states, &states) &&
                  choose_names(reader, "actions", &reader->model->actions, &actions));
    if (states != &base->states || actions != &base->actions ||
        find_stage_field(reader, "available") || find_stage_field(reader, "terminal_states")) {
        return rebuild_model(reader, base, states, actions);
    }
    return find_stage_field(reader, "terminal_value") ? override_terminal_values(reader, base)
                                                      : api_model_retain(base);
}
