/* The table of templates. */
#pragma once

#include "api/model/model.h"
#include "api/model/templates/parameters.h"

/* Storage for the parameters of any template. */
typedef union {
    mdp_inventory inventory;
    mdp_forest forest;
    mdp_random random;
    mdp_gridworld gridworld;
    mdp_racetrack racetrack;
} TemplateParameters;

/* Sets the model's `models` and any names other than the defaults. On entry, `models` has capacity
 * for one. */
typedef mdp_code TemplateBuilder(const mdp_context *context, const TemplateParameters *values,
                                 ApiModel *model, mdp_error *error);

typedef struct {
    const char *name, *description;
    const Parameter *parameters;
    const char *example; /* parameters as JSON */
    TemplateBuilder *build;
} TemplateDefinition;

/* Terminated by an entry whose name is nullptr. */
extern const TemplateDefinition CATALOGUE[];

TemplateBuilder build_inventory, build_forest, build_random, build_gridworld, build_racetrack;
