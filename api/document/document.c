#include "api/document/document.h"

constexpr size_t MAX_FIELD_COUNT = 64; /* exceeds the number of known fields */
constexpr size_t MAX_UNBUDGETED_BYTES = 1024;
constexpr size_t FIELD_CAPACITY_STEP = 8;
constexpr size_t MAX_FIELD_NAME_BYTES = 200;

static bool is_same_name(const char *left, const char *right) {
    return *left == *right && strcmp(left, right) == 0;
}

ShortString document_format_pointer(const Document *document, const char *name) {
    return pointer_append_member(short_string_format("%s", document->pointer), name);
}

ShortString field_format_path(const Document *document, const Field *field, const size_t *path,
                              int depth) {
    ShortString pointer = document_format_pointer(document, field->name);
    for (int axis = 0; axis < depth; axis++) {
        if (!field->keys || axis != field->key_axis) {
            pointer = pointer_append_indices(pointer, &path[axis], 1);
            continue;
        }
        pointer = pointer_append_name(pointer, names_get(field->keys, (int32_t)path[axis]));
        if (field->rule->layout == LAYOUT_BY_STATE_ACTION) {
            break; /* the next axis may have been given by index or by name */
        }
    }
    return pointer;
}

ShortString field_format_pointer(const Document *document, const Field *field, size_t index) {
    size_t path[MAX_RANK];
    shape_compute_path(field->array.shape, index, path);
    return field_format_path(document, field, path, field->array.shape.rank);
}

bool field_reserve_json(const Document *document, Field *field, size_t bytes) {
    mdp_budget *budget = document->context->budget;
    if (!budget || bytes <= MAX_UNBUDGETED_BYTES) {
        return true;
    }
    bool is_reserved = budget->reserve(budget, bytes);
    field->reserved_bytes += is_reserved ? bytes : 0;
    return is_reserved;
}

static Field *find_field(const Document *document, const char *name) {
    for (size_t i = 0; i < document->count; i++) {
        if (is_same_name(document->fields[i].name, name)) {
            return &document->fields[i];
        }
    }
    return nullptr;
}

Field *document_find_field(const Document *document, const char *name) {
    Field *field = find_field(document, name);
    return field && !field->is_null ? field : nullptr;
}

// NOLINTNEXTLINE(misc-no-recursion): documents nest one level
void field_clear(const Document *document, Field *field) {
    json_decref(field->json);
    mdp_free(field->id_digits);
    if (field->reserved_bytes > 0) {
        document->context->budget->release(document->context->budget, field->reserved_bytes);
    }
    array_free(&field->array);
    table_free(field->table);
    for (size_t i = 0; i < field->item_count; i++) {
        document_free(&field->items[i]);
    }
    mdp_free(field->items);
    for (size_t i = 0; i < field->member_count; i++) {
        field_clear(document, &field->members[i]);
        mdp_free(field->members[i].name);
    }
    mdp_free(field->members);
    *field = (Field){.name = field->name, .rule = field->rule, .is_model = field->is_model};
}

// NOLINTNEXTLINE(misc-no-recursion): documents nest one level
void document_free(Document *document) {
    for (size_t i = 0; i < document->count; i++) {
        field_clear(document, &document->fields[i]);
        mdp_free(document->fields[i].name);
    }
    mdp_free(document->fields);
    document->fields = nullptr;
    document->count = 0;
}

static bool reserve_field(Document *document, const char *name, ErrorList *errors) {
    if (find_field(document, name)) {
        return document_report_error(document, name, errors, ERROR_INVALID_FIELD,
                                     "%s is given twice. Keep one.", name);
    }
    if (document->count == MAX_FIELD_COUNT) {
        return document_report_error(document, name, errors, ERROR_UNKNOWN_FIELD,
                                     "There are more than %zu fields, so some are unknown. A "
                                     "request is one flat object of model fields and options.",
                                     MAX_FIELD_COUNT);
    }
    return document->count % FIELD_CAPACITY_STEP != 0 ||
           RESIZE(document->context, document->fields, document->count + FIELD_CAPACITY_STEP) ||
           errors_set_out_of_memory(errors);
}

Field *document_add_field(Document *document, const char *name, size_t length, ErrorList *errors) {
    length = length < MAX_FIELD_NAME_BYTES ? length : MAX_FIELD_NAME_BYTES;
    char *copy = mdp_allocate(document->context, length + 1, 1);
    CHECK_ALLOCATION(errors, copy);
    *(char *)mempcpy(copy, name, length) = '\0';
    if (!reserve_field(document, copy, errors)) {
        mdp_free(copy);
        return nullptr;
    }
    const FieldRule *rule = find_field_rule(copy);
    Field *field = &document->fields[document->count++];
    *field = (Field){.name = copy, .rule = rule, .is_model = rule->forms != 0};
    return field;
}

Field *document_replace_field(Document *document, const char *name, ErrorList *errors) {
    Field *field = find_field(document, name);
    if (!field) {
        return document_add_field(document, name, strlen(name), errors);
    }
    field_clear(document, field);
    field->rule = find_field_rule(name);
    return field;
}

/* P is stored sparse, and an R of the same shape only where P is nonzero. */
bool field_start_array(const Document *document, Field *field, Shape shape, ArrayWriter *writer) {
    field->array = (Array){.shape = shape, .count = shape_count_elements(shape)};
    *writer = (ArrayWriter){.context = document->context, .array = &field->array};
    if (field->array.count > 0 && is_same_name(field->rule->name, "P")) {
        field->array.shape = shape.rank == 0 ? (Shape){1, {1}} : shape;
        return array_writer_start_sparse(writer, nullptr);
    }
    const Field *transitions = document_find_field(document, "P");
    if (shape.rank == MAX_RANK && is_same_name(field->name, "R") && transitions &&
        transitions->array.row_start && shape_equals(shape, transitions->array.shape)) {
        return array_writer_start_sparse(writer, &transitions->array);
    }
    return array_writer_start(writer, field->rule->type);
}
