/* A non-blocking byte queue from one writer to one reader, for streamed responses. */
#pragma once

#include "api/base/buffer.h"

#include <stdatomic.h>

typedef struct Stream Stream;

/* Called with the stream locked, so it must not use the stream. */
typedef struct {
    void (*function)(void *user);
    void *user;
} StreamCallback;

/* The stream is freed once both ends are closed. */
Stream *stream_open(void);

/* ---- Writer. Writes to an aborted stream are ignored. ---- */

/* Takes ownership of the buffer's data without copying, and leaves the buffer empty. */
void stream_write(Stream *stream, Buffer *data);
/* Writes a server-sent event. `id` may be nullptr. `data` is one line, and is consumed. */
void stream_write_event(Stream *stream, const char *name, const char *id, Buffer *data);
/* Returns true if the writer should pause or drop optional output. */
bool stream_is_full(Stream *stream);
/* Like stream_is_full, but if full, calls `on_capacity` once when it drains or is aborted. */
bool stream_await_capacity(Stream *stream, StreamCallback on_capacity);
bool stream_is_aborted(Stream *stream);
/* The flag becomes true when the stream is aborted. Valid until stream_close_writer. */
const atomic_bool *stream_get_abort_flag(Stream *stream);
void stream_close_writer(Stream *stream);

/* ---- Reader ---- */

enum { STREAM_ENDED = -1, STREAM_ABORTED = -2 };

/* Copies up to `capacity` bytes and returns their count, STREAM_ENDED or STREAM_ABORTED. If no data
 * is available, calls `pause`, returns 0, and later calls `resume` once. */
ptrdiff_t stream_read(Stream *stream, char *buffer, size_t capacity, StreamCallback pause,
                      StreamCallback resume);
/* Writes a comment to an idle event stream, so that proxies keep the connection open. */
void stream_write_keepalive(Stream *stream);
/* Discards unread data and notifies both ends. */
void stream_abort(Stream *stream);
void stream_close_reader(Stream *stream);
