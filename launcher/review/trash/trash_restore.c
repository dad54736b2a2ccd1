/* `gym restore`: bringing an entry of the trash back as a session, or as changes of one. */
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
#include "review/trash/trash.h"
#include "session/session_dir.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

/* In the entry: a new session, for files that their own session cannot take. */
#define NEW_SESSION "fresh"
/* In a session: the files that are being restored. An update step can name no files outside it. */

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
        *entry = NO_TRASH_ENTRY;
    }
    return fail(-ENOENT,
                "the trash holds nothing of %s%s; `gym list --all` shows what it has kept of the "
                "last %d days",
                wanted ? "session " : "", wanted ? choice->name ?: choice->dir : dir, TRASH_DAYS);
}

/* The manifest comes last, since a directory that has one counts as a whole session. */
static int link_session(int from_fd, int to_fd, const struct strvec *names)
{
    AUTO_TREE_LINKER struct tree_linker linker = {
        .from_fd = from_fd, .to_fd = to_fd, .may_link = true};

    VEC_EACH (const char *, name, names) {
        if (strcmp(name, MANIFEST_NAME) == 0 || strcmp(name, LOCK_NAME) == 0)
            continue;
        int r = link_tree(&linker, name);
        if (r < 0)
            return r;
    }
    return syncfs(to_fd) < 0 ? negative_errno() : link_tree(&linker, MANIFEST_NAME);
}

