#include "daemon/git_objects.h"

#include "daemon/prepare_write.h"
#include "git/git_cmd.h"
#include "git/index.h"
#include "git/tracked_files.h"
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/file.h"
#include "lib/path.h"
#include "lib/process.h"
#include "overlay/copy_up.h"
#include "overlay/lower.h"
#include "overlay/view.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#define SCRATCH_PACK "staged.pack"
#define SCRATCH_INDEX "staged.idx"

struct holding {
    struct overlay *overlay;
    char *git_dir;     /* on the host */
    char *objects;     /* in the view */
    char *on_host;     /* the same folder */
    struct buf packed; /* the ids that are in no loose file, one a line */
    struct staged_changes *staging;
};

static void holding_clear(struct holding *holding)
{
    free(holding->git_dir);
    free(holding->objects);
    free(holding->on_host);
    buf_clear(&holding->packed);
    if (holding->staging)
        staged_changes_free(holding->staging);
}

static bool has_room(const struct overlay *overlay, off_t bytes)
{
    const uint64_t *max = overlay->session->limits.max;

    return (!max[LIMIT_DISK] || overlay->usage.bytes + (uint64_t)bytes <= max[LIMIT_DISK] / 2) &&
           (!max[LIMIT_FILES] || overlay->usage.files < max[LIMIT_FILES] / 2);
}

/* A linked work tree has the objects of the repository two folders up. */
static bool find_objects(struct holding *holding, struct node *git_dir)
{
    const char *project = holding->overlay->session->project;
    AUTO_FREE char *own = lower_path(git_dir->origin);
    AUTO_FREE char *parent = path_dirname(own);
    AUTO_FREE char *common =
        strcmp(path_basename(parent), "worktrees") == 0 ? path_dirname(parent) : xstrdup(own);

    holding->git_dir = path_join(project, own);
    holding->objects = path_join(common, "objects");
    holding->on_host = path_join(project, holding->objects);
    return access(holding->on_host, F_OK) == 0;
}

/* It goes through the view, so that an object which is hidden stays so. */
static void hold_blob(struct holding *holding, const char *id, bool may_pack)
{
    AUTO_FREE char *path = xasprintf("%s/%.2s/%s", holding->objects, id, id + 2);
    AUTO_FREE char *on_host = xasprintf("%s/%.2s/%s", holding->on_host, id, id + 2);
    AUTO_REF struct node_ref file = {.overlay = holding->overlay};
    struct stat st;

    if (access(on_host, F_OK) < 0 && may_pack) {
        buf_add_line(&holding->packed, id);
    } else if (view_walk(file.overlay, path, &file.node, &st) == 0 && S_ISREG(st.st_mode) &&
               !file.node->in_upper && !file.node->copying && has_room(file.overlay, st.st_size) &&
               node_record(file.overlay, file.node) == 0) {
        copy_batch_add(file.overlay, file.node);
    }
}

static int publish(struct overlay *overlay, struct node *dir, const char *name, const char *scratch)
{
    const struct stat wanted = {
        .st_mode = S_IFREG | 0644, .st_uid = overlay->uid, .st_gid = overlay->gid};
    AUTO_CLOSE int from = open_regular(overlay->work_fd, scratch);
    AUTO_REF struct node_ref file = {.overlay = overlay};
    struct stat st;
    int r = from < 0 ? from : checked(fstat(from, &st));

    if (r == 0)
        r = has_room(overlay, st.st_size)
                ? view_create(overlay, dir, name, &wanted, NULL, &file.node)
                : -EDQUOT;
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

/* Appends the pack's checksum. Nothing is written to the host's repository. */
static bool make_pack(const struct holding *holding, struct buf *checksum)
{
    const struct overlay *overlay = holding->overlay;
    AUTO_FREE char *path = path_join(overlay->session->dir, "work/" SCRATCH_PACK);
    AUTO_CLOSE int fd =
        open_beneath(overlay->work_fd, SCRATCH_PACK, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    const struct git_cmd pack = {
        .dir = "/",
        .args = WORDS("--git-dir", holding->git_dir, "pack-objects", "-q", "--stdout"),
        .input = &holding->packed};
    const struct git_cmd index = {.dir = "/",
                                  .args =
                                      WORDS("--git-dir", holding->git_dir, "-c",
                                            "pack.writeReverseIndex=false", "index-pack", path)};

    return fd >= 0 && git_run(&pack, fd) == 0 && git_capture(&index, checksum) == 0;
}

/* The index comes last, since git does not see a pack without one. */
static void hold_packed(const struct holding *holding)
{
    struct overlay *overlay = holding->overlay;
    AUTO_FREE char *path = path_join(holding->objects, "pack");
    AUTO_REF struct node_ref dir = {.overlay = overlay};
    AUTO_BUF struct buf checksum = {0};
    struct stat st;

    if (view_walk(overlay, path, &dir.node, &st) == 0 && S_ISDIR(st.st_mode) &&
        make_pack(holding, &checksum)) {
        int length = (int)strcspn(checksum.data, "\n");
        AUTO_FREE char *pack = xasprintf(HELD_PACK_PREFIX "%.*s.pack", length, checksum.data);
        AUTO_FREE char *index = xasprintf(HELD_PACK_PREFIX "%.*s.idx", length, checksum.data);
        if (publish(overlay, dir.node, pack, SCRATCH_PACK) == 0)
            publish(overlay, dir.node, index, SCRATCH_INDEX);
    }
    unlinkat(overlay->work_fd, SCRATCH_PACK, 0);
    unlinkat(overlay->work_fd, SCRATCH_INDEX, 0);
}

struct index_search {
    const struct staged_changes *staging;
    struct strvec shown; /* the staged additions that the index has */
};

static void note_if_added(const struct index_entry *entry, void *context)
{
    struct index_search *search = context;
    const struct raw_change *added = staged_changes_find_added(search->staging, entry->path);

    if (added)
        vec_push(&search->shown, xstrdup(added->path));
}

/* The view's index lacks the secrets that the host has staged, and no copy may bring them in. */
static void list_shown(struct overlay *overlay, struct node *git_dir, struct index_search *search)
{
    const struct raw_change *any = search->staging->diff.changes.items[0];
    AUTO_REF struct node_ref index = {.overlay = overlay};
    struct stat st;
    int fd = view_lookup(overlay, git_dir, "index", &index.node, &st);

    if (fd == 0 && S_ISREG(st.st_mode) && (fd = view_file_fd(overlay, index.node)) >= 0)
        index_each(fd, strlen(any->id), note_if_added, search);
    strvec_sort(&search->shown);
}

void git_objects_hold_staged(struct daemon *daemon, struct node *git_dir)
{
    AUTO(holding_clear) struct holding holding = {.overlay = daemon->overlay};

    if (!find_objects(&holding, git_dir))
        return;
    holding.staging = staged_changes_new(holding.git_dir);
    staged_changes_update(holding.staging);
    if (holding.staging->diff.changes.count == 0)
        return;

    struct index_search search = {.staging = holding.staging};
    list_shown(daemon->overlay, git_dir, &search);
    VEC_EACH (const struct raw_change *, change, &holding.staging->diff.changes)
        hold_blob(&holding, change->id,
                  !change->is_added || strvec_has(&search.shown, change->path));
    vec_free_items(&search.shown);
    copy_batch_publish(daemon->overlay);
    if (holding.packed.length > 0)
        hold_packed(&holding);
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
    int fd = prepare_write(daemon, node, 0);
    return fd < 0 ? fd : 0;
}
