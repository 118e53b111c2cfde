#include "api/model/templates/parameters.h"

#include "api/base/decimal.h"
#include "core/base/spelling.h"

#include <strings.h>

ShortString format_member_pointer(const char *pointer, const char *key) {
    return pointer_append_member(short_string_format("%s", pointer), key);
}

ShortString format_element_pointer(const char *pointer, size_t index) {
    return short_string_format("%s/%zu", pointer, index);
}

size_t count_elements(const json_t *list) {
    return json_is_array(list) ? json_array_size(list) : 1;
}

json_t *get_element(json_t *list, size_t index) {
    return json_is_array(list) ? json_array_get(list, index) : list;
}

static ShortString describe_value(const json_t *json) {
    if (json_is_number(json)) {
        return name_format((Name){.number = json_number_value(json)});
    }
    if (json_is_string(json)) {
        return name_format((Name){json_string_value(json), json_string_length(json), 0});
    }
    static const char *const TYPES[] = {[JSON_OBJECT] = "an object",
                                        [JSON_ARRAY] = "a list",
                                        [JSON_TRUE] = "true",
                                        [JSON_FALSE] = "false",
                                        [JSON_NULL] = "null"};
    return short_string_format("%s%s", TYPES[json_typeof(json)],
                               json_is_array(json) && json_array_size(json) == 0 ? " with no items"
                                                                                 : "");
}

bool report_invalid_parameter(const ParameterReader *reader, const json_t *json,
                              const char *pointer, const char *expected) {
    return REPORT_AT(reader->errors, ERROR_INVALID_FIELD, pointer, "%s is %s, but must be %s.",
                     pointer + 1, describe_value(json).text, expected);
}

/* ---- Scalars ---- */

static bool is_not_finite(const json_t *json) {
    const char *text = json_is_string(json) ? json_string_value(json) : "";
    return json_is_null(json) || decimal_parse_non_finite(text, strlen(text), &(double){});
}

static bool read_in_range(const ParameterReader *reader, const Parameter *parameter, json_t *json,
                          const char *pointer, bool is_integer, double *value) {
    if (!json) {
        *value = parameter->default_value;
        return true;
    }
    json = unwrap_singleton(json);
    *value = json_number_value(json);
    if (json_is_number(json) && *value >= parameter->minimum && *value <= parameter->maximum &&
        (!is_integer || *value == floor(*value))) {
        return true;
    }
    if (is_not_finite(json)) {
        return REPORT_AT(reader->errors, ERROR_NOT_FINITE, pointer,
                         "%s is %s, but must be a finite number.", pointer + 1,
                         describe_value(json).text);
    }
    ShortString expected = {"a number"};
    if (isfinite(parameter->maximum)) {
        expected = short_string_format("%s from %.10g to %.10g",
                                       is_integer ? "a whole number" : "a number",
                                       parameter->minimum, parameter->maximum);
    } else if (isfinite(parameter->minimum)) {
        expected = short_string_format("a number, %.10g or more", parameter->minimum);
    }
    return report_invalid_parameter(reader, json, pointer, expected.text);
}

static bool read_number(const ParameterReader *reader, const Parameter *parameter, json_t *json,
                        const char *pointer, void *target) {
    return read_in_range(reader, parameter, json, pointer, false, target);
}

static bool read_integer(const ParameterReader *reader, const Parameter *parameter, json_t *json,
                         const char *pointer, void *target) {
    double value = 0;
    RETURN_UNLESS(read_in_range(reader, parameter, json, pointer, true, &value));
    *(int32_t *)target = isnan(value) ? MDP_NONE : (int32_t)value;
    return true;
}

static bool read_choice(const ParameterReader *reader, const Parameter *parameter, json_t *json,
                        const char *pointer, void *target) {
    json = unwrap_singleton(json);
    for (int i = 0; i < 2 && json_is_string(json); i++) {
        if (strcasecmp(json_string_value(json), parameter->words[i]) == 0) {
            *(bool *)target = i;
            return true;
        }
    }
    ShortString expected =
        short_string_format("\"%s\" or \"%s\"", parameter->words[0], parameter->words[1]);
    return report_invalid_parameter(reader, json, pointer, expected.text);
}

static void write_if_finite(Buffer *buffer, const char *key, double value) {
    if (isfinite(value)) {
        json_write_number_member(buffer, key, value);
    }
}

