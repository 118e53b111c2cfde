/* Row operations that several store functions share. */
#pragma once

#include "server/store/chunks.h"

/* Ends a job whose row is locked. `result` may be nullptr. */
void job_row_end(Session *session, const char *id, JobState state, const ApiResponse *result);
/* Removes one deleted model that no job pins. False if there is none. */
bool model_row_purge(Session *session);
