#include "run/sandbox/kept/kept.h"

#include "config/settings.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/env.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "overlay/graft.h"
#include "overlay/overlay.h"
#include "run/sandbox/gymfs_mounts.h"
#include "run/sandbox/mountpoints.h"
#include "session/journal_file.h"
#include "session/session_dir.h"

#include <assert.h>
#include <fcntl.h>
#include <stdio.h>

/* Every limit counts as chosen, so that it replaces the one that an earlier run has left. */
struct kept_request kept_request_for(const struct sandbox_spec *spec, const struct session *session,
                                     enum mount_kind kind)
{
    const struct limits limits = {
        .max = {[LIMIT_DISK] = spec->kept_size, [LIMIT_FILES] = session->limits.max[LIMIT_FILES]},
        .chosen = (1U << LIMIT_COUNT) - 1};

    return (struct kept_request){session->dir, kind == MOUNT_HOME ? KEPT_HOME : KEPT_PARENT, limits,
                                 kind == MOUNT_HOME ? session->patterns : NULL};
}

int kept_open_upper(const struct session *kept)
{
    return open_beneath(kept->dir_fd, "upper", O_PATH | O_DIRECTORY, 0);
}

static char *locate(const char *session_dir, const char *name, unsigned number)
{
    return number > 1 ? xasprintf("%s/" KEPT_DIR "/%s-%u", session_dir, name, number)
                      : xasprintf("%s/" KEPT_DIR "/%s", session_dir, name);
}

/* A kept session's project lies in the run's session, and moves when that is moved. */
static int follow_move(const char *dir, const char *points)
{
    AUTO_FREE char *manifest = path_join(dir, MANIFEST_NAME);
    AUTO_SESSION struct session *kept = NULL;
    struct stat st;

    if (stat(manifest, &st) < 0 || st.st_size == 0)
        return 0;
    int r = session_open(dir, &kept);
    if (r < 0 || strcmp(kept->project, points) == 0 || session_lock(kept) < 0)
        return r;
    free(kept->project);
    kept->project = xstrdup(points);
    r = session_save(kept);
    return r < 0 ? fail_errno(r, "cannot write in %s", dir) : 0;
}

static int start_at(const char *dir, const struct kept_request *request, struct session **kept)
{
    AUTO_FREE char *points = xasprintf("%s" KEPT_POINTS, dir);
    int r = make_dirs(points, 0700);

    if (r < 0)
        return fail_errno(r, "cannot create %s", points);
    r = follow_move(dir, points);
    if (r < 0)
        return r;
    struct settings settings = {.limits = request->limits};
    if (request->patterns) {
        settings.hide = request->patterns[PATTERNS_HIDE];
        settings.hide_key = request->patterns[PATTERNS_HIDE_KEY];
        settings.hide_content = request->patterns[PATTERNS_HIDE_CONTENT];
    }
    r = session_start(dir, points, &settings, kept);
    if (r < 0)
        return r;
    unlinkat((*kept)->dir_fd, KEPT_RUNDIR_LINK, 0);
    return 0;
}

/* The daemon of a gym that was just killed may hold the lock for a moment longer. */
int kept_start(const struct kept_request *request, struct session **kept)
{
    AUTO_FREE char *dir = locate(request->session_dir, request->name, 1);

    gymfs_await_unlock(dir);
    return start_at(dir, request, kept);
}

/* Another command may lock the same session first, which is not worth a message. */
static int start_unless_taken(const char *dir, const struct kept_request *request,
                              struct session **kept)
{
    struct log_capture capture;

    log_capture_begin(&capture);
    int r = start_at(dir, request, kept);
    AUTO_FREE char *messages = log_capture_end(&capture);
    if (r != -EBUSY)
        log_forward(messages);
    return r;
}

int kept_start_numbered(const struct kept_request *request, bool must_be_new, struct session **kept)
{
    int r = -EBUSY;

    for (unsigned number = 2; r == -EBUSY; number++) {
        AUTO_FREE char *dir = locate(request->session_dir, request->name, number);
        if (!must_be_new || access(dir, F_OK) < 0)
            r = start_unless_taken(dir, request, kept);
    }
    return r;
}

