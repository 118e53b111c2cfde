/* Passes the most recently submitted request, already parsed, to the local solver that claims it. A
 * job that starts immediately is thus parsed once; others are loaded from the store. */
#pragma once

#include "api/api.h"
#include "server/store/store.h"

#include <pthread.h>

/* Initialize `mutex` and zero the rest. */
typedef struct {
    pthread_mutex_t mutex;
    char job_id[STORE_ID_SIZE];
    TaskContext *task;
    double deadline;
} Handoff;

/* Takes ownership of `prepared` until `deadline` or the next offer. */
void handoff_offer(Handoff *handoff, const char *job_id, TaskContext *task, double deadline);
/* Returns nullptr unless the handoff holds `job_id`. */
TaskContext *handoff_take(Handoff *handoff, const char *job_id);
/* Frees the request if its deadline is at or before `now`. */
void handoff_expire(Handoff *handoff, double now);
