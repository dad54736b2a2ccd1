/*
 * The join server lets commands into a running session. It is a process on the host, in a terminal
 * session of its own, that belongs to none of them: it holds what they share until the last one has
 * left or is killed. Its socket is in the session's directory.
 *
 * A connection is a channel (channel.h), and stands for one command. A caller that is not the same
 * user on the host gets MESSAGE_END alone. With any other, the messages are:
 *
 *   server    MESSAGE_HANDLE for each handle that it has, in order, and then MESSAGE_PROCEED
 *   command   MESSAGE_READY, if it gets as far as to start
 *   command   MESSAGE_END, when it leaves
 *   server    MESSAGE_OTHERS_REMAIN, MESSAGE_LAST or MESSAGE_ALONE
 */
#pragma once

#include "session/session.h"

#include <sys/types.h>

#define JOIN_SOCKET "usher"

enum join_handle {
    HANDLE_SHARED_CONFIG, /* a file in memory that holds join_group.h's shared config */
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

struct join_handles {
    int fds[HANDLES]; /* -1 where there is none */
};

#define AUTO_JOIN_HANDLES AUTO(join_handles_close)

struct join_handles join_handles_none(void);
void join_handles_close(struct join_handles *handles);

/*
 * Forks the join server, which keeps copies of the handles, and of the gateway's `keepalive_fd`
 * unless that is -1. With no handle but the shared config, it shows that and admits nobody. Returns
 * the first command's connection, on which no handles arrive.
 */
int join_server_start(const struct session *session, const struct join_handles *handles,
                      int keepalive_fd, pid_t *pid);
