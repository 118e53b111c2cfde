/* Conversions between the evaluator's values and mdp_value. */
#pragma once

#include "core/program/evaluator/evaluator.h"

/* A deep copy that lives as long as the compilation. */
mdp_value copy_json(Evaluator *evaluator, const mdp_value *value);
Value import_json(Evaluator *evaluator, const mdp_value *value);
/* A constant as JSON, with null for whatever JSON cannot hold. */
mdp_value export_json(Evaluator *evaluator, Value value);
/* The item of an object, or nullptr. `object` may be nullptr. */
const mdp_value *find_json_item(const mdp_value *object, const char *key);

/* Writes the scalars of `value` to `scalars`, at the indices in `shape`. */
void flatten_value(Evaluator *evaluator, Value value, const mdp_value *shape, const char *name,
                   Value *scalars);
/* The reverse, as new lists. */
Value unflatten_value(Evaluator *evaluator, const mdp_value *shape, const Value *scalars);
