/* `gym fork`: a new session is filled out of sight, and then renamed into place. */
#include "review/history/history.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/durable.h"
#include "lib/file.h"
#include "lib/hash.h"
#include "lib/lock.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/process.h"
#include "overlay/pin/pin.h"
#include "review/merge/review_lock.h"
#include "review/trash/link_tree.h"
#include "session/agent_files.h"
#include "session/control_client.h"
#include "session/remembered.h"
#include "session/remote_record.h"
#include "session/session_dir.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

/* Beside the sessions, under a name that none can have. */
#define STAGING_DIR ".forking"
#define STAGED_NAME "new"

enum {
    QUIET_WAIT_MS = 1000,
    MAX_STATE_DEPTH = 4,
    MAX_TRIES = 20,
};

static int copy_part(const struct session *from, const struct session *to, const char *name)
{
    AUTO_TREE_LINKER struct tree_linker linker = {.from_fd = from->dir_fd, .to_fd = to->dir_fd};
    int r = link_tree(&linker, name);

    return r < 0 ? fail_errno(r, "cannot copy %s/%s", from->dir, name) : 0;
}

/* Makes `dir` a locked session with the settings of `from`, and no changes. */
static int start_like(const struct session *from, const char *dir, struct session **to)
{
    struct session bare = {.dir_fd = make_dirs(dir, 0700)};

    if (bare.dir_fd == 0)
        bare.dir_fd = checked(open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    AUTO_CLOSE int dir_fd = bare.dir_fd;
    if (dir_fd < 0)
        return fail_errno(dir_fd, "cannot create %s", dir);
    int r = copy_part(from, &bare, MANIFEST_NAME);
    if (r < 0)
        return r;
    r = session_open(dir, to);
    if (r < 0)
        return r;
    /* Review needs to know when the work began. This is enough to make it the newer session. */
    (*to)->created.tv_nsec += (*to)->created.tv_nsec < 999999999;
    r = session_lock(*to) ?: session_dir_populate(*to);
    if (r < 0)
        return fail_errno(r, "cannot create a session in %s", dir);
    for (const char *const *name = WORDS("reads", "versions", "merged"); r == 0 && *name; name++)
        r = copy_part(from, *to, *name);
    return r;
}

static int fork_git_dir(const struct session *from, const struct rewind_request *request,
                        const struct session *to)
{
    AUTO_FREE char *dir = path_join(to->dir, EXTERNAL_GITDIR_SESSION);
    AUTO_HISTORY_LOG struct history_log log = {0};
    AUTO_SESSION struct session *old = NULL;
    AUTO_SESSION struct session *new = NULL;
    int r = gitdir_session_open(from, &old);

    if (r < 0 || !old)
        return r;
    r = history_log_require(from, request->number, &log) ?: start_like(old, dir, &new);
    if (r < 0)
        return r;
    const struct checkpoint *checkpoint = history_log_find(&log, request->number);
    const struct rewind_request own = {checkpoint ? checkpoint->git_number : 0,
                                       .command = request->command};
    return session_copy_checkpoint(old, &own, new);
}

static int copy_kept(const struct session *from, const struct session *to)
{
    AUTO_OWNED struct strvec dirs = {0};
    int r = kept_list(from, &dirs);

    if (r == 0 && dirs.count > 0)
        r = checked(mkdirat(to->dir_fd, KEPT_DIR, 0700));
    if (r < 0)
        return fail_errno(r, "cannot copy %s/" KEPT_DIR, from->dir);
    VEC_EACH (const char *, dir, &dirs) {
        AUTO_SESSION struct session *kept = session_open_quietly(dir);
        const char *name = path_relative(dir, from->dir);
        struct pause pause;
        if (!kept)
            continue;
        r = pause_begin(kept, &pause);
        if (r < 0)
            return r;
        r = copy_part(from, to, name);
        pause_end(&pause);
        if (r < 0)
            return r;
    }
    return 0;
}

static bool is_any_file(UNUSED const char *name, UNUSED bool is_link)
{
    return true;
}

static uint64_t hash_file_status(const struct session *session, const char *name)
{
    AUTO_FREE char *top = path_join(session->dir, name);
    AUTO_OWNED struct strvec paths = {0};
    uint64_t hash = 0;

    find_files(top, MAX_STATE_DEPTH, is_any_file, &paths);
    VEC_EACH (const char *, path, &paths) {
        AUTO_FREE char *file = path_join(top, path);
        struct stat st = {0};
        lstat(file, &st);
        hash += hash_bytes(&st.st_mtim, sizeof st.st_mtim) ^ (uint64_t)st.st_size;
    }
    return hash;
}

/* A running agent writes its database straight to the disk, so a copy counts only if it has not. */
static int copy_agent_state(const struct session *from, const struct session *to, const char *name)
{
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        uint64_t before = hash_file_status(from, name);
        remove_tree(to->dir_fd, name);
        int r = copy_part(from, to, name);
        if (r < 0 || hash_file_status(from, name) == before)
            return r;
    }
    return fail(-EBUSY,
                "the agent in session %s keeps writing its conversation; try again when it "
                "waits for you",
                from->name);
}

