#include "server/base/cgroup.h"

#include "server/base/files.h"

#include <limits.h>
#include <math.h>
#include <stdcountof.h>
#include <stdio.h>

enum { MAX_TABLE_BYTES = 64 << 20, OPTIONS_SIZE = 256 };

/* fmin ignores the NaN from a cgroup with neither a quota nor a period. */
static void apply_directory_limits(const char *directory, CgroupLimits *limits) {
    static const char *const memory_files[] = {"memory.max", "memory.high",
                                               "memory.limit_in_bytes"};
    for (const char *const *name = memory_files; name < memory_files + countof(memory_files);
         name++) {
        limits->memory_bytes = fmin(limits->memory_bytes, file_read_number(directory, *name, 0));
    }
    double v1_cores = file_read_number(directory, "cpu.cfs_quota_us", 0) /
                      file_read_number(directory, "cpu.cfs_period_us", 0);
    double v2_cores =
        file_read_number(directory, "cpu.max", 0) / file_read_number(directory, "cpu.max", 1);
    limits->cores = fmin(limits->cores, fmin(v1_cores, v2_cores));
}

/* `mount` is a line of /proc/self/mountinfo. `controllers` is empty for version 2. */
static bool is_hierarchy_mount(const char *mount, const char *controllers) {
    const char *type = strstr(mount, " - cgroup");
    if (!type || !*controllers) {
        return type && strncmp(type, " - cgroup2 ", strlen(" - cgroup2 ")) == 0;
    }
    char options[OPTIONS_SIZE];
    char expected[OPTIONS_SIZE];
    snprintf(options, sizeof options, "%s,", strrchr(type, ' '));
    snprintf(expected, sizeof expected, ",%s,", controllers);
    return strstr(options, expected) != nullptr;
}

/* In a container, the mount exposes only the subtree of the hierarchy under `root`. */
static void apply_mount_limits(const char *mount, const char *path, CgroupLimits *limits) {
    char root[PATH_MAX];
    char directory[2 * PATH_MAX];
    if (sscanf(mount, "%*s %*s %*s %4095s %4095s", root, directory) != 2) {
        return;
    }
    size_t root_length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    char *mount_point_end = directory + strlen(directory);
    if (strncmp(path, root, root_length) == 0 && path[root_length] == '/') {
        snprintf(mount_point_end, PATH_MAX, "%s", path + root_length);
    }
    apply_directory_limits(directory, limits);
    for (char *slash = nullptr; (slash = strrchr(mount_point_end, '/'));) {
        *slash = '\0';
        apply_directory_limits(directory, limits);
    }
}

/* Reads a file and NUL-terminates each line. An unreadable file has no lines. */
static Buffer read_lines(const char *path) {
    Buffer lines = {.context = &UNBUDGETED_CONTEXT};
    if (!file_read(path, MAX_TABLE_BYTES, &lines)) {
        buffer_free(&lines);
    }
    for (char *rest = lines.data; rest;) {
        strsep(&rest, "\n");
    }
    return lines;
}

CgroupLimits cgroup_read_limits(void) {
    CgroupLimits limits = {INFINITY, INFINITY};
    [[gnu::cleanup(buffer_free)]] Buffer groups = read_lines("/proc/self/cgroup");
    [[gnu::cleanup(buffer_free)]] Buffer mounts = read_lines("/proc/self/mountinfo");
    for (size_t i = 0; i < groups.length;) {
        char *path = groups.data + i; /* the line is ID:CONTROLLERS:PATH */
        i += strlen(path) + 1;
        strsep(&path, ":");
        const char *controllers = strsep(&path, ":");
        for (size_t j = 0; path && j < mounts.length; j += strlen(mounts.data + j) + 1) {
            if (is_hierarchy_mount(mounts.data + j, controllers)) {
                apply_mount_limits(mounts.data + j, path, &limits);
            }
        }
    }
    return limits;
}
