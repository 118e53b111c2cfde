#include "server/store/chunks.h"

/* SQLite loads a whole chunk to return any part of it, so results have smaller ones. */
enum { CHUNK_BYTES = 1 << 20, RESULT_CHUNK_BYTES = 1 << 17 };

const char *const FORMAT_NAMES[] = {
    [API_JSON] = "json", [API_CSV] = "csv", [API_NPZ] = "npz", [API_PROGRAM] = "program"};

void chunks_write(Session *session, const char *owner, const char *part, const Buffer *buffer,
                  size_t start) {
    size_t chunk_bytes = strcmp(part, PART_RESULT) == 0 ? RESULT_CHUNK_BYTES : CHUNK_BYTES;
    for (; start < buffer->length; start += chunk_bytes) {
        size_t remaining = buffer->length - start;
        SQL(session, "INSERT INTO mdpd_chunks VALUES ($1, $2, $3, $4)", bind_text(owner),
            bind_text(part), bind_integer((int64_t)start),
            bind_bytes(buffer->data + start, remaining < chunk_bytes ? remaining : chunk_bytes));
    }
}

/* Allocates the exact size, so that data which fit the budget when written also fits when read. */
static void ensure_capacity(Session *session, Buffer *buffer, size_t bytes) {
    if (mdp_should_stop(buffer->context, bytes)) {
        session_fail(session, STORE_STOPPED, nullptr);
        return;
    }
    size_t capacity = buffer->length + bytes + 1;
    if (capacity <= buffer->capacity) {
        return;
    }
    char *data = mdp_resize(buffer->context, buffer->data, capacity, 1);
    if (!data) {
        session_fail(session, STORE_NO_MEMORY, nullptr);
        return;
    }
    buffer->data = data;
    buffer->capacity = capacity;
}

static void append_bytes(Session *session, Buffer *buffer, const char *bytes, size_t length) {
    buffer_append(buffer, bytes, length);
    if (buffer->failed) {
        session_fail(session, STORE_NO_MEMORY, nullptr);
    }
}

bool chunks_try_read(Session *session, const char *owner, const char *part, int64_t start,
                     int64_t end, Buffer *buffer) {
    if (start < end) {
        ensure_capacity(session, buffer, (size_t)(end - start));
    }
    /* libpq buffers all rows of a statement outside any budget, so each query fetches few. */
    for (int64_t previous = -1; previous < start && start < end;) {
        previous = start;
        for (bool row = SQL(session,
                            "SELECT low, substr(data, CAST(low - start + 1 AS INTEGER),"
                            " CAST($4 - low AS INTEGER)) FROM (SELECT start, data,"
                            " CASE WHEN start < $3 THEN $3 ELSE start END AS low FROM mdpd_chunks"
                            " WHERE owner = $1 AND part = $2 AND start < $4 AND start >="
                            " (SELECT MAX(start) FROM mdpd_chunks"
                            " WHERE owner = $1 AND part = $2 AND start <= $3)) AS chunks"
                            " ORDER BY start",
                            bind_text(owner), bind_text(part), bind_integer(start),
                            bind_integer(end - start < CHUNK_BYTES ? end : start + CHUNK_BYTES));
             row && column_get_integer(session, 0) == start; row = session_next_row(session)) {
            size_t length = 0;
            const char *bytes = column_get_bytes(session, 1, &length);
            append_bytes(session, buffer, bytes, length);
            start += (int64_t)length;
        }
    }
    return start >= end;
}

void chunks_read(Session *session, const char *owner, const char *part, int64_t start, int64_t end,
                 Buffer *buffer) {
    if (!chunks_try_read(session, owner, part, start, end, buffer)) {
        session_fail(session, STORE_FAILED, "a chunk is missing");
    }
}

void chunks_read_request(Session *session, const char *owner, StoredRequest *request) {
    int format_count = countof(FORMAT_NAMES);
    request->format = (ApiFormat)column_get_enum(session, 0, FORMAT_NAMES, format_count);
    request->gzip = column_get_integer(session, 1) != 0;
    request->reader_version = (int)column_get_integer(session, 4);
    size_t length = 0;
    const char *options = column_get_bytes(session, 2, &length);
    append_bytes(session, &request->options, options, length);
    chunks_read(session, owner, PART_REQUEST, 0, column_get_integer(session, 3), &request->body);
}

void chunks_delete(Session *session, const char *owner, const char *part) {
    SQL(session, "DELETE FROM mdpd_chunks WHERE owner = $1 AND part = $2", bind_text(owner),
        bind_text(part));
}
