/*
 * The commands that run in one session at the same time. The first opens the session to others
 * (join_server.h), later ones join it, and whichever leaves last ends it. They join a sandbox as
 * its guests (join_sandbox.h); of a view that is mounted on the host, they take a copy into one of
 * their own.
 *
 * They come and go one at a time, through the gate: a lock on the session's folder. The first holds
 * it until others can join, and the last until the session is summed up or removed. So nobody meets
 * a session that is half started or half gone.
 *
 * The functions that a mode calls take NULL, for a sandbox that nobody can join.
 */
#pragma once

#include "lib/json.h"
#include "run/net/gateway.h"
#include "run/sandbox/gymfs_mounts.h"
#include "run/sandbox/join_server.h"

/* Among the terms: where `gymfs mount` shows the view, if it is that which serves the session. */
#define TERM_MOUNTED_VIEW "mounted_view"
/* And where the views are, if the first command runs in directory mode. */
#define TERM_STAGED_VIEW "staged_view"
#define TERM_STAGED_GIT_VIEW "staged_git_view"

struct company {
    struct session *session; /* the caller's, once there is one */
    json_t *terms;           /* an object: what the first command tells those that join */
    int gate;
    int usher;       /* the connection, or -1 */
    pid_t usher_pid; /* in the first command alone */
    bool has_joined;
    bool awaits_handles;
    struct handles handles; /* once company_take_handles() has them */

    /* Once this command has left. */
    bool others_remain;
    bool was_shared; /* more than one command has run */
};

void company_init(struct company *company);
/* Lets go of the gate too. */
void company_clear(struct company *company);

/*
 * Creates the folder `dir`, and waits for its gate. Needs job_block_signals(). -EINTR if a signal
 * asks gym to go meanwhile.
 */
int company_arrive(struct company *company, const char *dir);
/*
 * Asks the session's usher, and on success has the terms and has passed the gate. -ECONNREFUSED if
 * there is no usher; -EPERM if it admits no such caller.
 */
int company_join(struct company *company);
/*
 * Reads the rest of what the usher has sent. That is put off until the sandbox is made, so that the
 * processes that gym forks before then do not keep the view mounted.
 */
void company_take_handles(struct company *company);
/* Having joined, makes `views` tell of the end of the first command's daemons. Logs. */
int company_watch(struct company *company, const struct views *views);
/* Where the host shows the view that `mount` stands for, for the caller to free; or NULL. */
char *company_view_on_host(const struct company *company, const struct mount *mount);

/* Whether a session that is started in this mode can be joined. */
static inline bool is_joinable(enum mode mode)
{
    return mode == MODE_PROCESS || mode == MODE_DIRECTORY;
}

/* For a mode that cannot be joined: shows the terms to callers, and passes the gate. */
void company_announce(struct company *company);
/*
 * Opens the session to others and passes the gate; or, having joined, only counts this command in.
 * Call it when gateway_start() is due, and after that. A failure is only a warning.
 */
void company_open(struct company *company, const struct plan *plan, pid_t init,
                  const struct views *views, const struct gateway *gateway);
/*
 * Call it when this command's processes are gone; it may be called again. Takes the gate, and
 * returns whether others remain. If so, it has let go of the session's lock. If not, and this
 * command had joined, the daemons have exited and it has taken the lock, unless that is in use.
 */
bool company_leave(struct company *company);
