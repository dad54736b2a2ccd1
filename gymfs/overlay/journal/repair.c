/*
 * Repairs a session: upper/ against the journal at each load, and the journal itself on request.
 *
 * After a kill the journal and upper/ agree. After a power cut either may be ahead, and a person
 * may have moved files by hand. Each repair is queued as a change, and noted in `overlay->repairs`.
 */
#include "lib/alloc.h"
#include "lib/dir.h"
#include "lib/log.h"
#include "lib/quote.h"
#include "overlay/overlay_internal.h"
#include "session/session_dir.h"

#include <fcntl.h>

struct upper_scan {
    struct overlay *overlay;
    uint64_t last_known_id;
    struct node_vec dirs; /* found so far, parents first */
    struct table linked;  /* id map of the files with several names, by their number in upper/ */
};

static void scan_clear(struct upper_scan *scan)
{
    vec_clear(&scan->dirs);
    id_map_clear(&scan->linked);
}

static void note_repair(struct overlay *overlay, const struct node *dir, const char *name,
                        const char *finding)
{
    AUTO_FREE char *path = node_path(dir, name);
    AUTO_FREE char *shown = quote_name(path);

    vec_push(&overlay->repairs, xasprintf("%s %s", shown, finding));
}

/* The project's directory of that name goes on showing through, unless the session removed it. */
static struct lower *likely_origin(struct overlay *overlay, struct node *dir, const char *name)
{
    if (!dir->origin)
        return NULL;
    struct lower *lower = lower_get(dir->origin, name);
    if (!lower->mask && !lower->node && lower_dir_fd(overlay, lower) >= 0)
        return lower;
    lower_prune(overlay, lower);
    return NULL;
}

/* What was renamed to a name that is now dropped must not count as deleted from its old one. */
static void unmask_origins(struct txn *txn, struct dentry *top)
{
    AUTO_VEC struct dentry_vec dentries = {0};

    vec_push(&dentries, top);
    dentry_collect(top->node, &dentries);
    VEC_EACH (const struct dentry *, dentry, &dentries) {
        const struct node *node = dentry->node;
        if (node->links == 1 && node->origin && node->origin->mask)
            txn_mask(txn, node->origin, NULL);
    }
}

static uint64_t new_node_for(struct txn *txn, struct lower *origin, const struct stat *st)
{
    struct attrs attrs = {.atime = st->st_atim, .mtime = st->st_mtim, .ctime = st->st_ctim};

    if (S_ISDIR(st->st_mode) && !origin) {
        attrs.overrides = OVERRIDE_MODE | OVERRIDE_OWNER | OVERRIDE_TIMES;
        upper_attr_overrides(txn->overlay, st, &attrs);
    }
    return txn_new_node(txn, st->st_mode & S_IFMT, origin, &attrs);
}

/* Adds a file in upper/ that the journal lacks. `other_link` is its node, if it has one already. */
static void add_unknown(struct upper_scan *scan, struct node *dir, const char *name,
                        const struct stat *st, const struct node *other_link)
{
    struct overlay *overlay = scan->overlay;
    AUTO_TXN struct txn txn = {.overlay = overlay};
    struct dentry *former = dentry_find(dir, name);
    struct lower *origin = S_ISDIR(st->st_mode) ? likely_origin(overlay, dir, name) : NULL;
    bool is_in_added_dir = dir->id > scan->last_known_id && !dir->origin;

    if (former || !(origin || is_in_added_dir))
        note_repair(overlay, dir, name, "is in upper/ but not in the journal; it counts as added");
    if (former)
        unmask_origins(&txn, former);
    txn_name(&txn, dir, name, other_link ? other_link->id : new_node_for(&txn, origin, st));
    txn_queue(&txn);
}

/*
 * The directory's times were last stored before its last change, which was no later than `latest`.
 */
static void estimate_times(struct overlay *overlay, struct node *dir, struct timespec latest)
{
    if (!dir->attrs || !(dir->attrs->overrides & TIMES_DIRTY))
        return;
    struct lower_status status;
    if (dir->origin && lower_stat(overlay, dir->origin, &status) == 0)
        dir->attrs->origin_mtime = status.st.st_mtim;
    dir->attrs->mtime = dir->attrs->ctime = latest;
    overlay->changed = true;
}

/* The names of one node must be one file in upper/, or all but one file would be unreachable. */
static bool agrees(const struct dentry *dentry, const struct stat *st,
                   const struct node *other_link)
{
    if (!dentry || dentry->node->type != (st->st_mode & S_IFMT))
        return false;
    return other_link ? dentry->node == other_link : !dentry->node->in_upper;
}

/* A power cut has lost the record of a change, or a person has edited the file in upper/. */
static void check_version(struct overlay *overlay, struct attrs *attrs, const struct stat *st)
{
    if (!attrs || !(attrs->overrides & HAS_VERSION) || version_may_be(&attrs->version, st))
        return;
    attrs->overrides &= ~(uint32_t)HAS_VERSION;
    overlay->changed = true;
}

