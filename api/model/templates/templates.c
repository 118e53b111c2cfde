#include "api/model/templates/templates.h"

#include "api/model/templates/catalogue.h"

#include <strings.h>

static const char POINTER[] = "/parameters";

static bool report_unknown_template(const char *name, ErrorList *errors) {
    SCOPED_BUFFER known = {.context = &UNBUDGETED_CONTEXT};
    for (const TemplateDefinition *definition = CATALOGUE; definition->name; definition++) {
        buffer_append_list_item(&known, definition->name);
    }
    return errors_add_at_field(errors, ERROR_INVALID_FIELD, "template",
                               "There is no template \"%.80s\". Choose one of: %s.", name,
                               known.data ? known.data : "");
}

/* Reports an error from the core. An invalid parameter that was not given is reported as missing.
 */
static bool report_core_error(mdp_code code, const mdp_error *error, json_t *parameters,
                              ErrorList *errors) {
    if (code == MDP_OUT_OF_MEMORY || code == MDP_STOPPED) {
        return code == MDP_STOPPED ? errors_set_stopped(errors) : errors_set_out_of_memory(errors);
    }
    const mdp_fault *fault = &error->faults[0];
    bool has_location = fault->field && fault->pair == MDP_NONE && fault->state == MDP_NONE;
    ShortString location = {"/parameters"};
    ErrorCode error_code = errors_convert_code(code);
    if (has_location) {
        location = format_member_pointer(POINTER, fault->field);
        if (fault->entry != MDP_NONE) {
            location = format_element_pointer(location.text, (size_t)fault->entry);
        }
        json_t *given = json_object_get(parameters, fault->field);
        if (code == MDP_INVALID_ARGUMENT && (!given || json_is_null(given))) {
            error_code = ERROR_MISSING_FIELD;
        }
    }
    return REPORT_AT(
        errors, error_code, location.text, "%s: %s.%s", location.text + 1, fault->message,
        code == MDP_TOO_LARGE
            ? " No flag lifts this limit: ask for a smaller model, or count in larger units."
            : "");
}

bool template_read(const mdp_context *context, const char *name, json_t *parameters,
                   ApiModel *model, ErrorList *errors) {
    const TemplateDefinition *definition = CATALOGUE;
    while (definition->name && strcasecmp(definition->name, name) != 0) {
        definition++;
    }
    if (!definition->name) {
        return report_unknown_template(name, errors);
    }
    TemplateParameters values;
    memset(&values, 0, sizeof values);
    SCOPED_ARENA arena = {.context = context};
    parameters = unwrap_singleton(parameters);
    RETURN_UNLESS(parameters_read(&(ParameterReader){&arena, errors}, definition->parameters,
                                  parameters, POINTER, &values));
    model->models = allocate_zeroed(context, 1, sizeof(mdp_model *));
    model->model_count = 1;
    model->has_rewards = true;
    mdp_error error;
    mdp_code code =
        model->models ? definition->build(context, &values, model, &error) : MDP_OUT_OF_MEMORY;
    if (code == MDP_OK && model->states.count == 0) {
        model->states = (Names){model->models[0]->states, model->index_base, .by_default = true};
        model->actions = (Names){model->models[0]->actions, model->index_base, .by_default = true};
    }
    return code == MDP_OK || report_core_error(code, &error, parameters, errors);
}

bool template_summarize(const mdp_context *context, const ApiModel *model,
                        const mdp_problem *problem, const mdp_policy *policy,
                        TemplateSummary *summary, ErrorList *errors) {
    *summary = (TemplateSummary){};
    if (!model->template) {
        return true;
    }
    mdp_error error;
    mdp_code code = mdp_inventory_summarize(context, &model->template->shop, problem, policy,
                                            &summary->inventory, &error);
    summary->is_present = code == MDP_OK;
    /* A cancelled request keeps its partial result, without a summary. */
    return code == MDP_OK || code == MDP_STOPPED ||
           report_core_error(code, &error, nullptr, errors);
}

void template_summary_free(TemplateSummary *summary) {
    if (summary->is_present) {
        mdp_free(summary->inventory.reorder_point);
        mdp_free(summary->inventory.order_up_to);
    }
}

void api_write_templates(Buffer *buffer) {
    buffer_append_string(buffer, "{\"templates\":[");
    for (const TemplateDefinition *definition = CATALOGUE; definition->name; definition++) {
        json_write_comma(buffer);
        buffer_append_string(buffer, "{");
        json_write_string_member(buffer, "name", definition->name);
        json_write_string_member(buffer, "description", definition->description);
        buffer_append_string(buffer, ",\"parameters\":{");
        json_write_string_member(buffer, "$schema", "https://json-schema.org/draft/2020-12/schema");
        parameters_write_schema(buffer, definition->parameters);
        buffer_format(buffer, ",\"examples\":[%s]}}", definition->example);
    }
    buffer_append_string(buffer, "]}");
}
