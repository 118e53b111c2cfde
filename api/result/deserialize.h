/* Rebuilds a result, or some of its rows, from the stored form. */
#pragma once

#include "api/result/stored_reader.h"

/* Fills the names of an empty `result`, after stored_read_schema. */
[[nodiscard]] bool result_deserialize_names(const StoredReader *reader, Result *result);
/* Then adds the fields. With `rows` nullptr it reads every row, and the reader's prefix must be the
 * whole source. The result does not refer to the reader. */
[[nodiscard]] bool result_deserialize_fields(StoredReader *reader, const int32_t *rows,
                                             size_t row_count, Result *result);
