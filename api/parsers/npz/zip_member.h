/* Reads one member of an in-memory zip archive. */
#pragma once

#include "core/mdp.h"

#include <zip.h>

typedef struct {
    zip_t *zip;
    zip_source_t *source;
    const char *bytes;
    size_t length;
} Archive;

typedef struct {
    const mdp_context *context;
    zip_file_t *file;
    /* An uncompressed member is copied and checksummed in parallel, which libzip cannot do. */
    const char *next, *end;
    unsigned long checksum, expected_checksum;
} ZipMember;

/* Close member->file with zip_fclose. On failure, zip_strerror gives the cause. */
bool member_open(const mdp_context *context, const Archive *archive, const zip_stat_t *entry,
                 ZipMember *member);
/* Returns false if fewer than `count` bytes remain. */
bool member_read(ZipMember *member, void *bytes, size_t count);
/* Returns true if the whole member has been read and its CRC matches. */
bool member_verify_checksum(ZipMember *member);
