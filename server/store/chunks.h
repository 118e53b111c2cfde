/* Stores requests, results and traces in chunks, because both databases limit a value to 1 GB. */
#pragma once

#include "server/store/session.h"

/* A model has a request. A job has a request until it ends, then a result, and progress. */
#define PART_REQUEST "request"
#define PART_RESULT "result"
#define PART_PROGRESS "progress"

/* The request columns of both models and jobs, and their bound values. */
#define REQUEST_COLUMNS "format, gzip, options, bytes, reader_version"
#define REQUEST_VALUES(request)                                                                    \
    bind_text(FORMAT_NAMES[(request)->format]), bind_integer((request)->gzip),                     \
        bind_bytes((request)->options.data, (request)->options.length),                            \
        bind_integer((int64_t)(request)->body.length), bind_integer((request)->reader_version)

extern const char *const FORMAT_NAMES[];

/* Stores `buffer` from offset `start` to its end. */
void chunks_write(Session *session, const char *owner, const char *part, const Buffer *buffer,
                  size_t start);
/* Appends the bytes in [`start`, `end`). Returns false if a chunk is missing. */
bool chunks_try_read(Session *session, const char *owner, const char *part, int64_t start,
                     int64_t end, Buffer *buffer);
/* The same in a snapshot, where a missing chunk fails the session. */
void chunks_read(Session *session, const char *owner, const char *part, int64_t start, int64_t end,
                 Buffer *buffer);
/* Completes a request from the current row, which holds REQUEST_COLUMNS. */
void chunks_read_request(Session *session, const char *owner, StoredRequest *request);
void chunks_delete(Session *session, const char *owner, const char *part);
