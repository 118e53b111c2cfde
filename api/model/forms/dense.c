/* The dense form: P as a full array in one of three axis orders, parsed into sparse storage. */
#include "api/model/forms/by_action.h"

#include <ctype.h>
#include <stdcountof.h>

typedef struct Axes {
    const char *name;
    int state, action, next; /* axis indices */
} Axes;

static const Axes ORDERS[] = {
    {"action,state,next", 1, 0, 2},
    {"state,next,action", 0, 2, 1},
    {"state,action,next", 0, 1, 2},
};
static const Axes *const MATLAB_ORDER = &ORDERS[1];

static const char CHOICES[] =
    "\"action,state,next\" (pymdptoolbox, or a list of one matrix for each action), "
    "\"state,next,action\" (a MATLAB or R array) or \"state,action,next\" (QuantEcon)";

static bool matches_axes_name(const char *text, const char *name) {
    for (; *text; text++) {
        if (*text != ' ' && tolower((unsigned char)*text) != *name++) {
            return false;
        }
    }
    return *name == '\0';
}

static bool read_axes(ModelReader *reader) {
    const Document *document = find_field_owner(reader, "axes");
    const char *text = nullptr;
    reader->axes = nullptr;
    RETURN_UNLESS(document_get_string(document, "axes", &text, reader->errors));
    for (size_t i = 0; text && i < countof(ORDERS); i++) {
        reader->axes = matches_axes_name(text, ORDERS[i].name) ? &ORDERS[i] : reader->axes;
    }
    if (document_find_field(reader->document, "P")->members) {
        reader->axes = ORDERS;
        return !text || matches_axes_name(text, ORDERS->name) ||
               FIELD_ERROR(reader, "axes", ERROR_INVALID_FIELD,
                           "axes is \"%.60s\", but each member of a P keyed by action is "
                           "[state][next]. Leave axes out.",
                           text);
    }
    return !text || reader->axes ||
           FIELD_ERROR(reader, "axes", ERROR_INVALID_FIELD, "axes is \"%.60s\", but must be %s.",
                       text, CHOICES);
}

static bool report_shape_error(const ModelReader *reader, Shape shape, const char *expected) {
    STAGE_ERROR(reader, "P", ERROR_SHAPE_MISMATCH,
                "P is %s, but must be %s, with as many next states as states.",
                shape_format(shape).text, expected);
    return false;
}

static bool choose_axes(ModelReader *reader, Shape shape) {
    const size_t *size = shape.size;
    if (reader->axes) {
        return size[reader->axes->state] == size[reader->axes->next] ||
               report_shape_error(reader, shape,
                                  short_string_format("by %s", reader->axes->name).text);
    }
    if (size[0] == size[1] && size[1] == size[2] && size[0] > 1) {
        STAGE_ERROR(reader, "axes", ERROR_AMBIGUOUS_AXES,
                    "P is %s: with as many actions as states, its shape does not tell the order of "
                    "its axes. Add axes: %s.",
                    shape_format(shape).text, CHOICES);
        return false;
    }
    for (size_t i = 0; !reader->axes && i < countof(ORDERS); i++) {
        reader->axes = size[ORDERS[i].state] == size[ORDERS[i].next] ? &ORDERS[i] : nullptr;
    }
    return reader->axes ||
           report_shape_error(reader, shape,
                              "[action][state][next], or another order that axes allows");
}

/* With fewer than three axes, P has one action or, as Octave collapses it, one state. */
static bool read_shape(ModelReader *reader, const Array *transitions, size_t *states,
                       size_t *actions) {
    Shape shape = transitions->shape;
    RETURN_UNLESS(read_axes(reader));
    if (transitions->count == 0 || (shape.rank == 2 && shape.size[0] != shape.size[1])) {
        return report_shape_error(reader, shape,
                                  "[action][state][next], or [state][next] for one action");
    }
    if (shape.rank < 3) {
        *states = shape.rank == 2 ? shape.size[0] : 1;
        *actions = shape.rank == 2 ? 1 : shape.size[0];
        const Axes *default_axes = *actions > 1 ? MATLAB_ORDER : ORDERS;
        reader->axes = reader->axes ? reader->axes : default_axes;
    } else if (choose_axes(reader, shape)) {
        *states = shape.size[reader->axes->state];
        *actions = shape.size[reader->axes->action];
    } else {
        return false;
    }
    return *states * *actions < INT32_MAX / 2 || errors_set_out_of_memory(reader->errors);
}