static void write_number_schema(Buffer *buffer, const Parameter *parameter) {
    json_write_string_member(buffer, "type", parameter->type == &INTEGER ? "integer" : "number");
    write_if_finite(buffer, "minimum", parameter->minimum);
    write_if_finite(buffer, "maximum", parameter->maximum);
    write_if_finite(buffer, "default", parameter->default_value);
}

static void write_choice_schema(Buffer *buffer, const Parameter *parameter) {
    buffer_format(buffer, ",\"type\":\"string\",\"enum\":[\"%s\",\"%s\"]", parameter->words[0],
                  parameter->words[1]);
}

const ParameterType NUMBER = {read_number, write_number_schema, nullptr};
const ParameterType INTEGER = {read_integer, write_number_schema, nullptr};
const ParameterType CHOICE = {read_choice, write_choice_schema, nullptr};

/* ---- Objects ---- */

static bool report_unknown_parameter(const ParameterReader *reader, const Parameter *parameters,
                                     const char *key, const char *pointer) {
    SCOPED_BUFFER known = {.context = &UNBUDGETED_CONTEXT};
    Spelling spelling = {.typed = key};
    for (const Parameter *parameter = parameters; parameter->name; parameter++) {
        spelling_add_candidate(&spelling, parameter->name);
        buffer_append_list_item(&known, parameter->name);
    }
    const char *nearest = spelling.nearest;
    ShortString location = format_member_pointer(pointer, key);
    const char *list = known.data ? known.data : "";
    return REPORT_AT(reader->errors, ERROR_UNKNOWN_FIELD, location.text,
                     "%s has no member \"%.80s\". %s %s%s", pointer + 1, key,
                     nearest ? "Did you mean" : "It takes", nearest ? nearest : list,
                     nearest ? "?" : ".");
}

static bool check_keys(const ParameterReader *reader, const Parameter *parameters, json_t *object,
                       const char *pointer) {
    bool known = true;
    const char *key = nullptr;
    json_t *value = nullptr;
    json_object_foreach(object, key, value) {
        const Parameter *parameter = parameters;
        while (parameter->name && strcmp(parameter->name, key) != 0) {
            parameter++;
        }
        if (!parameter->name) {
            known = report_unknown_parameter(reader, parameters, key, pointer);
        }
    }
    return known;
}

bool parameters_read(const ParameterReader *reader, const Parameter *parameters, json_t *object,
                     const char *pointer, void *values) {
    object = unwrap_singleton(object);
    /* R writes an empty object as []. */
    if (object && !json_is_object(object) && count_elements(object) > 0) {
        return report_invalid_parameter(reader, object, pointer, "an object");
    }
    RETURN_UNLESS(check_keys(reader, parameters, object, pointer));
    bool valid = true;
    for (const Parameter *parameter = parameters; parameter->name; parameter++) {
        json_t *json = json_object_get(object, parameter->name);
        json = json_is_null(json) ? nullptr : json;
        bool missing = !json && parameter->default_value == REQUIRED;
        ShortString location =
            json || missing ? format_member_pointer(pointer, parameter->name) : (ShortString){""};
        if (missing) {
            valid = REPORT_AT(reader->errors, ERROR_MISSING_FIELD, location.text,
                              "%s is required. %s", location.text + 1, parameter->description);
        } else {
            valid &= parameter->type->read(reader, parameter, json, location.text,
                                           (char *)values + parameter->offset);
        }
    }
    return valid;
}

void parameters_write_schema(Buffer *buffer, const Parameter *parameters) {
    json_write_string_member(buffer, "type", "object");
    buffer_append_string(buffer, ",\"additionalProperties\":false,\"properties\":{");
    for (const Parameter *parameter = parameters; parameter->name; parameter++) {
        json_write_key(buffer, parameter->name);
        buffer_append_string(buffer, "{");
        json_write_string_member(buffer, "description", parameter->description);
        if (parameter->type->write_schema) {
            parameter->type->write_schema(buffer, parameter);
        } else {
            buffer_append_string(buffer, parameter->type->schema);
        }
        buffer_append_string(buffer, "}");
    }
    buffer_append_string(buffer, "},\"required\":[");
    for (const Parameter *parameter = parameters; parameter->name; parameter++) {
        if (parameter->default_value == REQUIRED) {
            json_write_comma(buffer);
            json_write_string(buffer, parameter->name, strlen(parameter->name));
        }
    }
    buffer_append_string(buffer, "]");
}
