/* Reads the options that hold a program's states and actions, which are objects. */
#include "api/model/program/values.h"
#include "api/tasks/task_context.h"

constexpr size_t STATES_BETWEEN_POLLS = 1024;
constexpr size_t JANSSON_BYTES_PER_ELEMENT = 2 * sizeof(json_t *);

static void get_values(const mdp_program_variable *variables, int32_t count,
                       const ObjectIndices *object, mdp_value *values) {
    for (int32_t i = 0; i < count; i++) {
        int32_t index = object->indices[i];
        values[i] = index == MDP_NONE ? (mdp_value){} : variables[i].values[index];
    }
}

/* Returns MDP_NONE on error. */
static int32_t read_state(TaskContext *task, json_t *json, const char *pointer) {
    const Program *program = task->model->program;
    ObjectIndices object;
    if (!object_parse(&program->states, json, "state", pointer, &object, &task->errors)) {
        return MDP_NONE;
    }
    mdp_value values[MDP_PROGRAM_MAX_VARIABLES];
    get_values(program->info->state_variables, program->states.variable_count, &object, values);
    int32_t state = mdp_program_find_state(program->built, values);
    if (state == MDP_NONE) {
        object_report_absent(&program->states, &object, "the program's require() excludes it",
                             pointer, &task->errors);
    }
    return state;
}

int32_t *program_read_states(TaskContext *task, const char *name, size_t *count) {
    const Field *field = document_find_field(&task->document, name);
    *count = field_count_objects(field);
    int32_t *states = mdp_allocate(task->context, *count, sizeof *states);
    if (!states) {
        errors_set_out_of_memory(&task->errors);
    }
    for (size_t i = 0; i < *count && states && !errors_has_any(&task->errors); i++) {
        ShortString pointer;
        json_t *json = field_get_object(&task->document, field, i, &pointer);
        states[i] = read_state(task, json, pointer.text);
    }
    if (errors_has_any(&task->errors)) {
        mdp_free(states);
        return nullptr;
    }
    return states;
}

/* ---- Objects keyed by the JSON text of a state ---- */

static bool is_keyed_by_state(json_t *json) {
    return json_object_size(json) > 0 && *json_object_iter_key(json_object_iter(json)) == '{';
}

static bool place_entries(TaskContext *task, json_t *object, json_t *list, json_t *absent,
                          ShortString parent) {
    const char *key = nullptr;
    json_t *value = nullptr;
    json_object_foreach(object, key, value) {
        ShortString pointer = pointer_append_member(parent, key);
        json_t *parsed = json_loads(key, JSON_REJECT_DUPLICATES, nullptr);
        int32_t state = read_state(task, parsed, pointer.text);
        json_decref(parsed);
        if (state == MDP_NONE) {
            return false;
        }
        if (json_array_get(list, (size_t)state) != absent) {
            return errors_add(&task->errors, ERROR_INVALID_FIELD,
                              (ErrorLocation){.pointer = pointer.text},
                              "%s has state %s twice. Keep one.", parent.text, key);
        }
        json_array_set(list, (size_t)state, value);
    }
    return true;
}

bool program_expand_keys(TaskContext *task, const Document *document, Field *field) {
    bool is_number = field && field->rule->type == ELEMENT_NUMBER &&
                     field->rule->layout != LAYOUT_BY_STATE_ACTION;
    if (!field || !(is_number ? json_is_object(field->json) : is_keyed_by_state(field->json))) {
        return true;
    }
    size_t count = (size_t)task->model->states.count;
    json_t *absent =
        is_number && field->rule->layout != LAYOUT_BY_EVERY_STATE ? json_real(0) : json_null();
    json_t *list = field_reserve_json(document, field, count * JANSSON_BYTES_PER_ELEMENT)
                       ? json_array()
                       : nullptr;
    for (size_t i = 0; i < count; i++) {
        json_array_append(list, absent);
    }
    bool is_valid = json_array_size(list) == count
                        ? place_entries(task, field->json, list, absent,
                                        document_format_pointer(document, field->name))
                        : errors_set_out_of_memory(&task->errors);
    json_decref(absent);
    json_decref(field->json);
    field->json = list;
    return is_valid;
}

