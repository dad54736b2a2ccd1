/*
 * A join group is the commands that run in one session at the same time. The first opens the
 * session to others (join_server.h), later ones join it (join_sandbox.h), and whichever leaves last
 * ends it.
 *
 * They come and go one at a time, under the *join lock*: a lock on the session's directory. The
 * first command holds it until others can join, and the last until the session is summed up or
 * removed. So nobody meets a session that is half started or half gone.
 */
#pragma once

#include "run/net/gateway.h"
#include "run/sandbox/gymfs_mounts.h"
#include "run/sandbox/join/join_server.h"

/* Keys of the shared config that say where the host shows a view. */
#define SHARED_MOUNTED_VIEW "mounted_view" /* `gymfs mount` serves the session */
#define SHARED_HOST_VIEW "staged_view"     /* the first command has no namespaces to share */
#define SHARED_HOST_GIT_VIEW "staged_git_view"

struct join_group {
    struct session *session; /* the caller's, once there is one */
    json_t *shared_config;   /* an object: what the first command tells those that join */
    int lock;
    int server;       /* the connection to the join server, or -1 */
    pid_t server_pid; /* in the first command alone */
    bool has_joined;
    bool awaits_handles;
    struct join_handles handles; /* once join_group_take_handles() has them */

    /* These are set when this command leaves. */
    bool others_remain;
    bool was_shared; /* more than one command has run */
};

void join_group_init(struct join_group *group);
/* Releases the join lock too. */
void join_group_clear(struct join_group *group);

/*
 * Creates the session's directory `dir`, and waits for its join lock. Needs job_block_signals().
 * -EINTR if a signal asks gym to go meanwhile.
 */
int join_group_lock(struct join_group *group, const char *dir);
/*
 * Joins through the session's join server: gets the shared config, and releases the join lock.
 * -ECONNREFUSED if there is no join server; -EPERM if it does not admit this caller.
 */
int join_group_enter(struct join_group *group);
/*
 * Reads the rest of what the join server has sent. That is put off until the sandbox is made, so
 * that the processes that gym forks before then do not keep the view mounted.
 */
void join_group_take_handles(struct join_group *group);

/*
 * For a session that cannot be joined: shows the shared config to callers, so that they can say why
 * not, and releases the join lock.
 */
void join_group_announce(struct join_group *group);
/*
 * Once the gateway has started: opens a joinable session to others, and releases the join lock. A
 * command that has joined is only counted in. A failure is only a warning.
 */
void join_group_open(struct join_group *group, pid_t init, const struct gymfs_mounts *views,
                     const struct gateway *gateway);
/*
 * Call it when this command's processes are gone; it may be called again. Takes the join lock, and
 * returns whether others remain. If so, it has released the session's lock. If not, and this
 * command had joined, the daemons have exited and it has taken that lock, unless the lock is in
 * use.
 */
bool join_group_leave(struct join_group *group);
