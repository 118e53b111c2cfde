/* Deflate streams that end on a byte boundary can be concatenated, so blocks are independent. */
#include "server/base/gzip_writer.h"

#include <sys/param.h>
#define ZLIB_CONST
#include <zlib.h>

enum { BLOCK_BYTES = 1 << 17, BATCH_BLOCKS = 16, FLUSH_BYTES = 16, MEMORY_LEVEL = 8 };

typedef struct {
    const char *bytes;
    size_t length;
    Buffer compressed;
    uLong checksum;
} Block;

static void compress_block(void *blocks, size_t index) {
    Block *block = (Block *)blocks + index;
    z_stream deflater = {};
    if (deflateInit2(&deflater, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
        block->compressed.failed = true;
        return;
    }
    deflater.next_in = (const Bytef *)block->bytes;
    deflater.avail_in = (uInt)block->length;
    deflater.avail_out = (uInt)deflateBound(&deflater, block->length) + FLUSH_BYTES;
    deflater.next_out = (Bytef *)buffer_reserve(&block->compressed, deflater.avail_out);
    if (deflate(&deflater, Z_SYNC_FLUSH) == Z_OK && deflater.avail_out > 0) {
        buffer_advance(&block->compressed, deflater.total_out);
    } else {
        block->compressed.failed = true;
    }
    deflateEnd(&deflater);
    block->checksum = crc32_z(0, (const Bytef *)block->bytes, block->length);
}

/* Returns the number of input bytes consumed. */
static size_t write_blocks(GzipWriter *gzip, const char *bytes, size_t length, Buffer *out) {
    Block blocks[BATCH_BLOCKS];
    size_t count = 0;
    size_t consumed = 0;
    for (; count < BATCH_BLOCKS && consumed < length; count++) {
        size_t size = MIN(length - consumed, BLOCK_BYTES);
        blocks[count] = (Block){bytes + consumed, size, {.context = &UNBUDGETED_CONTEXT}, 0};
        consumed += size;
    }
    mdp_parallel_for(out->context, count, compress_block, blocks);
    for (Block *block = blocks; block < blocks + count; block++) {
        out->failed |= block->compressed.failed;
        buffer_append(out, block->compressed.data, block->compressed.length);
        buffer_free(&block->compressed);
        gzip->checksum =
            (uint32_t)crc32_combine(gzip->checksum, block->checksum, (z_off_t)block->length);
    }
    gzip->length += consumed;
    return consumed;
}

void gzip_write(GzipWriter *gzip, const char *bytes, size_t length, Buffer *out) {
    static const char header[] = {0x1f, (char)0x8b, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 3};
    if (!gzip->has_header) {
        buffer_append(out, header, sizeof header);
        gzip->has_header = true;
    }
    for (size_t offset = 0; offset < length && !out->failed;) {
        out->failed =
            offset > 0 && mdp_should_stop(out->context, (size_t)BLOCK_BYTES * BATCH_BLOCKS);
        offset += write_blocks(gzip, bytes + offset, length - offset, out);
    }
}

void gzip_finish(GzipWriter *gzip, Buffer *out) {
    static const char last_block[] = {3, 0};
    gzip_write(gzip, "", 0, out);
    buffer_append(out, last_block, sizeof last_block);
    uint32_t trailer[] = {htole32(gzip->checksum), htole32((uint32_t)gzip->length)};
    buffer_append(out, (const char *)trailer, sizeof trailer);
}
