#include "overlay/copy_up.h"

#include "lib/alloc.h"
#include "lib/durable.h"
#include "lib/file.h"
#include "overlay/overlay_internal.h"
#include "overlay/pin/pin.h"
#include "overlay/usage.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

/* Only a regular file is ever opened: opening a FIFO or a device would have effects. */
static int open_original(struct overlay *overlay, struct copy_up *copy, char **target)
{
    struct node *node = copy->node;
    struct lower_status status;

    if (node_is_stale(node))
        return -ESTALE;
    if (S_ISREG(node->type)) {
        /* A pinned file is read from a copy, whose own status means nothing. */
        bool is_pinned = node->origin && pin_holds(overlay, node->origin);
        int fd = is_pinned ? view_stat_for_reading(overlay, node, &copy->original) : 0;
        fd = fd ?: view_file_fd(overlay, node);
        if (fd < 0)
            return fd;
        copy->from = checked(fcntl(fd, F_DUPFD_CLOEXEC, 0));
        if (copy->from < 0)
            return copy->from;
        return is_pinned ? 0 : checked(fstat(copy->from, &copy->original));
    }
    int r = node->origin ? node_stat_origin(overlay, node, &status) : -ESTALE;
    if (r < 0)
        return r;
    copy->original = status.st;
    return S_ISLNK(node->type) ? view_read_link(overlay, node, target) : 0;
}

int copy_up_begin(struct overlay *overlay, struct node *node, off_t max_length,
                  struct copy_up *copy)
{
    AUTO_FREE char *target = NULL;

    *copy = (struct copy_up){.node = node, .from = -1, .to = -1};
    snprintf(copy->temp_name, sizeof copy->temp_name, "%" PRIu64, ++overlay->last_id);
    int r = open_original(overlay, copy, &target);
    if (r == 0)
        r = copy->to = upper_make(overlay->work_fd, copy->temp_name, &copy->original, target);
    if (r < 0) {
        close_fd(&copy->from);
        return r;
    }
    node_ref(node);
    copy->length = MIN(copy->original.st_size, max_length);
    if (copy->length > 0 && copy->from >= 0)
        read_log_note(overlay, node, copy->from);
    usage_charge(overlay, node, copy->length);
    overlay->usage.files++;
    return 0;
}

void copy_up_run(struct copy_up *copy)
{
    if (copy->from < 0)
        return;
    copy->result = copy_xattrs(copy->from, copy->to);
    if (copy->result == 0)
        copy->result = copy_contents(copy->from, copy->to, copy->length);
    /* Otherwise a power cut could keep the rename and lose the bytes that nobody had touched. */
    if (copy->result == 0 && copy->durable)
        copy->result = checked(fdatasync(copy->to));
}

/* Gives the copy the attributes that the view shows, and `attrs` those that it cannot carry. */
static int copy_metadata(struct overlay *overlay, const struct copy_up *copy, struct attrs *attrs)
{
    struct stat shown;
    int r = node_stat(overlay, copy->node, &shown);

    if (r < 0)
        return r;
    if (node_is_stale(copy->node))
        return -ESTALE;
    if (!S_ISLNK(shown.st_mode) && chmod(fd_path(copy->to).text, upper_mode(shown.st_mode)) < 0)
        return negative_errno();
    upper_attr_overrides(overlay, &shown, attrs);
    attrs->overrides |= OVERRIDE_INO;
    attrs->ino = shown.st_nlink > 1 ? fresh_ino(copy->node->id) : shown.st_ino;
    struct timespec times[] = {shown.st_atim, shown.st_mtim};
    if (copy->length < copy->original.st_size) /* to publish this one is to truncate the file */
        times[1].tv_nsec = UTIME_NOW;
    return checked(utimensat(copy->to, "", times, AT_EMPTY_PATH));
}

/*
 * The merge base must be what was copied, so the mask is renewed. A renamed file's mask stays as it
 * is, because it also serves whatever has taken the old name; an edit by the user then shows as a
 * conflict.
 */
static int record_copy(struct overlay *overlay, const struct copy_up *copy,
                       const struct attrs *attrs)
{
    AUTO_TXN struct txn txn = {.overlay = overlay};
    struct node *node = copy->node;
    struct mask old = lower_mask(node->origin);
    bool rebases = node_name_unchanged(node) && !stat_data_matches(&old.was, &copy->original);

    if (rebases)
        txn_mask(&txn, node->origin, &(struct mask){.was = stat_data_of(&copy->original)});
    txn_update(&txn, node, node->origin, attrs);
    int r = txn_commit(&txn);
    if (r < 0)
        return r;
    if (rebases)
        merge_base_drop(overlay, node->origin, &old);
    if (!copy->skips_base)
        merge_base_keep(overlay, node->origin);
    return 0;
}

