/* Parses the options of a query string or a command line. */
#pragma once

#include "api/document/document.h"

/* Each option replaces the body's field of the same name. If `only_name` is not nullptr, other
 * options are skipped. */
bool query_read(const ApiRequest *request, const char *only_name, Document *document,
                ErrorList *errors);
