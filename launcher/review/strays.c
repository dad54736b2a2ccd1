#include "review/strays.h"

#include "base/alloc.h"
#include "base/path.h"
#include "base/text.h"
#include "review/side.h"

#include <fnmatch.h>
#include <string.h>

/* "OLD NEW WHO WHEN\tWHAT". An amend or a rebase moves away too, but to the same work. */
static void read_log_line(const char *git_dir, char *line, struct vec *strays)
{
    const char *what = strchr(line, '\t');
    const char *old = strsep(&line, " ");

    if (!what || !is_object_id(old) || !old[strspn(old, "0")])
        return;
    if (starts_with(what, "\tcheckout: ") || starts_with(what, "\treset: "))
        vec_push(strays, waiting_ref_new(git_dir, "logs/HEAD", old));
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
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
        read_log_line(git_dir, line, strays);
}

/* A rebase that began on no branch, and has stopped, has yet to copy the commits that it left. */
static void read_rebase(const struct git_store *store, const struct delta *delta, const char *path,
                        struct vec *strays)
{
    const char *name = find_linked_part(after_dot_git(path))
                           ?: path + strlen(path) - strlen("/rebase-merge/orig-head");
    AUTO_FREE char *git_dir = xstrndup(path, (size_t)(name - path));
    AUTO_BUF struct buf text = {0};

    if (side_read(store->snapshot, SIDE_VIEW, delta->path, &text) < 0 || text.length == 0)
        return;
    text.data[strcspn(text.data, "\r\n")] = '\0';
    if (is_object_id(text.data))
        vec_push(strays, waiting_ref_new(git_dir, name + 1, text.data));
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
        if (ends_with(inside, "/rebase-merge/orig-head") ||
            ends_with(inside, "/rebase-apply/orig-head"))
            read_rebase(store, delta, path, strays);
    }
    /* With no object of git's own, they were only fetched, or `git status` made them. */
    for (size_t i = 0; has_objects && i < store->snapshot->deltas.count; i++)
        add_if_stored(store, store->snapshot->deltas.items[i], strays);
}
