/* Parses the JSON fields that are tables: `transitions`, `rewards` and `gymnasium`. */
#pragma once

#include "api/document/document.h"
#include "api/parsers/json/scanner.h"

bool json_read_table(Scanner *scanner, const Document *document, Field *field);
