#include "api/model/forms/reader.h"

Document *find_field_owner(const ModelReader *reader, const char *name) {
    Document *document = reader->document;
    return document->parent && !document_find_field(document, name) ? document->parent : document;
}

Field *find_stage_field(const ModelReader *reader, const char *name) {
    return document_find_field(find_field_owner(reader, name), name);
}

static bool check_distinct(const Document *document, const Field *field, ErrorList *errors) {
    const Array *array = &field->array;
    for (size_t i = 0; i < array->count; i++) {
        int32_t first = array->integers[i];
        if (first == MDP_NONE || (size_t)first != i) {
            ShortString pointer = field_format_pointer(document, field, i);
            return REPORT_AT(errors, ERROR_INVALID_FIELD, pointer.text,
                             "%s is %s%s. Each of the %s needs a name of its own.", pointer.text,
                             names_format(&array->names, first).text,
                             first == MDP_NONE ? "" : " again", field->name);
        }
    }
    return true;
}

static bool read_name_list(ModelReader *reader, Document *document, const char *name,
                           Names *names) {
    Field *field = document_find_field(document, name);
    if (!field) {
        return true;
    }
    /* The table's names tell whether [["a", "b"]] is two names or one. */
    const Field *transitions = document_find_field(document, "transitions");
    const Names *known = names;
    if (transitions) {
        known = names == &reader->model->states ? &transitions->table->states
                                                : &transitions->table->actions;
    }
    RETURN_UNLESS(document_expand_field(document, field, known, known, reader->errors));
    Shape shape = {1, {field->array.count > 0 ? field->array.count : 1}};
    RETURN_UNLESS(field_check_shape(document, field, shape, "a name for each, at least one",
                                    reader->errors) &&
                  check_distinct(document, field, reader->errors));
    if (names->count == 0) {
        *names = field->array.names;
        field->array.names = (Names){};
        return true;
    }
    return names_equal(names, &field->array.names) ||
           document_report_error(document, name, reader->errors, ERROR_SHAPE_MISMATCH,
                                 "Every stage must have the same %s in the same order. Give them "
                                 "once, beside stages.",
                                 name);
}

bool read_name_lists(ModelReader *reader, Document *document) {
    return read_name_list(reader, document, "states", &reader->model->states) &&
           read_name_list(reader, document, "actions", &reader->model->actions);
}

void set_default_names(const ModelReader *reader, Names *names, size_t count) {
    if (names->count == 0) {
        *names = (Names){(int32_t)count, reader->model->index_base, .by_default = true};
    }
}

static bool read_terminal_mask(ModelReader *reader, const Document *document, const Field *field) {
    size_t state_count = (size_t)reader->model->states.count;
    RETURN_UNLESS(field_check_shape(document, field, (Shape){1, {state_count}},
                                    "as a mask, true or false for each state", reader->errors));
    for (size_t state = 0; state < state_count; state++) {
        reader->data.terminal[state] |= field->array.numbers[state] != 0;
    }
    return true;
}

static bool read_terminal_names(ModelReader *reader, const Document *document, Field *field) {
    const Names *names = &reader->model->states;
    RETURN_UNLESS(document_expand_field(document, field, names, names, reader->errors));
    int32_t *states = document_get_indices(document, field->name, (Shape){1, {field->array.count}},
                                           "the names of states", names, "state", reader->errors);
    RETURN_UNLESS(states);
    bool *is_listed = allocate_zeroed(reader->context, (size_t)names->count, sizeof(bool));
    bool valid = is_listed || errors_set_out_of_memory(reader->errors);
    for (size_t i = 0; valid && i < field->array.count; i++) {
        valid = !is_listed[states[i]] || document->is_legacy ||
                REPORT_AT(reader->errors, ERROR_AMBIGUOUS_INPUT,
                          field_format_pointer(document, field, i).text,
                          "terminal_states has state %s twice, so it may be a mask rather than a "
                          "list of names. If it is a mask, write it with true and false; if it is "
                          "a list of names, name each state once.",
                          names_format(names, states[i]).text);
        is_listed[states[i]] = reader->data.terminal[states[i]] = true;
    }
    mdp_free(is_listed);
    mdp_free(states);
    return valid;
}

bool read_terminal_states(ModelReader *reader) {
    const Document *document = find_field_owner(reader, "terminal_states");
    Field *field = document_find_field(document, "terminal_states");
    bool **terminal = &reader->data.terminal;
    if (!field || reader->has_read_terminal_states) {
        return true;
    }
    reader->has_read_terminal_states = true;
    if (!*terminal) {
        *terminal =
            allocate_zeroed(reader->context, (size_t)reader->model->states.count, sizeof(bool));
    }
    CHECK_ALLOCATION(reader->errors, *terminal);
    return field->rule == &TERMINAL_MASK_RULE ? read_terminal_mask(reader, document, field)
                                              : read_terminal_names(reader, document, field);
}

bool allow_missing_rewards(ModelReader *reader) {
    bool has_terminal_value = find_stage_field(reader, "terminal_value") != nullptr;
    reader->model->has_rewards &= has_terminal_value;
    return has_terminal_value || !reader->needs_rewards;
}

Field *find_reward_array(ModelReader *reader) {
    Field *rewards = document_find_field(reader->document, "R");
    const Field *transitions = document_find_field(reader->document, "P");
    if (!rewards && !allow_missing_rewards(reader)) {
        STAGE_ERROR(reader, "R", ERROR_MISSING_FIELD,
                    "R, the rewards, is missing. Give R (for costs, with \"objective\": \"min\"), "
                    "or terminal_value if only the state in which the process stops counts.");
    } else if (rewards && rewards->members && !(transitions && transitions->members)) {
        STAGE_ERROR(
            reader, "R", ERROR_INVALID_FIELD,
            "R is an object, but must be a list unless P is an object keyed by action too.");
    }
    return rewards;
}

ErrorLocation convert_location(const OwnedLocation *location) {
    return (ErrorLocation){.pointer = *location->pointer.text ? location->pointer.text : nullptr,
                           .line = location->line};
}

bool report_located_error(const ModelReader *reader, ErrorCode code, OwnedLocation location,
                          int32_t state, int32_t action, const char *format, ...) {
    SCOPED_BUFFER detail = {.context = &UNBUDGETED_CONTEXT};
    ErrorLocation converted = convert_location(&location);
    if (location.line > 0) {
        buffer_format(&detail, "On line %lld%s%s", (long long)location.line,
                      converted.pointer ? " of " : "", location.pointer.text);
    } else {
        buffer_format(&detail, "At %s", converted.pointer ? converted.pointer : "the top");
    }
    ShortString state_name = names_format(&reader->model->states, state);
    ShortString action_name = names_format(&reader->model->actions, action);
    if (state != MDP_NONE) {
        buffer_format(&detail, ", for state %s", converted.state = state_name.text);
    }
    if (action != MDP_NONE) {
        buffer_format(&detail, " and action %s", converted.action = action_name.text);
    }
    buffer_append_string(&detail, ": ");
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&detail, format, arguments);
    va_end(arguments);
    return errors_add(reader->errors, code, converted, "%s", detail.failed ? "" : detail.data);
}
