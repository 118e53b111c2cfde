#include "server/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIPE_BYTES = 1 << 16 };

/* Returns 0 or an errno. A regular file needs one allocation, with one extra byte to detect EOF. */
static int read_all(int file, size_t limit, Buffer *buffer) {
    struct stat status;
    size_t size = fstat(file, &status) == 0 && S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    if (size > limit) {
        return EFBIG;
    }
    while (buffer->length <= limit) {
        size_t requested =
            size > 0 && buffer->length <= size ? size - buffer->length + 1 : PIPE_BYTES;
        char *destination = buffer_reserve(buffer, requested);
        if (!destination) {
            return ENOMEM;
        }
        ssize_t count = read(file, destination, requested);
        if (count < 0 && errno != EINTR) {
            return errno;
        }
        buffer_advance(buffer, count > 0 ? (size_t)count : 0);
        if (count == 0) {
            return 0;
        }
    }
    return EFBIG;
}

bool file_read(const char *path, size_t limit, Buffer *buffer) {
    int file = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return false;
    }
    int error = read_all(file, limit, buffer);
    close(file);
    errno = error;
    return error == 0;
}

double file_read_number(const char *directory, const char *name, int index) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", directory, name);
    [[gnu::cleanup(buffer_free)]] Buffer line = {.context = &UNBUDGETED_CONTEXT};
    char *rest = file_read(path, PIPE_BYTES, &line) ? line.data : nullptr;
    double number = 0;
    for (int i = 0; rest && i <= index; i++) {
        number = strtod(rest, &rest);
    }
    return number > 0 ? number : INFINITY;
}
