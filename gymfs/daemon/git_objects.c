/* Copies the objects that a session builds on, before `git gc` in the project can delete them. */
#include "daemon/git_pin.h"
#include "daemon/prepare_write.h"
#include "git/git_cmd.h"
#include "git/index.h"
#include "git/tracked_files.h"
#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/process.h"
#include "overlay/copy_up.h"
#include "overlay/lower.h"
#include "overlay/view.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#define TEMP_PACK "staged.pack"
#define TEMP_INDEX "staged.idx"

struct staged_copy {
    struct overlay *overlay;
    const char *git_dir;       /* in the project, absolute */
    const char *objects;       /* in the view */
    const char *lower_objects; /* in the project, absolute */
    struct buf *packed;        /* the ids that are in no loose file, one a line */
};

static bool has_room(const struct overlay *overlay, off_t bytes)
{
    const struct session *session = overlay->session;
    const uint64_t *max = session->limits.max;
    uint64_t max_bytes = session->limits.has_allowance
                             ? limits_allowance(session->dir_fd, overlay->usage.bytes)
                             : max[LIMIT_DISK];

    return (!max_bytes || overlay->usage.bytes + (uint64_t)bytes <= max_bytes / 2) &&
           (!max[LIMIT_FILES] || overlay->usage.files < max[LIMIT_FILES] / 2);
}

/* The copy goes through the view, so that an object which is hidden stays so. */
static void copy_blob(struct staged_copy *copy, const char *id, bool may_pack)
{
    AUTO_FREE char *path = xasprintf("%s/%.2s/%s", copy->objects, id, id + 2);
    AUTO_FREE char *lower_file = xasprintf("%s/%.2s/%s", copy->lower_objects, id, id + 2);
    AUTO_REF struct node_ref file = {.overlay = copy->overlay};
    struct stat st;

    if (access(lower_file, F_OK) < 0 && may_pack) {
        buf_add_line(copy->packed, id);
    } else if (view_walk(file.overlay, path, &file.node, &st) == 0 && S_ISREG(st.st_mode) &&
               !file.node->in_upper && !file.node->copying && has_room(file.overlay, st.st_size) &&
               node_record(file.overlay, file.node) == 0) {
        copy_batch_add(file.overlay, file.node);
    }
}

/* Creates `name` in the view, with the contents of the file `temp` in work/. */
static int add_to_view(struct overlay *overlay, struct node *dir, const char *name,
                       const char *temp)
{
    const struct stat wanted = {
        .st_mode = S_IFREG | 0644, .st_uid = overlay->uid, .st_gid = overlay->gid};
    AUTO_CLOSE int from = open_regular(overlay->work_fd, temp);
    AUTO_REF struct node_ref file = {.overlay = overlay};
    struct stat st;

    if (from < 0)
        return from;
    if (fstat(from, &st) < 0)
        return negative_errno();
    if (!has_room(overlay, st.st_size))
        return -EDQUOT;
    int r = view_create(overlay, dir, name, &wanted, NULL, &file.node);
    if (r < 0)
        return r;
    int to = upper_fd(overlay, file.node);
    r = to < 0 ? to : copy_contents(from, to, st.st_size);
    if (r == 0)
        r = checked(fdatasync(to));
    node_set_size(overlay, file.node, (uint64_t)st.st_size);
    if (r < 0)
        view_remove(overlay, dir, name, false);
    observe_name_change(overlay, dir, name);
    return r;
}

