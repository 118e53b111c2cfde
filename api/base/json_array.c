/* Long arrays are written in rounds: blocks of elements in parallel, then concatenated in order. */
#include "api/base/json_writer.h"
#include "api/base/text.h"

enum {
    BLOCK_NUMBERS = 8192,
    ROUND_BLOCKS = 32,
    /* Bounds the memory in block buffers, and the time between cancellation polls. */
    ROUND_NUMBERS = BLOCK_NUMBERS * ROUND_BLOCKS,
};

typedef struct {
    JsonElementWriter *write;
    const void *argument;
    size_t count, width;
    size_t first, block_items; /* where this round starts, and the size of its blocks */
    Buffer *blocks;
} ArrayWriter;

static void write_elements(Buffer *buffer, const ArrayWriter *writer, size_t first) {
    size_t end = min_size(first + writer->block_items, writer->count);
    for (size_t i = first; i < end && !buffer->failed; i++) {
        json_write_comma(buffer);
        writer->write(buffer, writer->argument, i);
    }
}

static void write_block(void *argument, size_t block) {
    ArrayWriter *writer = argument;
    Buffer buffer = writer->blocks[block]; /* a copy, so that threads share no cache line */
    buffer.length = 0;
    write_elements(&buffer, writer, writer->first + block * writer->block_items);
    writer->blocks[block] = buffer;
}

static void finish_round(Buffer *buffer, ArrayWriter *writer, size_t blocks) {
    size_t written = min_size(blocks * writer->block_items, writer->count - writer->first);
    writer->first += written;
    if (buffer->may_stop && mdp_should_stop(buffer->context, written * writer->width)) {
        buffer->failed = buffer->stopped = true;
    }
}

static void write_in_parallel(Buffer *buffer, ArrayWriter writer, size_t max_blocks) {
    mdp_context serial = {.budget = buffer->context->budget};
    Buffer blocks[ROUND_BLOCKS];
    for (size_t block = 0; block < max_blocks; block++) {
        blocks[block] = (Buffer){.context = &serial};
    }
    writer.blocks = blocks;
    while (writer.first < writer.count && !buffer->failed) {
        size_t remaining =
            (writer.count - writer.first + writer.block_items - 1) / writer.block_items;
        size_t count = min_size(remaining, max_blocks);
        mdp_parallel_for(buffer->context, count, write_block, &writer);
        for (Buffer *block = blocks; block < blocks + count; block++) {
            buffer->failed |= block->failed;
            json_write_comma(buffer);
            buffer_append(buffer, block->data, block->length);
        }
        finish_round(buffer, &writer, count);
    }
    for (size_t block = 0; block < max_blocks; block++) {
        buffer_free(&blocks[block]);
    }
}

/* Elements too wide to share a round are written serially; their inner arrays run in parallel. */
void json_write_array(Buffer *buffer, size_t count, size_t width, JsonElementWriter *write,
                      const void *argument) {
    ArrayWriter writer = {
        .write = write, .argument = argument, .count = count, .width = width ? width : 1};
    writer.block_items = (BLOCK_NUMBERS + writer.width - 1) / writer.width;
    size_t max_blocks = min_size(ROUND_NUMBERS / (writer.block_items * writer.width), ROUND_BLOCKS);
    buffer_append_string(buffer, "[");
    if (count > writer.block_items && max_blocks > 1 && buffer->context->parallel_for) {
        write_in_parallel(buffer, writer, max_blocks);
    } else {
        while (writer.first < count && !buffer->failed) {
            write_elements(buffer, &writer, writer.first);
            finish_round(buffer, &writer, 1);
        }
    }
    buffer_append_string(buffer, "]");
}