static bool resolve_dense_names(ModelReader *reader, Names *names, size_t count,
                                const char *field) {
    set_default_names(reader, names, count);
    names->base_unstated |=
        names->by_default && reader->axes == MATLAB_ORDER && !reader->has_index_base;
    if ((size_t)names->count == count) {
        return true;
    }
    const Document *owner = find_field_owner(reader, field);
    bool listed = document_find_field(owner, field) != nullptr;
    return document_report_error(
        listed ? owner : reader->document, listed ? field : "P", reader->errors,
        ERROR_SHAPE_MISMATCH,
        listed ? "P, read as %s, has %zu %s, but the list of names has %d. Give one name for each."
               : "P, read as %s, has %zu %s, but the stages before it have %d.",
        reader->axes->name, count, field, names->count);
}

static bool list_pairs(ModelReader *reader, int32_t states, int32_t actions) {
    mdp_model_data *data = &reader->data;
    data->pairs = data->rows = states * actions;
    CHECK_ALLOCATION(reader->errors,
                     RESIZE(reader->context, data->pair_state, (size_t)data->pairs) &&
                         RESIZE(reader->context, data->pair_action, (size_t)data->pairs));
    bool by_action = reader->axes->action == 0;
    for (int32_t state = 0; state < states; state++) {
        for (int32_t action = 0; action < actions; action++) {
            int32_t pair = by_action ? action * states + state : state * actions + action;
            data->pair_state[pair] = state;
            data->pair_action[pair] = action;
        }
    }
    return true;
}

/* An R that precedes P in the body is parsed as dense, since P's pattern was unknown. */
static bool sparsify_rewards(const ModelReader *reader, Field *rewards) {
    if (rewards->array.row_start) {
        return true;
    }
    Array full = rewards->array;
    ArrayWriter writer;
    bool valid = field_start_array(reader->document, rewards, full.shape, &writer) &&
                 array_writer_append(&writer, full.numbers, full.count);
    array_writer_finish(&writer);
    array_free(&full);
    return valid;
}

/* R holds P's pattern plus any non-finite elements. Inserts zeros into P for the latter. */
static bool align_with_rewards(const ModelReader *reader, Array *transitions, Array *rewards) {
    size_t rows = transitions->count / transitions->shape.size[MAX_RANK - 1];
    size_t stored_count = (size_t)rewards->row_start[rows];
    if (stored_count == (size_t)transitions->row_start[rows]) {
        return true;
    }
    RETURN_UNLESS(RESIZE(reader->context, transitions->numbers, stored_count));
    for (size_t row = rows; row-- > 0;) {
        int32_t from = transitions->row_start[row + 1];
        for (int32_t to = rewards->row_start[row + 1]; to-- > rewards->row_start[row];) {
            bool shared = from > transitions->row_start[row] &&
                          transitions->integers[from - 1] == rewards->integers[to];
            transitions->numbers[to] = shared ? transitions->numbers[--from] : 0;
        }
    }
    memcpy(transitions->row_start, rewards->row_start, (rows + 1) * sizeof(int32_t));
    mdp_free(transitions->integers);
    transitions->integers = rewards->integers;
    rewards->integers = nullptr;
    return true;
}

static bool is_by_state(const ModelReader *reader, const Array *rewards) {
    size_t states = (size_t)reader->model->states.count;
    return rewards->count == states &&
           (rewards->shape.rank == 0 || rewards->shape.size[0] == states);
}

