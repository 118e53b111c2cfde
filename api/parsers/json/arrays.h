/* Parses nested JSON arrays into a flat Array. */
#pragma once

#include "api/document/document.h"
#include "api/parsers/json/scanner.h"

/* If the value is not a rectangular array of scalars, but the field's layout may give it a meaning,
 * sets *is_irregular and returns false without adding an error. */
bool json_read_array(Scanner *scanner, const Document *document, Field *field, bool *is_irregular);
