/* Converts a period of a template or a stored model back to mdp_model_data, for overrides. */
#include "api/model/forms/reader.h"

static bool allocate_data(const mdp_context *context, const mdp_model *built, const mdp_rows *rows,
                          mdp_model_data *data) {
    size_t pairs = (size_t)built->first_pair[built->states];
    size_t states = (size_t)built->states;
    size_t entries = (size_t)rows->start[rows->count];
    return RESIZE(context, data->pair_state, pairs) && RESIZE(context, data->pair_action, pairs) &&
           RESIZE(context, data->pair_row, pairs) && RESIZE(context, data->terminal, states) &&
           RESIZE(context, data->row_start, (size_t)rows->count + 1) &&
           RESIZE(context, data->next, entries) && RESIZE(context, data->probability, entries) &&
           (built->outcome_reward ? RESIZE(context, data->outcome_reward, entries) &&
                                        RESIZE(context, data->outcome_done, entries)
                                  : RESIZE(context, data->reward, pairs) &&
                                        RESIZE(context, data->done, (size_t)rows->count)) &&
           (!built->terminal_value || RESIZE(context, data->terminal_value, states));
}

/* The last entry of a row that can end the episode leads to the hidden absorbing state. */
static void copy_done_probabilities(const mdp_model *built, mdp_model_data *data) {
    for (int32_t row = 0; row < data->rows; row++) {
        int32_t last = data->row_start[row + 1] - 1;
        data->done[row] = 0;
        if (data->next[last] == built->states) {
            data->done[row] = data->probability[last];
            data->probability[last] = 0;
            data->next[last] = 0;
        }
    }
}

/* The successor of an outcome that ends the episode is arbitrary, so it is set to its own state. */
static void copy_outcomes(const mdp_model *built, mdp_model_data *data) {
    for (int32_t state = 0; state < built->size; state++) {
        int32_t end = data->row_start[built->first_pair[state + 1]];
        for (int32_t entry = data->row_start[built->first_pair[state]]; entry < end; entry++) {
            data->outcome_reward[entry] = built->sense * built->outcome_reward[entry];
            data->outcome_done[entry] = data->next[entry] == built->states;
            if (data->outcome_done[entry]) {
                data->next[entry] = state < built->states ? state : 0;
            }
        }
    }
}

static void copy_rows(const mdp_model *built, const mdp_rows *rows, mdp_model_data *data) {
    size_t entries = (size_t)rows->start[rows->count];
    data->rows = rows->count;
    memcpy(data->row_start, rows->start, ((size_t)rows->count + 1) * sizeof *rows->start);
    memcpy(data->next, rows->next, entries * sizeof *rows->next);
    memcpy(data->probability, rows->probability, entries * sizeof *rows->probability);
    if (built->outcome_reward) {
        copy_outcomes(built, data);
    } else {
        copy_done_probabilities(built, data);
    }
}

static void copy_state(const mdp_model *built, int32_t state, mdp_model_data *data) {
    const int32_t *first = &built->first_pair[state];
    data->terminal[state] =
        built->action[first[0]] == MDP_NONE && !has_only_infinite_rewards(built, state);
    if (data->terminal_value) {
        data->terminal_value[state] = built->sense * built->terminal_value[state];
    }
    for (int32_t pair = first[0]; pair < first[1] && !data->terminal[state]; pair++) {
        int32_t copy = data->pairs++;
        data->pair_state[copy] = state;
        data->pair_action[copy] = built->action[pair] == MDP_NONE ? 0 : built->action[pair];
        data->pair_row[copy] = data->outcome_reward ? pair : built->row[pair];
        if (data->reward) {
            data->reward[copy] = built->sense * built->reward[pair];
        }
    }
}

static bool fill_model_data(ModelReader *reader) {
    const mdp_model *built = reader->built;
    const mdp_rows *rows = built->outcome_reward ? &built->outcomes : &built->rows;
    mdp_model_data *data = &reader->data;
    *data = (mdp_model_data){.minimize = built->sense < 0};
    CHECK_ALLOCATION(reader->errors, allocate_data(reader->context, built, rows, data));
    copy_rows(built, rows, data);
    for (int32_t state = 0; state < built->states; state++) {
        copy_state(built, state, data);
    }
    return true;
}

/* The model was valid, so the only possible error is that `available` removes all of a state's
 * actions. */
static OwnedLocation locate_error(const ModelReader *reader, const mdp_fault *fault) {
    ShortString pointer =
        document_format_pointer(find_field_owner(reader, "available"), "available");
    return (OwnedLocation){.pointer =
                               pointer_append_indices(pointer, &(size_t){(size_t)fault->state}, 1)};
}

const ExplicitForm PREBUILT_FORM = {FORM_STORED, fill_model_data, locate_error};
