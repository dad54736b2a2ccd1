/*
 * The usher lets commands into a running session. It is a process on the host, in a terminal
 * session of its own, that belongs to none of them: it holds what they share until the last one has
 * left or is killed. Its socket is in the session's folder.
 *
 * A connection is a channel (channel.h), and stands for one command. A caller that is not the same
 * user on the host gets MESSAGE_END alone.
 *
 *   from the usher   MESSAGE_HANDLE for each handle that it has, in order, then MESSAGE_PROCEED
 *   to the usher     MESSAGE_READY, if a command that has joined gets as far as to start
 *   to the usher     MESSAGE_END
 *   from the usher   MESSAGE_OTHERS_REMAIN, MESSAGE_LAST or MESSAGE_ALONE
 */
#pragma once

#include "session/session.h"

#include <sys/types.h>

enum handle {
    HANDLE_TERMS, /* a file in memory that holds join_group.h's terms */
    HANDLE_USER_NAMESPACE,
    HANDLE_MOUNT_NAMESPACE,
    HANDLE_NET_NAMESPACE,
    HANDLE_VIEW, /* these five are roots of mounts in that namespace */
    HANDLE_GIT_VIEW,
    HANDLE_HOME,
    HANDLE_PARENT,
    HANDLE_TMP,
    HANDLE_DAEMON, /* the rest are pidfds */
    HANDLE_GIT_DAEMON,
    HANDLE_HOME_DAEMON,
    HANDLE_PARENT_DAEMON,
    HANDLES,
};

struct handles {
    int fds[HANDLES]; /* -1 where there is none */
};

#define AUTO_HANDLES AUTO(handles_close)

struct handles handles_none(void);
void handles_close(struct handles *handles);

/*
 * Forks the usher, which keeps copies of the handles, and of the gateway's `lifeline` unless that
 * is -1. With only the terms it admits nobody, but still shows them. Returns the first command's
 * connection, on which no handles arrive.
 */
int usher_start(const struct session *session, const struct handles *handles, int lifeline,
                pid_t *pid);
/* Returns a new connection; -ECONNREFUSED if the session has no usher. */
int usher_call(const struct session *session);
/* Removes the socket of an usher that has ended. */
void usher_forget(const struct session *session);
