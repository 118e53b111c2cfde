/* A parsed request: its fields by name. Fields that fields.c lists as bulk data are flat arrays or
 * tables; any other is a jansson value. Nothing points into the request body. */
#pragma once

#include "api/document/fields.h"
#include "api/document/table.h"

#include <jansson.h>

typedef struct Document Document;

typedef struct Field {
    char *name;
    const FieldRule *rule;
    bool is_model; /* consumed by model_build */
    bool is_null;  /* treated as absent */
    /* A FIELD_JSON value. NaN and the infinities are strings, and a value too long for any option
     * is a string with its first bytes. Also a FIELD_ARRAY that is not a rectangular array of
     * scalars, until document_expand_field converts it. */
    json_t *json;
    const char *option_text; /* the original text, if it came from the query or the command line */
    char *id_digits;         /* the digits of a numeric `id`, which a double could round */
    Array array;             /* use document_get_numbers and document_get_indices */
    Table *table;            /* `transitions`, `rewards` and `gymnasium` */
    Document *items;         /* `stages` and `policies`: [item_count] */
    size_t item_count;
    struct Field *members; /* [member_count] a field keyed by action; each is named by its key */
    size_t member_count;
    /* If the request gave axis `key_axis` of the array by name, those names; used in pointers. */
    const Names *keys;
    int key_axis;
    size_t reserved_bytes; /* reserved from the budget for `json` */
} Field;

struct Document {
    const mdp_context *context;
    Document *parent; /* nullptr for the root */
    char pointer[32]; /* "" for the root, otherwise like "/stages/3" */
    Field *fields;
    size_t count;
    const json_t *columns; /* while parsing: the request's `columns`, or nullptr */
    /* Read as release 1.0 did, for a body that it stored: without trimming names, column aliases,
     * strict quoting or ambiguity checks. */
    bool is_legacy;
    bool has_float16; /* an npz array has that type, which explains inexact row sums */
};

/* Adds an empty field. Returns nullptr and adds an error if the name is a duplicate. */
Field *document_add_field(Document *document, const char *name, size_t length, ErrorList *errors);
/* Like document_add_field, but clears and reuses an existing field of that name. */
Field *document_replace_field(Document *document, const char *name, ErrorList *errors);
/* Starts writing a field's array, sparse where that saves memory. Returns false on allocation
 * failure. Always end with array_writer_finish. */
bool field_start_array(const Document *document, Field *field, Shape shape, ArrayWriter *writer);
/* Adds an error and returns false unless the field's array has the `expected` shape. */
bool field_check_shape(const Document *document, const Field *field, Shape expected,
                       const char *axes, ErrorList *errors);
/* Reserves budget for a jansson value that the field is about to own. */
bool field_reserve_json(const Document *document, Field *field, size_t bytes);
/* Frees the field's value, keeping its name. */
void field_clear(const Document *document, Field *field);
void document_free(Document *document);

/* Returns nullptr if the field is absent or null. */
Field *document_find_field(const Document *document, const char *name);
/* These return the JSON pointer of the field `name`, and of an element of its array. */
ShortString document_format_pointer(const Document *document, const char *name);
ShortString field_format_pointer(const Document *document, const Field *field, size_t index);
/* Returns the JSON pointer of the element or subarray at the first `depth` indices of `path`. */
ShortString field_format_path(const Document *document, const Field *field, const size_t *path,
                              int depth);
/* Calls errors_add with the pointer of the field `name`. */
#define document_report_error(document, name, errors, code, ...)                                   \
    REPORT_AT(errors, code, document_format_pointer(document, name).text, __VA_ARGS__)

/* Scalar accessors, which accept [x] for x and 2.0 for 2. An absent field leaves *value unchanged;
 * one of another type adds an error and returns false. */
bool document_get_number(const Document *document, const char *name, double *value,
                         ErrorList *errors);
bool document_get_integer(const Document *document, const char *name, int64_t *value,
                          ErrorList *errors);
bool document_get_boolean(const Document *document, const char *name, bool *value,
                          ErrorList *errors);
bool document_get_string(const Document *document, const char *name, const char **value,
                         ErrorList *errors);
/* Returns the element of a one-element array, and otherwise `json` itself. */
json_t *unwrap_singleton(json_t *json);

/* Returns the elements of a numeric field, which must be present; the document owns them. Adds an
 * error and returns nullptr unless the shape matches and all are finite. `axes` describes the
 * expected shape, as in "[state][action]". */
const double *document_get_numbers(const Document *document, const char *name, Shape expected,
                                   const char *axes, ErrorList *errors);
/* Like document_get_numbers for a field of names, each resolved to its index in `names`. Free the
 * result with mdp_free. `noun` is "state" or "action". A null action is MDP_NONE, and a null state
 * is an error. To accept any length, expect (Shape){1, {field->array.count}}. */
int32_t *document_get_indices(const Document *document, const char *name, Shape expected,
                              const char *axes, const Names *names, const char *noun,
                              ErrorList *errors);
/* Adds an error and returns false if `field` may not refer to `names`, because it is unknown
 * whether they count from 0 or from 1. */
bool check_index_base(const Document *document, const char *field, const Names *names,
                      const char *noun, ErrorList *errors);
/* Whether a field of names is exactly the string `word`, as a policy may be "optimal". */
bool field_equals_string(const Field *field, const char *word);