static bool report_reward_shape(const ModelReader *reader, const Array *transitions, Shape found,
                                Shape expected) {
    if (transitions->shape.rank == 2) {
        return STAGE_ERROR(
            reader, "R", ERROR_SHAPE_MISMATCH,
            "P has two axes, so there is one action and R must be a list of %zu, one reward for "
            "each state; but it is %s. For more actions give P three axes: [action][state][next].",
            expected.size[0], shape_format(found).text);
    }
    bool transposed = shape_equals(found, (Shape){2, {expected.size[1], expected.size[0]}});
    return STAGE_ERROR(
        reader, "R", ERROR_SHAPE_MISMATCH,
        "R is %s, but must be %s ([state][action]), a list of %zu ([state]) or shaped like P.%s",
        shape_format(found).text, shape_format(expected).text, expected.size[0],
        transposed ? " Transpose it." : "");
}

/* Returns the offset of a pair's reward in an R that is not by outcome. */
static size_t get_reward_offset(const ModelReader *reader, const Field *rewards, int32_t state,
                                int32_t action) {
    if (rewards->keys) {
        return (size_t)action * (size_t)reader->model->states.count + (size_t)state;
    }
    return rewards->array.count == (size_t)reader->model->states.count
               ? (size_t)state
               : (size_t)state * (size_t)reader->model->actions.count + (size_t)action;
}

static bool read_rewards(ModelReader *reader, Array *transitions, Field *field) {
    mdp_model_data *data = &reader->data;
    Array *rewards = &field->array;
    if (transitions->shape.rank == MAX_RANK && shape_equals(rewards->shape, transitions->shape)) {
        bool aligned =
            sparsify_rewards(reader, field) && align_with_rewards(reader, transitions, rewards);
        data->outcome_reward = take_numbers(field);
        return aligned || errors_set_out_of_memory(reader->errors);
    }
    size_t actions = (size_t)reader->model->actions.count;
    Shape expected = {2, {(size_t)reader->model->states.count, actions}};
    if (!field->keys && !shape_equals_squeezed(rewards->shape, expected) &&
        !is_by_state(reader, rewards)) {
        return report_reward_shape(reader, transitions, rewards->shape, expected);
    }
    CHECK_ALLOCATION(reader->errors, RESIZE(reader->context, data->reward, (size_t)data->pairs));
    for (int32_t pair = 0; pair < data->pairs; pair++) {
        data->reward[pair] = rewards->numbers[get_reward_offset(
            reader, field, data->pair_state[pair], data->pair_action[pair])];
    }
    return true;
}

/* Converts [state][next][action] elements to rows by pair, with a counting sort. */
static bool scatter_rows(ModelReader *reader, const Array *transitions, const double *rewards) {
    mdp_model_data *data = &reader->data;
    size_t states = (size_t)reader->model->states.count;
    size_t actions = (size_t)reader->model->actions.count;
    int32_t *start = data->row_start;
    memset(start, 0, ((size_t)data->pairs + 2) * sizeof *start);
    for (size_t state = 0; state < states; state++) {
        const int32_t *rows = transitions->row_start + state * states;
        for (int32_t element = rows[0]; element < rows[states]; element++) {
            start[state * actions + (size_t)transitions->integers[element] + 2]++;
        }
    }
    for (int32_t pair = 0; pair < data->pairs; pair++) {
        start[pair + 2] += start[pair + 1];
    }
    for (size_t state = 0; state < states; state++) {
        const int32_t *rows = transitions->row_start + state * states;
        for (size_t next = 0; next < states; next++) {
            RETURN_UNLESS(poll_cancellation(reader, state * states + next));
            for (int32_t element = rows[next]; element < rows[next + 1]; element++) {
                int32_t entry =
                    start[state * actions + (size_t)transitions->integers[element] + 1]++;
                data->next[entry] = (int32_t)next;
                data->probability[entry] = transitions->numbers[element];
                if (rewards) {
                    data->outcome_reward[entry] = rewards[element];
                }
            }
        }
    }
    return true;
}

