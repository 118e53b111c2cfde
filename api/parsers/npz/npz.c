#include "api/parsers/npz/npz.h"

#include "api/base/decimal.h"
#include "api/parsers/csv/cells.h"
#include "api/parsers/npz/npy.h"
#include "api/parsers/npz/zip_member.h"
#include "core/base/arena.h"

#include <math.h>
#include <stdckdint.h>

constexpr int CHUNK_BYTES = 1 << 19;
constexpr int UNPOLLED_BYTES = 1 << 23;
constexpr int MAX_HEADER_BYTES = 4096;
constexpr int MAX_OPTION_ELEMENTS = 1000;
constexpr int MAX_MEMBER_COUNT = 64;

typedef struct {
    const mdp_context *context;
    ErrorList *errors;
    Document *document;
    Field *field;
    ZipMember file;
    NpyHeader header;
    size_t count;
    char *items;     /* [chunk] */
    double *numbers; /* [chunk] */
    size_t chunk;
    Buffer string;
    ArrayWriter writer;
    TableRow row;
} MemberParser;

static bool report_member_error(const MemberParser *member, ErrorCode code, const char *error) {
    return document_report_error(member->document, member->field->name, member->errors, code,
                                 "In the npz body, %s %s.", member->field->name, error);
}

static bool read_bytes(MemberParser *member, void *bytes, size_t count) {
    for (size_t at = 0; at < count;) {
        size_t step = min_size(count - at, UNPOLLED_BYTES);
        if (!member_read(&member->file, (char *)bytes + at, step)) {
            return report_member_error(member, ERROR_MALFORMED_BODY, "is damaged or cut short");
        }
        if (mdp_should_stop(member->context, step / sizeof(double))) {
            return errors_set_stopped(member->errors);
        }
        at += step;
    }
    return true;
}

/* Checks the header against the member's declared size before allocating. */
static bool read_header(MemberParser *member, uint64_t size) {
    unsigned char start[8];
    uint32_t length = 0;
    char text[MAX_HEADER_BYTES + 1] = {};
    RETURN_UNLESS(read_bytes(member, start, sizeof start));
    size_t length_bytes = start[6] == 1 ? 2 : 4;
    if (memcmp(start, "\x93NUMPY", 6) != 0 || !read_bytes(member, &length, length_bytes) ||
        length > MAX_HEADER_BYTES || !read_bytes(member, text, length)) {
        return report_member_error(member, ERROR_MALFORMED_BODY,
                                   "is not an array. Save it with numpy.savez");
    }
    const char *error = npy_read_header(text, &member->header);
    if (error) {
        return report_member_error(member, ERROR_INVALID_FIELD, error);
    }
    member->count = shape_count_elements(member->header.shape);
    size_t bytes = 0;
    return (!ckd_mul(&bytes, member->count, member->header.item_size) && bytes <= size &&
            size - bytes == sizeof start + length_bytes + length) ||
           report_member_error(member, ERROR_MALFORMED_BODY, "is not as long as its shape says");
}

static bool has_string_type(const MemberParser *member) {
    return member->header.kind == 'U' || member->header.kind == 'S';
}

static bool report_invalid_element(const MemberParser *member, ElementType type, size_t index) {
    double number = has_string_type(member) ? 0 : member->numbers[index % member->chunk];
    size_t path[MAX_RANK];
    shape_compute_path(member->header.shape, index, path);
    ShortString pointer =
        field_format_path(member->document, member->field, path, member->header.shape.rank);
    return element_report_invalid(type, !isfinite(number), pointer,
                                  has_string_type(member) ? (ShortString){"a string"}
                                                          : short_string_format("%.17g", number),
                                  member->errors);
}

static bool decode_item(MemberParser *member, size_t index, Name *name) {
    size_t offset = index % member->chunk;
    if (!has_string_type(member)) {
        *name = (Name){.number = member->numbers[offset]};
        return true;
    }
    member->string.length = 0;
    if (!npy_decode_string(&member->header, member->items + offset * member->header.item_size,
                           &member->string)) {
        return report_member_error(member, ERROR_INVALID_FIELD,
                                   "holds a string that is not Unicode");
    }
    *name = (Name){member->string.data, member->string.length, 0};
    return !member->string.failed || errors_set_out_of_memory(member->errors);
}

/* Stores `count` decoded items, starting at the array offset `first`. */
typedef bool StoreFunction(MemberParser *member, size_t first, size_t count);

