#include "core/base/blas.h"

#include <cblas.h>
#include <errno.h>
#include <lapacke.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

constexpr size_t BUFFER_BYTES = 129 << 20; /* OpenBLAS's BUFFER_SIZE on x86-64, plus alignment */

/* Global, like the buffer that they guard. */
static pthread_mutex_t buffer_mutex = PTHREAD_MUTEX_INITIALIZER;
static bool has_single_buffer;

static bool has_limit(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

/* OpenBLAS keeps the buffer of a finished call for the next one. */
static bool preallocate_buffer(void) {
    void *probe =
        mmap(nullptr, BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (probe == MAP_FAILED) {
        return false;
    }
    munmap(probe, BUFFER_BYTES);
    has_single_buffer =
        LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, 1, 1, &(double){1}, 1, &(lapack_int){}) == 0;
    return has_single_buffer;
}

/* OpenBLAS's own threads would compete with the caller's, and its serial build has no locks. */
bool blas_initialize(void) {
    openblas_set_num_threads(1);
    if (openblas_get_parallel() == OPENBLAS_SEQUENTIAL) {
        errno = ENOTSUP;
        return false;
    }
    return has_single_buffer || !(has_limit(RLIMIT_AS) || has_limit(RLIMIT_DATA)) ||
           preallocate_buffer();
}

bool blas_lock(void) {
    return has_single_buffer && pthread_mutex_lock(&buffer_mutex) == 0;
}

void blas_unlock(const bool *is_locked) {
    if (*is_locked) {
        pthread_mutex_unlock(&buffer_mutex);
    }
}
