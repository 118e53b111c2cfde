#include "api/model/builder/build.h"

#include "api/model/builder/assemble.h"
#include "api/model/builder/overrides.h"
#include "api/model/templates/templates.h"
#include "core/base/spelling.h"

#include <stdcountof.h>

typedef struct {
    unsigned bit;
    const char *field; /* whose presence selects the form */
    const ExplicitForm *explicit_form;
} Form;

static const Form FORMS[] = {
    {FORM_STAGES, "stages", nullptr},         {FORM_DENSE, "P", &DENSE_FORM},
    {FORM_TABLE, "transitions", &TABLE_FORM}, {FORM_GYMNASIUM, "gymnasium", &TABLE_FORM},
    {FORM_TEMPLATE, "template", nullptr},     {FORM_STORED, "model_id", nullptr},
    {FORM_PAIRS, "P_data", &PAIRS_FORM},      {FORM_PAIRS, "pair_state", &PAIRS_FORM},
    {FORM_PAIRS, "P_indptr", &PAIRS_FORM},
};

static bool check_fields_match_form(const Document *document, const Form *form, ErrorList *errors) {
    for (size_t i = 0; i < document->count; i++) {
        const Field *field = &document->fields[i];
        if (!field->is_model || field->is_null || field->rule->forms & form->bit) {
            continue;
        }
        if (field->rule->kind == FIELD_REWARDS && form->bit & (FORM_DENSE | FORM_PAIRS)) {
            document_report_error(
                document, field->name, errors, ERROR_UNKNOWN_FIELD,
                "rewards is a table that goes with transitions. Did you mean \"R\"?");
            continue;
        }
        const char *hint =
            form->bit == FORM_STAGES ? "Put it in each stage." : "Give the model in one form only.";
        document_report_error(document, field->name, errors, ERROR_INVALID_FIELD,
                              "%s does not go with %s. %s", field->name, form->field, hint);
    }
    return !errors_has_any(errors);
}

/* Returns the program that the document's model_id refers to, if any. */
static const Program *find_stored_program(const ModelReader *reader) {
    const char *id = nullptr;
    ErrorList ignored = {};
    document_get_string(reader->document, "model_id", &id, &ignored);
    errors_free(&ignored);
    const ApiModel *stored = id ? model_references_find(reader->references, id) : nullptr;
    return stored ? stored->program : nullptr;
}

static bool is_program(const ModelReader *reader) {
    return document_find_field(reader->document, "program") || find_stored_program(reader);
}

static const Form *detect_form(const Document *document, ErrorList *errors) {
    for (const Form *form = FORMS; form < FORMS + countof(FORMS); form++) {
        if (document_find_field(document, form->field)) {
            return check_fields_match_form(document, form, errors) ? form : nullptr;
        }
    }
    document_report_error(
        document, "P", errors, ERROR_MISSING_FIELD,
        "There is no model. Give P and R; sparse pairs (pair_state, pair_action, R, P_indptr, "
        "P_indices, P_data); transitions; gymnasium; program; template; or model_id.");
    return nullptr;
}

bool model_check_only_fields(const Document *document, const char *subject, ErrorList *errors) {
    for (size_t i = 0; i < document->count; i++) {
        const char *name = document->fields[i].name;
        if (document->fields[i].is_model || document->fields[i].is_null) {
            continue;
        }
        Spelling spelling = {.typed = name};
        for (size_t j = 0; get_model_field_name(j); j++) {
            spelling_add_candidate(&spelling, get_model_field_name(j));
        }
        const char *nearest = spelling.nearest;
        document_report_error(
            document, name, errors, ERROR_UNKNOWN_FIELD,
            "%s holds model fields only, and \"%.80s\" is not one. %s", subject, name,
            nearest ? short_string_format("Did you mean \"%s\"?", nearest).text
                    : "Options such as discount go at the top of the request that solves it.");
    }
    return !errors_has_any(errors);
}

static bool read_index_base(ModelReader *reader, const Document *document) {
    if (!document_find_field(document, "index_base")) {
        return true;
    }
    int64_t base = 0;
    RETURN_UNLESS(document_get_integer(document, "index_base", &base, reader->errors));
    if (base < 0 || base > 1 || (reader->has_index_base && base != reader->model->index_base)) {
        return document_report_error(document, "index_base", reader->errors, ERROR_INVALID_FIELD,
                                     "index_base is %lld, but must be 0, or 1 to count as MATLAB "
                                     "and R do, and the same in every stage.",
                                     (long long)base);
    }
    reader->has_index_base = true;
    reader->model->index_base = (int)base;
    return true;
}

