/* A thread that calls one function periodically. */
#pragma once

#include <pthread.h>

/* Returns the seconds until the next step. */
typedef double TickerStep(void *user);

typedef struct {
    TickerStep *step;
    void *user;
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t wake;
    bool is_started, is_woken, is_stopping;
} Ticker;

bool ticker_start(Ticker *ticker, TickerStep *step, void *user);
/* Requests an immediate step. Thread-safe. */
void ticker_wake(Ticker *ticker);
/* Waits for the current step. Also accepts a zeroed ticker. */
void ticker_stop(Ticker *ticker);
