/* The sparse form: one entry per available pair, and P in CSR. The arrays move to the builder
 * without a copy. */
#include "api/model/forms/reader.h"

#include <stdcountof.h>

/* An index that exceeds the pair count by more than MAX_UNUSED_INDICES is rejected as a likely
 * mistake, since every state costs memory and response size. */
constexpr int MAX_UNUSED_INDICES = 1 << 20;

typedef struct {
    int32_t low, high;
} Range;

static Range extend_range(Range range, int32_t index) {
    return (Range){index < range.low ? index : range.low, index > range.high ? index : range.high};
}

static Range compute_range(const Field *field) {
    Range range = {INT32_MAX, -1};
    size_t count = field && field->array.integers ? field->array.count : 0;
    for (size_t i = 0; i < count; i++) {
        range = extend_range(range, field->array.integers[i]);
    }
    return range;
}

static bool check_length(const ModelReader *reader, const char *name, size_t count,
                         const char *what) {
    const Field *field = document_find_field(reader->document, name);
    return !field ||
           field_check_shape(reader->document, field, (Shape){1, {count}}, what, reader->errors);
}

static ShortString format_element_pointer(const ModelReader *reader, const char *name,
                                          size_t element) {
    return field_format_pointer(reader->document, document_find_field(reader->document, name),
                                element);
}

static bool check_required_fields(ModelReader *reader) {
    static const char *const REQUIRED[] = {"pair_state", "pair_action", "P_indptr", "P_indices",
                                           "P_data"};
    for (size_t i = 0; i < countof(REQUIRED); i++) {
        if (!document_find_field(reader->document, REQUIRED[i])) {
            STAGE_ERROR(reader, REQUIRED[i], ERROR_MISSING_FIELD,
                        "%s is missing. Sparse pairs need pair_state, pair_action, R, P_indptr, "
                        "P_indices and P_data.",
                        REQUIRED[i]);
        }
    }
    find_reward_array(reader);
    return !errors_has_any(reader->errors);
}

static bool check_lengths(const ModelReader *reader, size_t pairs) {
    const char *each = "one for each pair, as in pair_state";
    /* Without pairs, only `states` and `actions` can determine the model's size. */
    bool sized = pairs > 0 || (reader->model->states.count > 0 && reader->model->actions.count > 0);
    RETURN_UNLESS(
        check_length(reader, "pair_state", sized ? pairs : 1, "one for each pair") &&
        check_length(reader, "pair_action", pairs, each) &&
        check_length(reader, "R", pairs, each) &&
        check_length(reader, "pair_done_probability", pairs, each) &&
        check_length(reader, "P_indptr", pairs + 1, "where each pair's row starts, then the end"));
    const int32_t *starts = document_find_field(reader->document, "P_indptr")->array.integers;
    if (starts[0] != 0 || starts[pairs] < 0) {
        ShortString pointer =
            format_element_pointer(reader, "P_indptr", starts[0] != 0 ? 0 : pairs);
        return REPORT_AT(
            reader->errors, ERROR_SHAPE_MISMATCH, pointer.text,
            "P_indptr runs from %d to %d, but must rise from 0, whatever index_base is.", starts[0],
            starts[pairs]);
    }
    const char *entries = "as many as the last number of P_indptr";
    return check_length(reader, "P_indices", (size_t)starts[pairs], entries) &&
           check_length(reader, "P_data", (size_t)starts[pairs], entries) &&
           (pairs < INT32_MAX || errors_set_out_of_memory(reader->errors));
}

static size_t compute_index_limit(const ModelReader *reader) {
    const Field *terminal = find_stage_field(reader, "terminal_states");
    size_t count = document_find_field(reader->document, "pair_state")->array.count +
                   MAX_UNUSED_INDICES + (terminal ? terminal->array.count : 0);
    return count < INT32_MAX - 1 ? count : INT32_MAX - 1;
}

