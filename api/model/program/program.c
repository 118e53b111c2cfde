#include "api/model/program/program.h"

#include "api/model/program/values.h"

#include <math.h>

/* ---- Reading ---- */

static bool read_text(const Document *document, Buffer *text, ErrorList *errors) {
    json_t *json = document_find_field(document, "program")->json;
    bool is_list = json_is_array(json);
    for (size_t i = 0; i < (is_list ? json_array_size(json) : 1); i++) {
        json_t *line = is_list ? unwrap_singleton(json_array_get(json, i)) : json;
        if (!json_is_string(line)) {
            ShortString pointer =
                pointer_append_indices(document_format_pointer(document, "program"), &i, is_list);
            return errors_add(errors, ERROR_INVALID_FIELD, (ErrorLocation){.pointer = pointer.text},
                              "program must be a string, or a list of strings with one for each "
                              "line.");
        }
        const char *bytes = json_string_value(line);
        size_t length = json_string_length(line);
        buffer_append(text, bytes, length);
        /* A line may already end in a newline, as from Python's readlines. */
        bool needs_newline = is_list && (length == 0 || bytes[length - 1] != '\n');
        buffer_append_string(text, needs_newline ? "\n" : "");
    }
    return true;
}

/* A null parameter is an absent one, so it also restores a stored program's default. */
static bool read_parameters(const Document *document, json_t *parameters, ErrorList *errors) {
    const Field *field = document_find_field(document, "parameters");
    json_t *given = field ? unwrap_singleton(field->json) : nullptr;
    bool is_empty_list = json_is_array(given) && json_array_size(given) == 0; /* R's list() */
    if (field && !json_is_object(given) && !is_empty_list) {
        return document_report_error(document, "parameters", errors, ERROR_INVALID_FIELD,
                                     "parameters must be an object, such as {\"capacity\": 20}.");
    }
    const char *key = nullptr;
    json_t *value = nullptr;
    json_object_foreach(given, key, value) {
        if (json_is_null(value)) {
            json_object_del(parameters, key);
        } else if (json_object_set(parameters, key, value) != 0) {
            return errors_set_out_of_memory(errors);
        }
    }
    return true;
}

Program *program_read(const Document *document, const Program *stored, ErrorList *errors) {
    Program *program = mdp_allocate(document->context, 1, sizeof *program);
    if (!program) {
        errors_set_out_of_memory(errors);
        return nullptr;
    }
    *program = (Program){.text.context = document->context,
                         .parameters = stored ? json_copy(stored->parameters) : json_object(),
                         .is_stored = stored != nullptr};
    buffer_append(&program->text, stored ? stored->text.data : "",
                  stored ? stored->text.length : 0);
    if ((stored || read_text(document, &program->text, errors)) &&
        errors_check_buffer(errors, &program->text) &&
        (program->parameters || errors_set_out_of_memory(errors)) &&
        read_parameters(document, program->parameters, errors)) {
        return program;
    }
    program_free(program);
    return nullptr;
}

/* ---- Compiling and building ---- */

bool program_compile(const mdp_context *context, Program *program, int32_t horizon,
                     ErrorList *errors) {
    SCOPED_ARENA arena = {.context = context};
    mdp_value parameters = value_from_json(&arena, program->parameters);
    if (arena.failed) {
        return errors_set_out_of_memory(errors);
    }
    mdp_program_source source = {program->text.data, program->text.length, &parameters, horizon};
    mdp_program_error error;
    mdp_program *compiled = nullptr;
    if (mdp_program_compile(context, &source, &compiled, &error) != MDP_OK) {
        program->needs_horizon = horizon == 0 && error.field && strcmp(error.field, "horizon") == 0;
        return program_report_error(program, &error, nullptr, errors);
    }
    program->compiled = compiled;
    const mdp_program_info *info = program->info = mdp_program_get_info(compiled);
    program->states.variable_count = info->state_variable_count;
    program->actions.variable_count = info->decision_count;
    return (object_names_set_shape(context, &program->states, shape_to_json(&info->state_shape)) &&
            object_names_set_shape(context, &program->actions,
                                   shape_to_json(&info->action_shape))) ||
           errors_set_out_of_memory(errors);
}

static bool is_integer_range(const mdp_program_variable *variable) {
    double first = variable->value_count > 0 ? variable->values[0].number : 0;
    bool is_range = first == trunc(first) && fabs(first) + variable->value_count < INT32_MAX;
    for (int32_t i = 0; is_range && i < variable->value_count; i++) {
        is_range =
            variable->values[i].type == MDP_VALUE_NUMBER && variable->values[i].number == first + i;
    }
    return is_range;
}

static bool index_values(const mdp_context *context, const mdp_program_variable *variables,
                         ObjectNames *objects) {
    for (int32_t i = 0; i < objects->variable_count; i++) {
        const mdp_program_variable *variable = &variables[i];
        Names *values = &objects->values[i];
        if (variable->value_count > 0 && is_integer_range(variable)) {
            *values = (Names){variable->value_count, .first = (int32_t)variable->values[0].number};
        }
        for (int32_t j = values->count; j < variable->value_count; j++) {
            if (names_add(context, values, scalar_to_name(&variable->values[j])) == MDP_NONE) {
                return false;
            }
        }
    }
    return true;
}

static void find_indices(const ObjectNames *objects, const mdp_value *values,
                         ObjectIndices *object) {
    for (int32_t i = 0; i < objects->variable_count; i++) {
        object->indices[i] = names_find_exact(&objects->values[i], scalar_to_name(&values[i]));
    }
}

static void get_state_indices(const ObjectNames *states, int32_t state, ObjectIndices *object) {
    mdp_value values[MDP_PROGRAM_MAX_VARIABLES];
    mdp_program_get_state(states->source, state, values);
    find_indices(states, values, object);
}

static void get_action_indices(const ObjectNames *actions, int32_t action, ObjectIndices *object) {
    mdp_value values[MDP_PROGRAM_MAX_VARIABLES];
    mdp_program_get_action(actions->source, action, values);
    find_indices(actions, values, object);
}

static const char STAGING_ADVICE[] =
    " This request needs the program's transitions. Solving, simulating, and evaluating or "
    "verifying a deterministic policy may not, with the default method and no include but q, "
    "optimal_actions or the trace.";

bool program_build(const mdp_context *context, Program *program, mdp_program_options options,
                   ErrorList *errors) {
    mdp_program_error error;
    mdp_program_model *built = nullptr;
    if (mdp_program_build(context, program->compiled, &options, &built, &error) != MDP_OK) {
        errors->memory_advice =
            options.representation == MDP_PROGRAM_EXPLICIT ? STAGING_ADVICE : nullptr;
        return program_report_error(program, &error, nullptr, errors);
    }
    program->states.source = program->actions.source = program->built = built;
    program->states.get_indices = get_state_indices;
    program->actions.get_indices = get_action_indices;
    program->model_info = mdp_program_get_model_info(built);
    return (index_values(context, program->info->state_variables, &program->states) &&
            index_values(context, program->model_info->decisions, &program->actions)) ||
           errors_set_out_of_memory(errors);
}

void program_reset(Program *program) {
    object_names_free(&program->states);
    object_names_free(&program->actions);
    mdp_program_model_free(program->built);
    mdp_program_free(program->compiled);
    *program = (Program){program->text, program->parameters, .is_stored = program->is_stored};
}

void program_free(Program *program) {
    if (program) {
        program_reset(program);
        buffer_free(&program->text);
        json_decref(program->parameters);
        mdp_free(program);
    }
}