/* ---- Policies ---- */

typedef struct {
    TaskContext *task;
    mdp_policy *policy;
    ShortString pointer; /* of the current state's entry */
    int32_t period, state;
} PolicyReader;

static bool reject_entry(const PolicyReader *reader, ErrorCode code, const char *cause) {
    ShortString state = names_format(&reader->task->model->states, reader->state);
    return errors_add(&reader->task->errors, code,
                      (ErrorLocation){.pointer = reader->pointer.text, .state = state.text},
                      "%s, for state %s, %s.", reader->pointer.text, state.text, cause);
}

/* Sets *action to MDP_NONE if the action is well-formed but not available. */
static bool find_action(const PolicyReader *reader, json_t *json, int32_t *action) {
    const Program *program = reader->task->model->program;
    ObjectIndices object;
    if (!object_parse(&program->actions, json, "action", reader->pointer.text, &object,
                      &reader->task->errors)) {
        return false;
    }
    mdp_value values[MDP_PROGRAM_MAX_VARIABLES];
    get_values(program->model_info->decisions, program->actions.variable_count, &object, values);
    *action = mdp_program_find_action(program->built, reader->period, reader->state, values);
    return true;
}

static bool reject_action(const PolicyReader *reader) {
    return reject_entry(
        reader, ERROR_INVALID_FIELD,
        "has an action that is not available there; include q lists those that are");
}

static bool read_action_probabilities(const PolicyReader *reader, json_t *list, double *row) {
    for (size_t i = 0; i < (json_is_array(list) ? json_array_size(list) : 1); i++) {
        json_t *entry = json_is_array(list) ? json_array_get(list, i) : list;
        json_t *probability = unwrap_singleton(json_object_get(entry, "probability"));
        json_t *given = json_object_get(entry, "action");
        int32_t action = MDP_NONE;
        if (json_object_size(entry) != 2 || !given || !json_is_number(probability)) {
            return reject_entry(reader, ERROR_INVALID_FIELD,
                                "must be a list of {\"action\", \"probability\"}");
        }
        double value = json_number_value(probability);
        if (value < 0) {
            return reject_entry(reader, ERROR_NEGATIVE_PROBABILITY, "has a negative probability");
        }
        if (value > 0 && !(find_action(reader, given, &action) &&
                           (action != MDP_NONE || reject_action(reader)))) {
            return false;
        }
        row[action == MDP_NONE ? 0 : action] += value;
    }
    return true;
}

static bool read_entry(const PolicyReader *reader, json_t *entry) {
    const ApiModel *model = reader->task->model;
    size_t row = (size_t)reader->period * (size_t)model->states.count + (size_t)reader->state;
    const mdp_model *first = model->models[0];
    bool is_absent =
        json_is_null(entry) || first->action[first->first_pair[reader->state]] == MDP_NONE;
    if (reader->policy->probabilities) {
        double *values =
            (double *)reader->policy->probabilities + row * (size_t)model->actions.count;
        return is_absent || read_action_probabilities(reader, entry, values);
    }
    int32_t action = MDP_NONE;
    RETURN_UNLESS(is_absent || (find_action(reader, unwrap_singleton(entry), &action) &&
                                (action != MDP_NONE || reject_action(reader))));
    ((int32_t *)reader->policy->actions)[row] = action;
    return true;
}

static bool read_period(PolicyReader *reader, json_t *list, ShortString pointer) {
    TaskContext *task = reader->task;
    size_t count = (size_t)task->model->states.count;
    if (json_array_size(list) != count) {
        return errors_add(
            &task->errors, ERROR_SHAPE_MISMATCH, (ErrorLocation){.pointer = pointer.text},
            "%s must be a list with an entry for each of the %zu states.", pointer.text, count);
    }
    for (size_t state = 0; state < count; state++) {
        if (state % STATES_BETWEEN_POLLS == 0 &&
            mdp_should_stop(task->context, STATES_BETWEEN_POLLS)) {
            return errors_set_stopped(&task->errors);
        }
        reader->state = (int32_t)state;
        reader->pointer = pointer_append_indices(pointer, &state, 1);
        if (!read_entry(reader, json_array_get(list, state))) {
            return false;
        }
    }
    return true;
}

