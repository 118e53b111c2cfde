/* Incremental, parallel gzip compression. */
#pragma once

#include "api/base/buffer.h"

/* One gzip member. Zero-initialize. */
typedef struct {
    bool has_header;
    uint32_t checksum;
    size_t length;
} GzipWriter;

/* Compresses `bytes` into `out` and flushes, so that all input so far can be decompressed. Sets
 * `out->failed` on allocation failure or cancellation. */
void gzip_write(GzipWriter *gzip, const char *bytes, size_t length, Buffer *out);
void gzip_finish(GzipWriter *gzip, Buffer *out);
