/* The daemon's log: one JSON object per line on standard error, written asynchronously. */
#pragma once

#include "api/base/buffer.h"

typedef enum { LOG_INFO, LOG_WARNING, LOG_ERROR } LogLevel;
extern const char *const LOG_LEVEL_NAMES[]; /* ends with nullptr */

/* Before log_start and after log_stop, lines are written synchronously. */
[[nodiscard]] bool log_start(LogLevel min_level);
void log_stop(void);

/* Logs {"time", "level", "event", "message"}. Any bytes are safe in the message. */
[[gnu::format(printf, 3, 4)]] void log_message(LogLevel level, const char *event,
                                               const char *format, ...);

/* Starts a line with custom members. If it returns true, write them to `line` and call log_end. */
[[nodiscard]] bool log_begin(Buffer *line, LogLevel level, const char *event);
/* Like log_begin, but ignores --log-level. */
[[nodiscard]] bool log_begin_always(Buffer *line, LogLevel level, const char *event);
void log_end(Buffer *line);
