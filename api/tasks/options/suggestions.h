/* Reports an unknown name together with the nearest valid one. Each function returns false. */
#pragma once

#include "api/base/names.h"
#include "api/tasks/options/definitions.h"

/* For a top-level field that `task` does not accept. */
bool report_unknown_field(const char *name, unsigned task, ErrorList *errors);
/* For a `keyword` in the field `name` that is not among the choices of `tasks`. */
bool report_unknown_choice(const Choice *choices, unsigned tasks, const char *name, Name keyword,
                           ErrorList *errors);
