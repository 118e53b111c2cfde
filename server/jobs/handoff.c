#include "server/jobs/handoff.h"

#include "server/base/scoped_lock.h"

#include <string.h>

void handoff_offer(Handoff *handoff, const char *job_id, TaskContext *task, double deadline) {
    SCOPED_LOCK(&handoff->mutex);
    api_free_task(handoff->task);
    handoff->task = task;
    snprintf(handoff->job_id, sizeof handoff->job_id, "%s", job_id);
    handoff->deadline = deadline;
}

TaskContext *handoff_take(Handoff *handoff, const char *job_id) {
    SCOPED_LOCK(&handoff->mutex);
    TaskContext *task = strcmp(handoff->job_id, job_id) == 0 ? handoff->task : nullptr;
    handoff->task = task ? nullptr : handoff->task;
    return task;
}

void handoff_expire(Handoff *handoff, double now) {
    SCOPED_LOCK(&handoff->mutex);
    if (now >= handoff->deadline) {
        api_free_task(handoff->task);
        handoff->task = nullptr;
    }
}