static ApiModel *create_model(const ModelReader *reader) {
    ApiModel *model = mdp_allocate(reader->context, 1, sizeof *model);
    CHECK_ALLOCATION(reader->errors, model);
    *model = (ApiModel){.reference_count = 1,
                        .index_base = reader->model ? reader->model->index_base : 0};
    return model;
}

static ApiModel *build_template(const ModelReader *reader) {
    const char *name = nullptr;
    const Field *field = document_find_field(reader->document, "parameters");
    json_t *parameters = field ? field->json : nullptr;
    ApiModel *model = document_get_string(reader->document, "template", &name, reader->errors)
                          ? create_model(reader)
                          : nullptr;
    if (!model || !template_read(reader->context, name, parameters, model, reader->errors)) {
        api_model_release(model);
        return nullptr;
    }
    model->template_source = json_pack("[sO?]", name, parameters);
    return model;
}

/* A model stored in MATLAB's axis order without index_base takes the request's index_base. */
static ApiModel *apply_index_base(const ModelReader *reader, ApiModel *stored) {
    int base = reader->model->index_base;
    if (!stored->states.base_unstated && !stored->actions.base_unstated) {
        if (stored->index_base == base) {
            return stored;
        }
        FIELD_ERROR(reader, "index_base", ERROR_INVALID_FIELD,
                    "index_base is %d, but the model was stored with %d. Leave it out, and count "
                    "states and actions in this request from %d.",
                    base, stored->index_base, stored->index_base);
        api_model_release(stored);
        return nullptr;
    }
    ApiModel *model = model_create_view(reader->context, stored);
    CHECK_ALLOCATION(reader->errors, model);
    model->index_base = base;
    for (int i = 0; i < 2; i++) {
        Names *names = i == 0 ? &model->states : &model->actions;
        if (names->base_unstated) {
            *names = (Names){names->count, base, .by_default = true};
        }
        names->by_default &= names->first == base;
    }
    return model;
}

static ApiModel *find_stored_model(const ModelReader *reader) {
    const char *id = nullptr;
    RETURN_UNLESS(document_get_string(reader->document, "model_id", &id, reader->errors));
    ApiModel *stored = model_references_find(reader->references, id);
    if (!stored) {
        STAGE_ERROR(reader, "model_id", ERROR_NOT_FOUND,
                    "Stored models are not available here. Give the model itself.");
        return nullptr;
    }
    api_model_retain(stored);
    return reader->has_index_base ? apply_index_base(reader, stored) : stored;
}

static bool check_objective(const ModelReader *reader, const Form *form, const ApiModel *model) {
    const Document *owner = find_field_owner(reader, "objective");
    const char *current = model->models[0]->sense > 0 ? "max" : "min";
    const char *requested = current;
    return document_get_string(owner, "objective", &requested, reader->errors) &&
           (strcmp(requested, current) == 0 ||
            FIELD_ERROR(reader, "objective", ERROR_INVALID_FIELD,
                        "objective is \"%.40s\", but it belongs to the model, and the one that %s "
                        "gives has \"%s\". To solve that model, leave objective out; for the "
                        "opposite one, send or store the data with that objective.",
                        requested, form->field, current));
}

/* Returns a template or a stored model, with the request's overrides applied. */
static ApiModel *read_prebuilt_model(ModelReader *reader, const Form *form) {
    ApiModel *model =
        form->bit == FORM_TEMPLATE ? build_template(reader) : find_stored_model(reader);
    ApiModel *result =
        model && check_objective(reader, form, model) ? apply_overrides(reader, model) : nullptr;
    api_model_release(model);
    return result;
}

static bool adopt_names(const ModelReader *reader, Names *names, const Names *stage_names) {
    if (names->count == 0) {
        return names_copy(reader->context, stage_names, names) ||
               errors_set_out_of_memory(reader->errors);
    }
    return names_equal(names, stage_names) ||
           REPORT_AT(reader->errors, ERROR_SHAPE_MISMATCH, reader->document->pointer,
                     "%s has other states or actions than the rest of the request. Every stage "
                     "must have the same ones, in the same order.",
                     reader->document->pointer);
}

/* Reads a stage that is a template or a stored model. */
static mdp_model *borrow_stage(ModelReader *reader, const Form *form, int32_t stage) {
    ApiModel *model = reader->model;
    ApiModel *owner = model->stage_owners[stage] = read_prebuilt_model(reader, form);
    if (owner && owner->has_periods) {
        STAGE_ERROR(reader, form->field, ERROR_INVALID_FIELD,
                    "A stage is one period, but this model has periods of its own.");
        return nullptr;
    }
    CHECK_ALLOCATION(reader->errors,
                     !owner || stage > 0 || model_inherit_log(reader->context, model, owner));
    return owner && adopt_names(reader, &model->states, &owner->states) &&
                   adopt_names(reader, &model->actions, &owner->actions)
               ? owner->models[0]
               : nullptr;
}

