#include "api/result/stored_index.h"

#include "api/document/expansion.h"

/* The stored states that may match `at`. */
typedef struct {
    Names names;
    Buffer rows;   /* int32_t[names.count] */
    Buffer record; /* scratch */
} Candidates;

static bool add_candidate(StoredReader *reader, int32_t row, Candidates *candidates) {
    Buffer *record = &candidates->record;
    record->length = 0;
    if (!stored_append_record(reader, row, record)) {
        return false;
    }
    Name name;
    cursor_read_name(&(ByteCursor){record->data, record->data + record->length, false}, &name);
    int32_t count = candidates->names.count;
    int32_t index = names_add(record->context, &candidates->names, name);
    buffer_append(&candidates->rows, (const char *)&row, index == count ? sizeof row : 0);
    return (index != MDP_NONE && !candidates->rows.failed) ||
           errors_set_out_of_memory(reader->errors);
}

/* Adds every state on the probe sequence of `name`. */
static bool probe_slots(StoredReader *reader, Name name, Candidates *candidates) {
    const StoredHeader *header = &reader->header;
    uint64_t slots = header->offsets_start + ((uint64_t)header->row_count + 1) * sizeof(uint64_t);
    uint64_t first = stored_get_first_slot(header, name);
    int32_t row = 0;
    for (uint64_t i = 0; i < header->slot_count && row != MDP_NONE; i++) {
        uint64_t start = slots + (first + i) % header->slot_count * sizeof row;
        if (!stored_read_range(reader, start, sizeof row, &row) ||
            (row != MDP_NONE && !add_candidate(reader, row, candidates))) {
            return false;
        }
    }
    return true;
}

static void free_candidates(Candidates *candidates) {
    names_free(&candidates->names);
    buffer_free(&candidates->rows);
    buffer_free(&candidates->record);
}

/* If a name is missing, all states become candidates, so that the error can suggest the nearest. */
static bool collect_candidates(StoredReader *reader, const Names *requested,
                               Candidates *candidates) {
    bool is_found = true;
    for (int32_t i = 0; is_found && i < requested->count; i++) {
        if (!probe_slots(reader, names_get(requested, i), candidates)) {
            return false;
        }
        is_found = names_find(&candidates->names, names_get(requested, i)) != MDP_NONE;
    }
    if (is_found) {
        return true;
    }
    free_candidates(candidates);
    bool is_read = stored_read_prefix(reader, SIZE_MAX);
    for (int32_t row = 0; is_read && row < reader->header.row_count; row++) {
        is_read = add_candidate(reader, row, candidates);
    }
    return is_read;
}

/* Whether [2, 3] is one name or two depends on the states, so add those that determine it. */
static bool add_composite_candidates(StoredReader *reader, const Field *at,
                                     Candidates *candidates) {
    if (reader->header.composite_row == MDP_NONE) {
        return true;
    }
    SCOPED_BUFFER buffer = {.context = &UNBUDGETED_CONTEXT};
    Name whole;
    return add_candidate(reader, reader->header.composite_row, candidates) &&
           (!name_parse_composite(at->option_text, strlen(at->option_text), &buffer, &whole) ||
            probe_slots(reader, whole, candidates));
}

static int32_t *find_named_states(StoredReader *reader, const Names *states, const Document *query,
                                  Candidates *candidates, size_t *count) {
    Field *at = document_find_field(query, "at");
    bool is_implicit = reader->header.first_state != MDP_NONE;
    const Names *names = is_implicit ? states : &candidates->names;
    if (!add_composite_candidates(reader, at, candidates) ||
        !document_expand_field(query, at, names, names, reader->errors) ||
        !(is_implicit || collect_candidates(reader, &at->array.names, candidates))) {
        return nullptr;
    }
    *count = at->array.count;
    return document_get_indices(query, "at", (Shape){1, {*count}}, "[state]", names, "state",
                                reader->errors);
}

/* Returns an index into the candidates, or MDP_NONE on error. */
static int32_t find_object(StoredReader *reader, const ObjectNames *objects, json_t *json,
                           const char *pointer, Candidates *candidates) {
    ObjectIndices object;
    if (!object_parse(objects, json, "state", pointer, &object, reader->errors)) {
        return MDP_NONE;
    }
    ObjectKey key;
    Name name = object_pack_key(objects, &object, &key);
    if (!probe_slots(reader, name, candidates)) {
        return MDP_NONE;
    }
    int32_t index = names_find_exact(&candidates->names, name);
    if (index == MDP_NONE) {
        object_report_absent(objects, &object,
                             "the program's require() or the job's at excludes it", pointer,
                             reader->errors);
    }
    return index;
}

static int32_t *find_objects(StoredReader *reader, const ObjectNames *objects,
                             const Document *query, Candidates *candidates, size_t *count) {
    const Field *at = document_find_field(query, "at");
    *count = field_count_objects(at);
    int32_t *indices = mdp_allocate(query->context, *count, sizeof *indices);
    if (!indices) {
        errors_set_out_of_memory(reader->errors);
    }
    for (size_t i = 0; indices && i < *count; i++) {
        ShortString pointer;
        json_t *json = field_get_object(query, at, i, &pointer);
        indices[i] = find_object(reader, objects, json, pointer.text, candidates);
        if (indices[i] == MDP_NONE) {
            mdp_free(indices);
            return nullptr;
        }
    }
    return indices;
}

int32_t *stored_find_rows(StoredReader *reader, const Names *states, const Document *query,
                          size_t *count) {
    [[gnu::cleanup(free_candidates)]] Candidates candidates = {.rows.context = query->context,
                                                               .record.context = query->context};
    const ObjectNames *objects = names_get_objects(states);
    int32_t *rows = objects ? find_objects(reader, objects, query, &candidates, count)
                            : find_named_states(reader, states, query, &candidates, count);
    for (size_t i = 0; rows && candidates.rows.data && i < *count; i++) {
        rows[i] = ((const int32_t *)candidates.rows.data)[rows[i]];
    }
    return rows;
}
