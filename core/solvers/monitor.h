/* Enforces the time limit of one run, reports its progress and records its trace. */
#pragma once

#include "core/bellman/operator.h"

typedef struct {
    mdp_context context; /* wraps `caller`, and also stops at the time limit: use it throughout */
    const mdp_context *caller;
    const mdp_settings *settings;
    double start_time;
    size_t work_until_clock_read;
    size_t total_work;      /* reported by all polls so far: a deterministic measure of cost */
    mdp_status stop_reason; /* MDP_CONVERGED until should_stop has returned true */
    mdp_trace_entry *trace;
    int32_t length, capacity;
    int64_t recorded_count, stride;
} ProgressMonitor;

/* `monitor` points to itself afterwards, so it must not be moved. */
void monitor_start(ProgressMonitor *monitor, const mdp_context *context,
                   const mdp_settings *settings);

/* Timestamps `entry`, reports it as progress and appends it to the trace. `value` and the optional
 * `policy` are those of `bellman`, and are exported only with MDP_INCLUDE_TRACE_VALUES. */
[[nodiscard]] mdp_code monitor_record_iteration(ProgressMonitor *monitor, mdp_trace_entry entry,
                                                const BellmanOperator *bellman, const double *value,
                                                const int32_t *policy);

/* Moves the trace, downsampled to trace_limit, into `result`. Call it on every path. */
void monitor_finish(ProgressMonitor *monitor, mdp_result *result);
