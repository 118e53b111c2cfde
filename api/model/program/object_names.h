/* A program's states or actions. Each is a JSON object with one scalar for each variable, is
 * identified by the indices of those scalars among their variables' values, and is formatted only
 * when it is written. */
#pragma once

#include "api/document/document.h"
#include "core/mdp_program.h"

/* By variable, an index into its values; MDP_NONE for a decision that is not made. */
typedef struct {
    int32_t indices[MDP_PROGRAM_MAX_VARIABLES];
} ObjectIndices;

typedef struct ObjectNames {
    NameWriter writer; /* for Names.writer */
    int32_t variable_count;
    Names values[MDP_PROGRAM_MAX_VARIABLES]; /* by variable */
    json_t *shape;  /* an object, with a variable's index in place of each scalar */
    Buffer pattern; /* the same as JSON text, with a NUL in place of each scalar */
    void (*get_indices)(const struct ObjectNames *objects, int32_t index, ObjectIndices *object);
    const void *source; /* for get_indices */
} ObjectNames;

/* Returns nullptr unless the names are objects. */
static inline const ObjectNames *names_get_objects(const Names *names) {
    return (const ObjectNames *)names->writer;
}

/* Takes ownership of `shape`, which may be nullptr. Returns false on allocation failure. */
[[nodiscard]] bool object_names_set_shape(const mdp_context *context, ObjectNames *objects,
                                          json_t *shape);
void object_names_free(ObjectNames *objects);

/* Converts a scalar. A boolean becomes a composite name. */
Name scalar_to_name(const mdp_value *scalar);
/* Appends the object whose scalars are values[variable_count]. */
void object_write_values(Buffer *buffer, const ObjectNames *objects, const mdp_value *values);
/* Parses an object, or adds an error at `pointer`. `noun` is "state" or "action". */
[[nodiscard]] bool object_parse(const ObjectNames *objects, json_t *json, const char *noun,
                                const char *pointer, ObjectIndices *object, ErrorList *errors);
/* Adds unknown_name for a valid object that is not in the set. Returns false. */
bool object_report_absent(const ObjectNames *objects, const ObjectIndices *object,
                          const char *cause, const char *pointer, ErrorList *errors);

/* Access a field that holds one object or a list of them. An element of another type may give
 * nullptr, which object_parse rejects. */
size_t field_count_objects(const Field *field);
json_t *field_get_object(const Document *document, const Field *field, size_t index,
                         ShortString *pointer);

/* The indices as variable-length integers, which serve as a stored result's key. */
typedef struct {
    char bytes[5 * MDP_PROGRAM_MAX_VARIABLES];
} ObjectKey;

/* The returned name points into `key`. */
Name object_pack_key(const ObjectNames *objects, const ObjectIndices *object, ObjectKey *key);
/* A get_indices function whose `source` is a Names of packed keys. */
void object_unpack_key(const ObjectNames *objects, int32_t index, ObjectIndices *object);
