/* Parses a request of any format into a Document. */
#pragma once

#include "api/document/document.h"

/* Frees request->body unless keep_body is set. Call document_free whatever the result: after a
 * failure the document holds the fields that were valid, such as `id`. */
[[nodiscard]] bool parse_request(const mdp_context *context, const ApiRequest *request,
                                 Document *document, ErrorList *errors);
