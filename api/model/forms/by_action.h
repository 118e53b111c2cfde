/* Converts `P` and `R` from objects keyed by action to arrays whose first axis is the action. */
#pragma once

#include "api/model/forms/reader.h"

/* Resolves the model's actions if necessary, and sets the fields' arrays and keys. P becomes
 * [action][state][next]; an R that is keyed becomes the same, or [action][state]. */
bool stack_action_arrays(ModelReader *reader, Field *transitions, Field *rewards);
