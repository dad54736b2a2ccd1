/*
 * Reading a session without its lock. A daemon stands still between the two calls, but only for so
 * long, and any other writer does not. So what was read counts only if pause_end() says so.
 */
#pragma once

#include "session/session.h"

#include <sys/stat.h>

struct pause {
    const struct session *session;
    int connection; /* negative if no daemon was there to stop */
    struct stat journal;
};

/* Fails if there is a daemon that could not be stopped. Logs its failures. */
int pause_begin(const struct session *session, struct pause *pause);
/* Returns whether the session has stood still all along. */
bool pause_end(struct pause *pause);
