/* chmod, chown and utimens. On a file of the project they are a record in the journal, no more. */
#include "lib/file.h"
#include "overlay/ops.h"
#include "overlay/record_node.h"
#include "overlay/stat.h"
#include "overlay/upper.h"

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

static int change_written(struct layer *layer, struct node *node, const struct stat *wanted,
                          const struct attr_change *change)
{
    struct attrs attrs = node_attrs(node);
    int fd = upper_fd(layer, node);
    int r = fd < 0 ? fd : 0;

    upper_fit(layer, wanted, &attrs);
    if (r == 0 && (change->sets_mode || sets_owner(change)) && attrs.own & (OWN_MODE | OWN_OWNER))
        r = node_store(layer, node, &attrs);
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
        attrs->own |= OWN_MODE;
        attrs->mode = wanted->st_mode & ALLPERMS;
    }
    if (sets_owner(change)) {
        attrs->own |= OWN_OWNER;
        attrs->uid = wanted->st_uid;
        attrs->gid = wanted->st_gid;
    }
    set_time(&attrs->atime, change->times[0], now);
    set_time(&attrs->mtime, change->times[1], now);
    attrs->ctime = now;
    attrs->own &= ~(uint32_t)TIMES_IN_FLUX;
}

static int change_borrowed(struct layer *layer, struct node *node, const struct stat *wanted,
                           const struct attr_change *change)
{
    AUTO_TXN struct txn txn = {.layer = layer};
    struct attrs attrs = node_attrs(node);
    int r = node->gone ? 0 : node_claim(layer, node);

    if (r == 0)
        r = node_own_times(layer, node, &attrs);
    /* The cover remembers a directory's old mode, for the merge. */
    if (r == 0 && change->sets_mode && !node->gone)
        r = txn_cover_origin(&txn, node);
    if (r < 0)
        return r;
    txn_queue(&txn);
    change_attrs(&attrs, wanted, change, file_clock(layer));
    if (!S_ISDIR(node->type) && wanted->st_nlink > 1) {
        attrs.own |= OWN_INO;
        attrs.ino = fresh_ino(node->id);
    }
    return node_store(layer, node, &attrs);
}

int view_set_attrs(struct layer *layer, struct node *node, const struct attr_change *change)
{
    struct stat st;
    int r = node_stat(layer, node, &st);

    if (r < 0 || node_is_detached(node))
        return r < 0 ? r : -ESTALE;
    st = changed_status(st, change);
    return node_is_written(node) ? change_written(layer, node, &st, change)
                                 : change_borrowed(layer, node, &st, change);
}
