/* A mutex guard that unlocks at the end of its scope. */
#pragma once

#include <pthread.h>

static inline void unlock_scoped_mutex(pthread_mutex_t *const *mutex) {
    pthread_mutex_unlock(*mutex);
}

#define SCOPED_LOCK(mutex)                                                                         \
    [[gnu::cleanup(unlock_scoped_mutex)]] pthread_mutex_t *const scoped_mutex = (mutex);           \
    pthread_mutex_lock(scoped_mutex)
