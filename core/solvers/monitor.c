#include "core/solvers/monitor.h"

#include "core/model/convert.h"

static void forward_parallel_for(void *user, size_t blocks, mdp_block_function *run,
                                 void *argument) {
    const ProgressMonitor *monitor = user;
    mdp_parallel_for(monitor->caller, blocks, run, argument);
}

static bool should_stop(void *user, size_t work) {
    ProgressMonitor *monitor = user;
    double limit = monitor->settings->time_limit;
    monitor->total_work += work;
    if (monitor->stop_reason != MDP_CONVERGED) {
        return true;
    }
    if (mdp_should_stop(monitor->caller, work)) {
        monitor->stop_reason = MDP_CANCELLED;
    } else if (monitor->work_until_clock_read > work + POLL_OVERHEAD_WORK) {
        monitor->work_until_clock_read -= work + POLL_OVERHEAD_WORK;
    } else if (limit > 0) {
        monitor->work_until_clock_read = CLOCK_INTERVAL_WORK;
        monitor->stop_reason =
            mdp_now() - monitor->start_time >= limit ? MDP_TIME_LIMIT : MDP_CONVERGED;
    }
    return monitor->stop_reason != MDP_CONVERGED;
}

void monitor_start(ProgressMonitor *monitor, const mdp_context *context,
                   const mdp_settings *settings) {
    mdp_context wrapper = {monitor, forward_parallel_for, should_stop, nullptr, context->budget};
    *monitor = (ProgressMonitor){wrapper, context, settings, mdp_now(), .stride = 1};
}

static void free_entry(mdp_trace_entry *entry) {
    mdp_free(entry->value);
    mdp_free(entry->policy);
}

/* Keeps `count` entries, evenly spread over the iterations: the last and, given two, the first. */
static void downsample_trace(ProgressMonitor *monitor, int32_t count) {
    int32_t last = monitor->length - 1;
    double first = (double)monitor->trace[0].iteration;
    double gap = ((double)monitor->trace[last].iteration - first) / (count > 1 ? count - 1 : 1);
    int32_t kept = 0;
    for (int32_t i = 0; i <= last; i++) {
        double interval_end = (double)monitor->trace[i].iteration + (double)monitor->stride / 2;
        bool is_due = kept < count - 1 && interval_end > first + kept * gap;
        if (is_due || last - i < count - kept) {
            monitor->trace[kept++] = monitor->trace[i];
        } else {
            free_entry(&monitor->trace[i]);
        }
    }
    monitor->length = kept;
}

/* The trace holds every stride-th entry, and the latest. At twice the limit the stride doubles.
 * A small limit is raised, so that the final downsampling can be even. */
static mdp_code ensure_capacity(ProgressMonitor *monitor) {
    int32_t min_limit = monitor->settings->include & MDP_INCLUDE_TRACE_VALUES ? 8 : 512;
    int32_t limit =
        monitor->settings->trace_limit > min_limit ? monitor->settings->trace_limit : min_limit;
    if (monitor->recorded_count > 0 && (monitor->recorded_count - 1) % monitor->stride != 0) {
        free_entry(&monitor->trace[--monitor->length]);
    } else if ((monitor->length - 1) / 2 >= limit) {
        downsample_trace(monitor, limit + 1);
        monitor->stride *= 2;
    }
    if (monitor->length == monitor->capacity) {
        size_t capacity = 2 * (size_t)monitor->capacity + 16;
        void *trace = capacity <= INT32_MAX ? mdp_resize(monitor->caller, monitor->trace, capacity,
                                                         sizeof *monitor->trace)
                                            : nullptr;
        if (!trace) {
            return MDP_OUT_OF_MEMORY;
        }
        monitor->trace = trace;
        monitor->capacity = (int32_t)capacity;
    }
    return MDP_OK;
}

mdp_code monitor_record_iteration(ProgressMonitor *monitor, mdp_trace_entry entry,
                                  const BellmanOperator *bellman, const double *value,
                                  const int32_t *policy) {
    entry.seconds = mdp_now() - monitor->start_time;
    if (monitor->caller->progress) {
        monitor->caller->progress(monitor->caller->user, &entry);
    }
    if (monitor->settings->trace_limit <= 0) {
        return MDP_OK;
    }
    RETURN_IF_ERROR(ensure_capacity(monitor));
    mdp_code code = MDP_OK;
    if (monitor->settings->include & MDP_INCLUDE_TRACE_VALUES) {
        entry.value = value_export(monitor->caller, &bellman->model, value);
        entry.policy = policy ? bellman_export_policy(bellman, policy) : nullptr;
        code = entry.value && (entry.policy || !policy) ? MDP_OK : MDP_OUT_OF_MEMORY;
    }
    monitor->trace[monitor->length++] = entry;
    monitor->recorded_count++;
    return code;
}

void monitor_finish(ProgressMonitor *monitor, mdp_result *result) {
    if (monitor->length > monitor->settings->trace_limit) {
        downsample_trace(monitor, monitor->settings->trace_limit);
    }
    result->trace = monitor->trace;
    result->trace_length = monitor->length;
}
