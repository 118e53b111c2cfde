#include "api/result/result.h"

Result result_create(const mdp_context *context) {
    return (Result){.fields = {.context = context}, .arena = {.context = context}};
}

void result_free(Result *result) {
    buffer_free(&result->fields);
    for (int i = 0; result->owned_objects && i < 2; i++) {
        object_names_free(&result->owned_objects[i]);
    }
    arena_free(&result->arena);
    names_free(&result->owned_states);
    names_free(&result->owned_actions);
}

bool result_has_failed(const Result *result) {
    return result->fields.failed || result->arena.failed;
}

void result_add_field(Result *result, ResultField field) {
    buffer_append(&result->fields, (const char *)&field, sizeof field);
}

void result_add_boolean(Result *result, const char *name, bool value) {
    result_add_field(result, (ResultField){name, RESULT_BOOLEAN, .value.boolean = value});
}

void result_add_integer(Result *result, const char *name, int64_t value) {
    result_add_field(result, (ResultField){name, RESULT_INT64, .value.integer = value});
}

void result_add_number(Result *result, const char *name, double value) {
    result_add_field(result, (ResultField){name, RESULT_DOUBLE, .value.number = value});
}

void result_add_string(Result *result, const char *name, const char *value) {
    ResultString string = {value, strlen(value)};
    result_add_field(result, (ResultField){name, RESULT_STRING, .value.string = string});
}

void result_add_vector(Result *result, const char *name, ResultType type, const void *data,
                       size_t count) {
    result_add_field(result, (ResultField){name, type, AXIS_ITEM, .data = data, .count = count,
                                           .stride = result_get_element_size(type)});
}

void result_add_by_state(Result *result, const char *name, ResultType type, const void *data) {
    if (data) {
        result_add_field(result, (ResultField){name, type, AXIS_STATE, .data = data});
    }
}

void result_add_state_list(Result *result) {
    result_add_field(result, (ResultField){"states", RESULT_STATE, .axes = AXIS_STATE});
}

void result_begin_group(Result *result, const char *name, ResultType type) {
    result_add_field(result, (ResultField){name, .type = type});
}

void result_end_group(Result *result) {
    result_add_field(result, (ResultField){.type = RESULT_END});
}

void result_begin_table(Result *result, const char *name, const ResultColumn *columns,
                        const void *rows, size_t row_count, size_t row_size) {
    result_add_field(result, (ResultField){name, RESULT_TABLE, .count = row_count});
    for (const ResultColumn *column = columns; row_count > 0 && column->name; column++) {
        result_add_field(result, (ResultField){column->name, column->type, AXIS_ITEM,
                                               .data = (const char *)rows + column->offset,
                                               .count = row_count, .stride = row_size});
    }
}

const ResultField *result_list_state_fields(const Result *result, Arena *arena, size_t *count) {
    ResultField *list = ARENA_ARRAY(arena, ResultField, result_count_fields(result));
    *count = 0;
    for (size_t i = 0; list && i < result_count_fields(result); i++) {
        list[*count] = result_get_fields(result)[i];
        *count += (list[*count].axes & AXIS_STATE) && !field_is_state_list(&list[*count]);
    }
    return list;
}

ResultString result_adopt_buffer(Result *result, Buffer *buffer) {
    result->arena.failed |= buffer->failed;
    ResultString bytes = {arena_allocate(&result->arena, buffer->length, 1), buffer->length};
    if (bytes.data && buffer->data) {
        memcpy((char *)bytes.data, buffer->data, buffer->length);
    }
    buffer_free(buffer);
    return bytes;
}
