#include "overlay/node.h"

#include "lib/alloc.h"
#include "lib/hash.h"
#include "lib/id_map.h"
#include "lib/path.h"
#include "overlay/nlink_dir.h"
#include "overlay/nlink_file.h"

#include <string.h>
#include <sys/param.h>

struct node *node_new(mode_t type)
{
    struct node *node = xzalloc(sizeof *node);

    node->type = type;
    return node;
}

struct node *node_ref(struct node *node)
{
    node->refs++;
    return node;
}

void node_unref(struct layer *layer, struct node *node, uint64_t count)
{
    node->refs -= MIN(count, node->refs);
    if (node->refs == 0 && !node->id)
        node_free(layer, node);
}

void node_ref_release(struct node_ref *ref)
{
    if (ref->node)
        node_unref(ref->layer, TAKE_PTR(ref->node), 1);
}

void announce_name(const struct layer *layer, struct node *dir, const char *name)
{
    if (dir && layer->observer)
        layer->observer->name_changed(layer->observer_context, dir, name);
}

void announce_node(const struct layer *layer, struct node *node)
{
    if (layer->observer)
        layer->observer->node_changed(layer->observer_context, node);
}

static void recount_files(struct layer *layer, struct node *node)
{
    layer->usage.files -= node->charged_files;
    /* A directory that keeps an inode number came from the project. */
    if (S_ISDIR(node->type))
        node->charged_files = node->links > 0 && !node->origin && !(node_attrs(node).own & OWN_INO);
    else
        node->charged_files = node->in_upper ? MAX(node->links, 1) : 0;
    layer->usage.files += node->charged_files;
}

void node_set_size(struct layer *layer, struct node *node, uint64_t size)
{
    layer->usage.bytes += size - node->size;
    node->size = size;
}

void node_set_in_upper(struct layer *layer, struct node *node, bool in_upper)
{
    node->in_upper = in_upper;
    if (!in_upper)
        node_set_size(layer, node, 0);
    recount_files(layer, node);
}

/* All nodes that have lost their file have one fingerprint, and would make one long chain. */
static bool is_listed(uint64_t fingerprint)
{
    return fingerprint && fingerprint != NO_FILE;
}

void node_set_fingerprint(struct layer *layer, struct node *node, uint64_t fingerprint)
{
    if (node->seen_as.hash == fingerprint)
        return;
    if (is_listed(node->seen_as.hash))
        table_remove(&layer->seen, &node->seen_as);
    node->seen_as.hash = fingerprint;
    if (is_listed(fingerprint))
        table_add(&layer->seen, &node->seen_as, fingerprint);
}

void node_set_origin(struct layer *layer, struct node *node, struct source *origin)
{
    struct source *old = node->origin;

    if (origin == old)
        return;
    node->origin = origin;
    node_set_fingerprint(layer, node, 0);
    subdirs_forget(origin);
    subdirs_forget(old);
    if (origin)
        origin->node = node;
    if (old)
        old->node = NULL;
    source_prune(layer, old);
    recount_files(layer, node);
}

void node_set_attrs(struct layer *layer, struct node *node, const struct attrs *attrs)
{
    if (node->attrs && node->attrs->own & OWN_INO)
        registry_remove(&layer->kept_inos, node->attrs->ino, node);
    else if (attrs && attrs->own & OWN_INO)
        hard_links_note_leaving(layer, node);
    if (!attrs || !attrs->own) {
        free(TAKE_PTR(node->attrs));
        return;
    }
    if (!node->attrs)
        node->attrs = xzalloc(sizeof *node->attrs);
    *node->attrs = *attrs;
    if (attrs->own & OWN_INO) {
        node->ino = attrs->ino;
        registry_add(&layer->kept_inos, attrs->ino, node);
        recount_files(layer, node);
    }
}

void node_register(struct layer *layer, struct node *node, uint64_t id)
{
    node->id = id;
    layer->last_id = MAX(layer->last_id, id);
    registry_add(&layer->nodes, id, node);
}

static void shed_backing(struct layer *layer, struct node *node)
{
    fd_cache_drop(&layer->node_fds, &node->fd);
    node_set_fingerprint(layer, node, 0);
    node_set_attrs(layer, node, NULL);
    node_set_in_upper(layer, node, false);
    if (node->gone)
        registry_remove(&layer->orphans, (uintptr_t)node, node);
}

void node_free(struct layer *layer, struct node *node)
{
    shed_backing(layer, node);
    node_set_origin(layer, node, NULL);
    if (node->id)
        registry_remove(&layer->nodes, node->id, node);
    free(node);
}

