#include "api/model/program/object_names.h"

#include <math.h>

constexpr double MATCH_TOLERANCE = 1e-9;

/* ---- Writing ---- */

// NOLINTNEXTLINE(misc-no-recursion): the compiler limits the nesting of lists
static void write_pattern(Buffer *pattern, json_t *shape) {
    if (json_is_number(shape)) {
        buffer_append(pattern, "", 1);
        return;
    }
    buffer_append_string(pattern, json_is_object(shape) ? "{" : "[");
    for (void *member = json_object_iter(shape); member;
         member = json_object_iter_next(shape, member)) {
        json_write_key(pattern, json_object_iter_key(member));
        write_pattern(pattern, json_object_iter_value(member));
    }
    for (size_t i = 0; i < json_array_size(shape); i++) {
        json_write_comma(pattern);
        write_pattern(pattern, json_array_get(shape, i));
    }
    buffer_append_string(pattern, json_is_object(shape) ? "}" : "]");
}

/* Appends the pattern up to its next scalar, and returns the text after that scalar. */
static const char *write_separator(Buffer *buffer, const char *pattern) {
    size_t length = strlen(pattern);
    buffer_append(buffer, pattern, length);
    return pattern + length + 1;
}

static void write_object(const NameWriter *writer, int32_t index, Buffer *buffer) {
    const ObjectNames *objects = (const ObjectNames *)writer;
    ObjectIndices object;
    objects->get_indices(objects, index, &object);
    const char *pattern = write_separator(buffer, objects->pattern.data);
    for (int32_t i = 0; i < objects->variable_count; i++) {
        names_write(buffer, &objects->values[i], object.indices[i]);
        pattern = write_separator(buffer, pattern);
    }
}

Name scalar_to_name(const mdp_value *scalar) {
    const char *text = scalar->type == MDP_VALUE_STRING ? scalar->string : nullptr;
    if (scalar->type == MDP_VALUE_BOOLEAN) {
        text = scalar->number != 0 ? "\377true" : "\377false"; /* after COMPOSITE_MARKER */
    } else if (scalar->type == MDP_VALUE_NULL) {
        text = "\377null";
    }
    return text ? (Name){text, strlen(text), 0} : (Name){.number = scalar->number};
}

void object_write_values(Buffer *buffer, const ObjectNames *objects, const mdp_value *values) {
    const char *pattern = write_separator(buffer, objects->pattern.data);
    for (int32_t i = 0; i < objects->variable_count; i++) {
        name_write(buffer, scalar_to_name(&values[i]));
        pattern = write_separator(buffer, pattern);
    }
}

bool object_names_set_shape(const mdp_context *context, ObjectNames *objects, json_t *shape) {
    objects->writer.write = write_object;
    objects->shape = shape;
    objects->pattern = (Buffer){.context = context};
    write_pattern(&objects->pattern, shape);
    return shape && !objects->pattern.failed;
}

void object_names_free(ObjectNames *objects) {
    for (int32_t i = 0; i < objects->variable_count; i++) {
        names_free(&objects->values[i]);
    }
    json_decref(objects->shape);
    buffer_free(&objects->pattern);
    *objects = (ObjectNames){};
}

/* ---- Parsing ---- */

typedef struct {
    const ObjectNames *objects;
    ObjectIndices *object;
    Buffer path;       /* of the current element, such as on_order[0] */
    ShortString cause; /* of a failure */
    bool accepts_null; /* for a decision that is not made */
} ObjectParser;

/* As in Python, a boolean equals 0 or 1. */
static double get_numeric_value(Name name) {
    if (name_is_composite(name)) {
        return name.text[1] == 't';
    }
    return name.text ? NAN : name.number;
}

static int32_t find_value(const Names *values, Name name) {
    int32_t index = names_find_exact(values, name);
    double number = get_numeric_value(name);
    if (index != MDP_NONE || isnan(number)) {
        return index;
    }
    double tolerance = MATCH_TOLERANCE * fmax(1, fabs(number));
    if (!values->listed) {
        return fabs(number - round(number)) <= tolerance
                   ? names_find_exact(values, (Name){.number = round(number)})
                   : MDP_NONE;
    }
    for (int32_t i = 0; i < values->count; i++) {
        double distance = fabs(get_numeric_value(names_get(values, i)) - number);
        index = distance <= tolerance ? i : index;
        tolerance = fmin(tolerance, distance);
    }
    return index;
}

static ShortString describe_values(const Names *values) {
    ShortString text = names_format(values, values->count > 0 ? 0 : MDP_NONE);
    for (int32_t i = 1; i < values->count; i++) {
        bool skips = i == 3 && values->count > 5;
        i = skips ? values->count - 1 : i;
        text = short_string_format("%s, %s%.30s", text.text, skips ? "..., " : "",
                                   names_format(values, i).text);
    }
    return text;
}

static bool fail_parsing(ObjectParser *parser, ShortString cause) {
    const char *path = parser->path.length > 0 && !parser->path.failed ? parser->path.data : "it";
    parser->cause = short_string_format("%.80s %s", path, cause.text);
    return false;
}

static bool parse_scalar(ObjectParser *parser, int32_t variable, json_t *json) {
    const Names *values = &parser->objects->values[variable];
    json = unwrap_singleton(json);
    mdp_value scalar = {MDP_VALUE_NUMBER, .number = json_number_value(json)};
    if (json_is_string(json)) {
        scalar = (mdp_value){MDP_VALUE_STRING, .string = json_string_value(json)};
    } else if (json_is_boolean(json)) {
        scalar = (mdp_value){MDP_VALUE_BOOLEAN, .number = json_is_true(json)};
    } else if (!json_is_number(json)) {
        parser->object->indices[variable] = MDP_NONE;
        return (json_is_null(json) && parser->accepts_null) ||
               fail_parsing(parser, (ShortString){"must be a number, a string or a boolean"});
    }
    Name name = scalar_to_name(&scalar);
    parser->object->indices[variable] = find_value(values, name);
    return parser->object->indices[variable] != MDP_NONE ||
           fail_parsing(parser,
                        short_string_format("is %.60s, but its values are %s",
                                            name_format(name).text, describe_values(values).text));
}

