/* Locates a table's rows and names in the request, for errors. */
#pragma once

#include "api/model/forms/reader.h"

/* Returns the location of the field that holds the table. */
OwnedLocation locate_table(const ModelReader *reader, const Table *table);
/* Locates `row` within `run`, or the whole run if `row` is SIZE_MAX. */
OwnedLocation locate_table_row(const ModelReader *reader, const Table *table, size_t run,
                               size_t row);
/* Locates the first occurrence of the table's state or action with index `name`. */
OwnedLocation locate_table_name(const ModelReader *reader, const Table *table, bool is_state,
                                int32_t name);
