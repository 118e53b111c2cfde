/* Decompresses request bodies. */
#pragma once

#include "api/base/error_list.h"

/* Inflates into `out`, which is NUL-terminated and freed with buffer_free. Fails with too_large
 * above `max_body` bytes, unless that is 0. After a failure there is nothing to free. */
[[nodiscard]] bool gzip_inflate(const mdp_context *context, const char *bytes, size_t length,
                                size_t max_body, Buffer *out, ErrorList *errors);
