#include "api/document/expansion.h"

#include "api/base/decimal.h"

constexpr size_t JANSSON_BYTES_PER_ELEMENT = 128;
constexpr size_t ELEMENTS_BETWEEN_POLLS = 4096;

typedef struct {
    const Document *document;
    Field *field;
    const Names *states, *actions;
    ErrorList *errors;
    Array array;   /* the result */
    Buffer buffer; /* for a composite name */
    size_t stored_count;
} Expansion;

/* ---- From a rectangular array to JSON, since its inner axes may be composite names ---- */

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_RANK
static json_t *convert_to_json(const Array *array, int axis, size_t *offset) {
    if (axis == array->shape.rank || axis == MAX_RANK) {
        int32_t index = array->integers[(*offset)++];
        if (index == MDP_NONE) {
            return json_null();
        }
        Name name = names_get(&array->names, index);
        return name.text ? json_stringn_nocheck(name.text, name.length) : json_real(name.number);
    }
    json_t *json = json_array();
    for (size_t i = 0; json && i < array->shape.size[axis]; i++) {
        if (json_array_append_new(json, convert_to_json(array, axis + 1, offset)) != 0) {
            json_decref(json);
            json = nullptr;
        }
    }
    return json;
}

static bool may_hold_composite_names(const Field *field, const Names *names) {
    const Array *array = &field->array;
    if (field->rule->type != ELEMENT_NAME || array->count < 2 ||
        names_has_composite(&array->names)) {
        return false;
    }
    /* `states` and `actions` define names, so only their shape can tell. */
    bool defines_names = field->is_model && field->rule->layout == LAYOUT_NAME_LIST;
    return names_has_composite(names) ||
           (defines_names && !shape_equals_squeezed(array->shape, (Shape){1, {array->count}}));
}

/* ---- Elements ---- */

static bool allocate_result(Expansion *expansion, Shape shape) {
    Array *array = &expansion->array;
    const FieldRule *rule = expansion->field->rule;
    *array = (Array){.shape = shape, .count = shape_count_elements(shape)};
    CHECK_ALLOCATION(
        expansion->errors,
        array_writer_start(&(ArrayWriter){.context = expansion->document->context, .array = array},
                           rule->type));
    for (size_t i = 0; i < array->count; i++) {
        if (array->numbers) {
            array->numbers[i] = rule->layout == LAYOUT_BY_EVERY_STATE ? NAN : 0;
        } else {
            array->integers[i] = MDP_NONE;
        }
    }
    return true;
}

static bool report_invalid(const Expansion *expansion, size_t index, const char *expected) {
    Field located = *expansion->field;
    located.array = expansion->array;
    ShortString pointer = field_format_pointer(expansion->document, &located, index);
    return REPORT_AT(expansion->errors, ERROR_INVALID_FIELD, pointer.text, "%s must be %s.",
                     pointer.text, expected);
}

static bool store_number(Expansion *expansion, json_t *json, size_t index) {
    double *number = &expansion->array.numbers[index];
    const char *text = json_string_value(json);
    *number = json_is_null(json) ? NAN : json_number_value(json);
    return json_is_number(json) || json_is_null(json) ||
           (text && (decimal_parse_non_finite(text, strlen(text), number) ||
                     decimal_parse_fraction(text, strlen(text), number))) ||
           report_invalid(expansion, index, element_describe_type(ELEMENT_NUMBER));
}

static bool is_null_name(const json_t *json) {
    return json_is_null(json) || (json_is_array(json) && json_array_size(json) == 0);
}

static bool store_name(Expansion *expansion, json_t *json, size_t index) {
    Array *array = &expansion->array;
    Name name;
    if (is_null_name(json)) {
        return true;
    }
    if (!name_create_from_json(json, &expansion->buffer, &name)) {
        return expansion->buffer.failed
                   ? errors_set_out_of_memory(expansion->errors)
                   : report_invalid(expansion, index, element_describe_type(ELEMENT_NAME));
    }
    array->integers[index] = names_add(expansion->document->context, &array->names, name);
    return array->integers[index] != MDP_NONE || errors_set_out_of_memory(expansion->errors);
}

static bool store_element(Expansion *expansion, json_t *json, size_t index) {
    if (++expansion->stored_count % ELEMENTS_BETWEEN_POLLS == 0 &&
        mdp_should_stop(expansion->document->context, ELEMENTS_BETWEEN_POLLS)) {
        return errors_set_stopped(expansion->errors);
    }
    return expansion->array.numbers ? store_number(expansion, unwrap_singleton(json), index)
                                    : store_name(expansion, json, index);
}