static bool store_elements(MemberParser *member, size_t first, size_t count) {
    ElementType type = member->field->rule->type;
    if (has_string_type(member)) {
        return report_invalid_element(member, type, first);
    }
    for (size_t i = 0; type != ELEMENT_NUMBER && i < count; i++) {
        if (!element_is_valid(type, member->numbers[i])) {
            return report_invalid_element(member, type, first + i);
        }
    }
    return array_writer_append(&member->writer, member->numbers, count) ||
           errors_set_out_of_memory(member->errors);
}

static bool store_names(MemberParser *member, size_t first, size_t count) {
    Array *array = &member->field->array;
    for (size_t i = first; i < first + count; i++) {
        Name name = {};
        RETURN_UNLESS(decode_item(member, i, &name));
        bool is_null = isnan(name.number);
        if (!is_null && !element_is_valid(ELEMENT_NAME, name.number)) {
            return report_invalid_element(member, ELEMENT_NAME, i);
        }
        array->integers[i] = is_null ? MDP_NONE : names_add(member->context, &array->names, name);
        if (!is_null && array->integers[i] == MDP_NONE) {
            return errors_set_out_of_memory(member->errors);
        }
    }
    return true;
}

/* NumPy converts every cell to a string if a table contains any string. */
static bool decode_table_cell(MemberParser *member, size_t index, Column column, Name *cell) {
    ElementType type = COLUMN_TYPES[column];
    RETURN_UNLESS(decode_item(member, index, cell));
    bool valid = true;
    if (cell->text && type == ELEMENT_NAME) {
        *cell = (member->document->is_legacy ? name_parse : name_parse_integer)(cell->text,
                                                                                cell->length);
    } else if (cell->text && type == ELEMENT_BOOLEAN) {
        bool done = false;
        valid = parse_cell_boolean(cell->text, &done);
        cell->number = done;
    } else if (cell->text) {
        valid = decimal_parse_fraction(cell->text, cell->length, &cell->number) ||
                decimal_parse(cell->text, cell->length, &cell->number) ||
                decimal_parse_non_finite(cell->text, cell->length, &cell->number);
    }
    return (valid && element_is_valid(type, cell->number)) ||
           report_invalid_element(member, type, index);
}

static bool store_rows(MemberParser *member, size_t first, size_t count) {
    size_t width = member->header.shape.size[1];
    Table *table = member->field->table;
    TableRow *row = &member->row;
    bool stored = true;
    table->fraction_read = (double)(first + count) / (double)member->count;
    for (size_t i = first; stored && i < first + count; i++) {
        Column column = get_positional_column(table->is_rewards, i % width, width);
        RETURN_UNLESS(column <= COLUMN_DONE); /* start_table has checked the width */
        row->columns |= COLUMN_BIT(column);
        row->line = (int32_t)min_size(i / width, INT32_MAX);
        Name cell = {};
        RETURN_UNLESS(decode_table_cell(member, i, column, &cell));
        if (COLUMN_TYPES[column] == ELEMENT_NAME) {
            stored = table_set_name(table, row, column, &cell);
        } else if (column == COLUMN_DONE) {
            row->done = cell.number != 0;
        } else {
            *table_row_get_number(row, column) = cell.number;
        }
        stored = stored && (i % width + 1 < width || table_add_row(table, row));
    }
    return stored || errors_set_out_of_memory(member->errors);
}

static json_t *create_json_value(const MemberParser *member, Name name) {
    if (name.text) {
        return json_stringn_nocheck(name.text, name.length);
    }
    if (member->header.kind == 'b') {
        return json_boolean(name.number != 0);
    }
    /* An integer that would be rounded becomes a string, so that it is rejected. */
    bool integer = member->header.kind != 'f';
    if (!isfinite(name.number) || (integer && !element_is_valid(ELEMENT_NAME, name.number))) {
        return json_sprintf("%g", name.number);
    }
    return integer ? json_integer((json_int_t)name.number) : json_real(name.number);
}

static bool store_json(MemberParser *member, size_t first, size_t count) {
    json_t **json = &member->field->json;
    for (size_t i = first; i < first + count; i++) {
        Name name = {};
        RETURN_UNLESS(decode_item(member, i, &name));
        json_t *value = create_json_value(member, name);
        if (!*json) {
            *json = value;
        } else if (json_array_append_new(*json, value) != 0) {
            return errors_set_out_of_memory(member->errors);
        }
    }
    return *json || errors_set_out_of_memory(member->errors);
}

