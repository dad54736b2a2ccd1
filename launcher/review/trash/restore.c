#include "review/trash/restore.h"

#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/durable.h"
#include "lib/file.h"
#include "lib/lock.h"
#include "lib/log.h"
#include "lib/path.h"
#include "review/changes/content.h"
#include "review/merge/review_lock.h"
#include "review/trash/link_tree.h"
#include "session/session_dir.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

/* In the entry: a new session for its files. */
#define FRESH_NAME "fresh"
/* In a session: those files, since a step can name no others. */
#define ARRIVALS "merges/restoring"

enum {
    QUIET_WAIT_MS = 1000,
    LONGEST_STEM = 180,
};

int trash_choose(const struct session_choice *choice, const char *dir, struct trash_entry *entry)
{
    AUTO_OWNED struct strvec entries = {0};
    AUTO_FREE char *top = work_tree_around(dir);
    AUTO_FREE char *wanted = NULL;
    int r = choice->name || choice->dir ? session_locate(choice, &wanted) : 0;

    if (r < 0)
        return r;
    trash_list(&entries);
    VEC_EACH (const char *, entry_dir, &entries) {
        r = trash_entry_open(entry_dir, entry);
        if (r < 0 && r != -ENOENT)
            log_with_cause(r, "cannot read %s", entry_dir);
        if (r == 0 && (wanted ? strcmp(entry->session_dir, wanted) == 0
                              : entry->kind != TRASH_HOME && path_is_within(dir, entry->project) &&
                                    (!top || path_is_within(entry->project, top))))
            return 0;
        trash_entry_clear(entry);
        *entry = (struct trash_entry)NO_TRASH_ENTRY;
    }
    return fail(-ENOENT,
                "the trash holds nothing of %s%s; `gym list --all` shows what it has kept of the "
                "last %d days",
                wanted ? "session " : "", wanted ? choice->name ?: choice->dir : dir, TRASH_DAYS);
}

/* The manifest comes last: a directory that has one is a whole session. */
static int carry_session(int from_fd, int to_fd)
{
    AUTO_TREE_LINKER struct tree_linker linker = {
        .from_fd = from_fd, .to_fd = to_fd, .may_link = true};
    AUTO_OWNED struct strvec names = {0};
    int r = list_dir(from_fd, "", &names);

    VEC_EACH (const char *, name, &names) {
        if (r == 0 && strcmp(name, MANIFEST_NAME) != 0 && strcmp(name, LOCK_NAME) != 0)
            r = link_tree(&linker, name);
    }
    if (r == 0)
        r = checked(syncfs(to_fd));
    if (r == 0)
        r = link_tree(&linker, MANIFEST_NAME);
    if (r == 0)
        return session_dir_sync(to_fd);
    VEC_EACH (const char *, name, &names)
        remove_tree(to_fd, name);
    return r;
}

/* For a --session-dir on another disk, or one that is a disk of its own. */
static int copy_to(const struct trash_entry *entry, const char *name, const char *dir)
{
    AUTO_CLOSE int from_fd = open_beneath(entry->fd, name, O_RDONLY | O_DIRECTORY, 0);
    AUTO_OWNED struct strvec present = {0};
    int r = from_fd < 0 ? from_fd : make_dirs(dir, 0700);
    AUTO_CLOSE int to_fd = r < 0 ? r : checked(open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC));

    /* This is the lock under which a run starts. */
    r = to_fd < 0 ? to_fd : lock_try(to_fd);
    if (r == 0)
        r = list_dir(to_fd, "", &present);
    if (r < 0)
        return r;
    if (present.count > 1 || (present.count == 1 && strcmp(present.items[0], "lost+found") != 0))
        return -EEXIST;
    return carry_session(from_fd, to_fd);
}

