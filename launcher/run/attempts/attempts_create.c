/* Making the sessions of `gym try`. The first is made from the start, and the others from that. */
#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/quote.h"
#include "overlay/pin/pin.h"
#include "review/history/history.h"
#include "run/attempts/attempts.h"
#include "session/attempt.h"

#include <time.h>

/* What the sessions of one `gym try` have in common. */
struct attempt_start {
    const struct run *run;
    struct session *from; /* or NULL */
    char *name;
    char *group;
    char *purpose;
};

static void start_clear(struct attempt_start *start)
{
    free(start->name);
    free(start->group);
    free(start->purpose);
}

static int locate(const struct attempt_start *start, const struct attempt *attempt, char **dir)
{
    AUTO_FREE char *name = xasprintf("%s-%u", start->name, attempt->number);
    int r = session_locate(&(struct session_choice){.name = name}, dir);

    if (r == 0 && access(*dir, F_OK) == 0)
        return fail(-EEXIST, "there is a session %s already; choose another name with -n", name);
    return r;
}

static int fork_session(struct session *from, const char *dir, struct session **fork)
{
    int r = history_fork(from, CHECKPOINT_NOW, dir) ?: session_open(dir, fork);

    if (r < 0)
        return r;
    r = session_lock(*fork);
    if (r == 0)
        return 0;
    session_release(fork);
    return fail_errno(r, "cannot lock the session in %s", dir);
}

static int make_session(const struct attempt_start *start, const struct attempt *first,
                        struct attempt *attempt)
{
    AUTO_FREE char *dir = NULL;
    int r = locate(start, attempt, &dir);

    if (r < 0)
        return r;
    if (start->from)
        return fork_session(attempt == first ? start->from : first->session, dir,
                            &attempt->session);
    r = session_start(dir, start->run->project, &start->run->settings, &attempt->session);
    if (r == 0 && !attempt->session->is_new) {
        session_release(&attempt->session);
        return fail(-EEXIST, "someone else has just made the session in %s; try again", dir);
    }
    return r < 0 || attempt == first ? r : pin_copy(first->session, attempt->session);
}

static int create_one(const struct attempt_start *start, const struct attempt *first,
                      struct attempt *attempt)
{
    int r = make_session(start, first, attempt);

    if (r < 0)
        return r;
    struct session *session = attempt->session;
    AUTO_FREE char *top = work_tree_around(session->project);
    r = top && !pin_exists(session) ? pin_create(session) : 0;
    if (r < 0)
        return r;
    free(session->prompt);
    session->prompt = xstrdup(start->purpose);
    r = attempt_write(session, start->group, attempt->number) ?: session_save(session);
    return r < 0 ? fail_errno(r, "cannot write the session in %s", session->dir) : 0;
}

int attempts_create(struct attempts *attempts, const struct run *first, struct session *from)
{
    AUTO(start_clear) struct attempt_start start = {first, from, .purpose = run_purpose(first)};
    AUTO_FREE char *made_up = NULL;
    struct timespec now;
    int r =
        attempts->name ? 0 : session_locate_new(*start.purpose ? start.purpose : "try", &made_up);

    if (r < 0)
        return r;
    clock_gettime(CLOCK_REALTIME, &now);
    start.name = xstrdup(attempts->name ?: path_basename(made_up));
    start.group = xasprintf("%s %lld.%09ld", start.name, (long long)now.tv_sec, now.tv_nsec);
    VEC_EACH (struct attempt *, attempt, &attempts->all)
        r = r ?: create_one(&start, attempts->all.items[0], attempt);
    VEC_EACH (struct attempt *, attempt, &attempts->all) {
        if (r < 0 && attempt->session)
            session_remove(attempt->session);
        if (attempt->session)
            close_fd(&attempt->session->lock_fd);
    }
    return r;
}
