/* Reads byte ranges and single values of a stored result, with bounds checks. */
#pragma once

#include "api/result/storage_format.h"

/* A function that returns false has recorded the cause in `errors`. */
typedef struct {
    const ApiResultSource *source;
    ErrorList *errors;
    Buffer prefix; /* the bytes from offset 0 that have been read */
    StoredHeader header;
} StoredReader;

/* A read past `end` sets `failed` and gives zeros. */
typedef struct {
    const char *at, *end;
    bool failed;
} ByteCursor;

void cursor_read_bytes(ByteCursor *cursor, void *value, size_t size);
/* Reads a name or a string, whose text stays in the cursor's bytes. Returns false for null. */
bool cursor_read_name(ByteCursor *cursor, Name *name);

bool stored_report_damage(const StoredReader *reader);
/* Extends `prefix` to `length` bytes, or to the end of the source. */
[[nodiscard]] bool stored_read_prefix(StoredReader *reader, size_t length);
/* Reads the header, the names and the fields into `prefix`, and verifies their checksum. */
[[nodiscard]] bool stored_read_schema(StoredReader *reader);
[[nodiscard]] bool stored_append_record(StoredReader *reader, int32_t row, Buffer *records);
[[nodiscard]] bool stored_read_range(StoredReader *reader, uint64_t start, size_t length,
                                     void *value);
