/* Converts fields whose meaning depends on the model's names to plain arrays: objects keyed by
 * state, composite names, and one number for all states. */
#pragma once

#include "api/document/document.h"

/* Expands one field, which may be nullptr, as its rule's layout specifies. A field of names refers
 * to `actions` if it is by state, and otherwise to `states`. Both must outlive the document's
 * pointers. Calling it again has no effect. */
[[nodiscard]] bool document_expand_field(const Document *document, Field *field,
                                         const Names *states, const Names *actions,
                                         ErrorList *errors);
/* Expands every field that is not a model field, including those in `policies`. */
[[nodiscard]] bool document_expand_fields(const Document *document, const Names *states,
                                          const Names *actions, ErrorList *errors);
