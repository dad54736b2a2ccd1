/* Waiting for a lock that another process holds. */
#pragma once

#include <stdbool.h>

/* flock() for this process alone, without waiting: -EWOULDBLOCK if it is taken. */
int lock_try(int fd);
/*
 * Waits for the lock. After `quiet_ms` it logs which gym command holds it, and `what` that command
 * is doing. After the first second, a deferred signal (signals.h) ends the wait with -EINTR.
 */
int lock_await(int fd, int quiet_ms, const char *what);
/* Whether a signal has stopped that process. */
bool holder_is_suspended(long pid);