static int fill(struct session *from, const struct rewind_request *request, struct session *to)
{
    int r = pin_copy(from, to) ?: fork_git_dir(from, request, to);

    r = r ?: session_copy_checkpoint(from, request, to);
    r = r ?: copy_kept(from, to);
    r = r ?: copy_part(from, to, SESSION_AGENT_FILE) ?: copy_part(from, to, UPLOADED_NAME);
    for (size_t i = 0; r == 0 && i < AGENT_KINDS; i++)
        r = copy_agent_state(from, to, AGENT_FILES[i].state_dir);
    return r ?: remembered_copy(from, to);
}

static int refuse_taken(const char *dir)
{
    return fail(-EEXIST, "there is a session %s already; choose another name", path_basename(dir));
}

static int publish(int staging_fd, const char *dir)
{
    int r = checked(syncfs(staging_fd));

    r = r ?: checked(renameat2(staging_fd, STAGED_NAME, AT_FDCWD, dir, RENAME_NOREPLACE));
    if (r == -EEXIST)
        return refuse_taken(dir);
    r = r ?: sync_dir_and_parents(staging_fd);
    return r < 0 ? fail_errno(r, "cannot create a session in %s", dir) : 0;
}

static int stage_and_publish(struct session *from, const struct rewind_request *request,
                             const char *dir)
{
    AUTO_FREE char *sessions = path_dirname(dir);
    AUTO_FREE char *staging = path_join(sessions, STAGING_DIR);
    AUTO_FREE char *staged = path_join(staging, STAGED_NAME);
    AUTO_SESSION struct session *to = NULL;
    int r = make_dirs(staging, 0700);
    AUTO_CLOSE int staging_fd = r ?: checked(open(staging, O_RDONLY | O_DIRECTORY | O_CLOEXEC));

    if (staging_fd < 0)
        return fail_errno(staging_fd, "cannot create %s", staging);
    r = lock_await(staging_fd, QUIET_WAIT_MS, "is forking a session");
    if (r < 0)
        return r;
    empty_dir(staging_fd);
    r = start_like(from, staged, &to) ?: fill(from, request, to);
    session_release(&to);
    r = r ?: publish(staging_fd, dir);
    empty_dir(staging_fd);
    return r;
}

int history_fork(struct session *session, uint64_t number, const char *dir)
{
    AUTO_REVIEW_LOCK struct review_lock lock = REVIEW_LOCK_INIT;
    uint64_t newest = 0;

    if (access(dir, F_OK) == 0)
        return refuse_taken(dir);
    int r = review_lock_take_session(session, &lock) ?: session_checkpoint(session, NULL, &newest);
    if (r < 0)
        return r;
    number = number == CHECKPOINT_NOW ? newest : number;
    AUTO_FREE char *command = xasprintf("gym fork -n %s --at %" PRIu64, session->name, number);
    const char *notice =
        "The user has gone back to an earlier state of the project's files, and of "
        "git. Changes that you made may be gone, so read a file again before you "
        "rely on it.";
    const struct rewind_request request = {number, .command = command,
                                           .notice = number == newest ? NULL : notice};
    return stage_and_publish(session, &request, dir);
}
