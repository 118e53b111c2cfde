/* Disk space of a SQLite database and its write-ahead log. The caller holds the writer mutex. */
#pragma once

#include <sqlite3.h>
#include <stddef.h>

enum { BUSY_MILLISECONDS = 30000 }; /* the busy timeout of every connection */

/* Outside a transaction: checkpoints and empties the log, unless a long read is using it. */
void truncate_log(sqlite3 *handle);
/* Outside a transaction: returns true if the disk has space to write `bytes`. */
bool ensure_disk_space(sqlite3 *handle, size_t bytes);
/* Inside a write transaction: shrinks the file by one step, if it has many free pages. */
int run_incremental_vacuum(sqlite3 *handle);
