/* Decides which entries a rewind changes, and prepares the versions that it will move in. */
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/log.h"
#include "lib/path.h"
#include "lib/quote.h"
#include "lib/str.h"
#include "overlay/history/history_internal.h"

#include <fcntl.h>
#include <inttypes.h>

static void mark_put_back(const struct history_log *log, uint64_t number, struct table *target)
{
    VEC_EACH (const struct checkpoint *, checkpoint, &log->checkpoints) {
        AUTO_ENTRIES struct entry_vec entries = {0};
        if (checkpoint->number >= number && checkpoint->kind == CHECKPOINT_UNDO)
            checkpoint_entries(checkpoint, &entries);
        VEC_EACH (const struct entry *, undone, &entries) {
            struct entry *entry = state_find(target, undone->path);
            if (entry)
                entry->is_put_back = true;
        }
    }
}

/* For each path, the entry that its last merge has left, or that of one which took all of it. */
static void find_left_by_merges(const struct history_log *log, uint64_t number, struct table *left)
{
    VEC_EACH (const struct checkpoint *, checkpoint, &log->checkpoints) {
        AUTO_ENTRIES struct entry_vec entries = {0};
        if (checkpoint->number > number && checkpoint->kind == CHECKPOINT_MERGE)
            checkpoint_entries(checkpoint, &entries);
        VEC_EACH (const struct entry *, entry, &entries) {
            const struct entry *earlier = state_find(left, entry->path);
            if (entry->merged_at == checkpoint->number && (!earlier || earlier->version.id))
                state_put(left, entry_copy(entry));
        }
    }
}

/* A file of which only some lines were merged still comes back, or the others would be missing. */
static void leave_to_project(struct table *target, const struct entry *merged,
                             const struct entry *left)
{
    struct entry *entry = state_find(target, merged->path);

    if (!entry || !left || !left->version.id || left->merged_at != merged->merged_at)
        state_put(target, entry_new(merged->path));
    else if (left->version.id == entry->version.id && left->version.size == entry->version.size)
        state_put(target, entry_copy(left));
}

int plan_target(struct session *session, const struct history_log *log, uint64_t number,
                struct table *target)
{
    AUTO_STATE struct table last = {0};
    AUTO_STATE struct table left = {0};
    bool met_merge = false;

    log_view_at(log, number, target);
    log_state_at(log, CHECKPOINT_NOW, &last);
    int r = state_expand_redirects(session, target);
    if (r < 0)
        return r;
    find_left_by_merges(log, number, &left);
    TABLE_EACH (link, &last) {
        const struct entry *entry = CONTAINER_OF(link, struct entry, link);
        if (entry->merged_at > number)
            leave_to_project(target, entry, state_find(&left, entry->path));
        met_merge |= entry->merged_at > number;
    }
    mark_put_back(log, number, target);
    return met_merge;
}

struct rewind_planner {
    struct overlay *overlay;
    const struct table *present;
    const struct table *target;
    const struct rewind_request *request;
    struct strvec paths;  /* that may change, sorted */
    struct table in_view; /* see versions_in_view() */
    struct table copies;  /* id map of the entries that have got a copy, by the version they had */
};

static void planner_clear(struct rewind_planner *planner)
{
    vec_free_items(&planner->paths);
    id_map_clear(&planner->in_view);
    id_map_clear(&planner->copies);
}

static mode_t project_type(struct overlay *overlay, const char *path)
{
    struct lower_status status;

    if (lower_stat(overlay, lower_at(overlay, path), &status) < 0)
        return 0;
    return status.st.st_mode & S_IFMT;
}

/* Whether the project's entries show in the directory at `path`. */
static bool shows_project(const struct table *state, const char *path)
{
    AUTO_FREE char *at = xstrdup(path);

    for (; *at; path_pop(at)) {
        const struct entry *entry = state_find(state, at);
        if (entry && (entry->mode || entry->mask.was.mode))
            return entry_is_merged_dir(entry);
    }
    return true;
}

