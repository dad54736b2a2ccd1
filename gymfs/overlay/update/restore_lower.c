#include "overlay/update/restore_lower.h"

#include "lib/alloc.h"
#include "lib/path.h"
#include "overlay/copy_up.h"
#include "overlay/merge_base.h"
#include "overlay/ops.h"
#include "overlay/sqlite_files.h"
#include "overlay/stat.h"
#include "overlay/upper.h"

struct source *source_at(struct layer *layer, const char *path)
{
    AUTO_STRINGS struct vec names = {0};
    struct source *source = layer->project;

    path_split(path, &names);
    VEC_EACH (const char *, name, &names)
        source = source_get(source, name);
    txn_declare(layer, source);
    return source;
}

/* The kernel may remember them as missing, from while the session had the database. */
static void announce_side_files(struct layer *layer, struct place database)
{
    for (enum side_file which = 0; which < SIDE_FILES; which++) {
        AUTO_FREE char *name = side_file_name(database.name, which);
        announce_name(layer, database.dir, name);
    }
    announce_node(layer, database.dir);
}

int entry_hand_over(struct layer *layer, struct entry *entry, struct source *beneath,
                    const char *keep_as)
{
    AUTO_TXN struct txn txn = {.layer = layer, .claim = RESERVE_FOR_DELETING};
    AUTO_REF struct node_ref dropped = {layer, node_ref(entry->node)};
    AUTO_FREE char *name = xstrdup(entry->name);
    struct place place = {entry->dir, name};
    struct cover old = source_cover(beneath);
    /* In a running view it may be open. */
    int r = layer->observer && node_is_written(dropped.node) ? upper_fd(layer, dropped.node) : 0;

    bool is_live_database = r > 0 && S_ISREG(dropped.node->type) && is_database(r);

    txn_name(&txn, place.dir, name, 0);
    if (beneath)
        txn_cover(&txn, beneath, NULL);
    if (r >= 0)
        r = removal_commit_keeping(&txn, place, dropped.node, keep_as);
    if (r == 0 && keep_as)
        merge_base_abandon(layer, &old);
    else if (r == 0)
        merge_base_drop(layer, beneath, &old);
    announce_node(layer, dropped.node);
    if (is_live_database)
        announce_side_files(layer, place);
    return r;
}

int entry_drop(struct layer *layer, struct entry *entry)
{
    return entry_hand_over(layer, entry, NULL, NULL);
}

struct source *source_at_entry(struct layer *layer, const struct entry *entry)
{
    AUTO_FREE char *path = node_path(entry->dir, entry->name);

    return source_at(layer, path);
}

int entry_revert(struct layer *layer, struct entry *entry)
{
    AUTO_FREE char *name = xstrdup(entry->name);
    struct node *dir = entry->dir;

    if (S_ISDIR(entry->node->type) && source_dir_fd(layer, source_at_entry(layer, entry)) >= 0)
        return 0;
    int r = entry_drop(layer, entry);
    announce_name(layer, dir, name);
    return r;
}

static int cut_from_origin(struct layer *layer, struct node *node)
{
    AUTO_TXN struct txn txn = {.layer = layer, .claim = RESERVE_FOR_DELETING};
    bool borrows = !S_ISDIR(node->type) && !node->in_upper && !node_has_lost_copy(node);
    int r = borrows ? copy_up_now(layer, node) : 0;
    struct attrs attrs = node_attrs(node);

    if (r == -ESTALE) /* it borrowed from nothing */
        return entry_drop(layer, node->names);
    if (S_ISDIR(node->type))
        r = node_own_all(layer, node, &attrs);
    if (r < 0)
        return r;
    txn_update(&txn, node, NULL, &attrs);
    return txn_commit(&txn);
}

int source_disown(struct layer *layer, struct source *source)
{
    if (!source->node)
        return 0;
    AUTO_REF struct node_ref owner = {layer, node_ref(source->node)};
    int r = owner.node->id ? cut_from_origin(layer, owner.node) : 0;
    if (r == 0 && source->node)
        node_detach(layer, owner.node);
    return r;
}

int source_replace_cover(struct layer *layer, struct source *source, const struct cover *cover)
{
    AUTO_TXN struct txn txn = {.layer = layer, .claim = RESERVE_FOR_DELETING};
    struct cover old = source_cover(source);

    txn_cover(&txn, source, cover);
    int r = txn_commit(&txn);
    if (r < 0)
        return r;
    merge_base_drop(layer, source, &old);
    merge_base_keep(layer, source);
    return 0;
}

int source_uncover(struct layer *layer, struct source *source)
{
    if (!source || !source->cover)
        return 0;
    int r = source_disown(layer, source);
    if (r == 0)
        r = source_replace_cover(layer, source, NULL);
    announce_name(layer, source->parent->node, source->name);
    return r;
}

/* A change of the mode that has not been merged stays one, against the mode that is there now. */
static int take_as_origin(struct layer *layer, struct node *dir, struct source *source,
                          const struct stat *st, bool keep_mode)
{
    AUTO_TXN struct txn txn = {.layer = layer, .claim = RESERVE_FOR_DELETING};
    struct attrs attrs = node_attrs(dir);
    bool differs = keep_mode && attrs.own & OWN_MODE && attrs.mode != (st->st_mode & ALLPERMS);

    attrs.own &= OWN_INO | OWN_XATTRS | (differs ? OWN_MODE : 0);
    txn_update(&txn, dir, source, &attrs);
    int r = txn_commit(&txn);
    if (r < 0 || !source->parent)
        return r;
    return source_replace_cover(layer, source,
                                differs ? &(struct cover){.was = identity_of(st)} : NULL);
}

int dir_adopt(struct layer *layer, struct node *dir, struct source *source, bool keep_mode)
{
    AUTO_STRINGS struct vec names = {0};
    struct sighting seen;
    int r = source_look(layer, source, &seen);

    if (r < 0 || !S_ISDIR(seen.st.st_mode))
        return r < 0 ? r : -ENOENT;
    if (dir->origin != source) {
        r = source_disown(layer, source);
        source_list(layer, source, &names);
    }
    if (r == 0)
        r = take_as_origin(layer, dir, source, &seen.st, keep_mode);
    /* The kernel may remember that these names did not exist. */
    VEC_EACH (const char *, name, &names) {
        if (!entry_find(dir, name))
            announce_name(layer, dir, name);
    }
    announce_node(layer, dir);
    return r;
}

static int open_step(struct layer *layer, struct node *dir, struct source *source)
{
    if (dir && !S_ISDIR(dir->type))
        return -ENOTDIR;
    if (dir)
        return dir->origin == source ? 0 : dir_adopt(layer, dir, source, true);
    return source_uncover(layer, source);
}

int open_way_to(struct layer *layer, const char *path)
{
    AUTO_STRINGS struct vec names = {0};
    struct source *source = layer->project;
    struct node *dir = layer->root;

    path_split(path, &names);
    for (size_t i = 0; i + 1 < names.count; i++) {
        source = source_get(source, names.items[i]);
        txn_declare(layer, source);
        if (source_dir_fd(layer, source) < 0)
            return 0;
        const struct entry *entry = dir ? entry_find(dir, source->name) : NULL;
        dir = entry ? entry->node : NULL;
        int r = open_step(layer, dir, source);
        if (r < 0)
            return r;
    }
    return 0;
}
