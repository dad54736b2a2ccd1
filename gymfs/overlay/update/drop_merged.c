/* The session's part in a merge: preparing for it, and then dropping what the project now has. */
#include "lib/file.h"
#include "lib/io_error.h"
#include "overlay/update/passes.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

int pass_copy_up_renamed(struct overlay *overlay, const struct update_step *step)
{
    const struct lower *lower = lower_find_path(overlay, step->path);
    struct node *node = lower ? lower->node : NULL;

    /*
     * An empty mask keeps the merged file out of the view until the merge is done. If the session
     * deletes its own file meanwhile, that is then a deletion of the merged one.
     */
    if (!node && overlay->observer && !(lower && lower->mask))
        return lower_replace_mask(overlay, lower_at(overlay, step->path), &(struct mask){0});
    if (!node || !node->id || S_ISDIR(node->type) || node->in_upper || node_path_unchanged(node))
        return 0;
    if (step->is_carried && carried_file_is_safe(overlay, node, step))
        return 0;
    int r = copy_batch_add(overlay, node);
    observe_node_change(overlay, node);
    return r == -ESTALE ? 0 : r;
}

static bool has_bytes(struct overlay *overlay, struct node *node, int fd)
{
    int own = fd < 0 ? fd : view_file_fd(overlay, node);

    return own >= 0 && same_contents(own, fd) == 1;
}

static bool has_target(struct overlay *overlay, struct node *node, const char *target)
{
    AUTO_FREE char *own = NULL;

    return target && view_read_link(overlay, node, &own) == 0 && strcmp(own, target) == 0;
}

/* Compares the bytes themselves, because the session's only copy is deleted next. */
static bool shows_lower(struct overlay *overlay, struct node *node, struct lower *lower,
                        const struct stat_data *merged)
{
    AUTO_FREE char *target = NULL;
    struct lower_status status;

    if (S_ISREG(node->type)) {
        AUTO_CLOSE int fd = lower_open(overlay, lower, &status);
        return fd >= 0 && stat_data_matches(merged, &status.st) && has_bytes(overlay, node, fd);
    }
    if (lower_stat(overlay, lower, &status) < 0 || !stat_data_matches(merged, &status.st))
        return false;
    return !S_ISLNK(node->type) ||
           (lower_read_link(overlay, lower, &target) == 0 && has_target(overlay, node, target));
}

bool node_shows_file(struct overlay *overlay, struct node *node, const char *file)
{
    AUTO_CLOSE int fd = open_regular(overlay->session->dir_fd, file);
    AUTO_BUF struct buf target = {0};

    if (S_ISREG(node->type))
        return has_bytes(overlay, node, fd);
    return fd >= 0 && read_all(fd, PATH_MAX, &target) == 0 &&
           has_target(overlay, node, target.data);
}

static bool has_mode(struct overlay *overlay, struct node *node, mode_t mode)
{
    struct stat st;

    return node_stat(overlay, node, &st) == 0 && st.st_mode == mode;
}

static bool shows_what_was_merged(struct overlay *overlay, struct node *node, struct lower *lower,
                                  const struct update_step *step)
{
    struct lower_status status;

    /* The session's copy is kept, so the bytes need not be compared. */
    if (step->is_unchanged && step->keep_as && step->version.mode == step->entry.mode)
        return lower_stat(overlay, lower, &status) == 0 &&
               stat_data_matches(&step->entry, &status.st);
    if (!step->version.file)
        return has_mode(overlay, node, step->entry.mode) &&
               shows_lower(overlay, node, lower, &step->entry);
    return has_mode(overlay, node, step->version.mode) &&
           lower_stat(overlay, lower, &status) == 0 &&
           node_shows_file(overlay, node, step->version.file);
}

static int drop_merged_file(struct overlay *overlay, struct dentry *dentry, struct lower *lower,
                            const char *keep_as)
{
    AUTO_REF struct node_ref file = {overlay, node_ref(dentry->node)};
    struct node *dir = dentry->dir;
    bool is_last_name = file.node->links == 1;
    int r = lower->node == file.node && is_last_name ? 0 : lower_clear_origin(overlay, lower);

    if (r < 0)
        return r;
    r = dentry_drop(overlay, dentry, lower, keep_as);
    if (r < 0)
        return r;
    /* The same node goes on as the project's file, so open descriptors and locks do too. */
    if (is_last_name)
        node_reattach(overlay, file.node, lower);
    else
        observe_name_change(overlay, dir, lower->name);
    observe_node_change(overlay, dir);
    return 0;
}

