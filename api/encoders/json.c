#include "api/encoders/json.h"

/* A field, and a position along its AXIS_ITEM. */
typedef struct {
    const Result *result;
    const ResultField *field;
    size_t item;
} FieldCursor;

static inline void write_element(Buffer *buffer, const FieldCursor *cursor, size_t index) {
    ResultValue value = field_get_value(cursor->field, cursor->item, index);
    switch (cursor->field->type) {
    case RESULT_BOOLEAN:
        buffer_append_string(buffer, value.boolean ? "true" : "false");
        break;
    case RESULT_INT32:
        json_write_integer(buffer, value.index);
        break;
    case RESULT_INT64:
        json_write_integer(buffer, value.integer);
        break;
    case RESULT_DOUBLE:
        json_write_number(buffer, value.number);
        break;
    case RESULT_REWARD:
        if (isinf(value.number)) {
            buffer_append_string(buffer, value.number < 0 ? "\"-Inf\"" : "\"Inf\"");
        } else {
            json_write_number(buffer, value.number);
        }
        break;
    case RESULT_STATE:
        names_write(buffer, cursor->result->states, value.index);
        break;
    case RESULT_ACTION:
        names_write(buffer, cursor->result->actions, value.index);
        break;
    case RESULT_STRING:
        json_write_string(buffer, value.string.data, value.string.length);
        break;
    default:
        buffer_append(buffer, value.string.data, value.string.length);
    }
}

/* Booleans by pair become the list of the actions for which they are true. */
static void write_action_set(Buffer *buffer, const FieldCursor *cursor, int32_t pair, int32_t end) {
    for (const ResultField *field = cursor->field; pair < end; pair++) {
        if (field_get_value(field, 0, (size_t)pair).boolean &&
            field->pair_action[pair] != MDP_NONE) {
            json_write_comma(buffer);
            names_write(buffer, cursor->result->actions, field->pair_action[pair]);
        }
    }
}

/* Other values by pair become one element for each action, with null for an unavailable one. */
static void write_dense_row(Buffer *buffer, const FieldCursor *cursor, int32_t pair, int32_t end) {
    for (int32_t action = 0; action < cursor->result->actions->count && !buffer->failed; action++) {
        json_write_comma(buffer);
        if (pair < end && cursor->field->pair_action[pair] == action) {
            write_element(buffer, cursor, (size_t)pair++);
        } else {
            buffer_append_string(buffer, "null");
        }
    }
}

/* A program's actions are too many for dense rows, so each value is listed with its action. */
static void write_sparse_row(Buffer *buffer, const FieldCursor *cursor, int32_t pair, int32_t end) {
    for (const ResultField *field = cursor->field; pair < end; pair++) {
        if (field->pair_action[pair] != MDP_NONE) {
            json_write_comma(buffer);
            buffer_append_string(buffer, "{\"action\":");
            names_write(buffer, cursor->result->actions, field->pair_action[pair]);
            json_write_key(buffer, field->name);
            write_element(buffer, cursor, (size_t)pair);
            buffer_append_string(buffer, "}");
        }
    }
}

static void write_state_pairs(Buffer *buffer, const void *argument, size_t row) {
    const FieldCursor *cursor = argument;
    const ResultField *field = cursor->field;
    const int32_t *range = field->first_pair + result_get_state_index(cursor->result, field, row);
    buffer_append_string(buffer, "[");
    if (field->type == RESULT_BOOLEAN) {
        write_action_set(buffer, cursor, range[0], range[1]);
    } else if (names_get_objects(cursor->result->actions)) {
        write_sparse_row(buffer, cursor, range[0], range[1]);
    } else {
        write_dense_row(buffer, cursor, range[0], range[1]);
    }
    buffer_append_string(buffer, "]");
}

static void write_state_element(Buffer *buffer, const void *argument, size_t row) {
    const FieldCursor *cursor = argument;
    write_element(buffer, cursor, result_get_state_index(cursor->result, cursor->field, row));
}

/* Booleans by state become the list of the states for which they are true. */
static void write_state_set(Buffer *buffer, const Result *result, const ResultField *field) {
    buffer_append_string(buffer, "[");
    for (size_t row = 0; row < result->row_count; row++) {
        if (field_get_value(field, 0, result_get_state_index(result, field, row)).boolean) {
            json_write_comma(buffer);
            names_write(buffer, result->states, result_get_row_state(result, row));
        }
    }
    buffer_append_string(buffer, "]");
}

static void write_item(Buffer *buffer, const void *argument, size_t item) {
    FieldCursor cursor = *(const FieldCursor *)argument;
    const Result *result = cursor.result;
    cursor.item = item;
    if (cursor.field->axes & AXIS_PAIR) {
        json_write_array(buffer, result->row_count, (size_t)result->actions->count,
                         write_state_pairs, &cursor);
    } else if (cursor.field->axes == AXIS_STATE && cursor.field->type == RESULT_BOOLEAN) {
        write_state_set(buffer, result, cursor.field);
    } else if (cursor.field->axes & AXIS_STATE) {
        json_write_array(buffer, result->row_count, 1, write_state_element, &cursor);
    } else {
        write_element(buffer, &cursor, 0);
    }
}

static size_t count_item_elements(const Result *result, const ResultField *field) {
    return field->axes & AXIS_STATE ? result->row_count : 1;
}

static void write_table_row(Buffer *buffer, const void *argument, size_t row) {
    FieldCursor column = *(const FieldCursor *)argument;
    buffer_append_string(buffer, "{");
    while ((++column.field)->type != RESULT_END) {
        json_write_key(buffer, column.field->name);
        write_item(buffer, &column, row);
    }
    buffer_append_string(buffer, "}");
}

/* Writes an array of objects. Returns the table's RESULT_END. */
static const ResultField *write_table(Buffer *buffer, const FieldCursor *table) {
    const ResultField *column = table->field + 1;
    size_t width = 0;
    for (; column->type != RESULT_END; column++) {
        width += count_item_elements(table->result, column);
    }
    json_write_array(buffer, table->field->count, width, write_table_row, table);
    return column;
}

/* Writes the fields from `field` to the end of their group, and returns that end. */
// NOLINTNEXTLINE(misc-no-recursion): the tasks nest groups a few levels deep
static const ResultField *write_group(Buffer *buffer, const Result *result,
                                      const ResultField *field, bool is_list) {
    const ResultField *end = result_get_fields(result) + result_count_fields(result);
    buffer_append_string(buffer, is_list ? "[" : "{");
    for (; field < end && field->type != RESULT_END; field++) {
        if (field_is_state_list(field) && result_has_implicit_states(result)) {
            continue;
        }
        FieldCursor cursor = {result, field, 0};
        if (is_list) {
            json_write_comma(buffer);
        } else {
            json_write_key(buffer, field->name);
        }
        if (field->type == RESULT_TABLE) {
            field = write_table(buffer, &cursor);
        } else if (field->type == RESULT_OBJECT || field->type == RESULT_LIST) {
            field = write_group(buffer, result, field + 1, field->type == RESULT_LIST);
        } else if (field->axes & AXIS_ITEM) {
            json_write_array(buffer, field->count, count_item_elements(result, field), write_item,
                             &cursor);
        } else {
            write_item(buffer, &cursor, 0);
        }
    }
    buffer_append_string(buffer, is_list ? "]" : "}");
    return field;
}

void encode_json(Buffer *buffer, const Result *result) {
    write_group(buffer, result, result_get_fields(result), false);
}
