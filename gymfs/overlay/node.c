#include "overlay/node.h"

#include "lib/alloc.h"
#include "lib/hash.h"
#include "lib/path.h"
#include "overlay/overlay_internal.h"
#include "overlay/usage.h"

#include <string.h>
#include <sys/param.h>

struct node *node_new(mode_t type)
{
    return NEW(struct node, .type = type);
}

struct node *node_ref(struct node *node)
{
    node->refs++;
    return node;
}

void node_unref(struct overlay *overlay, struct node *node, uint64_t count)
{
    node->refs -= MIN(count, node->refs);
    if (node->refs > 0 || node->id)
        return;
    /* The file's own number may be free when it is next looked up, so no listing may keep this. */
    const char *name;
    struct node *dir =
        !node->unlinked && ino_is_substitute(node->ino) ? node_parent(node, &name) : NULL;
    if (dir)
        observe_node_change(overlay, dir);
    node_free(overlay, node);
}

void nodes_unref(struct overlay *overlay, struct node_vec *nodes)
{
    VEC_EACH (struct node *, node, nodes)
        node_unref(overlay, node, 1);
    vec_clear(nodes);
}

void node_ref_release(struct node_ref *ref)
{
    if (ref->node)
        node_unref(ref->overlay, TAKE_PTR(ref->node), 1);
}

void observe_name_change(const struct overlay *overlay, struct node *dir, const char *name)
{
    if (dir && overlay->observer)
        overlay->observer->name_changed(overlay->observer_context, dir, name);
}

void observe_node_change(const struct overlay *overlay, struct node *node)
{
    if (overlay->observer)
        overlay->observer->node_changed(overlay->observer_context, node);
}

static void recount_files(struct overlay *overlay, struct node *node)
{
    overlay->usage.files -= node->charged_files;
    /* A directory that keeps an inode number came from the project. */
    if (S_ISDIR(node->type))
        node->charged_files =
            node->links > 0 && !node->origin && !(node_attrs(node).overrides & OVERRIDE_INO);
    else
        node->charged_files = node->in_upper ? MAX(node->links, 1) : 0;
    overlay->usage.files += node->charged_files;
}

void node_set_size(struct overlay *overlay, struct node *node, uint64_t size)
{
    usage_charge(overlay, node, (int64_t)(size - node->size));
    node->size = size;
}

void node_set_in_upper(struct overlay *overlay, struct node *node, bool in_upper)
{
    node->in_upper = in_upper;
    if (!in_upper)
        node_set_size(overlay, node, 0);
    recount_files(overlay, node);
}

/* Nodes that have lost their file all have one inode key, and would make one long hash chain. */
static bool is_indexed(uint64_t inode_key)
{
    return inode_key && inode_key != NO_FILE;
}

void node_set_inode_key(struct overlay *overlay, struct node *node, uint64_t inode_key)
{
    if (node->by_inode_key.hash == inode_key)
        return;
    if (is_indexed(node->by_inode_key.hash))
        table_remove(&overlay->by_inode_key, &node->by_inode_key);
    node->by_inode_key.hash = inode_key;
    if (is_indexed(inode_key))
        table_add(&overlay->by_inode_key, &node->by_inode_key, inode_key);
}

void node_set_origin(struct overlay *overlay, struct node *node, struct lower *origin)
{
    struct lower *old = node->origin;

    if (origin == old)
        return;
    node->origin = origin;
    node_set_inode_key(overlay, node, 0);
    nlink_dir_forget(origin);
    nlink_dir_forget(old);
    if (origin)
        origin->node = node;
    if (old)
        old->node = NULL;
    lower_prune(overlay, old);
    recount_files(overlay, node);
}

