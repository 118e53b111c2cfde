/* Repeats an error on standard error, because standard output is often redirected. */
#pragma once

#include "api/base/request.h"

/* On a terminal, it also shows a program's source line with a caret under the column. */
void print_error(const ApiResponse *response);
