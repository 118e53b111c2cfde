/* A validated model with its state and action names. */
#pragma once

#include "api/model/program/program.h"
#include "api/model/shared_model.h"
#include "core/templates/templates.h"

#include <jansson.h>
#include <stdatomic.h>

/* The data from which a template's summary is computed. Only the inventory template has any. */
typedef struct {
    mdp_shop shop;
} TemplateData;

/* How often a log shows a pair. */
typedef struct {
    int32_t state, action;
    int64_t count;
} PairCount;

/* What a model that was estimated from a log keeps of it. */
typedef struct {
    PairCount *pairs; /* [pair_count] of the first period, ascending; nullptr unless it is a log */
    size_t pair_count;
    int64_t censored_rows; /* over all periods */
} LogStatistics;

struct ApiModel {
    mdp_model **models; /* [model_count] over the same states and actions; from mdp_allocate */
    int32_t model_count;
    bool has_periods; /* there is one model for each period, so the horizon is model_count */
    bool has_rewards;
    Names states, actions;
    int index_base;
    const char *axes;       /* static string; nullptr unless the form is dense */
    TemplateData *template; /* nullptr unless the model has a summary */
    LogStatistics log;
    Program *program; /* if set, the members above are empty until model_build_program */
    /* Private to api/model. */
    atomic_size_t reference_count;
    ApiModel **stage_owners; /* [model_count] or nullptr: the owner of each borrowed stage */
    ApiModel *base;          /* if this is a view, the model that owns its data */
    json_t *template_source; /* the template's name and parameters, which the digest includes */
};

/* The `model` member of a response. Counts are totals over all stages. */
typedef struct {
    int32_t states, actions;
    int64_t pairs, transitions, rows_normalized;
    int32_t stages;             /* 0 unless the model has periods */
    const char *axes;           /* static string, or nullptr */
    const char *objective;      /* "max" or "min" */
    const char *representation; /* of a program: "explicit" or "staged"; else nullptr */
    int index_base;
    int64_t censored_rows; /* MDP_NONE unless the model is from a log */
} ModelDescription;

/* Builds a model's compiled program, and fills the model from it. */
[[nodiscard]] bool model_build_program(const mdp_context *context, ApiModel *model,
                                       mdp_program_options options, ErrorList *errors);
/* Reduces a model to its program's source, which is all that a stored program keeps. */
void model_reset_program(ApiModel *model);

/* Whether all rewards of `state` are the worst infinity. The core stores it as a terminal state. */
static inline bool has_only_infinite_rewards(const mdp_model *model, int32_t state) {
    return isinf(model->reward[model->first_pair[state]]);
}

ModelDescription model_describe(const ApiModel *model);
/* Returns how often the model's log shows a pair. model->log.pairs must not be nullptr. */
int64_t model_get_observation_count(const ApiModel *model, int32_t state, int32_t action);
/* The order of LogStatistics.pairs, for qsort and bsearch. */
int compare_pair_counts(const void *left, const void *right);
/* Copies the pair counts and adds the censored rows. Returns false on allocation failure. */
bool model_inherit_log(const mdp_context *context, ApiModel *model, const ApiModel *source);
/* Creates a model that borrows all data from `base`, and takes ownership of the reference to it.
 * On allocation failure, releases `base` and returns nullptr. */
ApiModel *model_create_view(const mdp_context *context, ApiModel *base);
/* Frees a period that a view substitutes for its base's. It owns only its reward arrays. */
void model_free_view_period(mdp_model *period);
