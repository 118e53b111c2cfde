#include "api/base/name.h"

#include "api/base/decimal.h"
#include "api/base/json_writer.h"

#include <math.h>
#include <stdlib.h>

constexpr size_t MAX_INTEGER_DIGITS = 9;
constexpr size_t MAX_FORMATTED_BYTES = 200;
constexpr size_t MAX_KEY_COUNT = 64;
constexpr int MAX_NAME_DEPTH = 8;

Name name_parse(const char *text, size_t length) {
    double number = 0;
    if (decimal_parse(text, length, &number) && is_valid_numeric_name(number)) {
        return (Name){.number = number};
    }
    return (Name){text, length, 0};
}

Name name_parse_integer(const char *text, size_t length) {
    uint32_t value = 0;
    bool is_integer = length > 0 && length <= MAX_INTEGER_DIGITS && (*text != '0' || length == 1);
    for (size_t i = 0; is_integer && i < length; i++) {
        is_integer = is_digit(text[i]);
        value = value * 10 + (uint32_t)(text[i] - '0');
    }
    return is_integer ? (Name){.number = value} : (Name){text, length, 0};
}

void name_write(Buffer *buffer, Name name) {
    if (name_is_composite(name)) {
        buffer_append(buffer, name.text + 1, name.length - 1);
    } else if (name.text) {
        json_write_string(buffer, name.text, name.length);
    } else if (name.number == trunc(name.number) && is_valid_numeric_name(name.number)) {
        json_write_integer(buffer, (int64_t)name.number);
    } else {
        json_write_number(buffer, name.number);
    }
}

ShortString name_format(Name name) {
    ShortString formatted = {"null"};
    Buffer buffer = {.context = &UNBUDGETED_CONTEXT};
    if (name_is_composite(name) && name.length > MAX_FORMATTED_BYTES) {
        name = (Name){name.text + 1, name.length - 1, 0}; /* truncated JSON must be a string */
    }
    name.length = min_size(name.length, MAX_FORMATTED_BYTES);
    name_write(&buffer, name);
    while (!buffer.failed && buffer.length >= sizeof formatted.text) {
        buffer.length = 0;
        name.length /= 2;
        name_write(&buffer, name);
    }
    if (!buffer.failed) {
        memcpy(formatted.text, buffer.data, buffer.length + 1);
    }
    buffer_free(&buffer);
    return formatted;
}

static bool convert_scalar(const json_t *json, Name *name) {
    *name = (Name){json_string_value(json), json_string_length(json), json_number_value(json)};
    return json_is_string(json) || (json_is_number(json) && is_valid_numeric_name(name->number));
}

static int compare_keys(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static bool write_canonical_value(Buffer *buffer, json_t *json, int depth);

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_NAME_DEPTH
static bool write_canonical_object(Buffer *buffer, json_t *object, int depth) {
    const char *keys[MAX_KEY_COUNT];
    size_t count = 0;
    for (void *member = json_object_iter(object); member && count < MAX_KEY_COUNT;
         member = json_object_iter_next(object, member)) {
        keys[count++] = json_object_iter_key(member);
    }
    qsort((void *)keys, count, sizeof *keys, compare_keys);
    bool valid = count == json_object_size(object);
    buffer_append_string(buffer, "{");
    for (size_t i = 0; valid && i < count; i++) {
        json_write_comma(buffer);
        json_write_string(buffer, keys[i], strlen(keys[i]));
        buffer_append_string(buffer, ":");
        valid = write_canonical_value(buffer, json_object_get(object, keys[i]), depth + 1);
    }
    buffer_append_string(buffer, "}");
    return valid;
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_NAME_DEPTH
static bool write_canonical_value(Buffer *buffer, json_t *json, int depth) {
    bool valid = depth <= MAX_NAME_DEPTH && buffer->length <= MAX_NAME_BYTES;
    Name scalar;
    if (json_is_object(json)) {
        valid = valid && write_canonical_object(buffer, json, depth);
    } else if (json_is_array(json)) {
        buffer_append_string(buffer, "[");
        for (size_t i = 0; valid && i < json_array_size(json); i++) {
            json_write_comma(buffer);
            valid = write_canonical_value(buffer, json_array_get(json, i), depth + 1);
        }
        buffer_append_string(buffer, "]");
    } else if (json_is_boolean(json) || json_is_null(json)) {
        buffer_append_string(buffer, json_is_null(json)   ? "null"
                                     : json_is_true(json) ? "true"
                                                          : "false");
    } else if (convert_scalar(json, &scalar) && scalar.length <= MAX_NAME_BYTES) {
        name_write(buffer, scalar);
    } else {
        valid = false;
    }
    return valid;
}

bool name_create_from_json(json_t *json, Buffer *buffer, Name *name) {
    while (json_array_size(json) == 1) {
        json = json_array_get(json, 0);
    }
    if (json_array_size(json) == 0 && json_object_size(json) == 0) {
        return convert_scalar(json, name);
    }
    buffer->length = 0;
    buffer_append(buffer, &COMPOSITE_MARKER, 1);
    bool valid = write_canonical_value(buffer, json, 0) && !buffer->failed;
    *name = (Name){buffer->data, buffer->length, 0};
    return valid && name->length <= MAX_NAME_BYTES;
}

bool name_parse_composite(const char *text, size_t length, Buffer *buffer, Name *name) {
    json_t *json = length <= MAX_NAME_BYTES
                       ? json_loadb(text, length, JSON_REJECT_DUPLICATES, nullptr)
                       : nullptr;
    bool valid = json && name_create_from_json(json, buffer, name);
    if (valid && name->text && !name_is_composite(*name)) { /* a string that `json` owns */
        buffer->length = 0;
        buffer_append(buffer, name->text, name->length);
        name->text = buffer->data;
    }
    json_decref(json);
    return valid && !buffer->failed;
}