/* Moves each entry whose name is free in `to`, at any depth. Returns whether any has moved. */
static bool move_free_names(int from, int to)
{
    AUTO_OWNED struct strvec dirs = {0};
    bool has_moved = false;

    vec_push(&dirs, xstrdup(""));
    VEC_EACH (const char *, dir, &dirs) {
        AUTO_CLOSE int from_dir = open_beneath(from, dir, O_PATH | O_DIRECTORY, 0);
        AUTO_CLOSE int to_dir = open_beneath(to, dir, O_PATH | O_DIRECTORY, 0);
        AUTO_OWNED struct strvec names = {0};
        if (from_dir >= 0 && to_dir >= 0)
            list_dir(from_dir, "", &names);
        VEC_EACH (const char *, name, &names) {
            if (renameat2(from_dir, name, to_dir, name, RENAME_NOREPLACE) == 0)
                has_moved = true;
            else
                vec_push(&dirs, path_join(dir, name));
        }
    }
    return has_moved;
}

/* Moves the files of the numbered session in `dir` to `kept`, unless that session is in use. */
static int absorb(struct session *kept, const char *dir, const struct kept_request *request)
{
    AUTO_SESSION struct session *other = NULL;

    if (start_unless_taken(dir, request, &other) < 0)
        return 0;
    AUTO_CLOSE int from = kept_open_upper(other);
    AUTO_CLOSE int to = kept_open_upper(kept);
    if (!move_free_names(from, to))
        return 0;
    kept_rescan(other);
    return kept_rescan(kept);
}

int kept_start_first(const struct kept_request *request, struct session **kept)
{
    int r = kept_start(request, kept);

    for (unsigned number = 2; r == 0; number++) {
        AUTO_FREE char *dir = locate(request->session_dir, request->name, number);
        if (access(dir, F_OK) < 0)
            break;
        r = absorb(*kept, dir, request);
    }
    return r;
}

static bool has_entries(const char *dir)
{
    AUTO_OWNED struct strvec names = {0};

    return list_path(dir, &names) == 0 && names.count > 0;
}

void kept_share_parent(const struct sandbox_spec *spec, const struct session *session,
                       struct session *home)
{
    const struct kept_request request = kept_request_for(spec, session, MOUNT_PARENT);
    AUTO_FREE char *parent = path_dirname(spec->project);
    const char *rest = path_beneath(parent, spec_home_view(spec)->target);
    bool leaves_home = !spec->caps.own_root;
    AUTO_SESSION struct session *apart = NULL;

    if (!rest || *rest == '.' || (leaves_home && !*rest))
        return;
    AUTO_FREE char *upper = path_join(home->dir, "upper");
    AUTO_FREE char *source = leaves_home
                                 ? path_join(upper, rest)
                                 : path_join(session->dir, KEPT_DIR "/" KEPT_PARENT "/upper");
    if (!has_entries(source) || kept_start_first(&request, &apart) < 0)
        return;
    AUTO_CLOSE int in_home = open_made_dir(upper, rest);
    AUTO_CLOSE int in_apart = kept_open_upper(apart);
    if (!(leaves_home ? move_free_names(in_home, in_apart) : move_free_names(in_apart, in_home)))
        return;
    /* The old journal would bring the moved directories back, empty. */
    journal_create(leaves_home ? home : apart);
    kept_rescan(apart);
    kept_rescan(home);
}

char *kept_path_outside(const char *top, const char *path)
{
    const char *elsewhere = path_beneath(path, KEPT_ELSEWHERE);

    return path_join(elsewhere ? "/" : top, elsewhere ?: path);
}

