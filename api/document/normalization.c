#include "api/document/normalization.h"

constexpr int32_t NAMES_BETWEEN_POLLS = 1024;
constexpr size_t WORK_PER_NAME = 16;

bool names_need_normalization(const Names *names) {
    for (int32_t i = 0; names->listed && i < names->count; i++) {
        Name name = names_get(names, i);
        if (name.text && utf8_needs_normalization(name.text, name.length)) {
            return true;
        }
    }
    return false;
}

/* The result may point into `buffer`. A name of only whitespace stays as it is. */
static Name normalize_name(Name name, bool is_untyped, Buffer *buffer) {
    if (!name.text || name_is_composite(name) ||
        !utf8_needs_normalization(name.text, name.length)) {
        return name;
    }
    buffer->length = 0;
    utf8_normalize(buffer, name.text, name.length);
    if (buffer->length == 0) {
        return name;
    }
    return is_untyped ? name_parse_integer(buffer->data, buffer->length)
                      : (Name){buffer->data, buffer->length, 0};
}

bool names_normalize(const mdp_context *context, const Names *names, bool is_untyped,
                     Names *normalized, int32_t *indices, ErrorList *errors) {
    Buffer buffer = {.context = context};
    bool valid = true;
    for (int32_t i = 0; valid && i < names->count; i++) {
        indices[i] = names_add(context, normalized,
                               normalize_name(names_get(names, i), is_untyped, &buffer));
        if (indices[i] == MDP_NONE || buffer.failed) {
            valid = errors_set_out_of_memory(errors);
        } else if ((i + 1) % NAMES_BETWEEN_POLLS == 0 &&
                   mdp_should_stop(context, NAMES_BETWEEN_POLLS * WORK_PER_NAME)) {
            valid = errors_set_stopped(errors);
        }
    }
    buffer_free(&buffer);
    return valid;
}

static bool normalize_role(Table *table, bool is_state, ErrorList *errors) {
    Names *names = is_state ? &table->states : &table->actions;
    if (!names_need_normalization(names)) {
        return true;
    }
    Names normalized = {};
    int32_t *indices = mdp_allocate(table->context, (size_t)names->count, sizeof *indices);
    bool valid = indices ? names_normalize(table->context, names, table->is_untyped, &normalized,
                                           indices, errors)
                         : errors_set_out_of_memory(errors);
    for (size_t run = 0; valid && run < table->run_count; run++) {
        int32_t *index = is_state ? &table->runs[run].state : &table->runs[run].action;
        *index = indices[*index];
    }
    for (size_t row = 0; valid && is_state && row < table->count; row++) {
        table->next[row] = indices[table->next[row]];
    }
    names_free(names);
    *names = normalized;
    mdp_free(indices);
    return valid;
}

bool table_normalize_names(Table *table, ErrorList *errors) {
    return normalize_role(table, true, errors) && normalize_role(table, false, errors);
}