static StoreFunction *start_table(MemberParser *member) {
    Shape shape = member->header.shape;
    bool is_rewards = member->field->rule->kind == FIELD_REWARDS;
    size_t width = shape.rank == 2 ? shape.size[1] : 0;
    if (is_rewards ? width < 2 || width > 4 : width < 3 || width > 6) {
        report_member_error(member, ERROR_SHAPE_MISMATCH,
                            is_rewards
                                ? "must be a table with the columns state, optionally action and "
                                  "next, and reward. The array that goes with P is R"
                                : "must have the columns state, action, next, probability, reward "
                                  "and, optionally, done");
        return nullptr;
    }
    Table *table = member->field->table = table_create(member->context, TABLE_NPZ, is_rewards);
    if (table) {
        table->is_untyped = has_string_type(member) && !member->document->is_legacy;
    }
    return table ? store_rows : nullptr;
}

/* Prepares the field. Returning nullptr without an error means allocation failure. */
static StoreFunction *start_field(MemberParser *member) {
    Field *field = member->field;
    Shape shape = member->header.shape;
    switch (field->rule->kind) {
    case FIELD_ARRAY:
        if (field->rule->layout == LAYOUT_STATE_SET && member->header.kind == 'b' &&
            !member->document->is_legacy) {
            field->rule = &TERMINAL_MASK_RULE;
        }
        RETURN_UNLESS(field_start_array(member->document, field, shape, &member->writer));
        return field->rule->type == ELEMENT_NAME ? store_names : store_elements;
    case FIELD_TRANSITIONS:
    case FIELD_REWARDS:
        return start_table(member);
    case FIELD_JSON:
        field->json = shape.rank > 0 ? json_array() : nullptr;
        return store_json;
    default:
        report_member_error(member, ERROR_INVALID_FIELD,
                            "cannot be an array. Send that form as JSON");
        return nullptr;
    }
}

static bool read_items(MemberParser *member, StoreFunction *store) {
    const NpyHeader *header = &member->header;
    size_t size = header->item_size;
    member->chunk = CHUNK_BYTES / (size < sizeof(double) ? sizeof(double) : size);
    member->chunk = member->count < member->chunk ? member->count + 1 : member->chunk;
    bool reordered = header->fortran_order && header->shape.rank > 1;
    SCOPED_ARENA arena = {.context = member->context};
    member->items = arena_allocate(&arena, member->chunk, size);
    member->numbers = ARENA_ARRAY(&arena, double, member->chunk);
    char *fortran = reordered ? arena_allocate(&arena, member->count, size) : nullptr;
    CHECK_ALLOCATION(member->errors, !arena.failed);
    bool valid = !reordered || read_bytes(member, fortran, member->count * size);
    for (size_t first = 0; valid && first < member->count; first += member->chunk) {
        size_t count = min_size(member->count - first, member->chunk);
        if (reordered) {
            npy_copy_in_c_order(header, fortran, first, count, member->items);
            valid = !mdp_should_stop(member->context, count) || errors_set_stopped(member->errors);
        } else {
            valid = read_bytes(member, member->items, count * size);
        }
        if (valid && !has_string_type(member)) {
            npy_decode_numbers(header, member->items, count, member->numbers);
        }
        valid = valid && store(member, first, count);
    }
    return valid;
}

/* Returns the field's storage if the items need no conversion, and otherwise nullptr. */
static void *find_direct_destination(const MemberParser *member) {
    const NpyHeader *header = &member->header;
    const Field *field = member->field;
    if (field->rule->kind != FIELD_ARRAY || field->array.row_start || header->big_endian ||
        (header->fortran_order && header->shape.rank > 1)) {
        return nullptr;
    }
    bool is_int32 = header->kind == 'i' && header->item_size == sizeof(int32_t);
    bool is_double = header->kind == 'f' && header->item_size == sizeof(double);
    ElementType type = field->rule->type;
    void *numbers = type == ELEMENT_NUMBER && is_double ? field->array.numbers : nullptr;
    return type == ELEMENT_INTEGER && is_int32 ? field->array.integers : numbers;
}

