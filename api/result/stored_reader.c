#include "api/result/stored_reader.h"

void cursor_read_bytes(ByteCursor *cursor, void *value, size_t size) {
    cursor->failed |= size > (size_t)(cursor->end - cursor->at);
    if (cursor->failed) {
        memset(value, 0, size);
    } else {
        memcpy(value, cursor->at, size);
        cursor->at += size;
    }
}

bool cursor_read_name(ByteCursor *cursor, Name *name) {
    int64_t length = 0;
    *name = (Name){};
    cursor_read_bytes(cursor, &length, sizeof length);
    if (length == STORED_NUMBER) {
        cursor_read_bytes(cursor, &name->number, sizeof name->number);
    } else if (length >= 0 && length < cursor->end - cursor->at && !cursor->at[length]) {
        *name = (Name){.text = cursor->at, .length = (size_t)length};
        cursor->at += length + 1;
    } else {
        cursor->failed |= length != STORED_NULL;
    }
    return length != STORED_NULL;
}

bool stored_report_damage(const StoredReader *reader) {
    return errors_add(reader->errors, ERROR_INTERNAL, (ErrorLocation){},
                      "The stored result is corrupt. Run the job again.");
}

static bool append_range(StoredReader *reader, uint64_t start, uint64_t length, Buffer *buffer) {
    const ApiResultSource *source = reader->source;
    if (start <= reader->prefix.length && length <= reader->prefix.length - start) {
        buffer_append(buffer, reader->prefix.data + start, length);
    } else if (start > source->length || length > source->length - start) {
        return stored_report_damage(reader);
    } else if (!source->read(source->user, start, length, buffer)) {
        return errors_set_stopped(reader->errors);
    }
    return !buffer->failed || errors_set_out_of_memory(reader->errors);
}

bool stored_read_prefix(StoredReader *reader, size_t length) {
    size_t start = reader->prefix.length;
    length = length < reader->source->length ? length : reader->source->length;
    return length <= start || append_range(reader, start, length - start, &reader->prefix);
}

bool stored_read_schema(StoredReader *reader) {
    StoredHeader *header = &reader->header;
    const Buffer *prefix = &reader->prefix;
    if (prefix->length < sizeof *header || strcmp(prefix->data, STORED_MAGIC) != 0) {
        return stored_report_damage(reader);
    }
    memcpy(header, prefix->data, sizeof *header);
    RETURN_UNLESS(stored_read_prefix(reader, header->records_start));
    return (header->records_start >= sizeof *header && header->records_start <= prefix->length &&
            header->checksum == stored_compute_checksum(header, prefix->data)) ||
           stored_report_damage(reader);
}

bool stored_read_range(StoredReader *reader, uint64_t start, size_t length, void *value) {
    SCOPED_BUFFER buffer = {.context = reader->prefix.context};
    RETURN_UNLESS(append_range(reader, start, length, &buffer) && buffer.data);
    memcpy(value, buffer.data, length);
    return true;
}

bool stored_append_record(StoredReader *reader, int32_t row, Buffer *records) {
    uint64_t range[2] = {};
    return stored_read_range(reader, reader->header.offsets_start + (uint64_t)row * sizeof *range,
                             sizeof range, range) &&
           append_range(reader, range[0], range[1] - range[0], records);
}
