/* The parallel fast path for large numeric arrays. */
#pragma once

#include "api/document/document.h"
#include "api/parsers/json/scanner.h"

/* Parses the array that ends before `limit`. If it is not a rectangular array of valid elements,
 * returns false without adding an error or advancing the scanner. */
bool json_read_bulk(Scanner *scanner, const char *limit, const Document *document, Field *field);
