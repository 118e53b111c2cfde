#include "server/base/ticker.h"

#include "server/base/scoped_lock.h"

#include <stdint.h>
#include <time.h>

enum { NANOSECONDS = 1000000000 };

static struct timespec compute_deadline(double seconds) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t nanoseconds = now.tv_nsec + (int64_t)(seconds * NANOSECONDS);
    return (struct timespec){now.tv_sec + nanoseconds / NANOSECONDS, nanoseconds % NANOSECONDS};
}

/* Returns false once the ticker is stopping. */
static bool wait_for_next_step(Ticker *ticker, double seconds) {
    struct timespec deadline = compute_deadline(seconds);
    int error = 0;
    SCOPED_LOCK(&ticker->mutex);
    while (error == 0 && !ticker->is_woken && !ticker->is_stopping) {
        error = pthread_cond_clockwait(&ticker->wake, &ticker->mutex, CLOCK_MONOTONIC, &deadline);
    }
    ticker->is_woken = false;
    return !ticker->is_stopping;
}

static void *run_ticker(void *argument) {
    Ticker *ticker = argument;
    while (wait_for_next_step(ticker, ticker->step(ticker->user))) {
    }
    return nullptr;
}

bool ticker_start(Ticker *ticker, TickerStep *step, void *user) {
    *ticker = (Ticker){.step = step,
                       .user = user,
                       .mutex = PTHREAD_MUTEX_INITIALIZER,
                       .wake = PTHREAD_COND_INITIALIZER};
    ticker->is_started = pthread_create(&ticker->thread, nullptr, run_ticker, ticker) == 0;
    return ticker->is_started;
}

static void set_flag_and_signal(Ticker *ticker, bool *flag) {
    SCOPED_LOCK(&ticker->mutex);
    *flag = true;
    pthread_cond_signal(&ticker->wake);
}

void ticker_wake(Ticker *ticker) {
    set_flag_and_signal(ticker, &ticker->is_woken);
}

void ticker_stop(Ticker *ticker) {
    if (ticker->is_started) {
        set_flag_and_signal(ticker, &ticker->is_stopping);
        pthread_join(ticker->thread, nullptr);
        ticker->is_started = false;
    }
}
