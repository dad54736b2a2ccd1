/*
 * --sync: a process beside the sandbox exports the session whenever writes have stopped. The
 * process has no terminal, so its failures go to the session's log as "sync_failed".
 */
#pragma once

#include "session/session.h"

#include <sys/types.h>

struct autocommit {
    struct session *session;
    pid_t pid;
    bool unconfined; /* as in struct export_request */
};

/* Starts the process. Signals must be blocked. Logs its failures, such as a missing repository. */
int autocommit_start(struct session *session, bool unconfined, struct autocommit *autocommit);
/* Lets a running export finish, unless Ctrl-C comes. SIGCHLD and SIGINT must be blocked. */
void autocommit_stop(const struct autocommit *autocommit);
/*
 * Makes the last autocommit, and reports it on standard error unless `quiet`. Returns 1 if the
 * session still has commits or changed files that no branch could take, else 0. Logs its failures.
 */
int autocommit_finish(const struct autocommit *autocommit, bool quiet);
