/* Parses a JSON object into a Document. Documents nest one level, in `stages` and `policies`. If a
 * call fails but scanner->failed is false, the JSON was valid but had the wrong type or shape, and
 * the scanner is at an unspecified offset within the value. */
#pragma once

#include "api/document/document.h"
#include "api/parsers/json/scanner.h"

/* Continues with the remaining fields after an invalid one. */
bool json_read_document(Scanner *scanner, Document *document);
/* Parses the next value as field->rule specifies. */
bool json_read_field(Scanner *scanner, Document *document, Field *field);
