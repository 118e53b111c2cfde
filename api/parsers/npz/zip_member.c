#include "api/parsers/npz/zip_member.h"

#include <string.h>
#include <zlib.h>

enum { BLOCK_BYTES = 1 << 16, MAX_BLOCK_COUNT = 32 };

typedef struct {
    const char *from;
    char *to;
    size_t count, block_count;
    unsigned long checksums[MAX_BLOCK_COUNT];
} ParallelCopy;

bool member_open(const mdp_context *context, const Archive *archive, const zip_stat_t *entry,
                 ZipMember *member) {
    *member = (ZipMember){.context = context};
    member->file = zip_fopen_index(archive->zip, entry->index, 0);
    /* After a one-byte read, the source's offset reveals where the member's data starts. */
    if (member->file && entry->comp_method == ZIP_CM_STORE &&
        zip_fread(member->file, &(char){}, 1) == 1) {
        size_t start = (size_t)zip_source_tell(archive->source) - 1;
        bool fits = start <= archive->length && entry->size <= archive->length - start;
        member->next = archive->bytes + (fits ? start : 0);
        member->end = member->next + (fits ? entry->size : 0);
        member->expected_checksum = entry->crc;
    }
    return member->file != nullptr;
}

static size_t get_block_start(const ParallelCopy *copy, size_t block) {
    return copy->count * block / copy->block_count;
}

static void copy_block(void *argument, size_t block) {
    ParallelCopy *copy = argument;
    size_t start = get_block_start(copy, block);
    size_t length = get_block_start(copy, block + 1) - start;
    copy->checksums[block] = crc32_z(0, (const Bytef *)copy->from + start, length);
    memcpy(copy->to + start, copy->from + start, length);
}

bool member_read(ZipMember *member, void *bytes, size_t count) {
    if (!member->next) {
        return zip_fread(member->file, bytes, count) == (zip_int64_t)count;
    }
    if (count > (size_t)(member->end - member->next)) {
        return false;
    }
    size_t block_count = count / BLOCK_BYTES + 1;
    ParallelCopy copy = {member->next,
                         bytes,
                         count,
                         block_count < MAX_BLOCK_COUNT ? block_count : MAX_BLOCK_COUNT,
                         {}};
    mdp_parallel_for(member->context, copy.block_count, copy_block, &copy);
    for (size_t block = 0; block < copy.block_count; block++) {
        size_t length = get_block_start(&copy, block + 1) - get_block_start(&copy, block);
        member->checksum = crc32_combine(member->checksum, copy.checksums[block], (z_off_t)length);
    }
    member->next += count;
    return true;
}

bool member_verify_checksum(ZipMember *member) {
    if (!member->next) { /* libzip compares the checksum on reaching the end */
        return zip_fread(member->file, &(char){}, 1) == 0;
    }
    return member->next == member->end && member->checksum == member->expected_checksum;
}
