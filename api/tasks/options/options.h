/* Reads and validates the options of a request. */
#pragma once

#include "api/document/document.h"
#include "api/tasks/options/definitions.h"

/* Looks up `keyword`, the value of the field `name`, among the choices that `tasks` accept. */
bool choice_read(const Choice *choices, unsigned tasks, const char *name, Name keyword, int *value,
                 ErrorList *errors);
/* Rejects the fields that `task` does not accept, and reads the scalar options. */
[[nodiscard]] bool options_read(const Document *document, unsigned task, bool accepts_id,
                                Options *options, ErrorList *errors);
