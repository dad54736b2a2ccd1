#include "overlay/copy_up.h"

#include "lib/alloc.h"
#include "lib/durable.h"
#include "lib/file.h"
#include "overlay/merge_base.h"
#include "overlay/read_log.h"
#include "overlay/view.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

/* Only a regular file is ever opened: opening a FIFO or a device would have effects. */
static int open_original(struct overlay *overlay, struct copy_up *copy, char **target)
{
    struct node *node = copy->node;
    struct lower_status seen;

    if (S_ISREG(node->type)) {
        int fd = view_file_fd(overlay, node);
        copy->from = fd < 0 ? fd : checked(fcntl(fd, F_DUPFD_CLOEXEC, 0));
        return copy->from < 0 ? copy->from : checked(fstat(copy->from, &copy->original));
    }
    int r = node->origin ? node_stat_origin(overlay, node, &seen) : -ESTALE;
    if (r < 0)
        return r;
    copy->original = seen.st;
    return S_ISLNK(node->type) ? view_read_link(overlay, node, target) : 0;
}

int copy_up_begin(struct overlay *overlay, struct node *node, off_t most, struct copy_up *copy)
{
    AUTO_FREE char *target = NULL;

    *copy = (struct copy_up){.node = node, .from = -1, .to = -1};
    snprintf(copy->staged, sizeof copy->staged, "%" PRIu64, ++overlay->last_id);
    int r = node_is_stale(node) ? -ESTALE : open_original(overlay, copy, &target);
    if (r == 0)
        r = copy->to = upper_make(overlay->work_fd, copy->staged, &copy->original, target);
    if (r < 0) {
        close_fd(&copy->from);
        return r;
    }
    node_ref(node);
    copy->length = MIN(copy->original.st_size, most);
    if (copy->length > 0 && copy->from >= 0)
        read_log_note(overlay, node, copy->from);
    overlay->usage.bytes += (uint64_t)copy->length;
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

/* Gives the copy what the view shows, and `attrs` what the copy cannot carry. */
static int dress(struct overlay *overlay, const struct copy_up *copy, struct attrs *attrs)
{
    struct stat shown;
    int r = node_stat(overlay, copy->node, &shown);

    if (r < 0 || node_is_stale(copy->node))
        return r < 0 ? r : -ESTALE;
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
 * The base must be what was copied. Away from home the mask stays as it is, because it also
 * speaks for whatever has taken the old name; a host edit then shows as a conflict.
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
    if (!copy->forgoes_base)
        merge_base_keep(overlay, node->origin);
    return 0;
}

/* The record comes first, and needs no intent: it is as true of a borrowed file as of the copy. */
static int publish(struct overlay *overlay, const struct copy_up *copy, const struct attrs *attrs)
{
    const struct dentry *entry = copy->node->names;
    int r = copy_up_dir(overlay, entry->dir);

    if (r == 0)
        r = record_copy(overlay, copy, attrs);
    int dir_fd = r < 0 ? r : upper_fd(overlay, entry->dir);
    return dir_fd < 0 ? dir_fd
                      : checked(renameat(overlay->work_fd, copy->staged, dir_fd, entry->name));
}

static void note_published(struct overlay *overlay, struct node *node)
{
    AUTO_TXN struct txn txn = {.overlay = overlay};
    struct attrs attrs = node_attrs(node);

    attrs.overrides |= COPIED_UP;
    txn_update(&txn, node, node->origin, &attrs);
    txn_queue(&txn);
}

static int take_over(struct overlay *overlay, struct copy_up *copy)
{
    struct node *node = copy->node;
    struct attrs attrs = node_attrs(node);
    int r = node->unlinked ? 0 : node_record(overlay, node);

    if (r == 0)
        r = dress(overlay, copy, &attrs);
    if (r == 0)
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

    overlay->usage.bytes -= (uint64_t)copy->length;
    overlay->usage.files--;
    if (r == 0 && !copy->node->in_upper)
        r = take_over(overlay, copy);
    bool was_published = r == 0 && copy->to < 0 && !copy->node->unlinked;
    if (!was_published)
        unlinkat(overlay->work_fd, copy->staged, 0);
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
    copy->forgoes_base = true;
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
    copy->to = open_beneath(overlay->work_fd, copy->staged, flags, 0);
    copy->result = MIN(copy->to, 0);
}

static bool has_bytes(const struct copy_up *copy)
{
    return copy->result == 0 && S_ISREG(copy->node->type) && copy->length > 0;
}

/* With all of them on their way before the first wait, the file system commits only once. */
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

int copy_batch_publish(struct overlay *overlay)
{
    struct copy_up_vec *copies = &overlay->copy_batch;
    int synced = copies->count > MAX_SINGLE_SYNCS ? checked(syncfs(overlay->work_fd))
                                                  : sync_each(overlay, copies);
    int r = 0;

    VEC_EACH (struct copy_up *, copy, copies) {
        copy->result = synced < 0 ? synced : copy->result;
        reopen(overlay, copy);
        int result = copy_up_finish(overlay, copy);
        r = result < 0 && (r == 0 || r == -ESTALE) ? result : r;
    }
    vec_free_items(copies);
    return r;
}
