#include "session/session_dir.h"

#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/durable.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/str.h"
#include "session/agent_files.h"
#include "session/control_client.h"
#include "session/journal_file.h"
#include "session/remembered.h"
#include "session/remote_record.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

enum {
    READERS_TIMEOUT_MS = 2000,
    RETRY_MS = 2,
};

static const char *const DIRS[] = {"upper", "work", "bases"};
/* Files that never contain any of the session's work. */
static const char *const TRANSIENT[] = {
    LOCK_NAME,    COMMANDS_NAME,   KEYS_NAME,           KEYS_LOCK_NAME,
    CONTROL_NAME, DAEMON_LOG_NAME, JOURNAL_NAME ".new", MANIFEST_NAME ".new",
};

static bool has_no_work(int dir_fd, const char *name)
{
    AUTO_OWNED struct strvec inside = {0};

    if (IS_ONE_OF(name, DIRS))
        return list_dir(dir_fd, name, &inside) == 0 && inside.count == 0;
    if (strcmp(name, JOURNAL_NAME) == 0)
        return journal_is_blank(dir_fd);
    return IS_ONE_OF(name, TRANSIENT) || strcmp(name, MANIFEST_NAME) == 0;
}

/* An empty manifest is what a power cut leaves of one that was never synced. */
bool session_dir_is_unused(int dir_fd)
{
    AUTO_OWNED struct strvec names = {0};
    struct stat st;

    if ((fstatat(dir_fd, MANIFEST_NAME, &st, 0) == 0 && st.st_size > 0) ||
        list_dir(dir_fd, "", &names) < 0)
        return false;
    bool was_begun = faccessat(dir_fd, LOCK_NAME, F_OK, 0) == 0;
    VEC_EACH (const char *, name, &names) {
        if (strcmp(name, "lost+found") != 0 && !(was_begun && has_no_work(dir_fd, name)))
            return false;
    }
    return true;
}

int session_dir_make_subdirs(const struct session *session)
{
    for (size_t i = 0; i < LENGTH(DIRS); i++) {
        if (mkdirat(session->dir_fd, DIRS[i], 0700) < 0 && errno != EEXIST)
            return negative_errno();
    }
    return 0;
}

/* The manifest comes last: a directory that has one is a whole session. */
int session_dir_populate(const struct session *session)
{
    /* An inherited ACL or set-group-id bit would alter the files that are written below. */
    fremovexattr(session->dir_fd, "system.posix_acl_default");
    if (fchmod(session->dir_fd, 0700) < 0)
        return negative_errno();
    int r = session_dir_make_subdirs(session);
    if (r < 0)
        return r;
    r = journal_create(session);
    if (r < 0)
        return r;
    return manifest_write(session, false);
}

int session_dir_sync(int dir_fd)
{
    return sync_path(dir_fd, MANIFEST_NAME) ?: checked(fsync(dir_fd));
}

static int sync_own_files(int dir_fd)
{
    return sync_path(dir_fd, JOURNAL_NAME) ?: sync_path(dir_fd, MANIFEST_NAME);
}

int session_sync(const struct session *session)
{
    static const char *const above[] = {"..", "../.."};
    int r = sync_own_files(session->dir_fd);

    if (r < 0)
        return r;
    /* The session of a git directory or of HOME lies inside another, and is found through that. */
    for (size_t i = 0; i < LENGTH(above); i++) {
        AUTO_CLOSE int outer = openat(session->dir_fd, above[i], O_PATH | O_CLOEXEC);
        if (faccessat(outer, MANIFEST_NAME, F_OK, 0) == 0 &&
            faccessat(outer, JOURNAL_NAME, F_OK, 0) == 0)
            r = sync_own_files(outer);
        if (r < 0)
            return r;
    }
    return sync_dir_and_parents(session->dir_fd);
}

static bool is_part_of_session(const char *name)
{
    static const char *const parts[] = {
        MANIFEST_NAME, JOURNAL_NAME, "log",         "log.gap",          "log.older",
        "log.latest",  "merged",     "merges",      "incoming",         EXTERNAL_GITDIR_SESSION,
        "logins",      "usher",      "reads",       "versions",         "backups",
        "kept",        NOTES_DIR,    GATEWAYS_NAME, SESSION_AGENT_FILE, PIN_NAME,
        PIN_LINKS_DIR, "history",    REMOTE_DIR,    UPLOADED_NAME,
    };

    return IS_ONE_OF(name, DIRS) || IS_ONE_OF(name, TRANSIENT) || IS_ONE_OF(name, parts) ||
           is_agent_state_dir(name) || journal_is_damaged_name(name);
}

/* Gives the readers that have found the manifest (session_open_listed()) time to finish. */
static void await_readers(const struct session *session)
{
    for (int waited = 0; waited < READERS_TIMEOUT_MS; waited += RETRY_MS) {
        struct flock whole = {.l_type = F_WRLCK};
        if (fcntl(session->dir_fd, F_OFD_GETLK, &whole) < 0 || whole.l_type == F_UNLCK)
            return;
        usleep(RETRY_MS * 1000);
    }
}

/* A --session-dir is the user's choice, and they may have put files of their own in it. */
int session_dir_list(const struct session *session, struct strvec *parts)
{
    AUTO_OWNED struct strvec names = {0};
    bool is_all_ours = session_is_in_state_dir(session);
    int r = list_dir(session->dir_fd, "", &names);

    VEC_EACH (const char *, name, &names) {
        if (is_all_ours || is_part_of_session(name))
            vec_push(parts, xstrdup(name));
    }
    return r;
}

int session_remove(struct session *session)
{
    AUTO_OWNED struct strvec names = {0};

    unlinkat(session->dir_fd, MANIFEST_NAME, 0);
    await_readers(session);
    remembered_remove(session);
    remote_record_abandon(session);
    int r = session_dir_list(session, &names);
    VEC_EACH (const char *, name, &names) {
        if (r == 0 && strcmp(name, LOCK_NAME) != 0)
            r = remove_tree(session->dir_fd, name);
    }
    if (r < 0)
        return fail_errno(r, "cannot remove the session in %s", session->dir);
    unlinkat(session->dir_fd, LOCK_NAME, 0);
    rmdir(session->dir);
    return 0;
}

int kept_list(const struct session *session, struct strvec *dirs)
{
    AUTO_OWNED struct strvec names = {0};
    int r = list_dir(session->dir_fd, KEPT_DIR, &names);

    strvec_sort(&names);
    VEC_EACH (const char *, name, &names) {
        if (!ends_with(name, KEPT_POINTS))
            vec_push(dirs, xasprintf("%s/" KEPT_DIR "/%s", session->dir, name));
    }
    return r == -ENOENT ? 0 : r;
}

bool is_in_dot_dir(const char *path, const char *home)
{
    const char *rest = path_beneath(path, home);

    return rest && *rest == '.';
}
