#include "review/strays.h"

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "review/side.h"

#include <fnmatch.h>
#include <string.h>

bool git_store_has(const struct git_store *store, const char *git_dir, const char *name)
{
    AUTO_FREE char *path = path_join(path_relative(git_dir, store->prefix), name);
    struct stat st;

    return snapshot_stat(store->snapshot, path, &st) == 0 && st.st_size > 0;
}

/* These build on the commit that HEAD leaves, or put the same work in its place. */
static bool carries_on(const char *move)
{
    static const char *const commands[] = {"commit", "merge",  "pull",       "rebase",
                                           "am:",    "revert", "cherry-pick"};

    for (size_t i = 0; move && i < LENGTH(commands); i++) {
        if (starts_with(move, commands[i]))
            return true;
    }
    return false;
}

static void add_left(const char *git_dir, const char *id, struct vec *strays)
{
    if (is_object_id(id) && id[strspn(id, "0")])
        vec_push(strays, waiting_ref_new(git_dir, "logs/HEAD", id));
}

/* Each line is "OLD NEW WHO WHEN\tMOVE". Some moves have none, such as `git switch --orphan`. */
static void read_log_lines(const char *git_dir, char *text, struct vec *strays)
{
    const char *head = NULL;

    for (char *line; (line = strsep(&text, "\n"));) {
        const char *old = strsep(&line, " ");
        const char *new = strsep(&line, " ");
        strsep(&line, "\t");
        if (head && strcmp(head, old) != 0)
            add_left(git_dir, head, strays);
        if (new && !carries_on(line))
            add_left(git_dir, old, strays);
        head = new;
    }
}

static void read_log(const struct git_store *store, const struct delta *delta, const char *path,
                     struct vec *strays)
{
    const char *name = find_linked_part(after_dot_git(path)) ?: strstr(path, "/logs/HEAD");
    AUTO_FREE char *git_dir = xstrndup(path, (size_t)(name - path));
    AUTO_BUF struct buf text = {0};

    if (strlen(git_dir) < strlen(store->prefix) ||
        side_read(store->snapshot, SIDE_VIEW, delta->path, &text) < 0)
        return;
    read_log_lines(git_dir, text.data, strays);
}

/* A rebase that began on no branch, and has stopped, has yet to copy the commits that it left. */
static void read_rebase(const struct git_store *store, const struct delta *delta, const char *path,
                        struct vec *strays)
{
    const char *name = find_linked_part(after_dot_git(path))
                           ?: path + strlen(path) - strlen("/rebase-merge/orig-head");
    AUTO_FREE char *git_dir = xstrndup(path, (size_t)(name - path));
    AUTO_FREE char *id = side_first_line(store->snapshot, delta->path);

    if (is_object_id(id))
        vec_push(strays, waiting_ref_new(git_dir, name + 1, id));
}

/* With the log switched off or emptied, any object that the session wrote may be a lost commit. */
static void add_if_unlogged(const struct git_store *store, const char *message, struct vec *strays)
{
    AUTO_FREE char *own_dir = path_parent(message);
    const char *linked = find_linked_part(after_dot_git(own_dir));
    AUTO_FREE char *git_dir = xstrndup(own_dir, strlen(own_dir) - strlen(linked ?: ""));
    AUTO_FREE char *objects = path_join(path_relative(git_dir, store->prefix), "objects");

    if (git_store_has(store, own_dir, "logs/HEAD"))
        return;
    VEC_EACH (const struct delta *, delta, &store->snapshot->deltas) {
        const char *name = path_beneath(delta->path, objects);
        if (!name || !S_ISREG(delta->now.st_mode) || fnmatch("?\?/*", name, 0) != 0)
            continue;
        AUTO_FREE char *id = xasprintf("%.2s%s", name, path_name(name));
        if (is_object_id(id))
            vec_push(strays, waiting_contents_new(git_dir, "objects", id));
    }
}

/* A commit has only a pointer to what Git LFS stores. */
static void add_if_stored(const struct git_store *store, const struct delta *delta,
                          struct vec *strays)
{
    AUTO_FREE char *path = path_join(store->prefix, delta->path);
    const char *inside = S_ISREG(delta->now.st_mode) ? after_dot_git(path) : NULL;
    const char *name = inside ? strstr(inside, "/lfs/objects/") : NULL;

    if (!name || !is_object_id(path_name(name)) ||
        side_mode(store->snapshot, SIDE_HOST, delta->path))
        return;
    AUTO_FREE char *git_dir = xstrndup(path, (size_t)(name - path));
    vec_push(strays, waiting_contents_new(git_dir, "lfs/objects", path_name(name)));
}

void strays_find(const struct git_store *store, struct vec *strays)
{
    bool has_objects = false;

    VEC_EACH (struct delta *, delta, &store->snapshot->deltas) {
        AUTO_FREE char *path = path_join(store->prefix, delta->path);
        const char *inside = S_ISREG(delta->now.st_mode) ? after_dot_git(path) : NULL;
        if (!inside)
            continue;
        has_objects |= fnmatch("*/objects/?\?/*", inside, 0) == 0 && !strstr(inside, "/lfs/");
        if (fnmatch("*/logs/HEAD", inside, 0) == 0)
            read_log(store, delta, path, strays);
        if (ends_with(inside, "/COMMIT_EDITMSG"))
            add_if_unlogged(store, path, strays);
        if (ends_with(inside, "/rebase-merge/orig-head") ||
            ends_with(inside, "/rebase-apply/orig-head"))
            read_rebase(store, delta, path, strays);
    }
    /* With no object of git's own, they were only fetched, or `git status` made them. */
    for (size_t i = 0; has_objects && i < store->snapshot->deltas.count; i++)
        add_if_stored(store, store->snapshot->deltas.items[i], strays);
}