void node_revive(struct layer *layer, struct node *node, struct source *origin)
{
    shed_backing(layer, node);
    node_set_origin(layer, node, origin);
    node->gone = false;
    /* SQLite, for one, stops writing to a database whose number has changed. */
    node_set_attrs(layer, node, &(struct attrs){.own = node->ino ? OWN_INO : 0, .ino = node->ino});
}

static void retire_one(struct layer *layer, struct node *node)
{
    if (node->gone || node->links > 0)
        return;
    if (node->id)
        registry_remove(&layer->nodes, node->id, node);
    node->id = 0;
    node->gone = true;
    hard_links_note_leaving(layer, node);
    registry_add(&layer->orphans, (uintptr_t)node, node);
    if (S_ISDIR(node->type)) {
        fd_cache_drop(&layer->node_fds, &node->fd);
        node->in_upper = false;
    } else if (node->in_upper) {
        fd_cache_pin(&layer->node_fds, node->fd);
    }
    node_unref(layer, node, 0);
}

void node_retire(struct layer *layer, struct node *node)
{
    AUTO_VEC struct vec beneath = {0};

    entry_collect(node, &beneath);
    for (struct entry *entry; (entry = vec_pop(&beneath));) {
        struct node *child = entry->node;
        entry_remove(layer, entry);
        retire_one(layer, child);
    }
    retire_one(layer, node);
}

void node_detach(struct layer *layer, struct node *node)
{
    /* With the descriptor, whoever has the file open can read on, as on any disk. */
    fd_cache_pin(&layer->node_fds, node->fd);
    node_set_origin(layer, node, NULL);
    retire_one(layer, node);
}

struct entry *entry_find(const struct node *dir, const char *name)
{
    if (dir->entries.count == 0)
        return NULL;
    TABLE_MATCHES (link, &dir->entries, hash_string(name)) {
        struct entry *entry = CONTAINER_OF(link, struct entry, link);
        if (strcmp(entry->name, name) == 0)
            return entry;
    }
    return NULL;
}

void entry_add(struct layer *layer, struct node *dir, const char *name, struct node *node)
{
    struct entry *entry = xzalloc(sizeof *entry + strlen(name) + 1);

    memcpy(entry->name, name, strlen(name) + 1);
    entry->dir = dir;
    entry->node = node;
    entry->next_name = node->names;
    node->names = entry;
    node->links++;
    dir->subdirs += S_ISDIR(node->type);
    subdirs_note(dir->origin, name);
    table_add(&dir->entries, &entry->link, hash_string(name));
    recount_files(layer, node);
}

void entry_remove(struct layer *layer, struct entry *entry)
{
    struct node *node = entry->node;
    struct entry **place = &node->names;

    while (*place != entry)
        place = &(*place)->next_name;
    *place = entry->next_name;
    node->links--;
    entry->dir->subdirs -= S_ISDIR(node->type);
    subdirs_note(entry->dir->origin, entry->name);
    table_remove(&entry->dir->entries, &entry->link);
    recount_files(layer, node);
    free(entry);
}

struct entry *entry_at(const struct layer *layer, const char *path)
{
    AUTO_STRINGS struct vec names = {0};
    struct entry *entry = NULL;

    path_split(path, &names);
    VEC_EACH (const char *, name, &names) {
        entry = entry_find(entry ? entry->node : layer->root, name);
        if (!entry)
            break;
    }
    return entry;
}

void entry_collect(const struct node *dir, struct vec *entries)
{
    for (size_t next = entries->count; dir; next++) {
        TABLE_EACH (link, &dir->entries)
            vec_push(entries, CONTAINER_OF(link, struct entry, link));
        const struct entry *entry = vec_at(entries, next);
        dir = entry ? entry->node : NULL;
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
    AUTO_VEC struct vec names = {0};

    if (*name)
        vec_push(&names, xstrdup(name));
    /* A plain node stands beneath the nearest held one among its origin's parents. */
    const struct source *source = dir->id ? NULL : dir->origin;
    for (; source && !(source->node && source->node->id); source = source->parent)
        vec_push(&names, xstrdup(source->name));
    for (dir = source ? source->node : dir; dir->names; dir = dir->names->dir)
        vec_push(&names, xstrdup(dir->names->name));
    return path_from_leaf(&names);
}

bool node_is_at_home(const struct node *node)
{
    return node->origin && node->links == 1 && node->names->dir->origin == node->origin->parent &&
           strcmp(node->names->name, node->origin->name) == 0;
}

bool node_is_in_place(const struct node *node)
{
    const struct source *source = node->origin;

    for (; source && source->parent && node->names; source = source->parent) {
        if (strcmp(node->names->name, source->name) != 0)
            return false;
        node = node->names->dir;
    }
    return source && !source->parent && node->id == ROOT_ID;
}