static void scan_file(struct upper_scan *scan, struct node *dir, const char *name,
                      const struct stat *st)
{
    bool is_linked = !S_ISDIR(st->st_mode) && st->st_nlink > 1;
    const struct node *other_link = is_linked ? id_map_find(&scan->linked, st->st_ino) : NULL;

    if (!agrees(dentry_find(dir, name), st, other_link))
        add_unknown(scan, dir, name, st, other_link);
    struct dentry *dentry = dentry_find(dir, name);
    dentry->found_in_upper = true;
    node_set_in_upper(scan->overlay, dentry->node, true);
    check_version(scan->overlay, dentry->node->attrs, st);
    if (is_linked && !other_link)
        id_map_add(&scan->linked, st->st_ino, dentry->node);
    if (S_ISDIR(st->st_mode))
        vec_push(&scan->dirs, dentry->node);
    else
        node_set_size(scan->overlay, dentry->node, (uint64_t)st->st_size);
    if (!S_ISDIR(st->st_mode) && dentry->node->origin && dentry->node->attrs)
        dentry->node->attrs->overrides |= COPIED_UP; /* that record may not have been written yet */
}

static int scan_dir(struct upper_scan *scan, struct node *dir)
{
    AUTO_OWNED struct strvec names = {0};
    int fd = upper_fd(scan->overlay, dir);

    if (fd < 0)
        return fd;
    int r = list_dir(fd, "", &names);
    if (r < 0)
        return r;
    VEC_EACH (const char *, name, &names) {
        struct stat st;
        if (fstatat(fd, name, &st, AT_SYMLINK_NOFOLLOW) == 0)
            scan_file(scan, dir, name, &st);
        else if (errno != ENOENT)
            return negative_errno();
    }
    return 0;
}

static bool is_missing(const struct dentry *dentry)
{
    const struct node *node = dentry->node;

    return !dentry->found_in_upper && !S_ISDIR(node->type) &&
           (node->in_upper || !node->origin || node->links > 1);
}

static void drop_missing(struct overlay *overlay, struct dentry *dentry)
{
    AUTO_TXN struct txn txn = {.overlay = overlay};
    struct node *node = dentry->node;

    note_repair(overlay, dentry->dir, dentry->name, "is in the journal but missing from upper/");
    /* Unmask the project's file, or the loss would be merged as a deletion. */
    AUTO_FREE char *path = node_path(dentry->dir, dentry->name);
    struct lower *lower = dentry->dir->origin ? lower_find(dentry->dir->origin, dentry->name)
                                              : lower_find_path(overlay, path);
    if (lower && lower->mask && (!lower->node || (lower->node == node && node->links == 1)))
        txn_mask(&txn, lower, NULL);
    txn_name(&txn, dentry->dir, dentry->name, 0);
    txn_queue(&txn);
}

int overlay_scan_upper(struct overlay *overlay)
{
    AUTO(scan_clear)
    struct upper_scan scan = {.overlay = overlay, .last_known_id = overlay->last_id};
    AUTO_VEC struct dentry_vec dentries = {0};
    struct timespec latest = overlay->journal.modified;

    vec_push(&scan.dirs, overlay->root);
    VEC_EACH (struct node *, dir, &scan.dirs) {
        int r = scan_dir(&scan, dir);
        if (r < 0)
            return r;
    }
    estimate_times(overlay, overlay->root, latest);
    dentry_collect(overlay->root, &dentries);
    VEC_EACH (struct dentry *, dentry, &dentries) {
        estimate_times(overlay, dentry->node, latest);
        if (is_missing(dentry))
            drop_missing(overlay, dentry);
    }
    return 0;
}

int session_repair(struct session *session)
{
    AUTO_OVERLAY struct overlay *overlay = NULL;
    AUTO_VEC struct lower_vec lost = {0};
    int r = session_dir_make_subdirs(session);

    if (r < 0)
        return fail_errno(r, "cannot write to the session in %s", session->dir);
    r = journal_truncate_damaged(session, KEEP_GOOD_FRAMES)
            ?: overlay_open(session, OVERLAY_WRITE, &overlay);
    if (r == -EUCLEAN) /* the frames' checksums are right, and yet they make no sense */
        r = journal_truncate_damaged(session, KEEP_NO_FRAMES)
                ?: overlay_open(session, OVERLAY_WRITE, &overlay);
    if (r < 0)
        return r;
    AUTO_TXN struct txn txn = {.overlay = overlay};
    merge_bases_find_lost(overlay, &lost);
    VEC_EACH (struct lower *, lower, &lost)
        txn_mask(&txn, lower, &(struct mask){.was = lower->mask->was});
    r = lost.count > 0 ? txn_commit(&txn) : 0;
    return r < 0 ? fail_errno(r, "cannot write to the session in %s", session->dir) : 0;
}