/* Copies the entry's directory `name` to a --session-dir that is on another disk, or is a disk. */
static int copy_to(const struct trash_entry *entry, const char *name, const char *dir)
{
    AUTO_CLOSE int from_fd = open_beneath(entry->fd, name, O_RDONLY | O_DIRECTORY, 0);
    AUTO_OWNED struct strvec present = {0};
    AUTO_OWNED struct strvec names = {0};

    if (from_fd < 0)
        return from_fd;
    int r = make_dirs(dir, 0700);
    if (r < 0)
        return r;
    AUTO_CLOSE int to_fd = checked(open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (to_fd < 0)
        return to_fd;
    /* This is the lock under which a run starts. */
    r = lock_try(to_fd);
    if (r < 0)
        return r;
    r = list_dir(to_fd, "", &present);
    if (r < 0)
        return r;
    if (present.count > 1 || (present.count == 1 && strcmp(present.items[0], "lost+found") != 0))
        return -EEXIST;
    r = list_dir(from_fd, "", &names);
    if (r < 0)
        return r;
    r = link_session(from_fd, to_fd, &names);
    if (r == 0)
        return session_dir_sync(to_fd);
    VEC_EACH (const char *, copied, &names)
        remove_tree(to_fd, copied);
    return r;
}

/* Moves the entry's directory `name` to `dir`. A rename replaces only an empty directory. */
static int move_to(const struct trash_entry *entry, const char *name, const char *dir)
{
    AUTO_FREE char *parent = path_dirname(dir);
    int r = make_dirs(parent, 0700);

    if (r < 0)
        return r;
    r = checked(renameat(entry->fd, name, AT_FDCWD, dir));
    if (r < 0)
        return r == -EXDEV || r == -EBUSY ? copy_to(entry, name, dir) : r;
    AUTO_CLOSE int fd = checked(open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (fd >= 0)
        sync_dir_and_parents(fd);
    return 0;
}

/* Makes the entry's directory `name` a session, in its old place or else under a new name. */
static int restore_session(const struct trash_entry *entry, const char *name, char **dir)
{
    AUTO_FREE char *sessions = NULL;

    *dir = xstrdup(entry->session_dir);
    if (move_to(entry, name, *dir) == 0)
        return 0;
    int r = sessions_dir(&sessions);
    if (r < 0)
        return r;
    r = make_dirs(sessions, 0700);
    if (r < 0)
        return r;
    for (unsigned number = 2;; number++) {
        free(*dir);
        *dir = xasprintf("%s/%.*s-%u", sessions, LONGEST_STEM, entry->name, number);
        r = move_to(entry, name, *dir);
        if (r != -EEXIST && r != -ENOTEMPTY && r != -ENOTDIR && r != -EWOULDBLOCK)
            return r;
    }
}

/* The session's name for one of the entry's files, or NULL for none. `names` owns the result. */
static const char *restoring_path(const char *file, struct strvec *names)
{
    if (!file)
        return NULL;
    vec_push(names, path_join(RESTORING_DIR, file));
    return names->items[names->count - 1];
}

static int link_files(const struct trash_entry *entry, const struct session *session)
{
    AUTO_FREE char *dir = path_join(session->dir, RESTORING_DIR);
    int r = make_dirs(dir, 0700);

    if (r < 0)
        return r;
    AUTO_CLOSE int fd = open_beneath(session->dir_fd, RESTORING_DIR, O_RDONLY, 0);
    if (fd < 0)
        return fd;
    AUTO_TREE_LINKER struct tree_linker linker = {
        .from_fd = entry->contents_fd, .to_fd = fd, .may_link = true};
    r = empty_dir(fd);
    return r < 0 ? r : link_tree_all(&linker);
}

/* Makes the entry's files changes of `session`. A displaced file gets the project's as its base. */
static int add_to_session(const struct trash_entry *entry, const struct update_request *request,
                          struct session *session)
{
    AUTO_CLOSE int project_fd = checked(open(session->project, O_PATH | O_CLOEXEC));
    AUTO_OWNED struct strvec names = {0};
    AUTO_BUF struct buf steps = {0};

    for (size_t i = 0; i < request->count; i++) {
        struct update_step step = request->steps[i];
        struct stat st;
        step.base_file = restoring_path(step.base_file, &names);
        step.version.file = restoring_path(step.version.file, &names);
        if (entry->kind == TRASH_DISPLACED && project_stat(project_fd, step.path, &st) == 0)
            step.base = stat_data_of(&st);
        buf_add(&steps, &step, sizeof step);
    }
    int r = link_files(entry, session);
    if (r == 0)
        r = session_update(session, UPDATE_RESTORE, (void *)steps.data, request->count);
    remove_tree(session->dir_fd, RESTORING_DIR);
    return r;
}

/* Whether the session has a version of its own at the step's path, a file above that, or one that
 * it would remove. */
static bool is_in_the_way(const struct changeset *changeset, const struct update_step *step)
{
    const struct touched_path *own = changeset_find(changeset, step->path);
    bool removes_dir = S_ISDIR(step->base.mode) && !S_ISDIR(step->version.mode);
    AUTO_FREE char *above = xstrdup(step->path);

    if (own && !(S_ISDIR(own->now.st_mode) && S_ISDIR(step->version.mode)))
        return true;
    while (path_pop(above) && *above) {
        own = changeset_find(changeset, above);
        if (own && !S_ISDIR(own->now.st_mode))
            return true;
    }
    for (size_t i = 0; removes_dir && (own = vec_at(&changeset->touched_paths, i)); i++) {
        if (own->now.st_mode && path_is_within(own->path, step->path))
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
        if (is_in_the_way(changeset, &request->steps[i]))
            return false;
    }
    return true;
}

/* Opens the entry's session, even if that has another name by now. NULL if it is gone. */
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

/* Makes NEW_SESSION in the entry, with the settings of `was`, and gives it the entry's files. */
static int add_to_new_session(const struct trash_entry *entry, const struct update_request *request,
                              const struct session *was)
{
    AUTO_FREE char *dir = path_join(entry->dir, NEW_SESSION);
    AUTO_SESSION struct session *session = NULL;
    int r = remove_tree(entry->fd, NEW_SESSION);

    if (r < 0)
        return r;
    AUTO_CLOSE int fd = make_and_open_dir(entry->fd, NEW_SESSION);
    if (fd < 0)
        return fd;
    struct session template = *was;
    template.dir_fd = fd;
    r = session_dir_populate(&template);
    if (r < 0)
        return r;
    AUTO_CLOSE int log_fd = open_beneath(entry->contents_fd, TRASH_READ_LOG, O_RDONLY, 0);
    AUTO_TREE_LINKER struct tree_linker linker = {.from_fd = log_fd, .to_fd = fd};
    if (log_fd != -ENOENT)
        r = log_fd < 0 ? log_fd : link_tree_all(&linker);
    if (r < 0)
        return r;
    r = session_open(dir, &session);
    if (r < 0)
        return r;
    r = add_to_session(entry, request, session);
    if (r < 0)
        return r;
    return session_sync(session);
}

static int restore_files(const struct trash_entry *entry, char **dir)
{
    AUTO_UPDATE_STORAGE struct update_storage storage = {0};
    AUTO_SESSION struct session *was = NULL;
    struct update_request request;
    int r = trash_entry_load_steps(entry, &storage, &request);

    if (r < 0)
        return r;
    r = trash_entry_session(entry, &was);
    if (r < 0)
        return r;
    AUTO_SESSION struct session *origin = find_origin(entry, was);
    AUTO_REVIEW_LOCK struct review_lock lock = REVIEW_LOCK_INIT;
    r = origin ? review_lock_take_session(origin, &lock) : 0;
    if (r < 0)
        return r;
    if (origin && has_room_for(origin, &request)) {
        *dir = xstrdup(origin->dir);
        return add_to_session(entry, &request, origin);
    }
    r = add_to_new_session(entry, &request, was);
    return r < 0 ? r : restore_session(entry, NEW_SESSION, dir);
}

int trash_restore(struct trash_entry *entry, char **session_dir)
{
    AUTO_TRASH_ENTRY struct trash_entry again = NO_TRASH_ENTRY;
    bool is_session = entry->kind == TRASH_SESSION || entry->kind == TRASH_HOME;
    int r = lock_await(entry->fd, QUIET_WAIT_MS, "in the trash");

    if (r == 0) {
        if (trash_entry_open(entry->dir, &again) == -ENOENT)
            return fail(-ENOENT, "another gym command has just taken that out of the trash");
        r = is_session ? restore_session(entry, TRASH_CONTENTS, session_dir)
                       : restore_files(entry, session_dir);
    }
    if (r < 0)
        return fail_errno(r, "cannot restore %s, which stays in the trash", entry->dir);

    /* The session counts as used now, or `gym gc` would soon drop it again. */
    AUTO_FREE char *manifest = path_join(*session_dir, MANIFEST_NAME);
    utimensat(AT_FDCWD, manifest, NULL, 0);
    trash_entry_remove(entry);
    return 0;
}
