/* chmod, chown and utimens. On a project file they only add a record to the journal. */
#include "lib/file.h"
#include "overlay/overlay_internal.h"

#include <fcntl.h>

static bool sets_owner(const struct attr_change *change)
{
    return change->uid != (uid_t)-1 || change->gid != (gid_t)-1;
}

static int change_written(struct overlay *overlay, struct node *node, const struct stat *wanted,
                          const struct attr_change *change)
{
    int fd = upper_fd(overlay, node);

    if (fd < 0)
        return fd;
    history_before_touch(overlay, node);
    struct attrs attrs = node_attrs(node);
    upper_attr_overrides(overlay, wanted, &attrs);
    if ((change->sets_mode || sets_owner(change)) &&
        attrs.overrides & (OVERRIDE_MODE | OVERRIDE_OWNER)) {
        int r = node_store(overlay, node, &attrs);
        if (r < 0)
            return r;
    }
    if (change->sets_mode && !S_ISLNK(node->type)) {
        mode_t mode = upper_mode(wanted->st_mode);
        if ((S_ISREG(node->type) ? fchmod(fd, mode) : chmod(fd_path(fd).text, mode)) < 0)
            return negative_errno();
    }
    if (change->times[0].tv_nsec != UTIME_OMIT || change->times[1].tv_nsec != UTIME_OMIT)
        return checked(utimensat(fd, "", change->times, AT_EMPTY_PATH));
    /* This chown only moves the ctime, which a chmod has done already. */
    return change->sets_mode ? 0 : checked(fchownat(fd, "", (uid_t)-1, (gid_t)-1, AT_EMPTY_PATH));
}

static void set_time(struct timespec *time, struct timespec wanted, struct timespec now)
{
    if (wanted.tv_nsec != UTIME_OMIT)
        *time = wanted.tv_nsec == UTIME_NOW ? now : wanted;
}

static int change_in_journal(struct overlay *overlay, struct node *node, const struct stat *wanted,
                             const struct attr_change *change)
{
    AUTO_TXN struct txn txn = {.overlay = overlay};
    struct attrs attrs = node_attrs(node);
    int r = node->unlinked ? 0 : node_record(overlay, node);

    if (r < 0)
        return r;
    r = node_freeze_times(overlay, node, &attrs);
    if (r < 0)
        return r;
    /* The mask remembers a directory's old mode, for the merge. */
    r = change->sets_mode && !node->unlinked ? txn_mask_origin(&txn, node) : 0;
    if (r < 0)
        return r;
    txn_queue(&txn);
    if (change->sets_mode) {
        attrs.overrides |= OVERRIDE_MODE;
        attrs.mode = wanted->st_mode & ALLPERMS;
    }
    if (sets_owner(change)) {
        attrs.overrides |= OVERRIDE_OWNER;
        attrs.uid = wanted->st_uid;
        attrs.gid = wanted->st_gid;
    }
    attrs.ctime = file_clock(overlay);
    set_time(&attrs.atime, change->times[0], attrs.ctime);
    set_time(&attrs.mtime, change->times[1], attrs.ctime);
    attrs.overrides &= ~(uint32_t)TIMES_DIRTY;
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

    if (r < 0)
        return r;
    if (node_is_stale(node))
        return -ESTALE;
    if (change->sets_mode)
        st.st_mode = (st.st_mode & S_IFMT) | (change->mode & ALLPERMS);
    if (change->uid != (uid_t)-1)
        st.st_uid = change->uid;
    if (change->gid != (gid_t)-1)
        st.st_gid = change->gid;
    return node_is_written(node) ? change_written(overlay, node, &st, change)
                                 : change_in_journal(overlay, node, &st, change);
}
