/* Models generated from parameters: validation, names and summaries. */
#pragma once

#include "api/model/model.h"

/* Builds the template `name` into `model`, which must be zeroed except for index_base. `parameters`
 * may be nullptr. The caller releases the model after a failure too. */
[[nodiscard]] bool template_read(const mdp_context *context, const char *name, json_t *parameters,
                                 ApiModel *model, ErrorList *errors);

typedef struct {
    bool is_present; /* false if the model has no summary, or the request was cancelled */
    mdp_inventory_summary inventory;
} TemplateSummary;

/* Summarizes `policy`, which under a finite horizon must include all periods. */
[[nodiscard]] bool template_summarize(const mdp_context *context, const ApiModel *model,
                                      const mdp_problem *problem, const mdp_policy *policy,
                                      TemplateSummary *summary, ErrorList *errors);
void template_summary_free(TemplateSummary *summary);

/* Writes the body of GET /v1/templates. */
void api_write_templates(Buffer *buffer);
