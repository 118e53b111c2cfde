#include "api/model/references.h"

static bool add_id(const Document *document, Names *ids, ErrorList *errors) {
    const char *id = nullptr;
    return document_get_string(document, "model_id", &id, errors) &&
           (!id || names_add(document->context, ids, (Name){id, strlen(id), 0}) != MDP_NONE ||
            errors_set_out_of_memory(errors));
}

bool model_list_references(const Document *document, ModelReferences *references,
                           ErrorList *errors) {
    *references = (ModelReferences){};
    Names *ids = &references->ids;
    const Field *stages = document_find_field(document, "stages");
    for (size_t i = 0; i < (stages ? stages->item_count : 1); i++) {
        RETURN_UNLESS(add_id(stages ? &stages->items[i] : document, ids, errors));
    }
    if (ids->count > 0 && !RESIZE(document->context, references->items, (size_t)ids->count)) {
        return errors_set_out_of_memory(errors);
    }
    for (int32_t i = 0; i < ids->count; i++) {
        references->items[references->count++] = (ModelReference){names_get(ids, i).text, nullptr};
    }
    return true;
}

ApiModel *model_references_find(const ModelReferences *references, const char *id) {
    int32_t index = references ? names_find(&references->ids, (Name){id, strlen(id), 0}) : MDP_NONE;
    return index == MDP_NONE ? nullptr : references->items[index].model;
}

void model_references_free(ModelReferences *references) {
    for (size_t i = 0; i < references->count; i++) {
        api_model_release(references->items[i].model);
    }
    mdp_free(references->items);
    names_free(&references->ids);
    *references = (ModelReferences){};
}