void node_set_attrs(struct overlay *overlay, struct node *node, const struct attrs *attrs)
{
    if (node->attrs && node->attrs->overrides & OVERRIDE_INO)
        id_map_remove(&overlay->kept_inos, node->attrs->ino, node);
    else if (attrs && attrs->overrides & OVERRIDE_INO)
        nlink_file_note_leaving(overlay, node);
    if (!attrs || !attrs->overrides) {
        free(TAKE_PTR(node->attrs));
        return;
    }
    if (!node->attrs)
        node->attrs = xzalloc(sizeof *node->attrs);
    *node->attrs = *attrs;
    if (attrs->overrides & OVERRIDE_INO) {
        node->ino = attrs->ino;
        id_map_add(&overlay->kept_inos, attrs->ino, node);
        recount_files(overlay, node);
    }
}

void node_register(struct overlay *overlay, struct node *node, uint64_t id)
{
    assert(id && !node->id && !node->unlinked);
    node->id = id;
    overlay->last_id = MAX(overlay->last_id, id);
    id_map_add(&overlay->nodes, id, node);
}

static void drop_backing(struct overlay *overlay, struct node *node)
{
    fd_cache_drop(&overlay->node_fds, &node->fd);
    node_set_inode_key(overlay, node, 0);
    node_set_attrs(overlay, node, NULL);
    node_set_in_upper(overlay, node, false);
    free(TAKE_PTR(node->last_path));
    if (node->unlinked)
        id_map_remove(&overlay->open_unlinked, (uintptr_t)node, node);
}

void node_free(struct overlay *overlay, struct node *node)
{
    drop_backing(overlay, node);
    node_set_origin(overlay, node, NULL);
    if (node->id)
        id_map_remove(&overlay->nodes, node->id, node);
    free(node);
}

void node_reattach(struct overlay *overlay, struct node *node, struct lower *origin)
{
    assert(node->unlinked);
    drop_backing(overlay, node);
    node_set_origin(overlay, node, origin);
    node->unlinked = false;
    /* SQLite, for one, stops writing to a database whose number has changed. */
    node_set_attrs(overlay, node,
                   &(struct attrs){.overrides = node->ino ? OVERRIDE_INO : 0, .ino = node->ino});
}

static void unlink_one(struct overlay *overlay, struct node *node)
{
    if (node->unlinked || node->links > 0)
        return;
    if (node->id)
        id_map_remove(&overlay->nodes, node->id, node);
    node->id = 0;
    node->unlinked = true;
    nlink_file_note_leaving(overlay, node);
    id_map_add(&overlay->open_unlinked, (uintptr_t)node, node);
    if (S_ISDIR(node->type)) {
        fd_cache_drop(&overlay->node_fds, &node->fd);
        node->in_upper = false;
    } else if (node->in_upper) {
        fd_cache_pin(&overlay->node_fds, node->fd);
    }
    node_unref(overlay, node, 0);
}

void node_unlink(struct overlay *overlay, struct node *node)
{
    AUTO_VEC struct dentry_vec beneath = {0};

    dentry_collect(node, &beneath);
    for (struct dentry *dentry; (dentry = vec_pop(&beneath));) {
        struct node *child = dentry->node;
        dentry_remove(overlay, dentry);
        unlink_one(overlay, child);
    }
    unlink_one(overlay, node);
}

void node_detach(struct overlay *overlay, struct node *node)
{
    if (overlay->observer)
        overlay->observer->node_leaving(overlay->observer_context, node);
    /* With the descriptor, whoever has the file open can read on, as on any disk. */
    fd_cache_pin(&overlay->node_fds, node->fd);
    node_set_origin(overlay, node, NULL);
    unlink_one(overlay, node);
}

struct dentry *dentry_find(const struct node *dir, const char *name)
{
    if (dir->dentries.count == 0)
        return NULL;
    TABLE_MATCHES (link, &dir->dentries, hash_string(name)) {
        struct dentry *dentry = CONTAINER_OF(link, struct dentry, link);
        if (strcmp(dentry->name, name) == 0)
            return dentry;
    }
    return NULL;
}