static bool read_member(MemberParser *member, uint64_t size) {
    RETURN_UNLESS(read_header(member, size));
    if (member->field->rule->kind == FIELD_JSON &&
        (member->count > MAX_OPTION_ELEMENTS || size > CHUNK_BYTES)) {
        member->field->json = json_string("a long array");
        return member->field->json || errors_set_out_of_memory(member->errors);
    }
    member->document->has_float16 |= member->header.kind == 'f' && member->header.item_size == 2;
    StoreFunction *store = start_field(member);
    if (!store) {
        return !errors_has_any(member->errors) && errors_set_out_of_memory(member->errors);
    }
    void *destination = find_direct_destination(member);
    bool valid = destination
                     ? read_bytes(member, destination, member->count * member->header.item_size)
                     : read_items(member, store);
    return valid && (member_verify_checksum(&member->file) ||
                     report_member_error(member, ERROR_MALFORMED_BODY, "is damaged"));
}

static bool open_member(const Archive *archive, const zip_stat_t *entry, Document *document,
                        ErrorList *errors) {
    size_t length = strlen(entry->name);
    length -= length > 4 && strcmp(entry->name + length - 4, ".npy") == 0 ? 4 : 0;
    MemberParser member = {document->context, errors, document,
                           .string.context = document->context};
    member.field = document_add_field(document, entry->name, length, errors);
    RETURN_UNLESS(member.field);
    if (!member_open(document->context, archive, entry, &member.file)) {
        return report_member_error(
            &member, ERROR_MALFORMED_BODY,
            short_string_format("cannot be opened: %s", zip_strerror(archive->zip)).text);
    }
    bool valid = read_member(&member, entry->size);
    zip_fclose(member.file.file);
    array_writer_finish(&member.writer);
    if (member.field->table) {
        table_finish(member.field->table);
    }
    buffer_free(&member.string);
    return valid;
}

static bool is_scipy_archive(const Archive *archive) {
    return zip_name_locate(archive->zip, "format.npy", 0) >= 0 &&
           zip_name_locate(archive->zip, "shape.npy", 0) >= 0 &&
           zip_name_locate(archive->zip, "data.npy", 0) >= 0;
}

static bool read_archive(const Archive *archive, size_t max_body, Document *document,
                         ErrorList *errors) {
    zip_stat_t entries[MAX_MEMBER_COUNT];
    zip_uint64_t count = (zip_uint64_t)zip_get_num_entries(archive->zip, 0);
    if (is_scipy_archive(archive)) {
        return errors_add(
            errors, ERROR_MALFORMED_BODY, (ErrorLocation){},
            "The body is one sparse matrix from scipy.sparse.save_npz, which has no rewards and "
            "does not say which state and action each row is. With P as a pairs-by-states CSR "
            "matrix, write numpy.savez(file, pair_state=s, pair_action=a, R=R, P_indptr=P.indptr, "
            "P_indices=P.indices, P_data=P.data).");
    }
    size_t remaining_bytes = max_body > 0 ? max_body : SIZE_MAX;
    for (zip_uint64_t i = 0; i < count; i++) {
        if (count > MAX_MEMBER_COUNT || zip_stat_index(archive->zip, i, 0, &entries[i]) != 0) {
            return errors_add(errors, ERROR_MALFORMED_BODY, (ErrorLocation){},
                              "The npz body must hold one array for each field, %d at most.",
                              MAX_MEMBER_COUNT);
        }
        if (entries[i].size > remaining_bytes) {
            return errors_add(
                errors, ERROR_TOO_LARGE, (ErrorLocation){},
                "The npz body inflates to more than %zu bytes, the limit set by --max-body.",
                max_body);
        }
        remaining_bytes -= entries[i].size;
    }
    bool valid = true;
    for (zip_uint64_t i = 0; valid && i < count; i++) {
        valid = open_member(archive, &entries[i], document, errors);
    }
    return valid;
}

bool npz_read_document(const char *bytes, size_t length, size_t max_body, Document *document,
                       ErrorList *errors) {
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t *source = zip_source_buffer_create(bytes, length, 0, &error);
    zip_t *archive = source ? zip_open_from_source(source, ZIP_RDONLY, &error) : nullptr;
    bool valid = archive ? read_archive(&(Archive){archive, source, bytes, length}, max_body,
                                        document, errors)
                         : errors_add(errors, ERROR_MALFORMED_BODY, (ErrorLocation){},
                                      "The body is not an npz file (%s). Write it with "
                                      "numpy.savez, and send it with curl's --data-binary.",
                                      zip_error_strerror(&error));
    if (archive) {
        zip_discard(archive);
    } else {
        zip_source_free(source);
    }
    zip_error_fini(&error);
    return valid;
}