/* A list of one may be given as its element, as R and Octave write it. */
// NOLINTNEXTLINE(misc-no-recursion): the compiler limits the nesting of lists
static bool parse_element(ObjectParser *parser, json_t *shape, json_t *json) {
    size_t count = json_array_size(shape);
    if (!json) {
        return (json_is_array(shape) && count == 0) ||
               fail_parsing(parser, (ShortString){"is missing"});
    }
    if (json_is_number(shape)) {
        return parse_scalar(parser, (int32_t)json_number_value(shape), json);
    }
    if ((json_is_array(json) ? json_array_size(json) : 1) != count) {
        return fail_parsing(parser, short_string_format("must be a list of %zu", count));
    }
    size_t path_length = parser->path.length;
    for (size_t i = 0; i < count; i++) {
        parser->path.length = path_length;
        buffer_format(&parser->path, "[%zu]", i);
        if (!parse_element(parser, json_array_get(shape, i),
                           json_is_array(json) ? json_array_get(json, i) : json)) {
            return false;
        }
    }
    return true;
}

static bool parse_members(ObjectParser *parser, json_t *json) {
    json_t *shape = parser->objects->shape;
    if (!json_is_object(json)) {
        return fail_parsing(parser, (ShortString){"must be an object"});
    }
    const char *key = nullptr;
    json_t *value = nullptr;
    json_object_foreach(json, key, value) {
        if (!json_object_get(shape, key)) {
            return fail_parsing(parser, short_string_format("has no variable \"%.60s\"", key));
        }
    }
    json_object_foreach(shape, key, value) {
        parser->path.length = 0;
        buffer_append_string(&parser->path, key);
        if (!parse_element(parser, value, json_object_get(json, key))) {
            return false;
        }
    }
    return true;
}

static void copy_indices(const ObjectNames *objects, int32_t, ObjectIndices *object) {
    *object = *(const ObjectIndices *)objects->source;
}

static ShortString format_indices(const ObjectNames *objects, const ObjectIndices *object) {
    ObjectNames single = *objects;
    single.get_indices = copy_indices;
    single.source = object;
    return names_format(&(Names){1, .writer = &single.writer}, 0);
}

bool object_parse(const ObjectNames *objects, json_t *json, const char *noun, const char *pointer,
                  ObjectIndices *object, ErrorList *errors) {
    ObjectParser parser = {objects, object, .path.context = &UNBUDGETED_CONTEXT,
                           .accepts_null = strcmp(noun, "action") == 0};
    bool is_valid = parse_members(&parser, json);
    buffer_free(&parser.path);
    if (is_valid) {
        return true;
    }
    ObjectIndices example;
    for (int32_t i = 0; i < objects->variable_count; i++) {
        example.indices[i] = objects->values[i].count > 0 ? 0 : MDP_NONE;
    }
    return errors_add(errors, ERROR_UNKNOWN_NAME, (ErrorLocation){.pointer = pointer},
                      "%s is not a valid %s: %s. The form is %s.", pointer, noun, parser.cause.text,
                      format_indices(objects, &example).text);
}

bool object_report_absent(const ObjectNames *objects, const ObjectIndices *object,
                          const char *cause, const char *pointer, ErrorList *errors) {
    ShortString state = format_indices(objects, object);
    return errors_add(errors, ERROR_UNKNOWN_NAME,
                      (ErrorLocation){.pointer = pointer, .state = state.text},
                      "There is no state %s: %s.", state.text, cause);
}

size_t field_count_objects(const Field *field) {
    if (!field->json) {
        return field->array.count;
    }
    return json_is_array(field->json) ? json_array_size(field->json) : 1;
}

json_t *field_get_object(const Document *document, const Field *field, size_t index,
                         ShortString *pointer) {
    bool is_list = field->json ? json_is_array(field->json) : field->array.shape.rank > 0;
    *pointer =
        pointer_append_indices(document_format_pointer(document, field->name), &index, is_list);
    return is_list ? json_array_get(field->json, index) : field->json;
}

/* ---- Keys: each index + 1 in base 128, least significant digit first ---- */

Name object_pack_key(const ObjectNames *objects, const ObjectIndices *object, ObjectKey *key) {
    size_t length = 0;
    for (int32_t i = 0; i < objects->variable_count; i++) {
        uint32_t value = (uint32_t)object->indices[i] + 1;
        for (; value >= 0x80; value >>= 7) {
            key->bytes[length++] = (char)(value | 0x80);
        }
        key->bytes[length++] = (char)value;
    }
    return (Name){key->bytes, length, 0};
}

void object_unpack_key(const ObjectNames *objects, int32_t index, ObjectIndices *object) {
    Name key = names_get(objects->source, index);
    size_t offset = 0;
    for (int32_t i = 0; i < objects->variable_count; i++) {
        uint64_t value = 0;
        for (unsigned shift = 0, byte = 0x80; byte >= 0x80 && offset < key.length && shift < 32;
             shift += 7) {
            byte = (unsigned char)key.text[offset++];
            value |= (uint64_t)(byte & 0x7F) << shift;
        }
        bool is_valid = value <= (uint64_t)objects->values[i].count;
        object->indices[i] = is_valid ? (int32_t)value - 1 : MDP_NONE;
    }
}
