/* Template parameters. One definition drives both validation and the JSON Schema. */
#pragma once

#include "api/document/document.h"
#include "core/base/arena.h"
#include "core/templates/templates.h"

#include <math.h>

typedef struct Parameter Parameter;

typedef struct {
    Arena *arena; /* owns the arrays that the values point to */
    ErrorList *errors;
} ParameterReader;

/* A type of parameter. `target` is the parameter's member of the core's struct. */
typedef struct {
    /* `json` is nullptr if an optional parameter is absent. */
    bool (*read)(const ParameterReader *reader, const Parameter *parameter, json_t *json,
                 const char *pointer, void *target);
    void (*write_schema)(Buffer *buffer, const Parameter *parameter);
    const char *schema; /* constant members, used if write_schema is nullptr */
} ParameterType;

/* An array of these is terminated by an entry whose name is nullptr. */
struct Parameter {
    const char *name;
    const ParameterType *type;
    size_t offset;
    double default_value; /* or REQUIRED, or OPTIONAL */
    double minimum, maximum;
    const char *description;
    const char *words[2]; /* CHOICE: the strings for false and true. MAP: the valid symbols. */
};

#define REQUIRED INFINITY
#define OPTIONAL NAN /* an absent number is then NAN, and an absent integer MDP_NONE */

extern const ParameterType NUMBER, INTEGER, CHOICE, MAP;
/* `target` is the whole mdp_inventory for these. */
extern const ParameterType DEMAND, DEMAND_BY_PERIOD, QUANTITIES;

/* Reads the members of `object`, which may be nullptr, into a zeroed struct.  */
[[nodiscard]] bool parameters_read(const ParameterReader *reader, const Parameter *parameters,
                                   json_t *object, const char *pointer, void *values);

/* Writes the members of the JSON Schema of an object with these parameters. */
void parameters_write_schema(Buffer *buffer, const Parameter *parameters);

/* Helpers for parameter types. */
ShortString format_member_pointer(const char *pointer, const char *key);
ShortString format_element_pointer(const char *pointer, size_t index);
/* Adds an error that `json` is not what `expected` describes. Returns false. */
bool report_invalid_parameter(const ParameterReader *reader, const json_t *json,
                              const char *pointer, const char *expected);
/* Array accessors that treat a non-array as one element, which is how Octave writes it. */
size_t count_elements(const json_t *list);
json_t *get_element(json_t *list, size_t index);
