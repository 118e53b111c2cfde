/* Maps a table's names to the model's states and actions. */
#pragma once

#include "api/model/forms/reader.h"

/* Returns the document's `transitions` or `gymnasium` table, or nullptr. */
Table *find_table(const Document *document);
/* Sets table->state_indices and table->action_indices. The model's names, if unresolved, become
 * those of the tables of all stages. */
bool map_table_names(ModelReader *reader, Table *table);
/* Puts names that are all numbers in ascending order. */
bool sort_numeric_names(const ModelReader *reader, Names *names);
