/* Converts between jansson's values and the compiler's. */
#pragma once

#include "core/base/arena.h"
#include "core/mdp_program.h"

#include <jansson.h>

/* The value borrows the strings of `json`, and is valid unless arena->failed is set. */
mdp_value value_from_json(Arena *arena, json_t *json);
/* Converts mdp_program_info's state_shape or action_shape. nullptr on allocation failure. */
json_t *shape_to_json(const mdp_value *shape);
