/* Adding names to the view: for new files, and hard links to files that exist. */
#include "overlay/overlay_internal.h"

#include <string.h>

static int prepare_name(struct overlay *overlay, struct node *dir, const char *name)
{
    AUTO_REF struct node_ref existing = {.overlay = overlay};
    int r = view_find(&existing, dir, name);

    if (r != -ENOENT)
        return r < 0 ? r : -EEXIST;
    r = dir_begin_change(overlay, dir);
    if (r < 0)
        return r;
    return copy_up_dir(overlay, dir);
}

static void complete_name(struct overlay *overlay, struct node *dir, const char *name)
{
    dir_end_change(overlay, dir);
    merge_base_keep(overlay, lower_beneath(dir, name));
}

int view_create(struct overlay *overlay, struct node *dir, const char *name,
                const struct stat *wanted, const char *target, struct node **node)
{
    AUTO_TXN struct txn txn = {.overlay = overlay};
    struct stat st = *wanted;
    struct stat parent;
    struct attrs attrs = {0};
    int r = prepare_name(overlay, dir, name);

    if (r < 0)
        return r;
    r = node_stat(overlay, dir, &parent);
    if (r < 0)
        return r;
    if (parent.st_mode & S_ISGID) {
        st.st_gid = parent.st_gid;
        st.st_mode |= S_ISDIR(st.st_mode) ? S_ISGID : 0;
    }
    if (S_ISDIR(st.st_mode)) {
        attrs.overrides = OVERRIDE_MODE | OVERRIDE_TIMES;
        attrs.atime = attrs.mtime = attrs.ctime = file_clock(overlay);
    }
    upper_attr_overrides(overlay, &st, &attrs);
    uint64_t id = txn_new_node(&txn, st.st_mode & S_IFMT, NULL, &attrs);
    txn_name(&txn, dir, name, id);
    r = txn_prepare(&txn, dir, name);
    if (r < 0)
        return r;
    int fd = txn_complete(&txn, upper_make(upper_fd(overlay, dir), name, &st, target));
    if (fd < 0)
        return fd;

    *node = node_ref(id_map_find(&overlay->nodes, id));
    node_set_in_upper(overlay, *node, true);
    node_set_size(overlay, *node, target ? strlen(target) : 0);
    fd_cache_put(&overlay->node_fds, &(*node)->fd, fd);
    complete_name(overlay, dir, name);
    if (!S_ISDIR(st.st_mode))
        remake_note_creation(overlay, dir, name);
    return 0;
}

static int link_in_upper(struct overlay *overlay, const struct dentry *old, struct node *dir,
                         const char *name)
{
    int old_fd = upper_fd(overlay, old->dir);

    if (old_fd < 0)
        return old_fd;
    int new_fd = upper_fd(overlay, dir);
    if (new_fd < 0)
        return new_fd;
    return checked(linkat(old_fd, old->name, new_fd, name, 0));
}

int link_add(struct overlay *overlay, struct node *node, struct view_name at)
{
    AUTO_TXN struct txn txn = {.overlay = overlay};

    txn_name(&txn, at.dir, at.name, node->id);
    int r = txn_prepare(&txn, at.dir, at.name);
    if (r < 0)
        return r;
    return txn_complete(&txn, link_in_upper(overlay, node->names, at.dir, at.name));
}

int view_link(struct overlay *overlay, struct node *node, struct node *dir, const char *name)
{
    int r = node->unlinked ? -ENOENT : prepare_name(overlay, dir, name);

    if (r < 0)
        return r;
    r = link_add(overlay, node, (struct view_name){dir, name});
    if (r < 0)
        return r;
    complete_name(overlay, dir, name);
    return 0;
}