static bool read_stage(ModelReader *reader, int32_t stage) {
    mdp_model **models = reader->model->models;
    reader->document = &reader->stages[stage];
    if (is_program(reader)) {
        return REPORT_AT(reader->errors, ERROR_INVALID_FIELD, reader->document->pointer,
                         "A stage cannot be a program. Give one program with a horizon, and use "
                         "`period` in it.");
    }
    const Form *form = detect_form(reader->document, reader->errors);
    if (!form || (form->explicit_form && !read_name_lists(reader, reader->document))) {
        return false;
    }
    models[stage] = form->explicit_form ? assemble_stage(reader, form->explicit_form)
                                        : borrow_stage(reader, form, stage);
    return models[stage] &&
           (models[stage]->sense == models[0]->sense ||
            STAGE_ERROR(reader, "objective", ERROR_INVALID_FIELD,
                        "Every stage must have the same objective. Give it once, beside stages."));
}

static bool start_stages(ModelReader *reader, Document *document) {
    ApiModel *model = reader->model;
    Field *stages = document_find_field(document, "stages");
    size_t count = stages ? stages->item_count : 1;
    if (count == 0) {
        return document_report_error(document, "stages", reader->errors, ERROR_INVALID_FIELD,
                                     "stages is empty. List one model for each period.");
    }
    model->models = allocate_zeroed(reader->context, count, sizeof(mdp_model *));
    model->stage_owners = allocate_zeroed(reader->context, count, sizeof(ApiModel *));
    if (!model->models || !model->stage_owners || count > INT32_MAX) {
        return errors_set_out_of_memory(reader->errors);
    }
    model->model_count = (int32_t)count;
    model->has_periods = stages != nullptr;
    model->has_rewards = true;
    reader->stages = stages ? stages->items : document;
    for (size_t i = 0; stages && i < count; i++) {
        RETURN_UNLESS(model_check_only_fields(&stages->items[i], "A stage", reader->errors) &&
                      read_index_base(reader, &stages->items[i]));
    }
    return !stages || read_name_lists(reader, document);
}

/* Replaces a list that equals the default names, to save memory and omit it from responses. */
static void simplify_names(Names *names, int base) {
    Names defaults = {names->count, base, .by_default = true};
    if (!names->by_default && names_equal(names, &defaults)) {
        names_free(names);
        *names = defaults;
    }
}

static bool read_stages(ModelReader *reader, Document *document) {
    ApiModel *model = reader->model;
    bool valid = start_stages(reader, document);
    for (int32_t stage = 0; valid && stage < model->model_count; stage++) {
        valid = read_stage(reader, stage);
    }
    simplify_names(&model->states, model->index_base);
    simplify_names(&model->actions, model->index_base);
    return valid;
}

/* Reads only the source: compiling and building depend on the request's horizon and criterion. */
static ApiModel *read_program(ModelReader *reader) {
    const Document *document = reader->document;
    const Program *stored =
        document_find_field(document, "program") ? nullptr : find_stored_program(reader);
    for (const Field *field = document->fields; field < document->fields + document->count;
         field++) {
        unsigned forms = field->rule->forms;
        if (forms && !field->is_null && !(forms & FORM_PROGRAM) &&
            !(stored && forms == FORM_STORED)) {
            document_report_error(document, field->name, reader->errors, ERROR_INVALID_FIELD,
                                  "%s does not go with a program, whose text and parameters define "
                                  "the whole model. Leave it out.",
                                  field->name);
        }
    }
    ApiModel *model = reader->model =
        errors_has_any(reader->errors) ? nullptr : create_model(reader);
    if (model && read_index_base(reader, document)) {
        model->program = program_read(document, stored, reader->errors);
    }
    if (model && !model->program) {
        api_model_release(model);
        return nullptr;
    }
    return model;
}

ApiModel *model_build(Document *document, const ModelReferences *references, bool needs_rewards,
                      ErrorList *errors) {
    ModelReader reader = {document->context, references, errors, .needs_rewards = needs_rewards,
                          .document = document};
    if (is_program(&reader)) {
        return read_program(&reader);
    }
    const Form *form = detect_form(document, errors);
    reader.model = form ? create_model(&reader) : nullptr;
    ApiModel *model = nullptr;
    if (reader.model && read_index_base(&reader, document)) {
        if (form->bit & (FORM_TEMPLATE | FORM_STORED)) {
            model = read_prebuilt_model(&reader, form);
        } else if (read_stages(&reader, document)) {
            return reader.model;
        }
    }
    api_model_release(reader.model);
    return model;
}
