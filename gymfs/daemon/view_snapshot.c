#include "daemon/view_snapshot.h"

#include "lib/alloc.h"
#include "lib/path.h"
#include "lib/stat_data.h"

struct noted_path {
    char *path;
    struct node *dir;  /* NULL if the view lacked it */
    struct node *node; /* likewise */
    struct stat st;
};

static void list_touched(struct overlay *overlay, const char *top, struct strvec *paths)
{
    const struct dentry *dentry = dentry_at(overlay, top);
    struct lower *lower = *top ? lower_find_path(overlay, top) : overlay->project;
    AUTO_VEC struct dentry_vec dentries = {0};
    AUTO_VEC struct lower_vec lowers = {0};

    if (dentry || !*top)
        dentry_collect(dentry ? dentry->node : overlay->root, &dentries);
    VEC_EACH (const struct dentry *, beneath, &dentries)
        vec_push(paths, node_path(beneath->dir, beneath->name));
    if (lower)
        lower_collect(lower, &lowers);
    VEC_EACH (const struct lower *, beneath, &lowers) {
        if (beneath->mask)
            vec_push(paths, lower_path(beneath));
    }
}

/* The directories above a path may come or go with it. */
static void list_with_parents(const char *path, struct strvec *paths)
{
    for (char *at = xstrdup(path); vec_push(paths, at), *at;)
        at = path_dirname(at);
}

static struct noted_path look_at(struct overlay *overlay, char *path)
{
    struct noted_path noted = {.path = path};
    AUTO_FREE char *parent = path_dirname(path);

    if (view_walk(overlay, parent, &noted.dir, &noted.st) == 0 && S_ISDIR(noted.dir->type))
        view_lookup(overlay, noted.dir, path_basename(path), &noted.node, &noted.st);
    return noted;
}

static void release(struct overlay *overlay, const struct noted_path *noted)
{
    if (noted->node)
        node_unref(overlay, noted->node, 1);
    if (noted->dir)
        node_unref(overlay, noted->dir, 1);
}

struct view_snapshot view_snapshot_take(struct daemon *daemon, const struct strvec *paths)
{
    struct view_snapshot snapshot = {.daemon = daemon};
    AUTO_OWNED struct strvec all = {0};

    if (!view_events_are_wanted(daemon))
        return snapshot;
    VEC_EACH (const char *, path, paths) {
        list_with_parents(path, &all);
        list_touched(daemon->overlay, path, &all);
    }
    strvec_sort_unique(&all);
    VEC_EACH (const char *, path, &all) {
        if (!*path)
            continue;
        struct noted_path noted = look_at(daemon->overlay, xstrdup(path));
        vec_push(&snapshot.paths, xmemdup(&noted, sizeof noted));
    }
    return snapshot;
}

static bool has_same_type(const struct noted_path *old, const struct noted_path *now)
{
    return old->node && now->node && old->node->type == now->node->type;
}

static void raise_removal(struct daemon *daemon, const struct noted_path *old)
{
    struct noted_path now = look_at(daemon->overlay, old->path);

    if (old->node && !has_same_type(old, &now))
        view_events_add(daemon, (struct view_event){RAISE_REMOVAL,
                                                    {old->dir, path_basename(old->path)},
                                                    .node = old->node->unlinked ? old->node : NULL,
                                                    .is_dir = S_ISDIR(old->node->type)});
    release(daemon->overlay, &now);
}

static void raise_rest(struct daemon *daemon, const struct noted_path *old,
                       const struct noted_path *now)
{
    struct view_name at = {now->dir, path_basename(old->path)};
    bool is_dir = S_ISDIR(now->node->type);
    bool is_rewritten =
        old->st.st_size != now->st.st_size || !same_time(old->st.st_mtim, now->st.st_mtim);

    if (!has_same_type(old, now)) {
        view_events_add_new(daemon, at, now->node);
        return;
    }
    if (old->node != now->node)
        view_events_add(daemon, (struct view_event){RAISE_RENAME, .to = at, .replaced = old->node,
                                                    .is_dir = is_dir});
    if (!is_dir && (is_rewritten || old->node != now->node))
        view_events_add_changes(daemon, now->node, IN_MODIFY | IN_CLOSE_WRITE);
    if (old->st.st_mode != now->st.st_mode)
        view_events_add_changes(daemon, now->node, IN_ATTRIB);
}

/* Children go before their directory, and come after it. */
void view_snapshot_raise(struct view_snapshot *snapshot)
{
    struct daemon *daemon = snapshot->daemon;

    for (size_t i = snapshot->paths.count; i-- > 0;)
        raise_removal(daemon, snapshot->paths.items[i]);
    VEC_EACH (struct noted_path *, old, &snapshot->paths) {
        struct noted_path now = look_at(daemon->overlay, old->path);
        if (now.node)
            raise_rest(daemon, old, &now);
        release(daemon->overlay, &now);
        release(daemon->overlay, old);
        free(old->path);
    }
    vec_free_items(&snapshot->paths);
}
