/* Rejects names in a table that may or may not be meant as the same state or action. */
#pragma once

#include "api/model/forms/name_column.h"
#include "api/model/forms/reader.h"

/* `listed` holds the request's `states` or `actions`, which end the ambiguity; nullptr if absent.
 */
bool check_name_ambiguity(const ModelReader *reader, const NameColumn *column, const Names *listed);
