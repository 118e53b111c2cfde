#include "api/result/serialize.h"

#include "api/result/storage_format.h"

#define APPEND(buffer, type, value)                                                                \
    buffer_append(buffer, (const char *)&(type){value}, sizeof(type))

static void write_string(Buffer *buffer, const char *data, size_t length) {
    APPEND(buffer, int64_t, (int64_t)length);
    buffer_append(buffer, data, length);
    APPEND(buffer, char, 0);
}

/* The returned name may point into `key`. */
static Name get_stored_name(const Names *names, int32_t index, ObjectKey *key) {
    const ObjectNames *objects = names_get_objects(names);
    if (!objects) {
        return names_get(names, index);
    }
    ObjectIndices object;
    objects->get_indices(objects, index, &object);
    return object_pack_key(objects, &object, key);
}

static void write_name(Buffer *buffer, const Names *names, int32_t index) {
    ObjectKey key;
    Name name = index == MDP_NONE ? (Name){} : get_stored_name(names, index, &key);
    if (name.text) {
        write_string(buffer, name.text, name.length);
    } else if (index == MDP_NONE) {
        APPEND(buffer, NameTag, STORED_NULL);
    } else {
        APPEND(buffer, NameTag, STORED_NUMBER);
        APPEND(buffer, double, name.number);
    }
}

static void write_value(Buffer *buffer, const Result *result, ResultType type, ResultValue value) {
    if (type == RESULT_STATE && !result_has_implicit_states(result)) {
        write_name(buffer, result->states, value.index);
    } else if (type == RESULT_STRING || type == RESULT_JSON) {
        write_string(buffer, value.string.data, value.string.length);
    } else if (buffer_reserve(buffer, sizeof value)) {
        memcpy(buffer->data + buffer->length, &value, sizeof value); /* a fixed size is faster */
        buffer_advance(buffer, result_get_element_size(type));
    }
}

/* Writes the elements at `index` along AXIS_STATE, which is 0 for a field without that axis. */
static void write_elements(Buffer *buffer, const Result *result, const ResultField *field,
                           size_t index) {
    if (field->axes & AXIS_PAIR) {
        const int32_t *range = field->first_pair + index;
        APPEND(buffer, int32_t, range[1] - range[0]);
        for (int32_t pair = range[0]; pair < range[1]; pair++) {
            APPEND(buffer, int32_t, field->pair_action[pair]);
            write_value(buffer, result, field->type, field_get_value(field, 0, (size_t)pair));
        }
        return;
    }
    for (size_t item = 0; item < (field->axes & AXIS_ITEM ? field->count : 1); item++) {
        write_value(buffer, result, field->type, field_get_value(field, item, index));
    }
}

static void write_name_list(Buffer *buffer, const Names *names) {
    StoredNames stored = {names->count, names->first, names->listed || names->writer};
    buffer_append(buffer, (const char *)&stored, sizeof stored);
    for (int32_t i = 0; stored.is_listed && i < names->count; i++) {
        write_name(buffer, names, i);
    }
}

static void write_object_names(Buffer *buffer, const ObjectNames *objects) {
    char *shape = json_dumps(objects->shape, JSON_COMPACT);
    buffer->failed |= !shape;
    write_string(buffer, shape, shape ? strlen(shape) : 0);
    free(shape);
    APPEND(buffer, int32_t, objects->variable_count);
    for (int32_t i = 0; i < objects->variable_count; i++) {
        write_name_list(buffer, &objects->values[i]);
    }
}

static void write_fields(Buffer *buffer, const Result *result) {
    for (size_t i = 0; i < result_count_fields(result); i++) {
        const ResultField *field = &result_get_fields(result)[i];
        StoredField stored = {field->count, (uint16_t)field->type, (uint16_t)field->axes,
                              field_is_state_list(field)};
        buffer_append(buffer, (const char *)&stored, sizeof stored);
        write_string(buffer, field->name, field->name ? strlen(field->name) : 0);
        if (field->type < RESULT_OBJECT && !(field->axes & AXIS_STATE)) {
            write_elements(buffer, result, field, 0);
        }
    }
}

static void write_records(Buffer *buffer, const Result *result, Arena *scratch,
                          StoredHeader *header) {
    uint64_t *offsets = ARENA_ARRAY(scratch, uint64_t, result->row_count + 1);
    size_t member_count = 0;
    const ResultField *members = result_list_state_fields(result, scratch, &member_count);
    if (scratch->failed) {
        return;
    }
    header->records_start = offsets[0] = buffer->length;
    for (size_t row = 0; row < result->row_count && !buffer->failed; row++) {
        if (!result_has_implicit_states(result)) {
            write_name(buffer, result->states, result_get_row_state(result, row));
        }
        for (size_t i = 0; i < member_count; i++) {
            const ResultField *field = &members[i];
            write_elements(buffer, result, field, result_get_state_index(result, field, row));
        }
        offsets[row + 1] = buffer->length;
    }
    header->offsets_start = buffer->length;
    buffer_append(buffer, (const char *)offsets, (result->row_count + 1) * sizeof *offsets);
}

/* A state that `at` repeats is indexed at its first row only. */
static void write_slots(Buffer *buffer, const Result *result, Arena *scratch,
                        StoredHeader *header) {
    header->slot_count = 2 * result->row_count + 1;
    int32_t *slots = ARENA_ARRAY(scratch, int32_t, header->slot_count);
    if (!slots) {
        return;
    }
    memset(slots, MDP_NONE, header->slot_count * sizeof *slots);
    for (size_t row = 0; row < result->row_count; row++) {
        int32_t state = result_get_row_state(result, row);
        ObjectKey key;
        Name name = get_stored_name(result->states, state, &key);
        header->composite_row = name_is_composite(name) ? (int32_t)row : header->composite_row;
        uint64_t slot = stored_get_first_slot(header, name);
        while (slots[slot] != MDP_NONE &&
               result_get_row_state(result, (size_t)slots[slot]) != state) {
            slot = (slot + 1) % header->slot_count;
        }
        slots[slot] = slots[slot] == MDP_NONE ? (int32_t)row : slots[slot];
    }
    buffer_append(buffer, (const char *)slots, header->slot_count * sizeof *slots);
}

void result_serialize(Buffer *buffer, const Result *result) {
    bool is_implicit = result_has_implicit_states(result);
    StoredHeader header = {
        .row_count = (int32_t)result->row_count,
        .first_state = is_implicit ? result->states->first : MDP_NONE,
        .composite_row = MDP_NONE,
        .has_objects = names_get_objects(result->states) != nullptr,
    };
    memcpy(header.magic, STORED_MAGIC, sizeof header.magic);
    randombytes_buf(header.hash_key, sizeof header.hash_key); /* against prepared collisions */
    buffer_append(buffer, (const char *)&header, sizeof header);
    if (header.has_objects) {
        write_object_names(buffer, names_get_objects(result->states));
        write_object_names(buffer, names_get_objects(result->actions));
    }
    write_name_list(buffer, result->actions);
    header.fields_start = buffer->length;
    write_fields(buffer, result);
    SCOPED_ARENA scratch = {.context = buffer->context};
    write_records(buffer, result, &scratch, &header);
    if (!is_implicit) {
        write_slots(buffer, result, &scratch, &header);
    }
    buffer->failed |= scratch.failed;
    if (!buffer->failed) {
        memcpy(buffer->data, &header, sizeof header);
        header.checksum = stored_compute_checksum(&header, buffer->data);
        memcpy(buffer->data, &header, sizeof header);
    }
}
