/* The limits that control groups, version 1 or 2, place on this process. */
#pragma once

/* INFINITY means no limit. */
typedef struct {
    double memory_bytes, cores;
} CgroupLimits;

/* Returns the minimum over the process's cgroups and all their visible ancestors. */
CgroupLimits cgroup_read_limits(void);