/* A file that comes back needs its directories, but those that are there keep their modes. */
static bool must_restore_dir(const struct rewind_planner *planner, const char *path)
{
    const struct entry *present = state_find(planner->present, path);
    const struct entry *target = state_find(planner->target, path);

    if (shows_project(planner->target, path) && S_ISDIR(project_type(planner->overlay, path)))
        return !shows_project(planner->present, path) && !(present && present->flags & OPAQUE);
    return target && S_ISDIR(target->mode) && !(present && S_ISDIR(present->mode));
}

static void list_whole(struct rewind_planner *planner, const struct table *state)
{
    const struct rewind_request *request = planner->request;

    if (request->paths && (!request->trees || request->trees->count == 0))
        return;
    TABLE_EACH (link, state) {
        const struct entry *entry = CONTAINER_OF(link, struct entry, link);
        if (!request->paths || entry_is_within_any(entry, request->trees))
            vec_push(&planner->paths, xstrdup(entry->path));
    }
}

static void list_paths(struct rewind_planner *planner)
{
    AUTO_OWNED struct strvec dirs = {0};

    list_whole(planner, planner->present);
    list_whole(planner, planner->target);
    if (planner->request->paths) {
        strvec_push_copies(&planner->paths, planner->request->paths);
        VEC_EACH (const char *, path, planner->request->paths) {
            AUTO_FREE char *above = xstrdup(path);
            while (path_pop(above) && *above)
                vec_push(&dirs, xstrdup(above));
        }
    }
    strvec_sort_unique(&dirs);
    VEC_EACH (const char *, dir, &dirs) {
        if (must_restore_dir(planner, dir))
            vec_push(&planner->paths, xstrdup(dir));
    }
    strvec_sort_unique(&planner->paths);
}

/* The git that had made it is gone, and no later one would run until it is removed. */
static bool is_git_lock(const struct overlay *overlay, const char *path)
{
    return ends_with(path, ".lock") &&
           (overlay->is_git_dir || starts_with(path, ".git/") || strstr(path, "/.git/"));
}

/* The user goes on changing the project, so what was renamed from there may be gone. */
static void fit_to_project(struct overlay *overlay, struct entry *entry)
{
    if (!entry->origin || entry->version.id)
        return;
    if (!S_ISDIR(entry->mode)) {
        if (project_type(overlay, entry->origin) != (entry->mode & S_IFMT))
            entry_clear_dentry(entry);
    } else if (strcmp(entry->origin, entry->path) != 0) {
        free(entry->origin);
        entry->origin = S_ISDIR(project_type(overlay, entry->path)) ? xstrdup(entry->path) : NULL;
    }
}

/* A file that an undo has put back has a new ctime, which must not pass for the user's edit. */
static void follow_put_back(struct overlay *overlay, struct entry *entry)
{
    struct stat_data *was = &entry->mask.was;
    struct lower_status status;

    if (!was->mode || lower_stat(overlay, lower_at(overlay, entry->path), &status) < 0)
        return;
    struct stat_data now = stat_data_of(&status.st);
    if (now.mode == was->mode && now.size == was->size && same_time(now.mtime, was->mtime))
        *was = now;
}

/* Returns what the path is to have, or NULL if it stays as it is. */
static struct entry *choose_entry(const struct rewind_planner *planner, const char *path)
{
    const struct entry *present = state_find(planner->present, path);
    struct entry *target = state_find(planner->target, path);

    if (target && target->is_put_back)
        follow_put_back(planner->overlay, target);
    if (entry_same_dentry(present, target) && entry_same_mask(present, target))
        return NULL;
    AUTO_FREE char *dir = path_dirname(path);
    bool shows_through = entry_is_plain(target) && shows_project(planner->target, dir);
    if (shows_through && entry_is_plain(present) && shows_project(planner->present, dir))
        return NULL;
    if (!target || shows_through || is_git_lock(planner->overlay, path))
        return entry_new(path);
    struct entry *entry = entry_copy(target);
    fit_to_project(planner->overlay, entry);
    return entry;
}

static bool is_in_plan(const struct rewind_planner *planner, const char *path)
{
    return !planner->request->paths || strvec_has(&planner->paths, path);
}

