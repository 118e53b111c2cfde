/* Reading files. */
#pragma once

#include "api/base/buffer.h"

/* Appends the file, or standard input for "-". On failure errno is set: EFBIG if the file exceeds
 * `limit` bytes, ENOMEM if the buffer's budget is exhausted. */
[[nodiscard]] bool file_read(const char *path, size_t limit, Buffer *buffer);
/* Returns the number at `index` in a one-line file, or infinity for none, "max" or -1. */
double file_read_number(const char *directory, const char *name, int index);