static bool move_aside(const struct session *kept, int dir_fd, const char *name)
{
    if (unlinkat(dir_fd, name, AT_REMOVEDIR) == 0)
        return true;
    for (unsigned number = 1;; number++) {
        AUTO_FREE char *aside = xasprintf("%s.moved-%u", name, number);
        if (faccessat(dir_fd, aside, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
            continue;
        if (renameat(dir_fd, name, dir_fd, aside) < 0)
            return false;
        log_warning("%s, in the session's %s folder, is in the way of a mount; it is now called %s",
                    name, kept->name, aside);
        return true;
    }
}

/* A symlink counts too: it would lead the mount to a place of the sandbox's choosing. */
bool kept_move_aside(const struct session *kept, const char *path, mode_t type)
{
    AUTO_CLOSE int fd = kept_open_upper(kept);
    AUTO_OWNED struct strvec names = {0};
    struct stat st;

    path_split(path, &names);
    VEC_EACH (const char *, name, &names) {
        mode_t needed = name_at + 1 < names.count ? S_IFDIR : type;
        AUTO_CLOSE int parent = take_fd(&fd);
        if (!needed || fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
            return false;
        if ((st.st_mode & S_IFMT) != needed)
            return move_aside(kept, parent, name);
        fd = open_beneath(parent, name, O_PATH, 0);
    }
    return false;
}

/* Opening the overlay rescans it, but would warn of each difference as if after a power cut. */
int kept_rescan(struct session *kept)
{
    struct overlay *overlay = NULL;
    struct log_capture capture;

    assert(kept->lock_fd >= 0);
    log_capture_begin(&capture);
    int r = overlay_open(kept, OVERLAY_WRITE, &overlay);
    overlay_close(&overlay);
    kept_trim_journal(kept);
    AUTO_FREE char *messages = log_capture_end(&capture);
    if (r < 0)
        log_forward(messages);
    return r;
}

void kept_trim_journal(const struct session *kept)
{
    AUTO_CLOSE int fd = open_beneath(kept->dir_fd, JOURNAL_NAME, O_WRONLY, 0);
    struct stat st;

    if (fd >= 0 && fstat(fd, &st) == 0) {
        UNUSED int r = ftruncate(fd, st.st_size);
    }
}

static int make_graft(const struct sandbox_spec *spec, const struct mount *graft,
                      const char *points)
{
    AUTO_FREE char *path = spec_graft_path(spec, graft);
    AUTO_CLOSE int fd = open_made_dir(points, path);
    enum graft_kind kind = graft->kind == MOUNT_TOOLS   ? GRAFT_TOOLS
                           : graft->kind == MOUNT_CACHE ? GRAFT_CACHE
                                                        : GRAFT_WHOLE;

    if (fd < 0 || !graft->source)
        return fd < 0 ? fd : 0;
    return graft_make(fd, kind, graft->source);
}

/*
 * Symlinks come in a second pass, because a mount at the same path is what the user wants. Grafts
 * come last, so that a running view never shows what a mount point is to cover.
 */
static int make_points(const struct sandbox_spec *spec, const struct mount *mount,
                       const char *points)
{
    for (int links = 0; links <= 1; links++) {
        VEC_EACH (const struct mount *, inner, &spec->mounts) {
            AUTO_FREE char *path = (inner->kind == MOUNT_SYMLINK) == links
                                       ? spec_point_path(spec, inner, mount)
                                       : NULL;
            int r = path ? mountpoint_make(points, path, inner) : 0;
            if (r < 0)
                return fail_errno(r, "cannot make room for %s in %s", inner->target, points);
        }
    }
    VEC_EACH (const struct mount *, inner, &spec->mounts) {
        int r = mount->kind == MOUNT_HOME && is_graft(inner) ? make_graft(spec, inner, points) : 0;
        if (r < 0)
            return fail_errno(r, "cannot make room for %s in %s", inner->target, points);
    }
    return 0;
}

/* With these in place, a failed lookup names the one program's directory that is missing. */
static void make_shared_dirs(const struct sandbox_spec *spec, const char *points)
{
    for (enum user_dir kind = USER_CONFIG; kind <= USER_DATA; kind++) {
        AUTO_FREE char *on_host = path_join(spec->home, user_dir_default(kind));
        AUTO_CLOSE int fd =
            access(on_host, F_OK) == 0 ? open_made_dir(points, user_dir_default(kind)) : -1;
    }
}

int kept_make_mountpoints(const struct sandbox_spec *spec, const struct mount *mount,
                          struct session *kept)
{
    AUTO_CLOSE int points = checked(open(kept->project, O_PATH | O_DIRECTORY | O_CLOEXEC));
    int r = points < 0 ? points : empty_dir(points);
    bool has_moved = false;

    if (r < 0)
        return fail_errno(r, "cannot empty %s", kept->project);
    VEC_EACH (const struct mount *, inner, &spec->mounts) {
        AUTO_FREE char *point = spec_point_path(spec, inner, mount);
        AUTO_FREE char *graft =
            mount->kind == MOUNT_HOME && is_graft(inner) ? spec_graft_path(spec, inner) : NULL;
        has_moved |= point && kept_move_aside(kept, point, mountpoint_type(inner));
        has_moved |= graft && kept_move_aside(kept, graft, S_IFDIR);
    }
    r = make_points(spec, mount, kept->project);
    if (r < 0)
        return r;
    if (mount->kind == MOUNT_HOME)
        make_shared_dirs(spec, kept->project);
    return has_moved ? kept_rescan(kept) : 0;
}

int kept_add_mountpoints(const struct sandbox_spec *spec, const struct mount *mount)
{
    AUTO_FREE char *dir =
        locate(spec->session_dir, mount->kind == MOUNT_HOME ? KEPT_HOME : KEPT_PARENT, 1);
    AUTO_FREE char *points = xasprintf("%s" KEPT_POINTS, dir);

    return make_points(spec, mount, points);
}
