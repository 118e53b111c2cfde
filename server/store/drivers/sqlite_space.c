#include "server/store/drivers/sqlite_space.h"

#include "server/base/scoped_lock.h"

#include <math.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

enum {
    TRUNCATE_MILLISECONDS = 250,
    SPARE_DISK_BYTES = 8 << 20,  /* reserved for deletions and job outcomes; less on a tiny disk */
    SPARE_FILE_BYTES = 64 << 20, /* of free pages that are kept for reuse */
    VACUUM_STEP_BYTES = 16 << 20,
};

constexpr double PAGE_OVERHEAD = 0.03;

/* Truncation waits for readers, such as a backup, while it blocks all writers. */
void truncate_log(sqlite3 *handle) {
    sqlite3_busy_timeout(handle, TRUNCATE_MILLISECONDS);
    sqlite3_wal_checkpoint_v2(handle, nullptr, SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr);
    sqlite3_busy_timeout(handle, BUSY_MILLISECONDS);
}

typedef struct {
    double bytes, page_bytes;
} FreePages;

static FreePages get_free_pages(sqlite3 *handle) {
    FreePages free_pages = {};
    sqlite3_stmt *query = nullptr;
    sqlite3_prepare_v2(handle, "SELECT * FROM pragma_freelist_count, pragma_page_size", -1, &query,
                       nullptr);
    if (sqlite3_step(query) == SQLITE_ROW) {
        free_pages.page_bytes = sqlite3_column_double(query, 1);
        free_pages.bytes = sqlite3_column_double(query, 0) * free_pages.page_bytes;
    }
    sqlite3_finalize(query);
    return free_pages;
}

/* The log cannot use free pages, so a nearly full disk keeps few. Moving pages also needs space. */
int run_incremental_vacuum(sqlite3 *handle) {
    struct statvfs disk;
    if (statvfs(sqlite3_db_filename(handle, "main"), &disk) != 0) {
        return SQLITE_OK;
    }
    double allowed_bytes = (double)disk.f_bavail * (double)disk.f_frsize / 4;
    FreePages free_pages = get_free_pages(handle);
    if (free_pages.bytes <= fmin(SPARE_FILE_BYTES, allowed_bytes)) {
        return SQLITE_OK;
    }
    char sql[64];
    snprintf(sql, sizeof sql, "PRAGMA incremental_vacuum(%d)",
             1 + (int)(fmin(VACUUM_STEP_BYTES, allowed_bytes) / free_pages.page_bytes));
    return sqlite3_exec(handle, sql, nullptr, nullptr, nullptr);
}

/* Data is written to the log and later to the database file. A log that does not fit in the file
 * can never be emptied, after which even a deletion fails, so this stops before that point. */
bool ensure_disk_space(sqlite3 *handle, size_t bytes) {
    const char *path = sqlite3_db_filename(handle, "main");
    struct stat log;
    struct statvfs disk;
    if (stat(sqlite3_filename_wal(path), &log) != 0 || statvfs(path, &disk) != 0) {
        return true;
    }
    double block = (double)disk.f_frsize;
    double spare = fmin(SPARE_DISK_BYTES, (double)disk.f_blocks * block / 8);
    double growth = (double)bytes * (1 + PAGE_OVERHEAD);
    if ((double)disk.f_bavail * block >= (double)log.st_size + 2 * growth + spare) {
        return true;
    }
    truncate_log(handle);
    if (bytes == 0 || statvfs(path, &disk) != 0 || disk.f_blocks == 0) {
        return true;
    }
    double remaining = (double)disk.f_bavail * block - growth;
    return remaining >= spare / 2 && remaining + get_free_pages(handle).bytes >= growth + spare;
}
