/* Waiting for a lock that another process holds. */
#pragma once

#include <stdbool.h>

/* flock() for this process alone, without waiting: -EWOULDBLOCK if it is taken. */
int lock_try(int fd);
/*
 * Waits for that. After `quiet_ms` it says that it waits for another gym command, then `what` that
 * one is doing, and which process it is. -EINTR if a signal that the caller has put off
 * (signals.h) asks gym to go; a wait of a moment is seen through even then.
 */
int lock_await(int fd, int quiet_ms, const char *what);
/* Whether a signal has stopped that process. */
bool holder_is_suspended(long pid);
