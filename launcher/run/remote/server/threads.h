/* Threads that nobody waits for, and locks that end with their scope. */
#pragma once

#include "lib/cleanup.h"

#include <pthread.h>
#include <stdbool.h>

/* Holds the mutex until the end of the scope. */
#define HOLD(mutex) AUTO(unlock_pointee) UNUSED pthread_mutex_t *held_ = lock_mutex(mutex)

static inline pthread_mutex_t *lock_mutex(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void unlock_pointee(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}

static inline bool thread_start_detached(void *(*function)(void *), void *argument)
{
    pthread_t thread;

    return pthread_create(&thread, NULL, function, argument) == 0 && pthread_detach(thread) == 0;
}
