/* Applies a request's `states`, `actions`, `available`, `terminal_states` and `terminal_value` to a
 * template or a stored model. */
#pragma once

#include "api/model/forms/reader.h"

/* Returns a new reference to `base` or to a modified model, or nullptr on error. */
ApiModel *apply_overrides(ModelReader *reader, ApiModel *base);