static bool take_rows(ModelReader *reader, Field *field) {
    mdp_model_data *data = &reader->data;
    Array *transitions = &field->array;
    bool is_row_major = transitions->shape.rank == 2 ||
                        (transitions->shape.rank == 3 && reader->axes != MATLAB_ORDER);
    if (is_row_major) {
        data->row_start = transitions->row_start;
        transitions->row_start = nullptr;
        data->next = take_integers(field);
        data->probability = take_numbers(field);
        return true;
    }
    size_t states = (size_t)reader->model->states.count;
    size_t count = (size_t)transitions->row_start[states * states];
    double *rewards = data->outcome_reward;
    data->outcome_reward = nullptr;
    bool allocated = RESIZE(reader->context, data->row_start, (size_t)data->pairs + 2) &&
                     RESIZE(reader->context, data->next, count) &&
                     RESIZE(reader->context, data->probability, count) &&
                     (!rewards || RESIZE(reader->context, data->outcome_reward, count));
    bool scattered = allocated ? scatter_rows(reader, transitions, rewards)
                               : errors_set_out_of_memory(reader->errors);
    mdp_free(rewards);
    mdp_free(take_integers(field));
    mdp_free(take_numbers(field));
    return scattered;
}

static bool fill_model_data(ModelReader *reader) {
    ApiModel *model = reader->model;
    Field *transitions = document_find_field(reader->document, "P");
    size_t states = 0;
    size_t actions = 0;
    RETURN_UNLESS(
        !transitions->members ||
        stack_action_arrays(reader, transitions, document_find_field(reader->document, "R")));
    RETURN_UNLESS(read_shape(reader, &transitions->array, &states, &actions) &&
                  resolve_dense_names(reader, &model->states, states, "states") &&
                  resolve_dense_names(reader, &model->actions, actions, "actions") &&
                  list_pairs(reader, (int32_t)states, (int32_t)actions));
    model->axes = model->axes ? model->axes : reader->axes->name;
    Field *rewards = find_reward_array(reader);
    return !errors_has_any(reader->errors) &&
           (!rewards || read_rewards(reader, &transitions->array, rewards)) &&
           take_rows(reader, transitions);
}

/* Points to the invalid element, or to as much of its row's path as the axis order allows. */
static ShortString format_array_pointer(const ModelReader *reader, const char *name,
                                        const mdp_fault *fault) {
    Shape shape = document_find_field(reader->document, "P")->array.shape;
    const Axes *axes = reader->axes;
    size_t path[MAX_RANK] = {(size_t)fault->state, (size_t)fault->next};
    int depth = fault->entry == MDP_NONE ? 1 : shape.rank;
    if (shape.rank == 1) {
        path[0] = (size_t)fault->action;
    } else if (shape.rank == MAX_RANK) {
        path[axes->state] = (size_t)fault->state;
        path[axes->action] = (size_t)fault->action;
        path[axes->next] = (size_t)fault->next;
        depth = fault->entry == MDP_NONE ? axes->next : MAX_RANK;
    }
    return field_format_path(reader->document, document_find_field(reader->document, name), path,
                             depth);
}

static OwnedLocation locate_error(const ModelReader *reader, const mdp_fault *fault) {
    ShortString rewards_pointer = document_format_pointer(reader->document, "R");
    if (fault->code == MDP_NO_ACTION) {
        const Document *owner = find_field_owner(reader, "available");
        bool masked = document_find_field(owner, "available") != nullptr;
        return (OwnedLocation){.pointer = masked ? document_format_pointer(owner, "available")
                                                 : rewards_pointer};
    }
    if (strcmp(fault->field, "reward") != 0) {
        bool of_reward = strcmp(fault->field, "outcome_reward") == 0;
        return (OwnedLocation){.pointer =
                                   format_array_pointer(reader, of_reward ? "R" : "P", fault)};
    }
    const Field *rewards = document_find_field(reader->document, "R");
    size_t offset = get_reward_offset(reader, rewards, fault->state, fault->action);
    return (OwnedLocation){.pointer = field_format_pointer(reader->document, rewards, offset)};
}

const ExplicitForm DENSE_FORM = {FORM_DENSE, fill_model_data, locate_error};
