/* chmod, chown and utimens. On a file of the project they are a record in the journal, no more. */
#include "lib/file.h"
#include "overlay/copy_up.h"
#include "overlay/view.h"

#include <fcntl.h>

static bool sets_owner(const struct attr_change *change)
{
    return change->uid != (uid_t)-1 || change->gid != (gid_t)-1;
}

static bool sets_times(const struct attr_change *change)
{
    return change->times[0].tv_nsec != UTIME_OMIT || change->times[1].tv_nsec != UTIME_OMIT;
}

static struct stat changed_status(struct stat st, const struct attr_change *change)
{
    if (change->sets_mode)
        st.st_mode = (st.st_mode & S_IFMT) | (change->mode & ALLPERMS);
    if (change->uid != (uid_t)-1)
        st.st_uid = change->uid;
    if (change->gid != (gid_t)-1)
        st.st_gid = change->gid;
    return st;
}

static int change_written(struct overlay *overlay, struct node *node, const struct stat *wanted,
                          const struct attr_change *change)
{
    struct attrs attrs = node_attrs(node);
    int fd = upper_fd(overlay, node);
    int r = fd < 0 ? fd : 0;

    upper_attr_overrides(overlay, wanted, &attrs);
    if (r == 0 && (change->sets_mode || sets_owner(change)) &&
        attrs.overrides & (OVERRIDE_MODE | OVERRIDE_OWNER))
        r = node_store(overlay, node, &attrs);
    if (r == 0 && change->sets_mode && !S_ISLNK(node->type)) {
        mode_t mode = upper_mode(wanted->st_mode);
        r = checked(S_ISREG(node->type) ? fchmod(fd, mode) : chmod(fd_path(fd).text, mode));
    }
    if (r == 0 && !sets_times(change) && !change->sets_mode) /* only to move the change time */
        r = checked(fchownat(fd, "", (uid_t)-1, (gid_t)-1, AT_EMPTY_PATH));
    if (r == 0 && sets_times(change))
        r = checked(utimensat(fd, "", change->times, AT_EMPTY_PATH));
    return r;
}

static void set_time(struct timespec *time, struct timespec wanted, struct timespec now)
{
    if (wanted.tv_nsec != UTIME_OMIT)
        *time = wanted.tv_nsec == UTIME_NOW ? now : wanted;
}

static void change_attrs(struct attrs *attrs, const struct stat *wanted,
                         const struct attr_change *change, struct timespec now)
{
    if (change->sets_mode) {
        attrs->overrides |= OVERRIDE_MODE;
        attrs->mode = wanted->st_mode & ALLPERMS;
    }
    if (sets_owner(change)) {
        attrs->overrides |= OVERRIDE_OWNER;
        attrs->uid = wanted->st_uid;
        attrs->gid = wanted->st_gid;
    }
    set_time(&attrs->atime, change->times[0], now);
    set_time(&attrs->mtime, change->times[1], now);
    attrs->ctime = now;
    attrs->overrides &= ~(uint32_t)TIMES_DIRTY;
}

static int change_borrowed(struct overlay *overlay, struct node *node, const struct stat *wanted,
                           const struct attr_change *change)
{
    AUTO_TXN struct txn txn = {.overlay = overlay};
    struct attrs attrs = node_attrs(node);
    int r = node->unlinked ? 0 : node_record(overlay, node);

    if (r == 0)
        r = node_freeze_times(overlay, node, &attrs);
    /* The mask remembers a directory's old mode, for the merge. */
    if (r == 0 && change->sets_mode && !node->unlinked)
        r = txn_mask_origin(&txn, node);
    if (r < 0)
        return r;
    txn_queue(&txn);
    change_attrs(&attrs, wanted, change, file_clock(overlay));
    if (!S_ISDIR(node->type) && wanted->st_nlink > 1) {
        attrs.overrides |= OVERRIDE_INO;
        attrs.ino = fresh_ino(node->id);
    }
    return node_store(overlay, node, &attrs);
}

int view_set_attrs(struct overlay *overlay, struct node *node, const struct attr_change *change)
{
    struct stat st;
    int r = node_stat(overlay, node, &st);

    if (r < 0 || node_is_stale(node))
        return r < 0 ? r : -ESTALE;
    st = changed_status(st, change);
    return node_is_written(node) ? change_written(overlay, node, &st, change)
                                 : change_borrowed(overlay, node, &st, change);
}
