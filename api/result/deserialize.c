#include "api/result/deserialize.h"

typedef struct {
    Result *result;
    ByteCursor cursor;
    bool has_implicit_states;
} Decoder;

static ResultString read_string(Decoder *decoder) {
    Name name;
    cursor_read_name(&decoder->cursor, &name);
    char *copy = ARENA_ZEROS(&decoder->result->arena, char, name.length + 1);
    if (copy && name.text) {
        memcpy(copy, name.text, name.length);
    }
    return (ResultString){copy, name.length};
}

static int32_t read_name(Decoder *decoder, Names *names) {
    Name name;
    if (!cursor_read_name(&decoder->cursor, &name)) {
        return MDP_NONE;
    }
    Arena *arena = &decoder->result->arena;
    int32_t index = names_add(arena->context, names, name);
    arena->failed |= index == MDP_NONE;
    return index;
}

static void read_value(Decoder *decoder, ResultType type, void *element) {
    Result *result = decoder->result;
    if (type == RESULT_STATE && !decoder->has_implicit_states) {
        *(int32_t *)element = read_name(decoder, &result->owned_states);
    } else if (type == RESULT_STRING || type == RESULT_JSON) {
        *(ResultString *)element = read_string(decoder);
    } else {
        cursor_read_bytes(&decoder->cursor, element, result_get_element_size(type));
    }
    if (type == RESULT_ACTION) {
        int32_t action = *(int32_t *)element;
        decoder->cursor.failed |= action < MDP_NONE || action >= result->actions->count;
    } else if (type == RESULT_BOOLEAN) {
        decoder->cursor.failed |= *(unsigned char *)element > 1;
    }
}

static void read_pairs(Decoder *decoder, const ResultField *field, size_t row) {
    int32_t *range = (int32_t *)field->first_pair + row;
    int32_t count = 0;
    read_value(decoder, RESULT_INT32, &count);
    for (range[1] = range[0]; count > 0 && !decoder->cursor.failed; count--, range[1]++) {
        read_value(decoder, RESULT_ACTION, (int32_t *)field->pair_action + range[1]);
        read_value(decoder, field->type,
                   (char *)field->data + (size_t)range[1] * result_get_element_size(field->type));
    }
}

/* `row` is 0 for a field without AXIS_STATE. */
static void read_elements(Decoder *decoder, const ResultField *field, size_t row) {
    if (field->axes & AXIS_PAIR) {
        read_pairs(decoder, field, row);
        return;
    }
    char *elements = (char *)field->data + row * result_get_element_size(field->type);
    for (size_t item = 0; item < (field->axes & AXIS_ITEM ? field->count : 1); item++) {
        read_value(decoder, field->type, elements + item * field->stride);
    }
}

/* `record_bytes`, the total over the rows to read, bounds their number of pairs. */
static void allocate_elements(Result *result, ResultField *field, size_t record_bytes) {
    size_t size = result_get_element_size(field->type);
    size_t count = field->axes & AXIS_STATE ? result->row_count : 1;
    field->stride = count * size;
    field->is_gathered = true;
    count *= field->axes & AXIS_ITEM ? field->count : 1;
    if (field->axes & AXIS_PAIR) {
        count = record_bytes / (sizeof(int32_t) + size) + 1;
        field->first_pair = ARENA_ZEROS(&result->arena, int32_t, result->row_count + 1);
        field->pair_action = ARENA_ARRAY(&result->arena, int32_t, count);
    }
    field->data = arena_allocate(&result->arena, count, size);
}

static void read_field(Decoder *decoder, size_t record_bytes) {
    Result *result = decoder->result;
    StoredField stored;
    cursor_read_bytes(&decoder->cursor, &stored, sizeof stored);
    ResultField field = {read_string(decoder).data, stored.type, stored.axes,
                         .count = stored.count};
    if (field.axes && !stored.is_state_list) {
        allocate_elements(result, &field, record_bytes);
    }
    if (field.type < RESULT_OBJECT && !field.axes) {
        read_value(decoder, field.type, &field.value);
    } else if (field.axes == AXIS_ITEM && field.data) {
        read_elements(decoder, &field, 0);
    }
    result_add_field(result, field);
}

static bool can_continue(const Decoder *decoder) {
    return !decoder->cursor.failed && !result_has_failed(decoder->result);
}