static bool report_invalid_index(const ModelReader *reader, const Field *field, int32_t index,
                                 const Names *names, const char *plural) {
    size_t element = 0;
    while (field->array.integers[element] != index) {
        element++;
    }
    ShortString pointer = format_element_pointer(reader, field->name, element);
    ErrorLocation location = {.pointer = pointer.text};
    int base = reader->model->index_base;
    if (index < base) {
        return errors_add(reader->errors, ERROR_INVALID_FIELD, location,
                          "%s is %d, but positions count from index_base, which is %d.",
                          pointer.text, index, base);
    }
    if (names->count > 0) {
        return errors_add(reader->errors, ERROR_SHAPE_MISMATCH, location,
                          "%s is %d, but there are %d %s, at positions %d to %d. Check index_base "
                          "and the list of %s.",
                          pointer.text, index, names->count, plural, base, names->count - 1 + base,
                          plural);
    }
    return errors_add(reader->errors, ERROR_INVALID_FIELD, location,
                      "%s is %d, which would make far more %s than there are pairs. It is a "
                      "position, not a name: number them without gaps, and name them in `%s`.",
                      pointer.text, index, plural, plural);
}

/* Validates a field's indices, makes them zero-based, and raises *count to cover them. */
static bool read_indices(const ModelReader *reader, const char *name, const Names *names,
                         const char *plural, size_t *count) {
    Field *field = document_find_field(reader->document, name);
    int base = reader->model->index_base;
    Range range = compute_range(field);
    size_t limit = names->count > 0 ? (size_t)names->count : compute_index_limit(reader);
    if (range.low < base) {
        return report_invalid_index(reader, field, range.low, names, plural);
    }
    if (field->array.count > 0 && (size_t)(range.high - base) >= limit) {
        return report_invalid_index(reader, field, range.high, names, plural);
    }
    for (size_t i = 0; base != 0 && i < field->array.count; i++) {
        field->array.integers[i] -= base;
    }
    /* A later stage may be the first to use the last action. */
    for (int32_t stage = 1; names->count == 0 && stage < reader->model->model_count; stage++) {
        int32_t high = compute_range(document_find_field(&reader->stages[stage], name)).high;
        range = high >= base && (size_t)(high - base) < limit ? extend_range(range, high) : range;
    }
    if (range.high >= base && (size_t)(range.high - base) >= *count) {
        *count = (size_t)(range.high - base) + 1;
    }
    return true;
}

static bool fill_model_data(ModelReader *reader) {
    const Document *document = reader->document;
    ApiModel *model = reader->model;
    RETURN_UNLESS(check_required_fields(reader));
    size_t pairs = document_find_field(document, "pair_state")->array.count;
    size_t states = 0;
    size_t actions = 0;
    RETURN_UNLESS(check_lengths(reader, pairs) &&
                  read_indices(reader, "pair_state", &model->states, "states", &states) &&
                  read_indices(reader, "P_indices", &model->states, "states", &states) &&
                  read_indices(reader, "pair_action", &model->actions, "actions", &actions));
    set_default_names(reader, &model->states, states);
    set_default_names(reader, &model->actions, actions);
    reader->data = (mdp_model_data){
        .pairs = (int32_t)pairs,
        .rows = (int32_t)pairs,
        .pair_state = take_integers(document_find_field(document, "pair_state")),
        .pair_action = take_integers(document_find_field(document, "pair_action")),
        .reward = take_numbers(document_find_field(document, "R")),
        .done = take_numbers(document_find_field(document, "pair_done_probability")),
        .row_start = take_integers(document_find_field(document, "P_indptr")),
        .next = take_integers(document_find_field(document, "P_indices")),
        .probability = take_numbers(document_find_field(document, "P_data")),
    };
    return true;
}

static OwnedLocation locate_error(const ModelReader *reader, const mdp_fault *fault) {
    static const char *const FIELDS[][2] = {
        {"probability", "P_data"},         {"reward", "R"},
        {"done", "pair_done_probability"}, {"row_start", "P_indptr"},
        {"pair_action", "pair_action"},
    };
    if (fault->entry == MDP_NONE && fault->pair != MDP_NONE) {
        return (OwnedLocation){.pointer =
                                   format_element_pointer(reader, "P_indptr", (size_t)fault->pair)};
    }
    for (size_t i = 0; fault->field && i < countof(FIELDS); i++) {
        if (strcmp(fault->field, FIELDS[i][0]) == 0) {
            return (OwnedLocation){
                .pointer = format_element_pointer(reader, FIELDS[i][1], (size_t)fault->entry)};
        }
    }
    return (OwnedLocation){.pointer = document_format_pointer(reader->document, "pair_state")};
}

const ExplicitForm PAIRS_FORM = {FORM_PAIRS, fill_model_data, locate_error};