/* The record comes first, and needs no intent: it is as true of a metacopy as of the copy. */
static int publish(struct overlay *overlay, const struct copy_up *copy, const struct attrs *attrs)
{
    const struct dentry *dentry = copy->node->names;
    int r = copy_up_dir(overlay, dentry->dir);

    if (r < 0)
        return r;
    r = record_copy(overlay, copy, attrs);
    if (r < 0)
        return r;
    int dir_fd = upper_fd(overlay, dentry->dir);
    if (dir_fd < 0)
        return dir_fd;
    return checked(renameat(overlay->work_fd, copy->temp_name, dir_fd, dentry->name));
}

static void note_published(struct overlay *overlay, struct node *node)
{
    AUTO_TXN struct txn txn = {.overlay = overlay};
    struct attrs attrs = node_attrs(node);

    attrs.overrides |= COPIED_UP;
    txn_update(&txn, node, node->origin, &attrs);
    txn_queue(&txn);
}

static int commit_copy(struct overlay *overlay, struct copy_up *copy)
{
    struct node *node = copy->node;
    struct attrs attrs = node_attrs(node);
    int r = node->unlinked ? 0 : node_record(overlay, node);

    if (r < 0)
        return r;
    r = copy_metadata(overlay, copy, &attrs);
    if (r < 0)
        return r;
    r = node->unlinked ? node_store(overlay, node, &attrs) : publish(overlay, copy, &attrs);
    if (r < 0)
        return r;
    fd_cache_put(&overlay->node_fds, &node->fd, take_fd(&copy->to));
    if (node->unlinked)
        fd_cache_pin(&overlay->node_fds, node->fd);
    else
        note_published(overlay, node);
    node_set_in_upper(overlay, node, true);
    node_set_size(overlay, node, (uint64_t)copy->length);
    return 0;
}

int copy_up_finish(struct overlay *overlay, struct copy_up *copy)
{
    int r = copy->result;

    usage_charge(overlay, copy->node, -copy->length);
    overlay->usage.files--;
    if (r == 0 && !copy->node->in_upper)
        r = commit_copy(overlay, copy);
    bool was_published = r == 0 && copy->to < 0 && !copy->node->unlinked;
    if (!was_published)
        unlinkat(overlay->work_fd, copy->temp_name, 0);
    close_fd(&copy->from);
    close_fd(&copy->to);
    node_unref(overlay, copy->node, 1);
    return r;
}

int copy_up_now(struct overlay *overlay, struct node *node)
{
    struct copy_up copy;
    int r = copy_up_begin(overlay, node, INT64_MAX, &copy);

    if (r < 0)
        return r;
    copy.durable = true;
    copy_up_run(&copy);
    return copy_up_finish(overlay, &copy);
}

int copy_batch_add(struct overlay *overlay, struct node *node)
{
    AUTO_FREE struct copy_up *copy = xzalloc(sizeof *copy);
    int r = copy_up_begin(overlay, node, INT64_MAX, copy);

    if (r < 0)
        return r;
    copy->skips_base = true;
    copy_up_run(copy);
    if (copy->result < 0)
        return copy_up_finish(overlay, copy);
    /* There may be more copies than a process has descriptors. */
    close_fd(&copy->from);
    close_fd(&copy->to);
    vec_push(&overlay->copy_batch, TAKE_PTR(copy));
    return 0;
}

static void reopen(const struct overlay *overlay, struct copy_up *copy)
{
    int flags = S_ISREG(copy->node->type) ? O_RDWR : O_PATH | O_NOFOLLOW;

    if (copy->to >= 0 || copy->result < 0)
        return;
    copy->to = open_beneath(overlay->work_fd, copy->temp_name, flags, 0);
    copy->result = MIN(copy->to, 0);
}

static bool has_bytes(const struct copy_up *copy)
{
    return copy->result == 0 && S_ISREG(copy->node->type) && copy->length > 0;
}

/* With all writes started before the first wait, the file system commits only once. */
static int sync_each(const struct overlay *overlay, const struct copy_up_vec *copies)
{
    VEC_EACH (struct copy_up *, copy, copies) {
        reopen(overlay, copy);
        if (has_bytes(copy))
            sync_file_range(copy->to, 0, 0, SYNC_FILE_RANGE_WRITE);
    }
    VEC_EACH (const struct copy_up *, copy, copies) {
        if (has_bytes(copy) && fdatasync(copy->to) < 0)
            return negative_errno();
    }
    return 0;
}

/*
 * No copy is published before it is synced, or a power cut could leave an empty file in place of
 * the project's.
 */
int copy_batch_publish(struct overlay *overlay)
{
    struct copy_up_vec *copies = &overlay->copy_batch;
    int synced = copies->count > MAX_SINGLE_SYNCS ? checked(syncfs(overlay->work_fd))
                                                  : sync_each(overlay, copies);
    int r = 0;

    VEC_EACH (struct copy_up *, copy, copies) {
        if (synced < 0)
            copy->result = synced;
        reopen(overlay, copy);
        int result = copy_up_finish(overlay, copy);
        if (result < 0 && (r == 0 || r == -ESTALE))
            r = result;
    }
    vec_free_items(copies);
    return r;
}
