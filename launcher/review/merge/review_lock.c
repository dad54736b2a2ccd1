#include "review/merge/review_lock.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/lock.h"
#include "lib/log.h"
#include "review/merge/apply.h"
#include "review/merge/merge_log.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

enum {
    QUIET_WAIT_MS = 1000 /* most locks are released in a moment, and not worth a message */
};

/* The lock is not on the project's directory, which other programs lock for their own ends. */
static int open_project_lock(const struct session *session)
{
    AUTO_FREE char *dir = user_path(USER_STATE, "gym/locks");
    int r = dir ? make_dirs(dir, 0700) : -ENOENT;

    if (r == 0) {
        AUTO_FREE char *path = xasprintf("%s/%016" PRIx64, dir, hash_string(session->project));
        r = checked(open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600));
    }
    /* A --session-dir needs no state directory. The merge's own checks then guard the project. */
    if (r == -ENOENT || r == -ENOTDIR || r == -EACCES || r == -EROFS)
        return open_beneath(session->dir_fd, "bases", O_RDONLY | O_DIRECTORY, 0);
    return r;
}

/*
 * Gives up session_lock() before it waits, since the lock's holder may be merging this very
 * session, and would wait for that.
 */
static int wait_for_lock(struct session *session, int fd, const char *place)
{
    AUTO_FREE char *what = xasprintf("in %s", place);
    int r = fd < 0 ? fd : lock_try(fd);

    if (r == -EWOULDBLOCK) {
        close_fd(&session->lock_fd);
        r = lock_await(fd, QUIET_WAIT_MS, what);
    }
    if (r == -EINTR)
        return fail(r, "interrupted while waiting; session %s stays as it is", session->name);
    return r < 0 ? fail_errno(r, "cannot lock %s", place) : 0;
}

/* The lock is on work/ merely because that is always there, unless the session is damaged. */
static int lock_work_dir(struct session *session, int *fd)
{
    AUTO_FREE char *place = xasprintf("session %s", session->name);

    *fd = open_beneath(session->dir_fd, "work", O_RDONLY | O_DIRECTORY, 0);
    return *fd == -ENOENT ? 0 : wait_for_lock(session, *fd, place);
}

int review_lock_wait(struct session *session)
{
    AUTO_CLOSE int fd = -1;

    return lock_work_dir(session, &fd);
}

static int lock_session(struct session *session, struct review_lock *lock)
{
    int r = lock_work_dir(session, &lock->session);
    if (r < 0)
        return r;
    r = session_lock(session);
    return r < 0 && r != -EBUSY ? fail_errno(r, "cannot lock the session %s", session->name) : 0;
}

/* Returns NULL, and logs nothing, if the session is gone. */
static struct session *open_if_there(const char *dir)
{
    struct session *session = NULL;

    if (checked(access(dir, F_OK)) == 0)
        session_open(dir, &session);
    return session;
}

static int recover(struct session *session)
{
    int r = merge_recover(session);
    unsigned seq = io_error_seq();

    if (!merge_log_is_pending(session->dir) && io_error_since(seq) == 0)
        pending_link_remove(session->dir);
    return r;
}

/* Recovers all sessions of the project. A plan that was overlooked would be overwritten. */
static int recover_project(struct session *session)
{
    AUTO_OWNED struct strvec dirs = {0};
    unsigned seq = io_error_seq();

    pending_links_read(&dirs);
    VEC_EACH (const char *, dir, &dirs) {
        AUTO_SESSION struct session *other =
            strcmp(dir, session->dir) == 0 ? NULL : open_if_there(dir);
        int r = other && strcmp(other->project, session->project) == 0 ? recover(other) : 0;
        if (r < 0)
            return r;
    }
    int r = merge_recover(session);
    if (r < 0)
        return r;
    r = io_error_since(seq);
    return r < 0 ? fail_errno(r, "cannot look for unfinished merges in %s", session->project) : 0;
}

/* A session can outlive its project, and must still be discarded in good order. */
static bool has_project(const struct session *session)
{
    AUTO_CLOSE int fd = checked(open(session->project, O_PATH | O_DIRECTORY | O_CLOEXEC));

    return fd != -ENOENT && fd != -ENOTDIR;
}

int review_lock_take(struct session *session, struct review_lock *lock)
{
    lock->project = open_project_lock(session);
    int r = wait_for_lock(session, lock->project, session->project);

    if (r < 0)
        return r;
    r = lock_session(session, lock);
    if (r < 0)
        return r;
    return has_project(session) ? recover_project(session) : 0;
}

int review_lock_take_session(struct session *session, struct review_lock *lock)
{
    unsigned seq = io_error_seq();
    int r = lock_session(session, lock);

    if (r < 0 || (!merge_log_is_pending(session->dir) && io_error_since(seq) == 0))
        return r;
    review_lock_release(lock);
    return review_lock_take(session, lock);
}

void review_lock_release(struct review_lock *lock)
{
    close_fd(&lock->session);
    close_fd(&lock->project);
}

/* Whoever has the project's lock is either still at that merge, or will end it. */
static void recover_unless_busy(struct session *session)
{
    AUTO_CLOSE int lock = has_project(session) ? open_project_lock(session) : -1;

    if (lock >= 0 && lock_try(lock) == 0)
        recover(session);
}

void recover_pending_merge(const char *session_dir)
{
    AUTO_SESSION struct session *session =
        merge_log_is_pending(session_dir) ? open_if_there(session_dir) : NULL;

    if (session)
        recover_unless_busy(session);
}

void recover_pending_merges(void)
{
    AUTO_OWNED struct strvec dirs = {0};

    pending_links_read(&dirs);
    VEC_EACH (const char *, dir, &dirs) {
        AUTO_SESSION struct session *session = open_if_there(dir);
        if (session)
            recover_unless_busy(session);
        else if (access(dir, F_OK) < 0 && errno == ENOENT)
            pending_link_remove(dir);
    }
}
