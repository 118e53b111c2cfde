/* Estimates a model from a log of observed transitions. */
#pragma once

#include "api/model/forms/reader.h"

/* Rejects `min_count` and `drop_censored` for a table that is not a log. */
bool check_no_log_fields(const ModelReader *reader);
/* Removes the rows that `min_count` and `drop_censored` exclude and the states that are then
 * unused, and turns counts into probabilities. reader->run_pair must be set, and is then stale. */
bool estimate_from_log(ModelReader *reader, Table *log);
