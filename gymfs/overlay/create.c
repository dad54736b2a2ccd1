/* New names: of new files, and of files that exist. */
#include "lib/id_map.h"
#include "overlay/merge_base.h"
#include "overlay/ops.h"
#include "overlay/record_node.h"
#include "overlay/stat.h"
#include "overlay/upper.h"
#include "overlay/view.h"

#include <fcntl.h>
#include <string.h>

static int prepare_name(struct layer *layer, struct node *dir, const char *name)
{
    AUTO_REF struct node_ref taken = {.layer = layer};
    struct stat st;
    int r = view_lookup(layer, dir, name, &taken.node, &st);

    if (r != -ENOENT)
        return r < 0 ? r : -EEXIST;
    r = dir_begin_change(layer, dir);
    return r < 0 ? r : dir_materialize(layer, dir);
}

static void complete_name(struct layer *layer, struct node *dir, const char *name)
{
    dir_end_change(layer, dir);
    merge_base_keep_at(layer, dir, name);
}

static int inherit_group(struct layer *layer, struct node *dir, struct stat *wanted)
{
    struct stat parent;
    int r = node_stat(layer, dir, &parent);

    if (r == 0 && parent.st_mode & S_ISGID) {
        wanted->st_gid = parent.st_gid;
        wanted->st_mode |= S_ISDIR(wanted->st_mode) ? S_ISGID : 0;
    }
    return r;
}

static struct attrs first_attrs(const struct layer *layer, const struct stat *wanted)
{
    struct attrs attrs = {0};

    if (S_ISDIR(wanted->st_mode)) {
        attrs.own = OWN_MODE | OWN_TIMES;
        attrs.atime = attrs.mtime = attrs.ctime = file_clock(layer);
    }
    upper_fit(layer, wanted, &attrs);
    return attrs;
}

int view_create(struct layer *layer, struct node *dir, const char *name, const struct stat *wanted,
                const char *target, struct node **node)
{
    AUTO_TXN struct txn txn = {.layer = layer};
    struct stat st = *wanted;
    int r = prepare_name(layer, dir, name);

    if (r == 0)
        r = inherit_group(layer, dir, &st);
    if (r < 0)
        return r;
    struct attrs attrs = first_attrs(layer, &st);
    uint64_t id = txn_new_node(&txn, st.st_mode & S_IFMT, NULL, &attrs);
    txn_name(&txn, dir, name, id);
    r = txn_intend(&txn, dir, name);
    int fd = r < 0 ? r : txn_finish(&txn, upper_make(upper_fd(layer, dir), name, &st, target));
    if (fd < 0)
        return fd;

    *node = node_ref(registry_find(&layer->nodes, id));
    node_set_in_upper(layer, *node, true);
    node_set_size(layer, *node, target ? strlen(target) : 0);
    fd_cache_put(&layer->node_fds, &(*node)->fd, fd);
    complete_name(layer, dir, name);
    if (!S_ISDIR(st.st_mode))
        merge_base_note_remake(layer, dir, name);
    return 0;
}

static int link_in_upper(struct layer *layer, const struct entry *old, struct node *dir,
                         const char *name)
{
    int old_fd = upper_fd(layer, old->dir);
    int new_fd = old_fd < 0 ? old_fd : upper_fd(layer, dir);

    return new_fd < 0 ? new_fd : checked(linkat(old_fd, old->name, new_fd, name, 0));
}

int view_link(struct layer *layer, struct node *node, struct node *dir, const char *name)
{
    AUTO_TXN struct txn txn = {.layer = layer};
    int r = node->gone ? -ENOENT : prepare_name(layer, dir, name);

    if (r < 0)
        return r;
    txn_name(&txn, dir, name, node->id);
    r = txn_intend(&txn, dir, name);
    if (r == 0)
        r = txn_finish(&txn, link_in_upper(layer, node->names, dir, name));
    if (r == 0)
        complete_name(layer, dir, name);
    return r;
}
