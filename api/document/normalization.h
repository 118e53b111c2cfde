/* Gives equivalent spellings of a name one form: trimmed and in NFC. */
#pragma once

#include "api/document/table.h"

/* Whether names_normalize could change any of the names. */
bool names_need_normalization(const Names *names);
/* Adds the normal form of each name to `normalized`, and sets indices[names->count] to their
 * indices there. If `is_untyped`, a string that becomes a plain integer is that number. */
[[nodiscard]] bool names_normalize(const mdp_context *context, const Names *names, bool is_untyped,
                                   Names *normalized, int32_t *indices, ErrorList *errors);
/* Normalizes a table's names, merging those that become equal. */
[[nodiscard]] bool table_normalize_names(Table *table, ErrorList *errors);
