/*
 * --sync: a process beside the sandbox that takes a snapshot whenever writes have stopped. It has
 * no terminal and shares no lock; what goes wrong is in the session's log as "sync_failed".
 */
#pragma once

#include "config/settings.h"
#include "session/session.h"

#include <sys/types.h>

struct sync {
    struct session *session;
    pid_t watcher;
    bool unconfined; /* see export.h */
};

/* Signals must be blocked. Logs its failures, such as that no snapshot can work. */
int sync_start(struct session *session, enum mode mode, struct sync *sync);
/* Lets a snapshot that is under way finish, but for Ctrl-C. SIGCHLD and SIGINT are blocked. */
void sync_stop(const struct sync *sync);
/*
 * The snapshot at exit, reported on standard error unless `quiet`. Returns 1 if the session still
 * has commits or changed files that no branch could take, else 0. Logs its failures.
 */
int sync_finish(const struct sync *sync, bool quiet);
