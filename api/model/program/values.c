#include "api/model/program/values.h"

#include "api/base/decimal.h"

#include <math.h>
#include <string.h>

/* The scanner gives Infinity as a string, and R writes it as one. */
static mdp_value convert_string(const char *string) {
    double number = 0;
    return decimal_parse_non_finite(string, strlen(string), &number) && isinf(number)
               ? (mdp_value){MDP_VALUE_NUMBER, .number = number}
               : (mdp_value){MDP_VALUE_STRING, .string = string};
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by API_MAX_JSON_DEPTH
mdp_value value_from_json(Arena *arena, json_t *json) {
    if (json_is_string(json)) {
        return convert_string(json_string_value(json));
    }
    if (json_is_number(json)) {
        return (mdp_value){MDP_VALUE_NUMBER, .number = json_number_value(json)};
    }
    if (!json_is_array(json) && !json_is_object(json)) {
        return (mdp_value){json_is_boolean(json) ? MDP_VALUE_BOOLEAN : MDP_VALUE_NULL,
                           .number = json_is_true(json)};
    }
    size_t count = json_array_size(json) + json_object_size(json);
    mdp_value *items = ARENA_ARRAY(arena, mdp_value, count);
    void *member = json_object_iter(json);
    for (size_t i = 0; i < count && !arena->failed; i++) {
        items[i] = value_from_json(arena, member ? json_object_iter_value(member)
                                                 : json_array_get(json, i));
        items[i].key = json_object_iter_key(member);
        member = json_object_iter_next(json, member);
    }
    return (mdp_value){json_is_array(json) ? MDP_VALUE_LIST : MDP_VALUE_OBJECT, (int32_t)count,
                       .items = items};
}

// NOLINTNEXTLINE(misc-no-recursion): the compiler limits the nesting of lists
json_t *shape_to_json(const mdp_value *shape) {
    if (shape->type == MDP_VALUE_NUMBER) {
        return json_integer((json_int_t)shape->number);
    }
    json_t *json = shape->type == MDP_VALUE_OBJECT ? json_object() : json_array();
    for (const mdp_value *item = shape->items; json && item < shape->items + shape->count; item++) {
        json_t *child = shape_to_json(item);
        if (json_is_object(json) ? json_object_set_new(json, item->key, child)
                                 : json_array_append_new(json, child)) {
            json_decref(json);
            json = nullptr;
        }
    }
    return json;
}