static bool is_known_name(Expansion *expansion, json_t *json, const Names *names) {
    Name name;
    return name_create_from_json(json, &expansion->buffer, &name) &&
           names_find(names, name) != MDP_NONE;
}

/* ---- Axes ---- */

/* One axis of the result, which the request gives as an array or as an object keyed by `names`. */
typedef struct {
    const Names *names;
    const char *noun;
    size_t stride; /* elements of the result for each name */
} Axis;

static bool store_axis(Expansion *expansion, json_t *json, Axis axis, size_t offset,
                       const ShortString *pointer);

// NOLINTNEXTLINE(misc-no-recursion): states, then actions
static bool store_entry(Expansion *expansion, json_t *json, Axis axis, size_t offset, size_t index,
                        const ShortString *parent, const char *key) {
    offset += index * axis.stride;
    bool has_action_axis =
        expansion->field->rule->layout == LAYOUT_BY_STATE_ACTION && axis.names == expansion->states;
    if (!has_action_axis) {
        return store_element(expansion, json, offset);
    }
    ShortString pointer =
        key ? pointer_append_member(*parent, key) : pointer_append_indices(*parent, &index, 1);
    return json_is_null(json) ||
           store_axis(expansion, json, (Axis){expansion->actions, "action", 1}, offset, &pointer);
}

/* Returns the index of `key` and sets is_seen[index], or returns MDP_NONE and adds an error. */
static int32_t resolve_key(const Expansion *expansion, const char *key, Axis axis, bool *is_seen,
                           const ShortString *parent) {
    Name name = {key, strlen(key), 0};
    int32_t index = names_find(axis.names, name);
    if (index != MDP_NONE && !is_seen[index]) {
        is_seen[index] = true;
        return index;
    }
    ShortString pointer = pointer_append_member(*parent, key);
    if (index == MDP_NONE) {
        names_report_unknown(axis.names, name_parse(key, name.length), axis.noun,
                             (ErrorLocation){.pointer = pointer.text}, expansion->errors);
    } else {
        REPORT_AT(expansion->errors, ERROR_INVALID_FIELD, pointer.text,
                  "%s has %s %s twice. Keep one.", parent->text, axis.noun,
                  names_format(axis.names, index).text);
    }
    return MDP_NONE;
}

// NOLINTNEXTLINE(misc-no-recursion): states, then actions
static bool store_object(Expansion *expansion, json_t *object, Axis axis, size_t offset,
                         const ShortString *pointer) {
    const Document *document = expansion->document;
    if (json_object_size(object) > 0 &&
        !check_index_base(document, expansion->field->name, axis.names, axis.noun,
                          expansion->errors)) {
        return false;
    }
    bool *is_seen = allocate_zeroed(document->context, (size_t)axis.names->count, sizeof(bool));
    bool valid = is_seen || errors_set_out_of_memory(expansion->errors);
    for (void *member = json_object_iter(object); valid && member;
         member = json_object_iter_next(object, member)) {
        const char *key = json_object_iter_key(member);
        int32_t index = resolve_key(expansion, key, axis, is_seen, pointer);
        valid = index != MDP_NONE && store_entry(expansion, json_object_iter_value(member), axis,
                                                 offset, (size_t)index, pointer, key);
    }
    mdp_free(is_seen);
    return valid;
}

// NOLINTNEXTLINE(misc-no-recursion): states, then actions
static bool store_axis(Expansion *expansion, json_t *json, Axis axis, size_t offset,
                       const ShortString *pointer) {
    if (json_is_object(json)) {
        return store_object(expansion, json, axis, offset, pointer);
    }
    bool valid = json_array_size(json) == (size_t)axis.names->count ||
                 REPORT_AT(expansion->errors, ERROR_SHAPE_MISMATCH, pointer->text,
                           "%s must be a list of %d, one for each %s, or an object keyed by %s.",
                           pointer->text, axis.names->count, axis.noun, axis.noun);
    for (size_t i = 0; valid && i < json_array_size(json); i++) {
        valid = store_entry(expansion, json_array_get(json, i), axis, offset, i, pointer, nullptr);
    }
    return valid;
}

/* ---- Layouts ---- */

static bool expand_names(Expansion *expansion, json_t *json) {
    bool is_single = !json_is_array(json) || expansion->field->rule->layout == LAYOUT_NAME ||
                     (!is_known_name(expansion, json_array_get(json, 0), expansion->states) &&
                      is_known_name(expansion, json, expansion->states));
    size_t count = is_single ? 1 : json_array_size(json);
    bool valid = allocate_result(expansion, (Shape){is_single ? 0 : 1, {count}});
    for (size_t i = 0; valid && i < count; i++) {
        valid = store_element(expansion, is_single ? json : json_array_get(json, i), i);
    }
    return valid;
}

