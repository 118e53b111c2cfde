#include "api/result/json_import.h"

#include "api/parsers/json/tokens.h"
#include "api/result/serialize.h"

#include <stdcountof.h>

typedef struct {
    Scanner scanner;
    Result result;
    size_t array_length; /* of the arrays by state */
} Importer;

typedef void MemberReader(Importer *importer, const char *name);

static void read_object(Importer *importer, const char *name);

static ResultString read_text(Scanner *scanner) {
    const char *start = scanner->at;
    scanner_skip_value(scanner);
    return (ResultString){start, (size_t)(scanner->at - start)};
}

static void read_verbatim(Importer *importer, const char *name) {
    ResultString text = read_text(&importer->scanner);
    result_add_field(&importer->result, (ResultField){name, RESULT_JSON, .value.string = text});
}

/* Moves `elements` to the result's arena. All arrays by state must have one length. */
static const void *finish_array(Importer *importer, Buffer *elements, size_t count) {
    const void *data = result_adopt_buffer(&importer->result, elements).data;
    if (importer->array_length != SIZE_MAX && importer->array_length != count) {
        scanner_report_syntax_error(&importer->scanner, "one element for each state");
    }
    importer->array_length = importer->result.row_count = count;
    return data;
}

static void read_by_state(Importer *importer, const char *name) {
    Buffer elements = {.context = importer->scanner.context};
    size_t count = 0;
    for (; !importer->scanner.failed && scanner_next_element(&importer->scanner, count); count++) {
        ResultString text = read_text(&importer->scanner);
        buffer_append(&elements, (const char *)&text, sizeof text);
    }
    const void *data = finish_array(importer, &elements, count);
    result_add_by_state(&importer->result, name, RESULT_JSON, data);
}

static void read_states(Importer *importer, const char *) {
    Scanner *scanner = &importer->scanner;
    Buffer states = {.context = scanner->context};
    size_t count = 0;
    for (Token token; scanner_next_element(scanner, count) && scanner_read_token(scanner, &token);
         count++) {
        Name name = {};
        token_to_name(&token, &name);
        int32_t state = names_add(scanner->context, &importer->result.owned_states, name);
        states.failed |= state == MDP_NONE;
        buffer_append(&states, (const char *)&state, sizeof state);
    }
    importer->result.at = finish_array(importer, &states, count);
}

static void read_actions(Importer *importer, const char *name) {
    result_add_state_list(&importer->result);
    read_verbatim(importer, name);
}

/* `model` follows `states`, and determines the default names if that member was absent. */
static void read_model(Importer *importer, const char *name) {
    Result *result = &importer->result;
    const char *start = importer->scanner.at;
    json_t *model = scanner_read_value(&importer->scanner);
    result->arena.failed |= !model;
    result->states = &result->owned_states;
    if (!result->at && !result_has_failed(result)) {
        result->owned_states = (Names){
            (int32_t)json_number_value(json_object_get(model, "states")),
            (int32_t)json_number_value(json_object_get(model, "index_base")), .by_default = true};
        finish_array(importer, &(Buffer){}, (size_t)result->owned_states.count);
    }
    json_decref(model);
    importer->scanner.at = importer->scanner.polled = start;
    read_verbatim(importer, name);
}

static void read_list(Importer *importer, const char *name, MemberReader *read_item) {
    result_begin_group(&importer->result, name, RESULT_LIST);
    for (size_t i = 0; !importer->scanner.failed && scanner_next_element(&importer->scanner, i);
         i++) {
        read_item(importer, nullptr);
    }
    result_end_group(&importer->result);
}

static void read_by_period(Importer *importer, const char *name) {
    read_list(importer, name, read_by_state);
}

static void read_trace(Importer *importer, const char *name) {
    read_list(importer, name, read_object);
}

static const struct {
    const char *name;
    MemberReader *read;
} MEMBERS[] = {
    {"policy", read_by_state},
    {"improved_policy", read_by_state},
    {"value", read_by_state},
    {"improvement", read_by_state},
    {"gain", read_by_state},
    {"greedy_policy", read_by_state},
    {"backup", read_by_state},
    {"optimal_actions", read_by_state},
    {"q", read_by_state},
    {"occupancy", read_by_state},
    {"value_by_period", read_by_period},
    {"policy_by_period", read_by_period},
    {"states", read_states},
    {"actions", read_actions},
    {"trace", read_trace},
    {"partial", read_object},
    {"model", read_model},
};

static void read_members(Importer *importer) {
    Token key;
    for (size_t i = 0;
         !importer->scanner.failed && scanner_next_member(&importer->scanner, i, &key); i++) {
        char *name = ARENA_ZEROS(&importer->result.arena, char, key.length + 1);
        MemberReader *read = read_verbatim;
        for (size_t j = 0; j < countof(MEMBERS); j++) {
            read = token_equals_string(&key, MEMBERS[j].name) ? MEMBERS[j].read : read;
        }
        read(importer, name ? memcpy(name, key.text, key.length) : nullptr);
    }
}

static void read_object(Importer *importer, const char *name) {
    result_begin_group(&importer->result, name, RESULT_OBJECT);
    read_members(importer);
    result_end_group(&importer->result);
}

bool result_convert_json(Buffer *bytes, ErrorList *errors) {
    Importer importer = {scanner_start(bytes->context, bytes->data, bytes->length, 0, errors),
                         result_create(bytes->context), SIZE_MAX};
    importer.result.actions = &importer.result.owned_actions; /* unused: actions stay JSON */
    read_members(&importer);
    if (result_has_failed(&importer.result)) {
        errors_set_out_of_memory(errors);
    } else if (!errors_has_any(errors) && importer.result.states) {
        Buffer stored = {.context = bytes->context};
        result_serialize(&stored, &importer.result);
        buffer_free(bytes);
        *bytes = stored;
    }
    scanner_free(&importer.scanner);
    result_free(&importer.result);
    return !errors_has_any(errors) && (!bytes->failed || errors_set_out_of_memory(errors));
}