void dentry_add(struct overlay *overlay, struct node *dir, const char *name, struct node *node)
{
    struct dentry *dentry = xzalloc(sizeof *dentry + strlen(name) + 1);

    assert(S_ISDIR(dir->type));
    memcpy(dentry->name, name, strlen(name) + 1);
    dentry->dir = dir;
    dentry->node = node;
    dentry->next_name = node->names;
    node->names = dentry;
    node->links++;
    dir->subdirs += S_ISDIR(node->type);
    nlink_dir_note(dir->origin, name);
    table_add(&dir->dentries, &dentry->link, hash_string(name));
    free(TAKE_PTR(node->last_path));
    usage_note_names(overlay, node);
    recount_files(overlay, node);
}

void dentry_remove(struct overlay *overlay, struct dentry *dentry)
{
    struct node *node = dentry->node;
    struct dentry **link_to = &node->names;

    while (*link_to != dentry)
        link_to = &(*link_to)->next_name;
    *link_to = dentry->next_name;
    node->links--;
    dentry->dir->subdirs -= S_ISDIR(node->type);
    nlink_dir_note(dentry->dir->origin, dentry->name);
    table_remove(&dentry->dir->dentries, &dentry->link);
    /* An unlinked file stays in the class that it had. */
    if (node->links > 0 && !S_ISDIR(node->type))
        usage_note_names(overlay, node);
    recount_files(overlay, node);
    free(dentry);
}

struct dentry *dentry_at(const struct overlay *overlay, const char *path)
{
    AUTO_OWNED struct strvec names = {0};
    struct dentry *dentry = NULL;

    path_split(path, &names);
    VEC_EACH (const char *, name, &names) {
        dentry = dentry_find(dentry ? dentry->node : overlay->root, name);
        if (!dentry)
            break;
    }
    return dentry;
}

void dentry_collect(const struct node *dir, struct dentry_vec *dentries)
{
    for (size_t next = dentries->count; dir; next++) {
        TABLE_EACH (link, &dir->dentries)
            vec_push(dentries, CONTAINER_OF(link, struct dentry, link));
        const struct dentry *dentry = vec_at(dentries, next);
        dir = dentry ? dentry->node : NULL;
    }
}

struct node *node_parent(const struct node *node, const char **name)
{
    if (node->names) {
        *name = node->names->name;
        return node->names->dir;
    }
    if (!node->origin || !node->origin->parent)
        return NULL;
    *name = node->origin->name;
    return node->origin->parent->node;
}

char *node_path(const struct node *dir, const char *name)
{
    AUTO_VEC struct strvec names = {0};

    if (*name)
        vec_push(&names, xstrdup(name));
    /* A lower-only node is beneath the nearest recorded one among its origin's parents. */
    const struct lower *lower = dir->id ? NULL : dir->origin;
    for (; lower && !(lower->node && lower->node->id); lower = lower->parent)
        vec_push(&names, xstrdup(lower->name));
    for (dir = lower ? lower->node : dir; dir->names; dir = dir->names->dir)
        vec_push(&names, xstrdup(dir->names->name));
    return path_join_reversed(&names);
}

bool node_name_unchanged(const struct node *node)
{
    return node->origin && node->links == 1 && node->names->dir->origin == node->origin->parent &&
           strcmp(node->names->name, node->origin->name) == 0;
}

bool node_path_unchanged(const struct node *node)
{
    const struct lower *lower = node->origin;

    for (; lower && lower->parent && node->names; lower = lower->parent) {
        if (strcmp(node->names->name, lower->name) != 0)
            return false;
        node = node->names->dir;
    }
    return lower && !lower->parent && node->id == ROOT_ID;
}

struct lower *lower_beneath(const struct node *dir, const char *name)
{
    AUTO_VEC struct strvec made = {0};

    /* A directory that was removed and made again has no origin, but its path still has masks. */
    for (; !dir->origin && dir->names; dir = dir->names->dir)
        vec_push(&made, dir->names->name);
    const struct lower *lower = dir->origin;
    while (made.count > 0)
        lower = lower_find(lower, vec_pop(&made));
    return lower_find(lower, name);
}
