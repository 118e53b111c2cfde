#include "server/base/stream.h"

#include "server/base/scoped_lock.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

enum { HIGH_WATER_BYTES = 1 << 20 };

typedef struct Chunk {
    STAILQ_ENTRY(Chunk) link;
    char *data;
    size_t length, sent;
} Chunk;

struct Stream {
    pthread_mutex_t lock;
    STAILQ_HEAD(, Chunk) chunks;
    size_t unread;
    StreamCallback resume, on_capacity; /* set while that end waits */
    bool writer_closed, reader_closed;
    atomic_bool aborted;
};

Stream *stream_open(void) {
    Stream *stream = malloc(sizeof *stream);
    if (stream) {
        *stream = (Stream){.lock = PTHREAD_MUTEX_INITIALIZER,
                           .chunks = STAILQ_HEAD_INITIALIZER(stream->chunks)};
    }
    return stream;
}

/* ---- The caller holds the lock ---- */

static void fire_callback(StreamCallback *pending) {
    StreamCallback callback = *pending;
    *pending = (StreamCallback){};
    if (callback.function) {
        callback.function(callback.user);
    }
}

static void remove_first_chunk(Stream *stream) {
    Chunk *chunk = STAILQ_FIRST(&stream->chunks);
    STAILQ_REMOVE_HEAD(&stream->chunks, link);
    stream->unread -= chunk->length - chunk->sent;
    mdp_free(chunk->data);
    free(chunk);
}

static void abort_stream(Stream *stream) {
    stream->aborted = true;
    while (STAILQ_FIRST(&stream->chunks)) {
        remove_first_chunk(stream);
    }
    fire_callback(&stream->resume);
    fire_callback(&stream->on_capacity);
}

/* An allocation failure aborts the stream, so that a truncated response never looks complete. */
static void append_chunk(Stream *stream, Buffer *data) {
    Chunk *chunk = stream->aborted || data->failed ? nullptr : malloc(sizeof *chunk);
    if (!chunk) {
        abort_stream(stream);
        buffer_free(data);
        return;
    }
    *chunk = (Chunk){.data = data->data, .length = data->length};
    *data = (Buffer){.context = data->context};
    STAILQ_INSERT_TAIL(&stream->chunks, chunk, link);
    stream->unread += chunk->length;
}

static void append_string(Stream *stream, const char *string) {
    Buffer data = {.context = &UNBUDGETED_CONTEXT};
    buffer_append_string(&data, string);
    append_chunk(stream, &data);
}

static size_t copy_unread_bytes(Stream *stream, char *buffer, size_t capacity) {
    size_t copied = 0;
    while (STAILQ_FIRST(&stream->chunks) && copied < capacity) {
        Chunk *chunk = STAILQ_FIRST(&stream->chunks);
        size_t bytes = MIN(chunk->length - chunk->sent, capacity - copied);
        if (bytes > 0) {
            memcpy(buffer + copied, chunk->data + chunk->sent, bytes);
        }
        copied += bytes;
        chunk->sent += bytes;
        stream->unread -= bytes;
        if (chunk->sent == chunk->length) {
            remove_first_chunk(stream);
        }
    }
    return copied;
}

static void unlock_or_free(Stream *stream) {
    bool unused = stream->writer_closed && stream->reader_closed;
    pthread_mutex_unlock(&stream->lock);
    if (unused) {
        pthread_mutex_destroy(&stream->lock);
        free(stream);
    }
}

/* ---- Writer ---- */

void stream_write(Stream *stream, Buffer *data) {
    SCOPED_LOCK(&stream->lock);
    append_chunk(stream, data);
    fire_callback(&stream->resume);
}

void stream_write_event(Stream *stream, const char *name, const char *id, Buffer *data) {
    Buffer prefix = {.context = &UNBUDGETED_CONTEXT};
    if (id) {
        buffer_format(&prefix, "id: %s\n", id);
    }
    buffer_format(&prefix, "event: %s\ndata: ", name);
    SCOPED_LOCK(&stream->lock);
    append_chunk(stream, &prefix);
    append_chunk(stream, data);
    append_string(stream, "\n\n");
    fire_callback(&stream->resume);
}

bool stream_is_full(Stream *stream) {
    SCOPED_LOCK(&stream->lock);
    return stream->unread >= HIGH_WATER_BYTES;
}

bool stream_await_capacity(Stream *stream, StreamCallback on_capacity) {
    SCOPED_LOCK(&stream->lock);
    bool full = stream->unread >= HIGH_WATER_BYTES;
    if (full) {
        stream->on_capacity = on_capacity;
    }
    return full;
}

bool stream_is_aborted(Stream *stream) {
    return stream->aborted;
}

const atomic_bool *stream_get_abort_flag(Stream *stream) {
    return &stream->aborted;
}

void stream_close_writer(Stream *stream) {
    pthread_mutex_lock(&stream->lock);
    stream->writer_closed = true;
    stream->on_capacity = (StreamCallback){};
    fire_callback(&stream->resume);
    unlock_or_free(stream);
}

/* ---- Reader ---- */

ptrdiff_t stream_read(Stream *stream, char *buffer, size_t capacity, StreamCallback pause,
                      StreamCallback resume) {
    SCOPED_LOCK(&stream->lock);
    ptrdiff_t result = (ptrdiff_t)copy_unread_bytes(stream, buffer, capacity);
    if (stream->aborted) {
        result = STREAM_ABORTED;
    } else if (result == 0 && stream->writer_closed) {
        result = STREAM_ENDED;
    } else if (result == 0) {
        fire_callback(&pause);
        stream->resume = resume;
    } else if (stream->unread < HIGH_WATER_BYTES / 2) {
        fire_callback(&stream->on_capacity);
    }
    return result;
}

void stream_write_keepalive(Stream *stream) {
    SCOPED_LOCK(&stream->lock);
    if (stream->resume.function) {
        append_string(stream, ":\n\n");
        fire_callback(&stream->resume);
    }
}

void stream_abort(Stream *stream) {
    SCOPED_LOCK(&stream->lock);
    abort_stream(stream);
}

void stream_close_reader(Stream *stream) {
    pthread_mutex_lock(&stream->lock);
    stream->resume = (StreamCallback){};
    stream->reader_closed = true;
    abort_stream(stream);
    unlock_or_free(stream);
}
