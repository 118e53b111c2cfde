/* Parses a zip archive of NumPy arrays, each named after its field. */
#pragma once

#include "api/document/document.h"

/* `max_body` limits the total uncompressed size in bytes; 0 means no limit. */
bool npz_read_document(const char *bytes, size_t length, size_t max_body, Document *document,
                       ErrorList *errors);