static void read_name_list(Decoder *decoder, Names *names) {
    StoredNames stored;
    cursor_read_bytes(&decoder->cursor, &stored, sizeof stored);
    if (!stored.is_listed) {
        *names = (Names){stored.count, .first = stored.first};
    }
    for (int32_t i = names->count; i < stored.count && can_continue(decoder); i++) {
        read_name(decoder, names);
    }
}

static void read_object_names(Decoder *decoder, ObjectNames *objects, Names *keys) {
    Arena *arena = &decoder->result->arena;
    Name shape;
    cursor_read_name(&decoder->cursor, &shape);
    arena->failed |= !object_names_set_shape(arena->context, objects,
                                             json_loadb(shape.text, shape.length, 0, nullptr));
    read_value(decoder, RESULT_INT32, &objects->variable_count);
    for (int32_t i = 0; i < objects->variable_count; i++) {
        read_name_list(decoder, &objects->values[i]);
    }
    objects->get_indices = object_unpack_key;
    objects->source = keys;
    keys->writer = &objects->writer;
}

bool result_deserialize_names(const StoredReader *reader, Result *result) {
    const StoredHeader *header = &reader->header;
    const char *bytes = reader->prefix.data;
    Decoder decoder = {result,
                       .cursor = {bytes + sizeof *header, bytes + header->fields_start, false}};
    result->states = &result->owned_states;
    result->actions = &result->owned_actions;
    if (header->first_state != MDP_NONE) {
        result->owned_states = (Names){header->row_count, header->first_state, .by_default = true};
    }
    result->owned_objects =
        header->has_objects ? ARENA_ZEROS(&result->arena, ObjectNames, 2) : nullptr;
    if (result->owned_objects) {
        read_object_names(&decoder, &result->owned_objects[0], &result->owned_states);
        read_object_names(&decoder, &result->owned_objects[1], &result->owned_actions);
    }
    if (can_continue(&decoder)) {
        read_name_list(&decoder, &result->owned_actions);
    }
    return !result_has_failed(result) || errors_set_out_of_memory(reader->errors);
}

static void read_records(Decoder *decoder, const int32_t *rows) {
    Result *result = decoder->result;
    size_t member_count = 0;
    const ResultField *members = result_list_state_fields(result, &result->arena, &member_count);
    int32_t *states = ARENA_ARRAY(&result->arena, int32_t, result->row_count);
    result->at = rows || !decoder->has_implicit_states ? states : nullptr;
    for (size_t row = 0; row < result->row_count && can_continue(decoder); row++) {
        states[row] = rows ? rows[row] : (int32_t)row;
        if (!decoder->has_implicit_states) {
            states[row] = read_name(decoder, &result->owned_states);
        }
        for (size_t i = 0; i < member_count; i++) {
            read_elements(decoder, &members[i], row);
        }
    }
}

bool result_deserialize_fields(StoredReader *reader, const int32_t *rows, size_t row_count,
                               Result *result) {
    const StoredHeader *header = &reader->header;
    const char *bytes = reader->prefix.data;
    if (!rows && header->offsets_start > reader->prefix.length) {
        return stored_report_damage(reader);
    }
    SCOPED_BUFFER selected = {.context = result->arena.context};
    bool is_read = true;
    for (size_t i = 0; rows && is_read && i < row_count; i++) {
        is_read = stored_append_record(reader, rows[i], &selected);
    }
    const char *records = selected.data ? selected.data : bytes + header->records_start;
    size_t record_bytes = rows ? selected.length : header->offsets_start - header->records_start;
    Decoder decoder = {result,
                       {bytes + header->fields_start, bytes + header->records_start, !is_read},
                       header->first_state != MDP_NONE};
    result->row_count = rows ? row_count : (size_t)header->row_count;
    while (decoder.cursor.at < decoder.cursor.end && can_continue(&decoder)) {
        read_field(&decoder, record_bytes);
    }
    decoder.cursor = (ByteCursor){records, records + record_bytes, decoder.cursor.failed};
    read_records(&decoder, rows);
    CHECK_ALLOCATION(reader->errors, !result_has_failed(result));
    return is_read && (!decoder.cursor.failed || stored_report_damage(reader));
}
