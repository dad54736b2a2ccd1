#include "overlay/copy_up.h"

#include "lib/file.h"
#include "overlay/merge_base.h"
#include "overlay/read_log.h"
#include "overlay/record_node.h"
#include "overlay/stat.h"
#include "overlay/upper.h"
#include "overlay/view.h"
#include "overlay/xattrs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

/* Only a regular file is ever opened: opening a FIFO or a device would have effects. */
static int open_original(struct layer *layer, struct copy_up *copy, char **target)
{
    struct node *node = copy->node;
    struct sighting seen;

    if (S_ISREG(node->type)) {
        int fd = view_file_fd(layer, node);
        copy->from = fd < 0 ? fd : checked(fcntl(fd, F_DUPFD_CLOEXEC, 0));
        return copy->from < 0 ? copy->from : checked(fstat(copy->from, &copy->original));
    }
    int r = node->origin ? node_look_at_origin(layer, node, &seen) : -ESTALE;
    if (r < 0)
        return r;
    copy->original = seen.st;
    return S_ISLNK(node->type) ? view_read_link(layer, node, target) : 0;
}

int copy_up_begin(struct layer *layer, struct node *node, off_t most, struct copy_up *copy)
{
    AUTO_FREE char *target = NULL;

    *copy = (struct copy_up){.node = node, .from = -1, .to = -1};
    snprintf(copy->staged, sizeof copy->staged, "%" PRIu64, ++layer->last_id);
    int r = node_is_detached(node) ? -ESTALE : open_original(layer, copy, &target);
    if (r == 0)
        r = copy->to = upper_make(layer->work_fd, copy->staged, &copy->original, target);
    if (r < 0) {
        close_fd(&copy->from);
        return r;
    }
    node_ref(node);
    copy->length = MIN(copy->original.st_size, most);
    if (copy->length > 0 && copy->from >= 0)
        reads_note(layer, node, copy->from);
    layer->usage.bytes += (uint64_t)copy->length;
    layer->usage.files++;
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
static int dress(struct layer *layer, const struct copy_up *copy, struct attrs *attrs)
{
    struct stat shown;
    int r = node_stat(layer, copy->node, &shown);

    if (r < 0 || node_is_detached(copy->node))
        return r < 0 ? r : -ESTALE;
    if (!S_ISLNK(shown.st_mode) && chmod(fd_path(copy->to).text, upper_mode(shown.st_mode)) < 0)
        return negative_errno();
    upper_fit(layer, &shown, attrs);
    attrs->own |= OWN_INO;
    attrs->ino = shown.st_nlink > 1 ? fresh_ino(copy->node->id) : shown.st_ino;
    struct timespec times[] = {shown.st_atim, shown.st_mtim};
    if (copy->length < copy->original.st_size) /* to publish this one is to truncate the file */
        times[1].tv_nsec = UTIME_NOW;
    return checked(utimensat(copy->to, "", times, AT_EMPTY_PATH));
}

/*
 * The base must be what was copied. Away from home the cover stays as it is, because it also
 * speaks for whatever has taken the old name; a host edit then shows as a conflict.
 */
static int record_copy(struct layer *layer, const struct copy_up *copy, const struct attrs *attrs)
{
    AUTO_TXN struct txn txn = {.layer = layer};
    struct node *node = copy->node;
    struct cover old = source_cover(node->origin);
    bool rebases = node_is_at_home(node) && !identity_matches(&old.was, &copy->original);

    if (rebases)
        txn_cover(&txn, node->origin, &(struct cover){.was = identity_of(&copy->original)});
    txn_update(&txn, node, node->origin, attrs);
    int r = txn_commit(&txn);
    if (r < 0)
        return r;
    if (rebases)
        merge_base_drop(layer, node->origin, &old);
    if (!copy->forgoes_base)
        merge_base_keep(layer, node->origin);
    return 0;
}

/* The record comes first, and needs no intent: it is as true of a borrowed file as of the copy. */
static int publish(struct layer *layer, const struct copy_up *copy, const struct attrs *attrs)
{
    const struct entry *entry = copy->node->names;
    int r = dir_materialize(layer, entry->dir);

    if (r == 0)
        r = record_copy(layer, copy, attrs);
    int dir_fd = r < 0 ? r : upper_fd(layer, entry->dir);
    return dir_fd < 0 ? dir_fd
                      : checked(renameat(layer->work_fd, copy->staged, dir_fd, entry->name));
}

static void note_published(struct layer *layer, struct node *node)
{
    AUTO_TXN struct txn txn = {.layer = layer};
    struct attrs attrs = node_attrs(node);

    attrs.own |= WAS_COPIED;
    txn_update(&txn, node, node->origin, &attrs);
    txn_queue(&txn);
}

static int take_over(struct layer *layer, struct copy_up *copy)
{
    struct node *node = copy->node;
    struct attrs attrs = node_attrs(node);
    int r = node->gone ? 0 : node_claim(layer, node);

    if (r == 0)
        r = dress(layer, copy, &attrs);
    if (r == 0)
        r = node->gone ? node_store(layer, node, &attrs) : publish(layer, copy, &attrs);
    if (r < 0)
        return r;
    fd_cache_put(&layer->node_fds, &node->fd, take_fd(&copy->to));
    if (node->gone)
        fd_cache_pin(&layer->node_fds, node->fd);
    else
        note_published(layer, node);
    node_set_in_upper(layer, node, true);
    node_set_size(layer, node, (uint64_t)copy->length);
    return 0;
}

int copy_up_finish(struct layer *layer, struct copy_up *copy)
{
    int r = copy->result;

    layer->usage.bytes -= (uint64_t)copy->length;
    layer->usage.files--;
    if (r == 0 && !copy->node->in_upper)
        r = take_over(layer, copy);
    bool was_published = r == 0 && copy->to < 0 && !copy->node->gone;
    if (!was_published)
        unlinkat(layer->work_fd, copy->staged, 0);
    close_fd(&copy->from);
    close_fd(&copy->to);
    node_unref(layer, copy->node, 1);
    return r;
}

int copy_up_now(struct layer *layer, struct node *node)
{
    struct copy_up copy;
    int r = copy_up_begin(layer, node, INT64_MAX, &copy);

    if (r < 0)
        return r;
    copy.durable = true;
    copy_up_run(&copy);
    return copy_up_finish(layer, &copy);
}
