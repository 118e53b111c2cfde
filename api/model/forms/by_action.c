#include "api/model/forms/by_action.h"

static Name parse_key(const Field *member) {
    return name_parse(member->name, strlen(member->name));
}

static ShortString format_member_pointer(const ModelReader *reader, const Field *field,
                                         const Field *member) {
    return pointer_append_member(document_format_pointer(reader->document, field->name),
                                 member->name);
}

static bool resolve_actions(ModelReader *reader, const Field *transitions) {
    Names *actions = &reader->model->actions;
    bool is_resolved = actions->count > 0;
    for (size_t i = 0; !is_resolved && i < transitions->member_count; i++) {
        CHECK_ALLOCATION(reader->errors,
                         names_add(reader->context, actions, parse_key(&transitions->members[i])) !=
                             MDP_NONE);
    }
    return true;
}

/* Sets members[action] to the field's member for each action. */
static bool order_members(const ModelReader *reader, Field *field, Field **members) {
    const Names *actions = &reader->model->actions;
    for (Field *member = field->members; member < field->members + field->member_count; member++) {
        int32_t action = names_find(actions, (Name){member->name, strlen(member->name), 0});
        ShortString pointer = format_member_pointer(reader, field, member);
        if (action == MDP_NONE) {
            return names_report_unknown(actions, parse_key(member), "action",
                                        (ErrorLocation){.pointer = pointer.text}, reader->errors);
        }
        if (members[action]) {
            return REPORT_AT(reader->errors, ERROR_INVALID_FIELD, pointer.text,
                             "%s has action %s twice. Keep one.", field->name,
                             names_format(actions, action).text);
        }
        members[action] = member;
    }
    for (int32_t action = 0; action < actions->count; action++) {
        RETURN_UNLESS(members[action] ||
                      STAGE_ERROR(reader, field->name, ERROR_SHAPE_MISMATCH,
                                  "%s has no member for action %s. Give one for each action.",
                                  field->name, names_format(actions, action).text));
    }
    field->keys = actions;
    return true;
}

static bool check_member_shape(const ModelReader *reader, const Field *field, const Field *member,
                               Shape expected) {
    ShortString pointer = format_member_pointer(reader, field, member);
    return shape_equals_squeezed(member->array.shape, expected) ||
           REPORT_AT(reader->errors, ERROR_SHAPE_MISMATCH, pointer.text,
                     "%s is %s, but must be %s: %s.", pointer.text,
                     shape_format(member->array.shape).text, shape_format(expected).text,
                     expected.rank == 2 ? "[state][next]" : "[state]");
}

static bool stack_transitions(const ModelReader *reader, Field *field, Field **members,
                              size_t state_count) {
    size_t action_count = (size_t)reader->model->actions.count;
    size_t entry_count = 0;
    for (size_t action = 0; action < action_count; action++) {
        const Array *matrix = &members[action]->array;
        RETURN_UNLESS(check_member_shape(reader, field, members[action],
                                         (Shape){2, {state_count, state_count}}));
        /* An extra axis of size 1 could change what a row is. */
        RETURN_UNLESS(matrix->shape.size[matrix->shape.rank - 1] == state_count ||
                      STAGE_ERROR(reader, "P", ERROR_SHAPE_MISMATCH,
                                  "Each member of P must have two axes: [state][next]."));
        entry_count += (size_t)matrix->row_start[state_count];
    }
    Array *array = &field->array;
    array->shape = (Shape){3, {action_count, state_count, state_count}};
    array->count = shape_count_elements(array->shape);
    CHECK_ALLOCATION(reader->errors,
                     entry_count < INT32_MAX &&
                         RESIZE(reader->context, array->numbers, entry_count) &&
                         RESIZE(reader->context, array->integers, entry_count) &&
                         RESIZE(reader->context, array->row_start, action_count * state_count + 1));
    int32_t offset = 0;
    for (size_t action = 0; action < action_count; action++) {
        Array *matrix = &members[action]->array;
        for (size_t state = 0; state <= state_count; state++) {
            array->row_start[action * state_count + state] = offset + matrix->row_start[state];
        }
        size_t count = (size_t)matrix->row_start[state_count];
        memcpy(array->numbers + offset, matrix->numbers, count * sizeof(double));
        memcpy(array->integers + offset, matrix->integers, count * sizeof(int32_t));
        offset += (int32_t)count;
        array_free(matrix);
    }
    return true;
}

/* Each member is [state][next], or each is [state] or one number for all states. */
static bool stack_rewards(const ModelReader *reader, Field *field, Field **members,
                          size_t state_count) {
    size_t action_count = (size_t)reader->model->actions.count;
    bool is_by_outcome = members[0]->array.count > state_count;
    Shape member_shape = {1 + is_by_outcome, {state_count, state_count}};
    size_t length = shape_count_elements(member_shape);
    for (size_t action = 0; action < action_count; action++) {
        RETURN_UNLESS((!is_by_outcome && members[action]->array.shape.rank == 0) ||
                      check_member_shape(reader, field, members[action], member_shape));
    }
    Array *array = &field->array;
    *array = (Array){.shape = {2 + is_by_outcome, {action_count, state_count, state_count}},
                     .count = action_count * length};
    CHECK_ALLOCATION(reader->errors, RESIZE(reader->context, array->numbers, array->count));
    for (size_t action = 0; action < action_count; action++) {
        Array *member = &members[action]->array;
        for (size_t i = 0; i < length; i++) {
            array->numbers[action * length + i] = member->numbers[member->shape.rank > 0 ? i : 0];
        }
        array_free(member);
    }
    return true;
}

bool stack_action_arrays(ModelReader *reader, Field *transitions, Field *rewards) {
    RETURN_UNLESS(resolve_actions(reader, transitions));
    size_t action_count = (size_t)reader->model->actions.count;
    size_t state_count = transitions->members[0].array.shape.size[0];
    state_count = state_count > 0 ? state_count : 1;
    Field **members = allocate_zeroed(reader->context, 2 * action_count, sizeof(Field *));
    CHECK_ALLOCATION(reader->errors, members);
    bool valid = order_members(reader, transitions, members) &&
                 stack_transitions(reader, transitions, members, state_count);
    if (valid && rewards && rewards->members) {
        valid = order_members(reader, rewards, members + action_count) &&
                stack_rewards(reader, rewards, members + action_count, state_count);
    }
    mdp_free((void *)members);
    return valid;
}
