#include "run/lifecycle/join.h"

#include "lib/host_mounts.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/quote.h"
#include "review/merge/review_lock.h"
#include "run/lifecycle/shared_config.h"
#include "session/session_dir.h"

#include <stdio.h>
#include <string.h>

enum {
    TIMEOUT_MS = 3000,
    RETRY_MS = 10,
};

static int refuse_mode(const struct session *session, const struct backend *backend)
{
    AUTO_FREE char *project = quote_shell(session->project);
    AUTO_FREE char *flag = session_flag(session);

    if (backend->caps.has_view)
        return fail(-EBUSY,
                    "session %s is running in a container, which ends with its command, so gym "
                    "cannot join it; `gym diff %s` shows its work meanwhile, and a session that is "
                    "started with --mode process can be joined",
                    session->name, flag);
    return fail(-EBUSY,
                "session %s is running in the mode none, which has no view to join; `cd %s` "
                "takes you to its files, or choose another session with -n",
                session->name, project);
}

/* It takes a mount namespace to keep a copy of a view that may leave the host at any time. */
static int check_can_borrow(const struct run *run, const struct session *session, const char *view)
{
    AUTO_FREE char *word = quote_shell(view);

    if (backend_of(&run->settings)->caps.can_join)
        return 0;
    return fail(-EBUSY,
                "session %s is running, and the mode %s cannot join it; use --mode process, or "
                "work in its view with `cd %s`",
                session->name, backend_of(&run->settings)->name, word);
}

static int enter_sandbox(struct run *run, struct join_group *join_group)
{
    const struct backend *backend = shared_config_backend(join_group->shared_config);
    AUTO_FREE char *view = json_get_text(join_group->shared_config, SHARED_HOST_VIEW);

    if (!backend->caps.joinable) {
        /* Such a join server has not counted this command in. */
        close_fd(&join_group->server);
        return refuse_mode(join_group->session, backend);
    }
    int r = view ? check_can_borrow(run, join_group->session, view) : 0;
    return r < 0 ? r : shared_config_accept(run, join_group->session, join_group->shared_config);
}

static int borrow_view(const struct run *run, struct join_group *join_group, const char *view)
{
    int r = check_can_borrow(run, join_group->session, view);

    json_set_text(join_group->shared_config, SHARED_MOUNTED_VIEW, view);
    return r < 0 ? r : shared_config_check_view(run, join_group->session);
}

/* -EAGAIN if what holds the session offers no way in. */
static int find_way_in(struct run *run, struct join_group *join_group)
{
    const struct session *session = join_group->session;
    int r = join_group_enter(join_group);

    if (r == 0)
        return enter_sandbox(run, join_group);
    if (r == -EPERM)
        return fail(r,
                    "session %s can be joined only by the user and group that started it, from "
                    "outside any sandbox or container",
                    session->name);
    if (r != -ECONNREFUSED)
        return fail_errno(r, "cannot join session %s", session->name);
    AUTO_FREE char *view = host_mounts_find_view(session->dir);
    return view ? borrow_view(run, join_group, view) : -EAGAIN;
}

/* A merge holds a session while it has its turn, and the daemon of a killed gym for a moment. */
static int await_way_in(struct run *run, struct join_group *join_group)
{
    int r = -EAGAIN;

    for (int waited = 0; waited < TIMEOUT_MS && session_is_running(join_group->session) &&
                         (r = find_way_in(run, join_group)) == -EAGAIN;
         waited += RETRY_MS) {
        int ended = review_lock_wait(join_group->session);
        if (ended < 0)
            return ended;
        usleep(RETRY_MS * 1000);
    }
    return r;
}

static bool is_running(int dir_fd)
{
    return faccessat(dir_fd, MANIFEST_NAME, F_OK, 0) == 0 && session_dir_is_locked(dir_fd);
}

static int finish_joining(const struct run *run, const struct session *session)
{
    if (run->options.discard)
        return fail(-EINVAL,
                    "session %s is running, and --discard would drop the work of what runs there; "
                    "leave it out to join, or choose another session with -n",
                    session->name);
    if (!run->options.quiet)
        fprintf(stderr, "Joining the running session %s.\n", session->name);
    return 0;
}

/* What is wrong with the folder or the project, session_start() explains. */
int run_join(struct run *run, const char *dir, struct join_group *join_group,
             struct session **session)
{
    if (path_is_within(dir, run->project))
        return 0;
    int r = join_group_lock(join_group, dir);
    if (r == -EINTR)
        return fail(r, "interrupted while waiting for session %s", path_basename(dir));
    if (r < 0 || !is_running(join_group->lock))
        return 0;
    r = session_open(dir, session);
    if (r < 0)
        return r;
    join_group->session = *session;
    r = strcmp((*session)->project, run->project) == 0 ? await_way_in(run, join_group) : -EAGAIN;
    if (r != -EAGAIN)
        return r < 0 ? r : finish_joining(run, *session);
    join_group->session = NULL;
    session_release(session);
    return 0;
}