/* Returns the nesting depth of lists, following the first nonempty list at each level. */
static int measure_depth(json_t *json) {
    int depth = 0;
    for (; json_is_array(json); depth++) {
        json_t *list = json;
        json = nullptr;
        for (size_t i = 0; i < json_array_size(list) && json_array_size(json) == 0; i++) {
            json = json_array_get(list, i);
        }
    }
    return depth;
}

static bool read_lists(TaskContext *task, json_t *json, ShortString pointer, bool is_randomized,
                       mdp_policy *policy) {
    bool by_period =
        task->problem.criterion == MDP_FINITE && measure_depth(json) > 1 + is_randomized;
    *policy = (mdp_policy){.periods = by_period ? task->problem.horizon : 1};
    if (by_period && json_array_size(json) != (size_t)policy->periods) {
        return errors_add(&task->errors, ERROR_SHAPE_MISMATCH,
                          (ErrorLocation){.pointer = pointer.text},
                          "%s has %zu periods, but horizon is %d.", pointer.text,
                          json_array_size(json), policy->periods);
    }
    size_t row_count = (size_t)policy->periods * (size_t)task->model->states.count;
    if (is_randomized) {
        size_t row_bytes = (size_t)task->model->actions.count * sizeof(double);
        policy->probabilities = arena_allocate_zeroed(&task->inputs, row_count, row_bytes);
    } else {
        policy->actions = mdp_allocate(task->context, row_count, sizeof *policy->actions);
    }
    CHECK_ALLOCATION(&task->errors, policy->actions || policy->probabilities);
    bool is_valid = true;
    for (size_t period = 0; is_valid && period < (size_t)policy->periods; period++) {
        is_valid = read_period(&(PolicyReader){task, policy, .period = (int32_t)period},
                               by_period ? json_array_get(json, period) : json,
                               pointer_append_indices(pointer, &period, by_period));
    }
    return is_valid;
}

static bool read_rule(TaskContext *task, const RuleSource *rule, mdp_policy *policy) {
    const Program *program = task->model->program;
    SCOPED_ARENA arena = {.context = task->context};
    mdp_value value = value_from_json(&arena, rule->json);
    if (arena.failed) {
        return errors_set_out_of_memory(&task->errors);
    }
    mdp_program_error error;
    mdp_policy evaluated = {};
    if (mdp_program_evaluate_rule(task->context, program->built, &value, &evaluated, &error) !=
        MDP_OK) {
        return program_report_error(program, &error, rule, &task->errors);
    }
    *policy = evaluated;
    return true;
}

bool program_read_policy(TaskContext *task, const Document *document, Field *field,
                         mdp_policy *policy) {
    ShortString pointer = document_format_pointer(document, field->name);
    bool is_randomized = field->rule->layout == LAYOUT_BY_STATE_ACTION;
    if (!program_expand_keys(task, document, field)) {
        return false;
    }
    if (!field->json && !is_randomized) {
        const char *name =
            task->model->program->actions.variable_count > 0
                ? json_object_iter_key(json_object_iter(task->model->program->actions.shape))
                : "decision";
        return document_report_error(
            document, field->name, &task->errors, ERROR_INVALID_FIELD,
            "%s must be a rule, such as {\"%.60s\": \"an expression\"}, or "
            "a list with an action object for each state.",
            field->name, name);
    }
    return json_is_object(field->json) && !is_randomized
               ? read_rule(task, &(RuleSource){field->json, pointer.text}, policy)
               : read_lists(task, field->json, pointer, is_randomized, policy);
}
