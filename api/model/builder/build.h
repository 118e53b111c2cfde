/* Builds a validated model from a document's model fields, in any form. */
#pragma once

#include "api/model/model.h"
#include "api/model/references.h"

/* Takes ownership of the arrays of the fields marked is_model, and ignores other fields.
 * `references` may be nullptr. Returns a reference for api_model_release, or nullptr on error. */
ApiModel *model_build(Document *document, const ModelReferences *references, bool needs_rewards,
                      ErrorList *errors);
/* Rejects fields other than model fields. `subject` starts the message, as in "A stage". */
bool model_check_only_fields(const Document *document, const char *subject, ErrorList *errors);
