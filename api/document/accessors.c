/* Typed accessors that validate a field's type and shape. */
#include "api/document/document.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

json_t *unwrap_singleton(json_t *json) {
    return json_array_size(json) == 1 ? json_array_get(json, 0) : json;
}

static bool report_type_error(const Document *document, const Field *field, const char *expected,
                              ErrorList *errors) {
    char *found = json_dumps(field->json, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    document_report_error(document, field->name, errors, ERROR_INVALID_FIELD,
                          "%s is %.60s, but must be %s.", field->name,
                          found ? found : "something else", expected);
    free(found);
    return false;
}

bool document_get_number(const Document *document, const char *name, double *value,
                         ErrorList *errors) {
    const Field *field = document_find_field(document, name);
    const json_t *json = field ? unwrap_singleton(field->json) : nullptr;
    *value = json_is_number(json) ? json_number_value(json) : *value;
    return !field || json_is_number(json) ||
           report_type_error(document, field, "a finite number", errors);
}

bool document_get_integer(const Document *document, const char *name, int64_t *value,
                          ErrorList *errors) {
    const Field *field = document_find_field(document, name);
    if (!field) {
        return true;
    }
    const json_t *json = unwrap_singleton(field->json);
    double number = json_number_value(json);
    if (!json_is_number(json) || number != trunc(number) || fabs(number) >= 0x1p63) {
        return report_type_error(document, field, "a whole number below 2^63", errors);
    }
    *value = json_is_integer(json) ? json_integer_value(json) : (int64_t)number;
    return true;
}

bool document_get_boolean(const Document *document, const char *name, bool *value,
                          ErrorList *errors) {
    const Field *field = document_find_field(document, name);
    if (!field) {
        return true;
    }
    const json_t *json = unwrap_singleton(field->json);
    /* Python and R put True and TRUE in a query string. */
    const char *option_text = field->option_text ? field->option_text : "";
    bool is_true =
        json_is_true(json) || strcasecmp(option_text, "true") == 0 || strcmp(option_text, "1") == 0;
    bool is_false = json_is_false(json) || strcasecmp(option_text, "false") == 0 ||
                    strcmp(option_text, "0") == 0;
    if (!is_true && !is_false) {
        return report_type_error(document, field, "true or false", errors);
    }
    *value = is_true;
    return true;
}

bool document_get_string(const Document *document, const char *name, const char **value,
                         ErrorList *errors) {
    const Field *field = document_find_field(document, name);
    if (!field) {
        return true;
    }
    const char *string = json_string_value(unwrap_singleton(field->json));
    if (!string && !field->option_text) {
        return report_type_error(document, field, "a string", errors);
    }
    *value = string ? string : field->option_text;
    return true;
}

bool field_check_shape(const Document *document, const Field *field, Shape expected,
                       const char *axes, ErrorList *errors) {
    Shape found = field->array.shape;
    if (shape_equals_squeezed(found, expected) ||
        (field->array.count == 0 && shape_count_elements(expected) == 0)) {
        return true;
    }
    bool transposed =
        expected.rank == 2 && shape_equals(found, (Shape){2, {expected.size[1], expected.size[0]}});
    return document_report_error(document, field->name, errors, ERROR_SHAPE_MISMATCH,
                                 "%s is %s, but must be %s: %s.%s", field->name,
                                 shape_format(found).text, shape_format(expected).text, axes,
                                 transposed ? " Transpose it." : "");
}

const double *document_get_numbers(const Document *document, const char *name, Shape expected,
                                   const char *axes, ErrorList *errors) {
    const Field *field = document_find_field(document, name);
    RETURN_UNLESS(field_check_shape(document, field, expected, axes, errors));
    const Array *array = &field->array;
    for (size_t i = 0; i < array->count; i++) {
        if (!isfinite(array->numbers[i])) {
            ShortString pointer = field_format_pointer(document, field, i);
            REPORT_AT(errors, ERROR_NOT_FINITE, pointer.text,
                      "%s is null, NaN, infinite or too large, but must be a finite number.",
                      pointer.text);
            return nullptr;
        }
    }
    return array->numbers;
}

/* Whether a query option was split at a comma that belongs to a name, such as "2,3". */
static bool is_split_inside_name(const Field *field, const Names *names) {
    const char *option_text = field->option_text;
    Name first = names->count > 0 ? names_get(names, 0) : (Name){};
    return option_text && *option_text != '[' && field->array.count > 1 && first.text &&
           memchr(first.text, ',', first.length);
}

static void report_unknown_element(const Document *document, const Field *field, size_t element,
                                   const Names *names, const char *noun, ErrorList *errors) {
    const Array *array = &field->array;
    ShortString pointer = field_format_pointer(document, field, element);
    ErrorLocation location = {.pointer = pointer.text};
    if (array->integers[element] == MDP_NONE) {
        errors_add(errors, ERROR_UNKNOWN_NAME, location, "%s is null, but must name a %s.",
                   pointer.text, noun);
    } else if (is_split_inside_name(field, names)) {
        errors_add(errors, ERROR_UNKNOWN_NAME, location,
                   "%s was split at its commas, but the %ss' names hold commas too. Write it as "
                   "JSON: %s=[%.60s].",
                   field->name, noun, field->name, names_format(names, 0).text);
    } else {
        names_report_unknown(names, names_get(&array->names, array->integers[element]), noun,
                             location, errors);
    }
}

/* `found` caches the index of each distinct name, so each is looked up once. */
static bool resolve_names(const Document *document, const Field *field, const Names *names,
                          const char *noun, int32_t *found, int32_t *indices, ErrorList *errors) {
    const Array *array = &field->array;
    for (int32_t i = 0; i < array->names.count; i++) {
        found[i] = names_find(names, names_get(&array->names, i));
    }
    bool allows_null = strcmp(noun, "action") == 0;
    bool valid = true;
    for (size_t element = 0; element < array->count; element++) {
        int32_t name = array->integers[element];
        indices[element] = name == MDP_NONE ? MDP_NONE : found[name];
        if (indices[element] != MDP_NONE || (name == MDP_NONE && allows_null)) {
            continue;
        }
        valid = false;
        if (errors->count < MDP_MAX_FAULTS) {
            report_unknown_element(document, field, element, names, noun, errors);
        } else {
            errors->count++;
        }
    }
    return valid;
}

bool check_index_base(const Document *document, const char *field, const Names *names,
                      const char *noun, ErrorList *errors) {
    return !names->base_unstated ||
           document_report_error(
               document, "index_base", errors, ERROR_MISSING_FIELD,
               "P is in MATLAB's axis order, and %s could count %ss from 0 or from 1. Add "
               "\"index_base\": 1 to count as MATLAB and R do, or \"index_base\": 0.",
               field, noun);
}

int32_t *document_get_indices(const Document *document, const char *name, Shape expected,
                              const char *axes, const Names *names, const char *noun,
                              ErrorList *errors) {
    const Field *field = document_find_field(document, name);
    if (!field_check_shape(document, field, expected, axes, errors) ||
        (field->array.names.count > 0 && !check_index_base(document, name, names, noun, errors))) {
        return nullptr;
    }
    int32_t *found =
        mdp_allocate(document->context, (size_t)field->array.names.count, sizeof *found);
    int32_t *indices = mdp_allocate(document->context, field->array.count, sizeof *indices);
    bool valid = found && indices
                     ? resolve_names(document, field, names, noun, found, indices, errors)
                     : errors_set_out_of_memory(errors);
    mdp_free(found);
    if (!valid) {
        mdp_free(indices);
    }
    return valid ? indices : nullptr;
}

bool field_equals_string(const Field *field, const char *word) {
    const Array *array = &field->array;
    return array->count == 1 && array->names.count == 1 &&
           name_equals(names_get(&array->names, 0), (Name){word, strlen(word), 0});
}
