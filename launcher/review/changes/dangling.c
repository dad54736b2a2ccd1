#include "review/changes/dangling.h"

#include "lib/alloc.h"
#include "lib/path.h"
#include "lib/str.h"
#include "review/changes/tree_reader.h"

#include <fnmatch.h>
#include <string.h>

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

static void add_left(const char *git_dir, const char *id, struct pending_ref_vec *dangling)
{
    if (is_object_id(id) && id[strspn(id, "0")])
        vec_push(dangling, pending_ref_new(git_dir, "logs/HEAD", id));
}

/* Each line is "OLD NEW WHO WHEN\tMOVE". Some moves have none, such as `git switch --orphan`. */
static void read_log_lines(const char *git_dir, char *text, struct pending_ref_vec *dangling)
{
    const char *head = NULL;

    for (char *line; (line = strsep(&text, "\n"));) {
        const char *old = strsep(&line, " ");
        const char *new = strsep(&line, " ");
        strsep(&line, "\t");
        if (head && strcmp(head, old) != 0)
            add_left(git_dir, head, dangling);
        if (new && !carries_on(line))
            add_left(git_dir, old, dangling);
        head = new;
    }
}

static void read_log(const struct git_store *store, const struct touched_path *touched,
                     const char *path, struct pending_ref_vec *dangling)
{
    const char *name = find_linked_part(after_dot_git(path)) ?: strstr(path, "/logs/HEAD");
    AUTO_FREE char *git_dir = xstrndup(path, (size_t)(name - path));
    AUTO_BUF struct buf text = {0};

    if (strlen(git_dir) < strlen(store->prefix) ||
        side_read(store->changeset, SIDE_VIEW, touched->path, &text) < 0)
        return;
    read_log_lines(git_dir, text.data, dangling);
}

/* A rebase that began on no branch, and has stopped, has yet to copy the commits that it left. */
static void read_rebase(const struct git_store *store, const struct touched_path *touched,
                        const char *path, struct pending_ref_vec *dangling)
{
    const char *name = find_linked_part(after_dot_git(path))
                           ?: path + strlen(path) - strlen("/rebase-merge/orig-head");
    AUTO_FREE char *git_dir = xstrndup(path, (size_t)(name - path));
    AUTO_FREE char *id = side_first_line(store->changeset, touched->path);

    if (is_object_id(id))
        vec_push(dangling, pending_ref_new(git_dir, name + 1, id));
}

void dangling_find(const struct git_store *store, struct pending_ref_vec *dangling)
{
    VEC_EACH (struct touched_path *, touched, &store->changeset->touched_paths) {
        AUTO_FREE char *path = path_join(store->prefix, touched->path);
        const char *inside = S_ISREG(touched->now.st_mode) ? after_dot_git(path) : NULL;
        if (!inside)
            continue;
        if (fnmatch("*/logs/HEAD", inside, 0) == 0)
            read_log(store, touched, path, dangling);
        if (ends_with(inside, "/rebase-merge/orig-head") ||
            ends_with(inside, "/rebase-apply/orig-head"))
            read_rebase(store, touched, path, dangling);
    }
}
