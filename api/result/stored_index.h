/* Finds states in a stored result by name. */
#pragma once

#include "api/result/stored_reader.h"

/* Returns the row of each state in the field `at` of `query`, for mdp_free, and sets *count; or
 * returns nullptr. `states` is as result_deserialize_names leaves it. */
int32_t *stored_find_rows(StoredReader *reader, const Names *states, const Document *query,
                          size_t *count);
