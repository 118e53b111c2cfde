/* Converts a result of store format 1, which is the JSON response, to the current stored form. */
#pragma once

#include "api/base/error_list.h"

/* Replaces `bytes`, unless it is a problem without a partial result, which has no states. */
[[nodiscard]] bool result_convert_json(Buffer *bytes, ErrorList *errors);
