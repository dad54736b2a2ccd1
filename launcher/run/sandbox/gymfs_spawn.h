/* The gymfs process that serves a sandbox's view. It runs on the host, out of the sandbox's reach.
 */
#pragma once

#include "session/session.h"

struct gymfs_options {
    bool user_is_root; /* the view was mounted in a user namespace that calls the user 0 */
    bool unwatched;    /* its project is not worth one of the user's few inotify instances */
};

/*
 * Starts it in a session of its own, where no signal of the terminal arrives, and returns a pidfd
 * that becomes readable when it exits. It shares the session's lock. Logs its failures.
 */
int gymfs_spawn(const struct session *session, int fuse_fd, struct gymfs_options flags);
/* Waits for it to exit, once the sandbox is gone. It may be the child of another gym. */
void gymfs_wait(int pidfd);
/* The same for its parent. Logs and fails unless it ended well. */
int gymfs_reap(int pidfd);
