#include "server/base/system.h"

#include "server/base/cgroup.h"
#include "server/base/files.h"

#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MMAP_THRESHOLD_BYTES = 32 << 20, CORES_PER_ARENA = 4, SERVICE_STACK_BYTES = 1 << 20 };
/* Freed memory that malloc keeps until the daemon is idle. */
enum { RETAINED_DIVISOR = 32, MAX_RETAINED_BYTES = 128 << 20 };
enum { MIN_MEMORY_BYTES = 4 << 20 };
enum { STATM_SIZE = 0, STATM_RESIDENT = 1, STATM_DATA = 5 }; /* fields of /proc/self/statm */

static cpu_set_t initial_affinity;
static CgroupLimits cgroup_limits;

/* When OpenBLAS is loaded, it starts a thread for each other core in the affinity mask. Each maps
 * 128 MiB, or spins for ever if it cannot, and mdpd never uses them. So the mask has one core from
 * before the libraries' constructors until system_initialize. OPENBLAS_NUM_THREADS cannot be set
 * this early. */
static void restrict_affinity(void) {
    cpu_set_t current_core = {};
    CPU_SET(sched_getcpu(), &current_core);
    if (sched_getaffinity(0, sizeof initial_affinity, &initial_affinity) == 0) {
        sched_setaffinity(0, sizeof current_core, &current_core);
    }
}

[[gnu::section(".preinit_array"),
  gnu::used]] static void (*const PREINIT)(void) = restrict_affinity;

static double read_statm_bytes(int field) {
    double pages = file_read_number("/proc/self", "statm", field);
    return isfinite(pages) ? pages * (double)sysconf(_SC_PAGESIZE) : 0;
}

/* Returns how much of an address-space limit is unused. */
static double get_unused_bytes(int resource, int statm_field) {
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(resource, &limit);
    return (double)limit.rlim_cur - read_statm_bytes(statm_field);
}

size_t system_get_core_count(void) {
    int allowed_count = CPU_COUNT(&initial_affinity);
    double cores = allowed_count > 0 ? allowed_count : (double)sysconf(_SC_NPROCESSORS_ONLN);
    return (size_t)fmax(1, ceil(fmin(cores, cgroup_limits.cores)));
}

size_t system_get_memory_limit(size_t stack_count) {
    double physical = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    double mappable =
        fmin(get_unused_bytes(RLIMIT_AS, STATM_SIZE), get_unused_bytes(RLIMIT_DATA, STATM_DATA)) -
        (double)stack_count * POOL_STACK_BYTES;
    return (size_t)fmax(MIN_MEMORY_BYTES,
                        fmin(fmin(physical, mappable), cgroup_limits.memory_bytes));
}

size_t system_raise_file_limit(void) {
    struct rlimit files = {};
    getrlimit(RLIMIT_NOFILE, &files);
    struct rlimit raised = {files.rlim_max, files.rlim_max};
    return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : files.rlim_cur;
}

size_t system_get_resident_memory(void) {
    return (size_t)read_statm_bytes(STATM_RESIDENT);
}

/* A solve repeatedly frees and reallocates the same few megabytes. By default malloc returns them
 * to the kernel, and the page faults cost more than the arithmetic. Few arenas let one thread reuse
 * what another has freed. */
static void tune_allocator(void) {
    size_t retained = system_get_memory_limit(0) / RETAINED_DIVISOR;
    mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD_BYTES);
    mallopt(M_TRIM_THRESHOLD, retained < MAX_RETAINED_BYTES ? (int)retained : MAX_RETAINED_BYTES);
    mallopt(M_ARENA_MAX, (int)((system_get_core_count() + CORES_PER_ARENA - 1) / CORES_PER_ARENA));
}

void system_initialize(void) {
    sched_setaffinity(0, sizeof initial_affinity, &initial_affinity);
    cgroup_limits = cgroup_read_limits();
    tune_allocator();
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SERVICE_STACK_BYTES);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}
