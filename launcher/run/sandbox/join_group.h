/*
 * The commands that run in one session at the same time. The first opens the session to others
 * (join_server.h), later ones join it, and whichever leaves last ends it. They join a sandbox as
 * its guests (join_sandbox.h); of a view that is mounted on the host, they take a copy into one of
 * their own.
 *
 * They come and go one at a time, through the join lock: a lock on the session's folder. The first
 * holds it until others can join, and the last until the session is summed up or removed. So nobody
 * meets a session that is half started or half gone.
 *
 * The functions that a mode calls take NULL, for a sandbox that nobody can join.
 */
#pragma once

#include "run/net/gateway.h"
#include "run/sandbox/gymfs_mounts.h"
#include "run/sandbox/join_server.h"

/* Among the shared config: where `gymfs mount` shows the view, if it is that which serves the
 * session. */
#define SHARED_MOUNTED_VIEW "mounted_view"
/* And where the views are, if the first command runs in directory mode. */
#define SHARED_RUNDIR_VIEW "staged_view"
#define SHARED_RUNDIR_GIT_VIEW "staged_git_view"

struct join_group {
    struct session *session; /* the caller's, once there is one */
    json_t *shared_config;   /* an object: what the first command tells those that join */
    int join_lock;
    int join_server;       /* the connection, or -1 */
    pid_t join_server_pid; /* in the first command alone */
    bool has_joined;
    bool awaits_handles;
    struct handles handles; /* once join_group_take_handles() has them */

    /* Once this command has left. */
    bool others_remain;
    bool was_shared; /* more than one command has run */
};

void join_group_init(struct join_group *join_group);
/* Lets go of the join lock too. */
void join_group_clear(struct join_group *join_group);

/*
 * Creates the folder `dir`, and waits for its join lock. Needs job_block_signals(). -EINTR if a
 * signal asks gym to go meanwhile.
 */
int join_group_lock(struct join_group *join_group, const char *dir);
/*
 * Asks the session's join server, and on success has the shared config and has passed the join
 * lock. -ECONNREFUSED if there is no join server; -EPERM if it admits no such caller.
 */
int join_group_enter(struct join_group *join_group);
/*
 * Reads the rest of what the join server has sent. That is put off until the sandbox is made, so
 * that the processes that gym forks before then do not keep the view mounted.
 */
void join_group_take_handles(struct join_group *join_group);
/* Having joined, makes `views` tell of the end of the first command's daemons. Logs. */
int join_group_watch(struct join_group *join_group, const struct gymfs_mounts *views);
/* Where the host shows the view that `mount` stands for, for the caller to free; or NULL. */
char *join_group_view_on_host(const struct join_group *join_group, const struct mount *mount);

/* Whether a session that is started in this mode can be joined. */
static inline bool is_joinable(enum mode mode)
{
    return mode == MODE_PROCESS || mode == MODE_DIRECTORY;
}

/* For a mode that cannot be joined: shows the shared config to callers, and passes the join lock.
 */
void join_group_announce(struct join_group *join_group);
/*
 * Opens the session to others and passes the join lock; or, having joined, only counts this command
 * in. Call it when gateway_start() is due, and after that. A failure is only a warning.
 */
void join_group_open(struct join_group *join_group, const struct sandbox_spec *spec, pid_t init,
                     const struct gymfs_mounts *views, const struct gateway *gateway);
/*
 * Call it when this command's processes are gone; it may be called again. Takes the join lock, and
 * returns whether others remain. If so, it has let go of the session's lock. If not, and this
 * command had joined, the daemons have exited and it has taken the lock, unless that is in use.
 */
bool join_group_leave(struct join_group *join_group);
