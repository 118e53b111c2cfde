/* Publishes job events. One thread reads them from the store, so a subscriber may connect to any
 * node at any time. */
#pragma once

#include "server/base/stream.h"
#include "server/base/ticker.h"
#include "server/jobs/repository.h"

/* Initialize `repository` and `mutex`, and zero the rest. */
typedef struct {
    Repository *repository;
    Ticker ticker;
    pthread_mutex_t mutex; /* guards the list; other threads only prepend to it */
    LIST_HEAD(, Subscriber) subscribers;
    bool is_stopped;
} EventPublisher;

/* The id of the final event. That of a progress event is its ProgressCursor, as "START-OFFSET". */
#define DONE_EVENT_ID "done"

bool events_start(EventPublisher *events);
/* Publishes the events after `last_event_id`, or all of them if it is nullptr or not the id of a
 * progress event. Takes ownership of the writer's end of `stream`. */
void events_subscribe(EventPublisher *events, const char *job_id, const char *last_event_id,
                      Stream *stream);
void events_notify_subscribers(EventPublisher *events, const char *job_id);
/* Closes all streams without a `done` event, which tells clients to reconnect. */
void events_stop(EventPublisher *events);
