#include "api/model/builder/assemble.h"

#include "api/model/builder/build_errors.h"
#include "api/model/builder/terminal_rewards.h"

static bool read_objective(ModelReader *reader) {
    const Document *document = find_field_owner(reader, "objective");
    const char *objective = reader->data.minimize ? "min" : "max";
    RETURN_UNLESS(document_get_string(document, "objective", &objective, reader->errors));
    if (reader->data.minimize && strcmp(objective, "max") == 0) {
        return FIELD_ERROR(
            reader, "objective", ERROR_AMBIGUOUS_INPUT,
            "objective is \"max\", but the table has a cost column. To minimize the costs, leave "
            "objective out; to maximize that column, give it the role reward with `columns`.");
    }
    reader->data.minimize = strcmp(objective, "min") == 0;
    return reader->data.minimize || strcmp(objective, "max") == 0 ||
           FIELD_ERROR(
               reader, "objective", ERROR_INVALID_FIELD,
               "objective is \"%.40s\", but must be \"max\" for rewards or \"min\" for costs.",
               objective);
}

static bool read_available(ModelReader *reader) {
    const Document *document = find_field_owner(reader, "available");
    const Field *field = document_find_field(document, "available");
    mdp_model_data *data = &reader->data;
    if (!field) {
        return true;
    }
    size_t actions = (size_t)data->actions;
    if (!field_check_shape(document, field, (Shape){2, {(size_t)data->states, actions}},
                           "[state][action]", reader->errors)) {
        return false;
    }
    CHECK_ALLOCATION(reader->errors, RESIZE(reader->context, data->available, (size_t)data->pairs));
    for (int32_t pair = 0; pair < data->pairs; pair++) {
        size_t element = (size_t)data->pair_state[pair] * actions + (size_t)data->pair_action[pair];
        data->available[pair] = field->array.numbers[element] != 0;
    }
    return true;
}

static bool read_terminal_value(ModelReader *reader) {
    const Document *document = find_field_owner(reader, "terminal_value");
    Field *field = document_find_field(document, "terminal_value");
    size_t states = (size_t)reader->data.states;
    if (!field) {
        return true;
    }
    RETURN_UNLESS(document_expand_field(document, field, &reader->model->states,
                                        &reader->model->actions, reader->errors));
    if (!field_check_shape(document, field, (Shape){1, {states}}, "one for each state",
                           reader->errors)) {
        return false;
    }
    CHECK_ALLOCATION(reader->errors, RESIZE(reader->context, reader->data.terminal_value, states));
    memcpy(reader->data.terminal_value, field->array.numbers, states * sizeof(double));
    return true;
}

static bool read_shared_fields(ModelReader *reader) {
    reader->data.states = reader->model->states.count;
    reader->data.actions = reader->model->actions.count;
    return read_objective(reader) &&
           document_get_boolean(find_field_owner(reader, "normalize"), "normalize",
                                &reader->data.normalize, reader->errors) &&
           read_available(reader) && read_terminal_states(reader) && read_terminal_value(reader);
}

mdp_model *assemble_stage(ModelReader *reader, const ExplicitForm *form) {
    mdp_model *model = nullptr;
    mdp_error error;
    if (form->fill(reader) && read_shared_fields(reader) && check_terminal_rewards(reader, form) &&
        mdp_model_build(reader->context, &reader->data, &model, &error) != MDP_OK) {
        report_build_errors(reader, form, &error);
    }
    mdp_model_data_free(&reader->data);
    mdp_free(reader->run_pair);
    mdp_free(reader->unpaid_rewards);
    reader->run_pair = nullptr;
    reader->unpaid_rewards = nullptr;
    reader->has_read_terminal_states = false;
    return model;
}
