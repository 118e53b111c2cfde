#include "server/base/log.h"

#include "api/base/json_writer.h"
#include "server/base/scoped_lock.h"

#include <time.h>
#include <unistd.h>

enum {
    MAX_BACKLOG_BYTES = 8 << 20, /* further lines are counted and dropped */
    BATCH_NANOSECONDS = 5000000,
    LINE_BYTES = 400,
    FLUSH_TIMEOUT_SECONDS = 3, /* limits how long a blocked standard error delays shutdown */
};

const char *const LOG_LEVEL_NAMES[] = {"info", "warning", "error", nullptr};

/* Global, like standard error. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    pthread_t thread;
    bool running;
    LogLevel min_level;
    Buffer backlog;
    size_t dropped_count;
} logger = {.lock = PTHREAD_MUTEX_INITIALIZER,
            .changed = PTHREAD_COND_INITIALIZER,
            .backlog = {.context = &UNBUDGETED_CONTEXT}};

static void write_and_free(Buffer *buffer) {
    /* Avoids stdio, whose lock a blocked write would hold against exit. */
    for (size_t offset = 0; offset < buffer->length;) {
        ssize_t count = write(STDERR_FILENO, buffer->data + offset, buffer->length - offset);
        if (count <= 0) {
            break;
        }
        offset += (size_t)count;
    }
    buffer_free(buffer);
}

/* Sleeping after each write batches many lines into one system call. */
static void *write_backlog(void *) {
    pthread_mutex_lock(&logger.lock);
    while (logger.running || logger.backlog.length > 0) {
        if (logger.backlog.length == 0) {
            pthread_cond_wait(&logger.changed, &logger.lock);
            continue;
        }
        Buffer lines = logger.backlog;
        size_t dropped_count = logger.dropped_count;
        logger.backlog = (Buffer){.context = &UNBUDGETED_CONTEXT};
        logger.dropped_count = 0;
        pthread_mutex_unlock(&logger.lock);
        write_and_free(&lines);
        if (dropped_count > 0) {
            log_message(LOG_WARNING, "log_overflow",
                        "%zu lines were dropped: standard error is not being read.", dropped_count);
        }
        nanosleep(&(struct timespec){.tv_nsec = BATCH_NANOSECONDS}, nullptr);
        pthread_mutex_lock(&logger.lock);
    }
    pthread_mutex_unlock(&logger.lock);
    return nullptr;
}

bool log_start(LogLevel min_level) {
    SCOPED_LOCK(&logger.lock);
    logger.min_level = min_level;
    bool started = pthread_create(&logger.thread, nullptr, write_backlog, nullptr) == 0;
    logger.running = started;
    return started;
}

void log_stop(void) {
    pthread_mutex_lock(&logger.lock);
    bool was_running = logger.running;
    logger.running = false;
    pthread_cond_signal(&logger.changed);
    pthread_mutex_unlock(&logger.lock);
    if (was_running) {
        struct timespec deadline = {.tv_sec = time(nullptr) + FLUSH_TIMEOUT_SECONDS};
        pthread_timedjoin_np(logger.thread, nullptr, &deadline);
    }
}

static void write_time(Buffer *line) {
    static thread_local time_t second;
    static thread_local char date[sizeof "2000-01-01T00:00:00"];
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (now.tv_sec != second) {
        struct tm utc;
        second = now.tv_sec;
        strftime(date, sizeof date, "%FT%T", gmtime_r(&second, &utc));
    }
    long milliseconds = now.tv_nsec / 1000000;
    char fraction[] = {'.', (char)('0' + milliseconds / 100), (char)('0' + milliseconds / 10 % 10),
                       (char)('0' + milliseconds % 10), 'Z'};
    buffer_append_string(line, date);
    buffer_append(line, fraction, sizeof fraction);
}

bool log_begin_always(Buffer *line, LogLevel level, const char *event) {
    *line = (Buffer){.context = &UNBUDGETED_CONTEXT};
    if (!buffer_reserve(line, LINE_BYTES)) {
        return false;
    }
    buffer_append_string(line, "{\"time\":\"");
    write_time(line);
    buffer_append_string(line, "\"");
    json_write_string_member(line, "level", LOG_LEVEL_NAMES[level]);
    json_write_string_member(line, "event", event);
    return true;
}

bool log_begin(Buffer *line, LogLevel level, const char *event) {
    return level >= logger.min_level && log_begin_always(line, level, event);
}

void log_end(Buffer *line) {
    buffer_append_string(line, "}\n");
    pthread_mutex_lock(&logger.lock);
    if (line->failed || logger.backlog.length > MAX_BACKLOG_BYTES) {
        logger.dropped_count++;
    } else if (logger.running) {
        logger.backlog.failed = false;
        buffer_append(&logger.backlog, line->data, line->length);
        pthread_cond_signal(&logger.changed);
    } else {
        write_and_free(line);
    }
    pthread_mutex_unlock(&logger.lock);
    buffer_free(line);
}

void log_message(LogLevel level, const char *event, const char *format, ...) {
    Buffer line;
    if (!log_begin(&line, level, event)) {
        return;
    }
    Buffer message = {.context = &UNBUDGETED_CONTEXT};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&message, format, arguments);
    va_end(arguments);
    while (message.length > 0 && message.data[message.length - 1] == '\n') {
        message.length--;
    }
    json_write_key(&line, "message");
    json_write_string(&line, message.data, message.length);
    buffer_free(&message);
    log_end(&line);
}
