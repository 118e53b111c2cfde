#include "server/jobs/events.h"

#include "server/jobs/job_result.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

constexpr double TICK_SECONDS = 0.25;
constexpr double POLL_SECONDS = 1;

typedef struct Subscriber {
    LIST_ENTRY(Subscriber) link;
    char job_id[STORE_ID_SIZE];
    Stream *stream;
    ProgressCursor cursor;
    atomic_bool has_update;
    double next_poll;
} Subscriber;

static ProgressCursor parse_event_id(const char *id) {
    char *rest = nullptr;
    ProgressCursor cursor = {.started_at = strtoll(id ? id : "", &rest, 10)};
    cursor.offset = *rest == '-' ? strtoll(rest + 1, &rest, 10) : -1;
    return cursor.offset < 0 || *rest ? (ProgressCursor){} : cursor;
}

/* `lines` ends at the subscriber's cursor. A made-up event id can make it start inside an entry. */
static void send_progress(const Subscriber *subscriber, const Buffer *lines) {
    for (size_t start = 0, end = 0; start < lines->length; start = end) {
        end = start + strcspn(lines->data + start, "\n") + 1;
        if (lines->data[start] == '{') {
            char id[STORE_ID_SIZE];
            snprintf(id, sizeof id, "%" PRId64 "-%" PRId64, subscriber->cursor.started_at,
                     subscriber->cursor.offset - (int64_t)(lines->length - end));
            Buffer line = {.context = &UNBUDGETED_CONTEXT};
            buffer_append(&line, lines->data + start, end - start - 1);
            stream_write_event(subscriber->stream, "progress", id, &line);
        }
    }
}

/* Returns false if the call must be retried. */
static bool send_done_event(Repository *repository, const Subscriber *subscriber) {
    ExecutionContext execution;
    if (!execution_open(&execution, repository->engine)) {
        return false;
    }
    ApiResponse response = {.body = {.context = &execution.context}};
    job_result_read(repository->store, &execution, subscriber->job_id, (ApiRequest){}, &response);
    bool is_final = response.status != 503;
    if (is_final) {
        stream_write_event(subscriber->stream, "done", DONE_EVENT_ID, &response.body);
    }
    api_response_free(&response);
    execution_close(&execution);
    return is_final;
}

/* Returns true once the subscriber has received the final event. */
static bool publish_events(Repository *repository, Subscriber *subscriber) {
    Job job;
    [[gnu::cleanup(buffer_free)]] Buffer lines = {.context = &UNBUDGETED_CONTEXT};
    StoreStatus status = store_read_progress(repository->store, subscriber->job_id,
                                             &subscriber->cursor, &job, &lines);
    if (status == STORE_OK) {
        send_progress(subscriber, &lines);
    }
    bool has_ended = status == STORE_MISSING || (status == STORE_OK && job_has_ended(&job));
    return has_ended && send_done_event(repository, subscriber);
}

static bool is_poll_due(Subscriber *subscriber) {
    double now = mdp_now();
    if (stream_is_full(subscriber->stream) ||
        (!atomic_exchange(&subscriber->has_update, false) && now < subscriber->next_poll)) {
        return false;
    }
    subscriber->next_poll = now + POLL_SECONDS;
    return true;
}

static void remove_subscriber(EventPublisher *events, Subscriber *subscriber) {
    pthread_mutex_lock(&events->mutex);
    LIST_REMOVE(subscriber, link);
    pthread_mutex_unlock(&events->mutex);
    stream_close_writer(subscriber->stream);
    free(subscriber);
}

static double publish_all_events(void *user) {
    EventPublisher *events = user;
    pthread_mutex_lock(&events->mutex);
    Subscriber *next = LIST_FIRST(&events->subscribers);
    pthread_mutex_unlock(&events->mutex);
    while (next) {
        Subscriber *subscriber = next;
        next = LIST_NEXT(subscriber, link);
        if (stream_is_aborted(subscriber->stream) ||
            (is_poll_due(subscriber) && publish_events(events->repository, subscriber))) {
            remove_subscriber(events, subscriber);
        }
    }
    return TICK_SECONDS;
}

bool events_start(EventPublisher *events) {
    return ticker_start(&events->ticker, publish_all_events, events);
}

void events_subscribe(EventPublisher *events, const char *job_id, const char *last_event_id,
                      Stream *stream) {
    pthread_mutex_lock(&events->mutex);
    Subscriber *subscriber = events->is_stopped ? nullptr : malloc(sizeof *subscriber);
    if (subscriber) {
        *subscriber = (Subscriber){.stream = stream, .cursor = parse_event_id(last_event_id)};
        snprintf(subscriber->job_id, sizeof subscriber->job_id, "%s", job_id);
        LIST_INSERT_HEAD(&events->subscribers, subscriber, link);
    }
    pthread_mutex_unlock(&events->mutex);
    if (subscriber) {
        ticker_wake(&events->ticker);
    } else {
        stream_close_writer(stream);
    }
}

void events_notify_subscribers(EventPublisher *events, const char *job_id) {
    bool has_subscriber = false;
    pthread_mutex_lock(&events->mutex);
    for (Subscriber *subscriber = LIST_FIRST(&events->subscribers); subscriber;
         subscriber = LIST_NEXT(subscriber, link)) {
        if (strcmp(subscriber->job_id, job_id) == 0) {
            subscriber->has_update = true;
            has_subscriber = true;
        }
    }
    pthread_mutex_unlock(&events->mutex);
    if (has_subscriber) {
        ticker_wake(&events->ticker);
    }
}

void events_stop(EventPublisher *events) {
    pthread_mutex_lock(&events->mutex);
    events->is_stopped = true;
    pthread_mutex_unlock(&events->mutex);
    ticker_stop(&events->ticker);
    while (LIST_FIRST(&events->subscribers)) {
        remove_subscriber(events, LIST_FIRST(&events->subscribers));
    }
}