/* Whether the elements of a policy's outer array are periods rather than states. */
static bool is_by_period(Expansion *expansion, json_t *json) {
    json_t *first = nullptr;
    for (size_t i = 0; i < json_array_size(json) && (!first || is_null_name(first)); i++) {
        first = json_array_get(json, i);
    }
    if (!json_is_array(first) && !json_is_object(first)) {
        return false;
    }
    json_t *inner = json_is_array(first) ? json_array_get(first, 0)
                                         : json_object_iter_value(json_object_iter(first));
    if (expansion->field->rule->layout == LAYOUT_BY_STATE_ACTION) {
        return json_is_array(inner) || json_is_object(inner);
    }
    if (expansion->field->rule->type != ELEMENT_NAME) {
        return false;
    }
    return !names_has_composite(expansion->actions) ||
           (!is_known_name(expansion, first, expansion->actions) &&
            (json_is_null(inner) || is_known_name(expansion, inner, expansion->actions)));
}

static bool expand_by_state(Expansion *expansion, json_t *json) {
    Field *field = expansion->field;
    bool by_period = is_by_period(expansion, json);
    bool by_action = field->rule->layout == LAYOUT_BY_STATE_ACTION;
    size_t period_count = by_period ? json_array_size(json) : 1;
    size_t state_count = (size_t)expansion->states->count;
    Axis axis = {expansion->states, "state", by_action ? (size_t)expansion->actions->count : 1};
    Shape shape = by_period ? (Shape){2 + by_action, {period_count, state_count, axis.stride}}
                            : (Shape){1 + by_action, {state_count, axis.stride}};
    field->keys = json_is_object(by_period ? json_array_get(json, 0) : json) ? axis.names : nullptr;
    field->key_axis = by_period;
    ShortString base = document_format_pointer(expansion->document, field->name);
    bool valid = allocate_result(expansion, shape);
    for (size_t period = 0; valid && period < period_count; period++) {
        ShortString pointer = pointer_append_indices(base, &period, by_period);
        valid = store_axis(expansion, by_period ? json_array_get(json, period) : json, axis,
                           period * state_count * axis.stride, &pointer);
    }
    return valid;
}

static bool broadcast_number(const Document *document, Array *array, size_t count) {
    RETURN_UNLESS(RESIZE(document->context, array->numbers, count));
    array->shape = (Shape){1, {count}};
    for (; array->count < count; array->count++) {
        array->numbers[array->count] = array->numbers[0];
    }
    return true;
}

bool document_expand_field(const Document *document, Field *field, const Names *states,
                           const Names *actions, ErrorList *errors) {
    if (!field || field->is_null || field->rule->layout < LAYOUT_NAME) {
        return true;
    }
    Array *array = &field->array;
    bool by_state = field->rule->layout >= LAYOUT_BY_STATE;
    if (!field->json && field->rule->layout == LAYOUT_BY_STATE_OR_ALL && array->shape.rank == 0) {
        return broadcast_number(document, array, (size_t)states->count) ||
               errors_set_out_of_memory(errors);
    }
    if (!field->json && may_hold_composite_names(field, by_state ? actions : states)) {
        CHECK_ALLOCATION(
            errors, field_reserve_json(document, field, array->count * JANSSON_BYTES_PER_ELEMENT));
        field->json = convert_to_json(array, 0, &(size_t){});
        CHECK_ALLOCATION(errors, field->json);
    }
    if (!field->json) {
        return true;
    }
    Expansion expansion = {document, field,  states,
                           actions,  errors, .buffer = {.context = document->context}};
    bool valid =
        by_state ? expand_by_state(&expansion, field->json) : expand_names(&expansion, field->json);
    Field expanded = *field;
    field_clear(document, field);
    field->array = expansion.array;
    field->option_text = expanded.option_text;
    field->keys = expanded.keys;
    field->key_axis = expanded.key_axis;
    buffer_free(&expansion.buffer);
    return valid;
}

// NOLINTNEXTLINE(misc-no-recursion): documents nest one level
bool document_expand_fields(const Document *document, const Names *states, const Names *actions,
                            ErrorList *errors) {
    bool valid = true;
    for (Field *field = document->fields; valid && field < document->fields + document->count;
         field++) {
        valid = field->is_model || document_expand_field(document, field, states, actions, errors);
        for (size_t i = 0; valid && !field->is_model && i < field->item_count; i++) {
            valid = document_expand_fields(&field->items[i], states, actions, errors);
        }
    }
    return valid;
}