static bool can_move(const struct rewind_planner *planner, const struct entry *entry, int fd)
{
    const struct node *node = id_map_find(&planner->in_view, entry->version.id);
    struct stat st;

    if (fstat(fd, &st) < 0 || (uint64_t)st.st_size != entry->version.size)
        return false;
    for (const struct dentry *name = node ? node->names : NULL; name; name = name->next_name) {
        AUTO_FREE char *path = node_path(name->dir, name->name);
        if (!is_in_plan(planner, path))
            return false;
    }
    /* Another name may be that of a merge's copy, which a write in the view must not change. */
    return st.st_nlink == (node ? node->links : 1);
}

static int copy_as_new_version(struct rewind_planner *planner, int from, struct entry *entry)
{
    uint64_t old = entry->version.id;

    entry->version.id = ++planner->overlay->history->last_version;
    if (old)
        id_map_add(&planner->copies, old, entry);
    return version_copy(planner->overlay, from, entry);
}

static int prepare_version(struct rewind_planner *planner, struct entry *entry)
{
    struct overlay *overlay = planner->overlay;
    struct node *node = id_map_find(&planner->in_view, entry->version.id);
    const struct entry *other_name = id_map_find(&planner->copies, entry->version.id);

    if (other_name) {
        entry->version.id = other_name->version.id;
        return 0;
    }
    AUTO_CLOSE int saved =
        node ? -1 : version_open_saved(overlay->session->dir_fd, entry->mode, &entry->version);
    int fd = node ? upper_fd(overlay, node) : saved;
    if (fd < 0)
        return fd;
    return can_move(planner, entry, fd) ? 0 : copy_as_new_version(planner, fd, entry);
}

/* A lower path is the origin of one node only, and the one at the old name is to stay. */
static int copy_from_origin(struct rewind_planner *planner, struct entry *entry)
{
    struct overlay *overlay = planner->overlay;
    struct lower *lower = lower_at(overlay, entry->origin);
    AUTO_CLOSE int fd = -1;
    struct lower_status status;

    if (S_ISREG(entry->mode)) {
        fd = lower_open(overlay, lower, &status);
    } else {
        fd = lower_stat(overlay, lower, &status) ?: lower_dir_fd(overlay, lower->parent);
        fd = fd < 0 ? fd : open_beneath(fd, lower->name, O_PATH | O_NOFOLLOW, 0);
    }
    if (fd < 0)
        return fd;
    if (!(entry->flags & OVERRIDE_MODE))
        entry->mode = status.st.st_mode;
    entry->flags |= OVERRIDE_MODE;
    entry->version = (struct written_version){0, (uint64_t)status.st.st_size, status.st.st_mtim};
    return copy_as_new_version(planner, fd, entry);
}

static int prepare_entry(struct rewind_planner *planner, struct entry *entry)
{
    bool loses_origin = entry->origin && !is_in_plan(planner, entry->origin);
    int r = 0;

    if (entry->version.id)
        r = prepare_version(planner, entry);
    else if (loses_origin)
        r = copy_from_origin(planner, entry);
    if (loses_origin)
        free(TAKE_PTR(entry->origin));
    if (r == 0)
        return 0;
    AUTO_FREE char *name = quote_name(entry->path);
    if (r == -ENOENT)
        return fail(
            r,
            "checkpoint %" PRIu64 " has lost %s, to a crash or for lack of room; choose "
            "another checkpoint, or name the paths to rewind, or to leave out as in ':!DIR'",
            planner->request->number, name);
    return fail_errno(r, "cannot bring back %s", name);
}

int plan_make(struct overlay *overlay, const struct table *target,
              const struct rewind_request *request, struct rewind_plan *plan)
{
    AUTO(planner_clear)
    struct rewind_planner planner = {overlay, &overlay->history->state, target, .request = request};

    list_paths(&planner);
    versions_in_view(overlay, &planner.in_view);
    VEC_EACH (const char *, path, &planner.paths) {
        struct entry *entry = choose_entry(&planner, path);
        if (!entry)
            continue;
        vec_push(&plan->entries, entry);
        int r = prepare_entry(&planner, entry);
        if (r < 0)
            return r;
    }
    return 0;
}
