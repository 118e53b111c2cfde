/* A task's result: named, typed arrays with their axes, independent of any output format. */
#pragma once

#include "api/model/program/object_names.h"
#include "core/base/arena.h"

typedef enum {
    RESULT_BOOLEAN,
    RESULT_INT32,
    RESULT_INT64,
    RESULT_DOUBLE,
    RESULT_REWARD, /* a double whose infinities are meaningful, as in a request */
    RESULT_STATE,  /* an int32_t index into Result.states, or MDP_NONE */
    RESULT_ACTION, /* an int32_t index into Result.actions, or MDP_NONE */
    RESULT_STRING,
    RESULT_JSON, /* a string that is already JSON */
    /* A group contains the fields up to its RESULT_END. */
    RESULT_OBJECT,
    RESULT_LIST,  /* its fields have no names */
    RESULT_TABLE, /* its fields are columns, each with `count` items */
    RESULT_END,
} ResultType;

/* The axes of an array, outermost first. A field with none is a scalar. */
enum {
    AXIS_ITEM = 1,  /* periods, table rows or any other sequence */
    AXIS_STATE = 2, /* restricted by Result.at */
    AXIS_PAIR = 4,  /* a state's available actions; requires AXIS_STATE and excludes AXIS_ITEM */
};

typedef struct {
    const char *data;
    size_t length;
} ResultString;

typedef union {
    bool boolean;
    int32_t index; /* RESULT_INT32, RESULT_STATE and RESULT_ACTION */
    int64_t integer;
    double number;
    ResultString string;
} ResultValue;

typedef struct {
    const char *name; /* needs no escaping */
    ResultType type;
    unsigned axes;
    ResultValue value;    /* of a scalar */
    const void *data;     /* of an array; nullptr for the sequence 0, 1, 2... */
    size_t count, stride; /* along AXIS_ITEM: the number of items, and the bytes between them */
    bool is_indirect;     /* each item is a pointer to its elements */
    bool is_gathered;     /* `data` holds only the states in Result.at, in that order */
    const int32_t *first_pair, *pair_action; /* with AXIS_PAIR, as in mdp_model */
} ResultField;

/* Fields borrow their data, unless it is in `arena`. After an allocation failure additions have
 * no effect: check result_has_failed once at the end. */
typedef struct {
    const Names *states, *actions;
    const int32_t *at; /* [row_count] the state of each row; nullptr for all states in order */
    size_t row_count;  /* the length of AXIS_STATE as encoded */
    Buffer fields;     /* ResultField[]: the members of the root object, in order */
    Arena arena;
    /* The names of a result that was read from storage. With objects, they are packed keys. */
    Names owned_states, owned_actions;
    ObjectNames *owned_objects; /* [2] in the arena, for states and actions; or nullptr */
} Result;

Result result_create(const mdp_context *context);
void result_free(Result *result);
bool result_has_failed(const Result *result);

void result_add_field(Result *result, ResultField field);
void result_add_boolean(Result *result, const char *name, bool value);
void result_add_integer(Result *result, const char *name, int64_t value);
void result_add_number(Result *result, const char *name, double value);
void result_add_string(Result *result, const char *name, const char *value);
void result_add_vector(Result *result, const char *name, ResultType type, const void *data,
                       size_t count);
/* Adds data[state], or nothing if `data` is nullptr. */
void result_add_by_state(Result *result, const char *name, ResultType type, const void *data);
/* Adds `states`, which names the state of each row. */
void result_add_state_list(Result *result);
/* `type` is RESULT_OBJECT or RESULT_LIST. */
void result_begin_group(Result *result, const char *name, ResultType type);
void result_end_group(Result *result);

typedef struct {
    const char *name;
    ResultType type;
    size_t offset; /* in a row's struct */
} ResultColumn;

/* Begins a table over an array of structs. `columns` ends with a zeroed entry. */
void result_begin_table(Result *result, const char *name, const ResultColumn *columns,
                        const void *rows, size_t row_count, size_t row_size);

/* Moves the bytes of `buffer` to the arena, aligned for any type. */
ResultString result_adopt_buffer(Result *result, Buffer *buffer);
/* Copies the fields that have data along AXIS_STATE into `arena`, and sets *count. */
const ResultField *result_list_state_fields(const Result *result, Arena *arena, size_t *count);

static inline const ResultField *result_get_fields(const Result *result) {
    return (const ResultField *)result->fields.data;
}

static inline size_t result_count_fields(const Result *result) {
    return result->fields.length / sizeof(ResultField);
}

/* Whether the rows are all of the states, in order and with their default names. */
static inline bool result_has_implicit_states(const Result *result) {
    return !result->at && result->states->by_default;
}

static inline bool field_is_state_list(const ResultField *field) {
    return field->axes == AXIS_STATE && !field->data;
}

static inline int32_t result_get_row_state(const Result *result, size_t row) {
    return result->at ? result->at[row] : (int32_t)row;
}

/* The index along the field's AXIS_STATE of one row. */
static inline size_t result_get_state_index(const Result *result, const ResultField *field,
                                            size_t row) {
    return result->at && !field->is_gathered ? (size_t)result->at[row] : row;
}

static inline size_t result_get_element_size(ResultType type) {
    static const unsigned char SIZES[RESULT_END + 1] = {
        [RESULT_BOOLEAN] = sizeof(bool),        [RESULT_INT32] = sizeof(int32_t),
        [RESULT_INT64] = sizeof(int64_t),       [RESULT_DOUBLE] = sizeof(double),
        [RESULT_STATE] = sizeof(int32_t),       [RESULT_ACTION] = sizeof(int32_t),
        [RESULT_STRING] = sizeof(ResultString), [RESULT_JSON] = sizeof(ResultString),
        [RESULT_REWARD] = sizeof(double),
    };
    return SIZES[type];
}

/* `index` is along AXIS_STATE or AXIS_PAIR. Pass 0 for an axis that the field lacks. */
static inline ResultValue field_get_value(const ResultField *field, size_t item, size_t index) {
    if (!field->data) {
        return field->axes ? (ResultValue){.index = (int32_t)(item + index)} : field->value;
    }
    const void *elements = (const char *)field->data + item * field->stride;
    elements = field->is_indirect ? *(const void *const *)elements : elements;
    switch (field->type) {
    case RESULT_BOOLEAN:
        return (ResultValue){.boolean = ((const bool *)elements)[index]};
    case RESULT_INT64:
        return (ResultValue){.integer = ((const int64_t *)elements)[index]};
    case RESULT_DOUBLE:
    case RESULT_REWARD:
        return (ResultValue){.number = ((const double *)elements)[index]};
    case RESULT_STRING:
    case RESULT_JSON:
        return (ResultValue){.string = ((const ResultString *)elements)[index]};
    default:
        return (ResultValue){.index = ((const int32_t *)elements)[index]};
    }
}
