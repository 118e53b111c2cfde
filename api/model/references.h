/* The stored models that a document refers to by `model_id`. */
#pragma once

#include "api/document/document.h"
#include "api/model/shared_model.h"

typedef struct {
    const char *id;  /* owned by the list */
    ApiModel *model; /* set by the caller and then owned by the list; nullptr if unresolved */
} ModelReference;

typedef struct {
    ModelReference *items; /* [count] in order of first use */
    size_t count;
    Names ids;
} ModelReferences;

/* Lists the distinct ids in the document and its stages. Call model_references_free whatever the
 * result. */
[[nodiscard]] bool model_list_references(const Document *document, ModelReferences *references,
                                         ErrorList *errors);
/* Returns a borrowed reference, or nullptr if `id` is unresolved. `references` may be nullptr. */
ApiModel *model_references_find(const ModelReferences *references, const char *id);
void model_references_free(ModelReferences *references);
