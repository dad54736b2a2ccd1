/*
 * --sync: a process beside the sandbox that takes an autocommit whenever writes have stopped. It
 * has no terminal and shares no lock; what goes wrong is in the session's log as "sync_failed".
 */
#pragma once

#include "session/session.h"

#include <sys/types.h>

struct autocommit {
    struct session *session;
    pid_t watcher;
    bool unconfined; /* see export.h */
};

/* Signals must be blocked. Logs its failures, such as that no autocommit can work. */
int autocommit_start(struct session *session, bool unconfined, struct autocommit *sync);
/* Lets an autocommit that is under way finish, but for Ctrl-C. SIGCHLD and SIGINT are blocked. */
void autocommit_stop(const struct autocommit *sync);
/*
 * The autocommit at exit, reported on standard error unless `quiet`. Returns 1 if the session still
 * has commits or changed files that no branch could take, else 0. Logs its failures.
 */
int autocommit_finish(const struct autocommit *sync, bool quiet);