/* Appends the pack's checksum. Nothing is written to the project's repository. */
static bool make_pack(const struct staged_copy *copy, struct buf *checksum)
{
    const struct overlay *overlay = copy->overlay;
    AUTO_FREE char *path = path_join(overlay->session->dir, "work/" TEMP_PACK);
    AUTO_CLOSE int fd =
        open_beneath(overlay->work_fd, TEMP_PACK, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    const struct git_cmd pack = {
        .dir = "/",
        .args = WORDS("--git-dir", copy->git_dir, "pack-objects", "-q", "--stdout"),
        .input = copy->packed};
    const char *const *index = WORDS("-c", "pack.writeReverseIndex=false", "index-pack", path);

    return fd >= 0 && git_run(&pack, fd) == 0 &&
           git_query(copy->git_dir, index, NULL, checksum) == 0;
}

/* The index comes last, since git does not see a pack without one. */
static void copy_packed(const struct staged_copy *copy)
{
    struct overlay *overlay = copy->overlay;
    AUTO_FREE char *path = path_join(copy->objects, "pack");
    AUTO_REF struct node_ref dir = {.overlay = overlay};
    AUTO_BUF struct buf checksum = {0};
    struct stat st;

    if (view_walk(overlay, path, &dir.node, &st) == 0 && S_ISDIR(st.st_mode) &&
        make_pack(copy, &checksum)) {
        int length = (int)strcspn(checksum.data, "\n");
        AUTO_FREE char *pack = xasprintf(HELD_PACK_PREFIX "%.*s.pack", length, checksum.data);
        AUTO_FREE char *index = xasprintf(HELD_PACK_PREFIX "%.*s.idx", length, checksum.data);
        if (add_to_view(overlay, dir.node, pack, TEMP_PACK) == 0)
            add_to_view(overlay, dir.node, index, TEMP_INDEX);
    }
    unlinkat(overlay->work_fd, TEMP_PACK, 0);
    unlinkat(overlay->work_fd, TEMP_INDEX, 0);
}

struct index_search {
    const struct staged_changes *staged;
    struct strvec shown; /* the staged additions that the index has */
};

static void note_if_added(const struct index_entry *entry, void *context)
{
    struct index_search *search = context;
    const struct raw_change *added = staged_changes_find_added(search->staged, entry->path);

    if (added)
        vec_push(&search->shown, xstrdup(added->path));
}

/* The view's index lacks the secrets that the user has staged, and no copy may bring them in. */
static void list_shown(struct overlay *overlay, struct node *git_dir, struct index_search *search)
{
    const struct raw_change *any = vec_at(&search->staged->diff.changes, 0);
    AUTO_REF struct node_ref index = {.overlay = overlay};

    if (!any || view_find(&index, git_dir, "index") < 0 || !S_ISREG(index.node->type))
        return;
    int fd = view_file_fd(overlay, index.node);
    if (fd >= 0)
        index_each(fd, strlen(any->id), note_if_added, search);
    strvec_sort(&search->shown);
}

void git_objects_copy_staged(struct daemon *daemon, struct node *git_dir)
{
    const char *project = daemon->overlay->session->project;
    AUTO_FREE char *own = lower_path(git_dir->origin);
    AUTO_FREE char *parent = path_dirname(own);
    /* A linked work tree has the objects of the repository two directories up. */
    AUTO_FREE char *common =
        strcmp(path_basename(parent), "worktrees") == 0 ? path_dirname(parent) : xstrdup(own);
    AUTO_FREE char *path = path_join(project, own);
    AUTO_FREE char *objects = path_join(common, "objects");
    AUTO_FREE char *lower_objects = path_join(project, objects);
    AUTO_BUF struct buf packed = {0};
    struct staged_copy copy = {daemon->overlay, path, objects, lower_objects, &packed};

    if (access(lower_objects, F_OK) < 0)
        return;
    struct staged_changes *staged = staged_changes_new(path);
    struct index_search search = {.staged = staged};
    staged_changes_update(staged);
    list_shown(daemon->overlay, git_dir, &search);
    VEC_EACH (const struct raw_change *, change, &staged->diff.changes)
        copy_blob(&copy, change->id, !change->is_added || strvec_has(&search.shown, change->path));
    vec_free_items(&search.shown);
    staged_changes_free(staged);
    copy_batch_publish(daemon->overlay);
    if (packed.length > 0)
        copy_packed(&copy);
}

int git_objects_before_touch(struct daemon *daemon, struct node *node)
{
    struct overlay *overlay = daemon->overlay;
    struct stat st;

    if (!S_ISREG(node->type) || node->in_upper || !node->origin ||
        !lower_is_in_git(overlay, node->origin) || node_stat(overlay, node, &st) < 0)
        return 0;
    AUTO_FREE char *path = lower_path(node->origin);
    if (fnmatch("*objects/pack/*.pack", path, 0) == 0)
        return has_room(overlay, 0) ? -EPERM : 0;
    if (fnmatch("*objects/[0-9a-f][0-9a-f]/[0-9a-f][0-9a-f][0-9a-f]*", path, 0) != 0 ||
        (!node->copying && !has_room(overlay, st.st_size)))
        return 0;
    int fd = prepare_write(daemon, node, 0, 0);
    return fd < 0 ? fd : 0;
}
