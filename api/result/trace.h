/* A solver's trace: one entry for each recorded iteration. */
#pragma once

#include "api/result/result.h"

/* Adds the table `trace`. Rounds each entry's seconds in place. */
void result_add_trace(Result *result, mdp_trace_entry *entries, size_t count);
/* Appends one entry as a JSON object, without its arrays. */
void api_write_progress(Buffer *buffer, const mdp_trace_entry *entry);
