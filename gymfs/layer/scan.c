/*
 * After a kill the journal and upper/ agree. After a power cut either may be ahead, and a person
 * may have moved files by hand. Each mend is queued as a change, and noted in `layer->repairs`.
 */
#include "base/alloc.h"
#include "base/dir.h"
#include "base/quote.h"
#include "layer/load.h"
#include "layer/txn.h"
#include "layer/upper.h"

#include <fcntl.h>

static void note_repair(struct layer *layer, const struct node *dir, const char *name,
                        const char *finding)
{
    AUTO_FREE char *path = node_path(dir, name);
    AUTO_FREE char *shown = quote_name(path);

    vec_push(&layer->repairs, xasprintf("%s %s", shown, finding));
}

/* The project's directory of that name goes on showing through, unless the session removed it. */
static struct source *likely_origin(struct layer *layer, struct node *dir, const char *name)
{
    if (!dir->origin)
        return NULL;
    struct source *source = source_get(dir->origin, name);
    if (!source->cover && !source->node && source_dir_fd(layer, source) >= 0)
        return source;
    source_prune(layer, source);
    return NULL;
}

static struct entry *take_in(struct layer *layer, struct node *dir, const char *name,
                             const struct stat *st)
{
    AUTO_TXN struct txn txn = {.layer = layer};
    struct source *origin = S_ISDIR(st->st_mode) ? likely_origin(layer, dir, name) : NULL;
    struct attrs attrs = {.atime = st->st_atim, .mtime = st->st_mtim, .ctime = st->st_ctim};

    if (S_ISDIR(st->st_mode) && !origin) {
        attrs.own = OWN_MODE | OWN_OWNER | OWN_TIMES;
        upper_fit(layer, st, &attrs);
    }
    note_repair(layer, dir, name, "is in upper/ but not in the journal; it counts as added");
    txn_name(&txn, dir, name, txn_new_node(&txn, st->st_mode & S_IFMT, origin, &attrs));
    txn_queue(&txn);
    return entry_find(dir, name);
}

/* The directory's times were last stored before its last change, which was no later than this. */
static void estimate_times(struct layer *layer, struct node *dir, struct timespec latest)
{
    if (!dir->attrs || !(dir->attrs->own & TIMES_IN_FLUX))
        return;
    struct sighting seen;
    if (dir->origin && source_look(layer, dir->origin, &seen) == 0)
        dir->attrs->origin_mtime = seen.st.st_mtim;
    dir->attrs->mtime = dir->attrs->ctime = latest;
    layer->changed = true;
}

static int scan_name(struct layer *layer, struct node *dir, const char *name)
{
    struct entry *entry = entry_find(dir, name);
    struct stat st;
    int dir_fd = upper_fd(layer, dir);
    int r = dir_fd < 0 ? dir_fd : checked(fstatat(dir_fd, name, &st, AT_SYMLINK_NOFOLLOW));

    if (r < 0)
        return r == -ENOENT ? 0 : r;
    if (!entry || entry->node->type != (st.st_mode & S_IFMT))
        entry = take_in(layer, dir, name, &st);
    entry->found_in_upper = true;
    node_set_in_upper(layer, entry->node, true);
    if (!S_ISDIR(st.st_mode))
        node_set_size(layer, entry->node, (uint64_t)st.st_size);
    return 0;
}

static int scan_dir(struct layer *layer, struct node *dir, struct vec *dirs)
{
    AUTO_STRINGS struct vec names = {0};
    int fd = upper_fd(layer, dir);
    int r = fd < 0 ? fd : list_dir(fd, "", &names);

    for (size_t i = 0; r == 0 && i < names.count; i++) {
        r = scan_name(layer, dir, names.items[i]);
        const struct entry *entry = entry_find(dir, names.items[i]);
        if (entry && entry->found_in_upper && S_ISDIR(entry->node->type))
            vec_push(dirs, entry->node);
    }
    return r;
}

static bool is_missing(const struct entry *entry)
{
    const struct node *node = entry->node;

    return !entry->found_in_upper && !S_ISDIR(node->type) &&
           (node->in_upper || !node->origin || node->links > 1);
}

static void drop_missing(struct layer *layer, struct entry *entry)
{
    AUTO_TXN struct txn txn = {.layer = layer};
    struct node *node = entry->node;

    note_repair(layer, entry->dir, entry->name, "is in the journal but missing from upper/");
    /* Bring the project's file back, lest the loss be merged as a deletion. */
    struct source *hidden = source_find(entry->dir->origin, entry->name);
    if (hidden && hidden->cover && (!hidden->node || (hidden->node == node && node->links == 1)))
        txn_cover(&txn, hidden, NULL);
    txn_name(&txn, entry->dir, entry->name, 0);
    txn_queue(&txn);
}

int layer_scan(struct layer *layer)
{
    AUTO_VEC struct vec dirs = {0};
    AUTO_VEC struct vec entries = {0};
    struct timespec latest = layer->journal.modified;

    vec_push(&dirs, layer->root);
    VEC_EACH (struct node *, dir, &dirs) {
        int r = scan_dir(layer, dir, &dirs);
        if (r < 0)
            return r;
    }
    estimate_times(layer, layer->root, latest);
    entry_collect(layer->root, &entries);
    VEC_EACH (struct entry *, entry, &entries) {
        estimate_times(layer, entry->node, latest);
        if (is_missing(entry))
            drop_missing(layer, entry);
    }
    return 0;
}
