/* Parses CSV text into a table of transitions or rewards. */
#pragma once

#include "api/document/document.h"

/* Sets field->table. text[length] must be NUL. `is_body` tells that the text is the request body
 * rather than the field's value, so that errors have no JSON pointer. */
bool csv_read_table(const char *text, size_t length, bool is_body, const Document *document,
                    Field *field, ErrorList *errors);