/* A rename takes the place of an empty folder, and of nothing else. */
static int move_to(const struct trash_entry *entry, const char *name, const char *dir)
{
    AUTO_FREE char *parent = path_dirname(dir);
    int r = make_dirs(parent, 0700);

    if (r == 0)
        r = checked(renameat(entry->fd, name, AT_FDCWD, dir));
    if (r == -EXDEV || r == -EBUSY)
        return copy_to(entry, name, dir);
    AUTO_CLOSE int fd = r < 0 ? r : checked(open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (fd >= 0)
        sync_dir_and_parents(fd);
    return r;
}

static bool is_taken(int r)
{
    return r == -EEXIST || r == -ENOTEMPTY || r == -ENOTDIR || r == -EWOULDBLOCK;
}

/* Makes the entry's folder `name` a session. */
static int place(const struct trash_entry *entry, const char *name, char **dir)
{
    AUTO_FREE char *home = NULL;

    *dir = xstrdup(entry->session_dir);
    if (move_to(entry, name, *dir) == 0)
        return 0;
    int r = sessions_dir(&home);
    if (r == 0)
        r = make_dirs(home, 0700);
    if (r < 0)
        return r;
    r = -EEXIST;
    for (unsigned number = 2; is_taken(r); number++) {
        free(*dir);
        *dir = xasprintf("%s/%.*s-%u", home, LONGEST_STEM, entry->name, number);
        r = move_to(entry, name, *dir);
    }
    return r;
}

static const char *name_arrival(const char *file, struct strvec *names)
{
    if (!file)
        return NULL;
    vec_push(names, path_join(ARRIVALS, file));
    return names->items[names->count - 1];
}

static int bring_files(const struct trash_entry *entry, const struct session *session)
{
    AUTO_FREE char *dir = path_join(session->dir, ARRIVALS);
    int r = make_dirs(dir, 0700);
    AUTO_CLOSE int fd = r < 0 ? r : open_beneath(session->dir_fd, ARRIVALS, O_RDONLY, 0);
    AUTO_TREE_LINKER struct tree_linker linker = {
        .from_fd = entry->contents_fd, .to_fd = fd, .may_link = true};

    r = fd < 0 ? fd : empty_dir(fd);
    return r < 0 ? r : link_tree_all(&linker);
}

static int bring_seen(const struct trash_entry *entry, int session_fd)
{
    AUTO_CLOSE int fd = open_beneath(entry->contents_fd, TRASH_SEEN, O_RDONLY, 0);
    AUTO_TREE_LINKER struct tree_linker linker = {.from_fd = fd, .to_fd = session_fd};

    if (fd < 0)
        return fd == -ENOENT ? 0 : fd;
    return link_tree_all(&linker);
}

/* A displaced file becomes a change to whatever the project has in its place by now. */
static int reclaim(const struct trash_entry *entry, const struct update_request *request,
                   struct session *session)
{
    AUTO_CLOSE int project_fd = checked(open(session->project, O_PATH | O_CLOEXEC));
    AUTO_OWNED struct strvec names = {0};
    AUTO_BUF struct buf steps = {0};

    for (size_t i = 0; i < request->count; i++) {
        struct update_step step = request->steps[i];
        struct stat st;
        step.base_file = name_arrival(step.base_file, &names);
        step.version.file = name_arrival(step.version.file, &names);
        if (entry->kind == TRASH_DISPLACED && project_stat(project_fd, step.path, &st) == 0)
            step.base = stat_data_of(&st);
        buf_add(&steps, &step, sizeof step);
    }
    int r = bring_files(entry, session);
    if (r == 0)
        r = session_update(session, UPDATE_PRE_UNDO, (void *)steps.data, request->count);
    remove_tree(session->dir_fd, ARRIVALS);
    return r;
}

/* Whether the session has a version of its own at the step's path, or no folder above it. */
static bool is_in_the_way(const struct changeset *changeset, const struct update_step *step)
{
    const struct touched_path *own = changeset_find(changeset, step->path);
    AUTO_FREE char *above = xstrdup(step->path);

    if (own && !(S_ISDIR(own->now.st_mode) && S_ISDIR(step->version.mode)))
        return true;
    for (char *slash; (slash = strrchr(above, '/'));) {
        *slash = '\0';
        own = changeset_find(changeset, above);
        if (own && !S_ISDIR(own->now.st_mode))
            return true;
    }
    return false;
}

static bool holds_within(const struct changeset *changeset, const char *dir)
{
    VEC_EACH (const struct touched_path *, touched, &changeset->touched_paths) {
        if (touched->now.st_mode && path_is_within(touched->path, dir))
            return true;
    }
    return false;
}

static bool has_room_for(struct session *session, const struct update_request *request)
{
    AUTO_CHANGESET struct changeset *changeset = NULL;

    if (changeset_read(session, &changeset) < 0)
        return false;
    for (size_t i = 0; i < request->count; i++) {
        const struct update_step *step = &request->steps[i];
        bool removes_dir = S_ISDIR(step->base.mode) && !S_ISDIR(step->version.mode);
        if (is_in_the_way(changeset, step) || (removes_dir && holds_within(changeset, step->path)))
            return false;
    }
    return true;
}

/* It may have been discarded and restored under another name since. NULL if it is gone. */
static struct session *find_origin(const struct trash_entry *entry, const struct session *was)
{
    AUTO_OWNED struct strvec dirs = {0};

    vec_push(&dirs, xstrdup(entry->session_dir));
    sessions_list(&dirs);
    VEC_EACH (const char *, dir, &dirs) {
        AUTO_FREE char *manifest = path_join(dir, MANIFEST_NAME);
        AUTO_SESSION struct session *session = NULL;
        if (access(manifest, F_OK) == 0 && session_open(dir, &session) == 0 &&
            same_time(session->created, was->created) &&
            strcmp(session->project, was->project) == 0)
            return TAKE_PTR(session);
    }
    return NULL;
}

static int reclaim_in_fresh(const struct trash_entry *entry, const struct update_request *request,
                            const struct session *was)
{
    AUTO_FREE char *dir = path_join(entry->dir, FRESH_NAME);
    AUTO_SESSION struct session *fresh = NULL;
    struct session pattern = *was;
    int r = remove_tree(entry->fd, FRESH_NAME);

    if (r == 0)
        r = checked(mkdirat(entry->fd, FRESH_NAME, 0700));
    AUTO_CLOSE int fd = r < 0 ? r : open_beneath(entry->fd, FRESH_NAME, O_RDONLY | O_DIRECTORY, 0);
    pattern.dir_fd = fd;
    r = fd < 0 ? fd : session_dir_populate(&pattern);
    if (r == 0)
        r = bring_seen(entry, fd);
    if (r == 0)
        r = session_open(dir, &fresh);
    if (r == 0)
        r = reclaim(entry, request, fresh);
    return r < 0 ? r : session_sync(fresh);
}

static int restore_files(const struct trash_entry *entry, char **dir)
{
    AUTO_UPDATE_STORAGE struct update_storage storage = {0};
    AUTO_SESSION struct session *was = NULL;
    struct update_request request;
    int r = trash_entry_load_steps(entry, &storage, &request);

    if (r == 0)
        r = trash_entry_session(entry, &was);
    if (!was)
        return r;
    AUTO_SESSION struct session *origin = find_origin(entry, was);
    AUTO_REVIEW_LOCK struct review_lock lock = REVIEW_LOCK_INIT;
    r = origin ? review_lock_take_session(origin, &lock) : 0;
    if (r < 0)
        return r;
    if (origin && has_room_for(origin, &request)) {
        *dir = xstrdup(origin->dir);
        return reclaim(entry, &request, origin);
    }
    r = reclaim_in_fresh(entry, &request, was);
    return r < 0 ? r : place(entry, FRESH_NAME, dir);
}

/* `gym gc` would otherwise count on from before. */
static void mark_used(const char *session_dir)
{
    AUTO_FREE char *manifest = path_join(session_dir, MANIFEST_NAME);

    utimensat(AT_FDCWD, manifest, NULL, 0);
}

int restore(struct trash_entry *entry, char **session_dir)
{
    AUTO_TRASH_ENTRY struct trash_entry again = NO_TRASH_ENTRY;
    int r = lock_await(entry->fd, QUIET_WAIT_MS, "in the trash");

    if (r == 0 && trash_entry_open(entry->dir, &again) == -ENOENT)
        return fail(-ENOENT, "another gym command has just taken that out of the trash");
    if (r == 0)
        r = entry->kind == TRASH_SESSION || entry->kind == TRASH_HOME
                ? place(entry, TRASH_CONTENTS, session_dir)
                : restore_files(entry, session_dir);
    if (r < 0)
        return fail_errno(r, "cannot restore %s, which stays in the trash", entry->dir);
    mark_used(*session_dir);
    trash_entry_remove(entry);
    return 0;
}
