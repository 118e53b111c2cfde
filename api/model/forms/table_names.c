#include "api/model/forms/table_names.h"

#include "api/document/normalization.h"
#include "api/model/forms/name_ambiguity.h"
#include "api/model/forms/table_locations.h"

#include <math.h>
#include <stdlib.h>

Table *find_table(const Document *document) {
    const Field *field = document_find_field(document, "transitions");
    field = field ? field : document_find_field(document, "gymnasium");
    return field ? field->table : nullptr;
}

static int compare_numbers(const void *first, const void *second) {
    double left = *(const double *)first;
    double right = *(const double *)second;
    return (left > right) - (left < right);
}

/* Replaces consecutive integers, the common case, with a range. */
static bool make_consecutive(Names *names) {
    double low = INFINITY;
    double high = -INFINITY;
    for (int32_t i = 0; i < names->count; i++) {
        Name name = names_get(names, i);
        if (name.text || !element_is_valid(ELEMENT_INTEGER, name.number)) {
            return false;
        }
        low = name.number < low ? name.number : low;
        high = name.number > high ? name.number : high;
    }
    int32_t count = names->count;
    if (high - low + 1 == count) {
        names_free(names);
        *names = (Names){.count = count, .first = (int32_t)low};
    }
    return !names->listed;
}

static bool add_name(const ModelReader *reader, Names *names, Name name, size_t index) {
    return names_add(reader->context, names, name) != MDP_NONE
               ? poll_cancellation(reader, index)
               : errors_set_out_of_memory(reader->errors);
}

static bool sort_if_numeric(const ModelReader *reader, Names *names) {
    size_t count = (size_t)names->count;
    double *numbers = mdp_allocate(reader->context, count, sizeof *numbers);
    CHECK_ALLOCATION(reader->errors, numbers);
    bool numeric = true;
    for (int32_t i = 0; numeric && i < names->count; i++) {
        numeric = !names_get(names, i).text;
        numbers[i] = names_get(names, i).number;
    }
    bool stored = true;
    if (numeric) {
        qsort(numbers, count, sizeof *numbers, compare_numbers);
        names_free(names);
        for (size_t i = 0; stored && i < count; i++) {
            stored = add_name(reader, names, (Name){.number = numbers[i]}, i);
        }
    }
    mdp_free(numbers);
    return stored;
}

bool sort_numeric_names(const ModelReader *reader, Names *names) {
    return make_consecutive(names) || sort_if_numeric(reader, names);
}

/* Takes the union over all stages, since a stage may omit an action. */
static bool gather_names(const ModelReader *reader, bool is_state, Names *names) {
    for (int32_t stage = 0; stage < reader->model->model_count; stage++) {
        Table *table = find_table(&reader->stages[stage]);
        NameColumn column =
            table ? name_column_create(reader->document, table, is_state) : (NameColumn){};
        for (int32_t i = 0; table && i < column.names->count; i++) {
            RETURN_UNLESS(add_name(reader, names, name_column_interpret(&column, i), (size_t)i));
        }
    }
    return sort_numeric_names(reader, names);
}

/* Gymnasium keys are indices, so `states` and `actions` may assign other names to them. */
static bool use_keys_as_indices(const Table *table, const Names *table_names, const Names *names,
                                int32_t *indices) {
    const Names defaults = {.count = names->count};
    bool usable = table->source == TABLE_GYMNASIUM;
    for (int32_t i = 0; usable && i < table_names->count; i++) {
        usable = names_find(&defaults, names_get(table_names, i)) != MDP_NONE;
    }
    for (int32_t i = 0; usable && i < table_names->count; i++) {
        indices[i] = names_find(&defaults, names_get(table_names, i));
    }
    return usable;
}

/* The table's names are normalized, but those that the request lists are kept as they were given.
 */
static bool match_unnormalized_names(const ModelReader *reader, const NameColumn *column,
                                     const Names *names, int32_t *indices) {
    [[gnu::cleanup(names_free)]] Names normalized = {};
    size_t count = (size_t)names->count;
    int32_t *forward = mdp_allocate(reader->context, 2 * count, sizeof *forward);
    CHECK_ALLOCATION(reader->errors, forward);
    int32_t *backward = forward + count;
    bool valid =
        names_normalize(reader->context, names, false, &normalized, forward, reader->errors);
    for (int32_t i = names->count; valid && i-- > 0;) {
        backward[forward[i]] = i;
    }
    for (int32_t i = 0; valid && i < column->names->count; i++) {
        int32_t found =
            indices[i] == MDP_NONE ? name_column_find(column, i, &normalized) : MDP_NONE;
        indices[i] = found == MDP_NONE ? indices[i] : backward[found];
    }
    mdp_free(forward);
    return valid;
}

static bool find_indices(const ModelReader *reader, const NameColumn *column, const Names *names,
                         int32_t *indices) {
    bool has_unknown = false;
    for (int32_t i = 0; i < column->names->count; i++) {
        RETURN_UNLESS(poll_cancellation(reader, (size_t)i));
        indices[i] = name_column_find(column, i, names);
        has_unknown |= indices[i] == MDP_NONE;
    }
    if (!has_unknown || use_keys_as_indices(column->table, column->names, names, indices)) {
        return true;
    }
    RETURN_UNLESS(!names_need_normalization(names) ||
                  match_unnormalized_names(reader, column, names, indices));
    for (int32_t i = 0; i < column->names->count; i++) {
        if (indices[i] == MDP_NONE) {
            bool is_shown = reader->errors->count < MDP_MAX_FAULTS;
            OwnedLocation location =
                is_shown ? locate_table_name(reader, column->table, column->is_state, i)
                         : (OwnedLocation){};
            names_report_unknown(names, name_column_interpret(column, i),
                                 column->is_state ? "state" : "action", convert_location(&location),
                                 reader->errors);
        }
    }
    return !errors_has_any(reader->errors);
}

/* Moves the names of a single table that has only string names, avoiding a copy. */
static bool take_table_names(const ModelReader *reader, const NameColumn *column, Names *names,
                             int32_t *indices) {
    bool usable = reader->model->model_count == 1 && column->table->source != TABLE_GYMNASIUM;
    for (int32_t i = 0; usable && i < column->names->count; i++) {
        usable = name_column_interpret(column, i).text != nullptr;
        indices[i] = i;
    }
    if (usable) {
        *names = *column->names;
        column->names->listed = nullptr;
    }
    return usable;
}

static bool map_names(ModelReader *reader, Table *table, bool is_state, int32_t **indices) {
    Names *names = is_state ? &reader->model->states : &reader->model->actions;
    NameColumn column = name_column_create(reader->document, table, is_state);
    bool is_listed = find_stage_field(reader, is_state ? "states" : "actions") != nullptr;
    RETURN_UNLESS(reader->document->is_legacy || table->source == TABLE_GYMNASIUM ||
                  check_name_ambiguity(reader, &column, is_listed ? names : nullptr));
    CHECK_ALLOCATION(reader->errors,
                     RESIZE(reader->context, *indices, (size_t)column.names->count));
    if (names->count == 0 && take_table_names(reader, &column, names, *indices)) {
        return true;
    }
    return (names->count > 0 || gather_names(reader, is_state, names)) &&
           find_indices(reader, &column, names, *indices);
}

bool map_table_names(ModelReader *reader, Table *table) {
    return map_names(reader, table, true, &table->state_indices) &&
           map_names(reader, table, false, &table->action_indices);
}