/* The path stays a change, with what was merged as its base. */
static int rebase(struct overlay *overlay, struct lower *lower, const struct update_step *step)
{
    const char *file = step->version.file;
    struct mask mask = {.was = step->entry};
    struct stat st = {0};

    /*
     * A version that the project never had must match no file there. Its inode number and ctime
     * are the old base's, as they tell whether the user worked on the file during the session.
     */
    if (file) {
        checked(fstatat(overlay->session->dir_fd, file, &st, AT_SYMLINK_NOFOLLOW));
        mask.was = (struct stat_data){step->version.mode, step->base.ino, (uint64_t)st.st_size,
                                      .ctime = step->base.ctime};
    }
    bool stays = lower->node && lower->node->id && node_path_unchanged(lower->node);
    int r = stays ? 0 : lower_clear_origin(overlay, lower);
    if (r < 0)
        return r;
    r = lower_replace_mask(overlay, lower, &mask);
    if (r < 0)
        return r;
    if (file)
        merge_base_keep_file(overlay, lower, file);
    else if (S_ISREG(step->entry.mode))
        read_log_note_merged(overlay, step->path, &step->entry, -1);
    return 0;
}

/* The session knows its own version, and may write it out again after the user has edited it. */
static void note_merged(struct overlay *overlay, struct node *file, const struct update_step *step)
{
    const char *kept = step->version.file;
    AUTO_CLOSE int kept_fd = kept ? open_regular(overlay->session->dir_fd, kept) : -1;
    int fd = kept ? kept_fd : view_file_fd(overlay, file);
    struct stat st;

    if (fd < 0 || (kept && node_stat(overlay, file, &st) < 0))
        return;
    struct stat_data version = kept ? stat_data_of(&st) : step->entry;
    read_log_note_merged(overlay, step->path, &version, fd);
}

int pass_drop_merged(struct overlay *overlay, const struct update_step *step)
{
    if (!step->entry.mode)
        return lower_unmask(overlay, lower_find_path(overlay, step->path));
    struct dentry *dentry = dentry_at(overlay, step->path);
    struct lower *lower =
        dentry ? lower_at(overlay, step->path) : lower_find_path(overlay, step->path);
    if (!dentry)
        return lower && lower->mask ? rebase(overlay, lower, step) : 0;

    int r = unmask_parents(overlay, step->path);
    if (r < 0)
        return r;
    if (S_ISDIR(dentry->node->type) && S_ISDIR(step->entry.mode)) {
        r = dir_set_origin(overlay, dentry->node, lower, true);
        return r == -ENOENT ? rebase(overlay, lower, step) : r;
    }
    unsigned mark = io_error_seq();
    /* A power cut during an earlier try may have kept the removal, and lost the record of it. */
    if (dentry->dir->origin != lower->parent ||
        !(node_has_lost_copy(dentry->node) ||
          shows_what_was_merged(overlay, dentry->node, lower, step)))
        return io_error_since(mark) ?: rebase(overlay, lower, step);
    if (S_ISREG(dentry->node->type) && dentry->node->in_upper)
        note_merged(overlay, dentry->node, step);
    return drop_merged_file(overlay, dentry, lower,
                            S_ISREG(dentry->node->type) ? step->keep_as : NULL);
}

static bool has_no_newer_work(struct overlay *overlay, struct node *node,
                              const struct update_step *step)
{
    if (node->type != (step->version.mode & S_IFMT))
        return false;
    if (S_ISDIR(node->type))
        return node->dentries.count == 0;
    if (!node->in_upper || S_ISFIFO(node->type))
        return true;
    return step->version.file && node_shows_file(overlay, node, step->version.file);
}

int pass_take_project_dentry(struct overlay *overlay, const struct update_step *step)
{
    struct dentry *dentry = dentry_at(overlay, step->path);

    return dentry && has_no_newer_work(overlay, dentry->node, step) ? dentry_revert(overlay, dentry)
                                                                    : 0;
}

int pass_take_project_mask(struct overlay *overlay, const struct update_step *step)
{
    struct lower *lower = lower_at(overlay, step->path);
    struct dentry *dentry = dentry_at(overlay, step->path);

    /* The pin may just have got these names, which the kernel remembers as missing. */
    for (const struct lower *at = lower; overlay->pin && !dentry && at->parent; at = at->parent) {
        if (at == lower || !at->node)
            observe_name_change(overlay, at->parent->node, at->name);
    }
    if (dentry && (!S_ISDIR(dentry->node->type) || lower_dir_fd(overlay, lower) < 0))
        return 0;
    int r = unmask_parents(overlay, step->path);
    /* The session has a file above it, and has not dropped that file. */
    if (r < 0)
        return r == -ENOTDIR ? 0 : r;
    return dentry ? dir_set_origin(overlay, dentry->node, lower, false)
                  : lower_unmask(overlay, lower);
}
