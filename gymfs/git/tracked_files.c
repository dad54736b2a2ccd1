#include "git/tracked_files.h"

#include "git/git_cmd.h"
#include "git/repository.h"
#include "lib/alloc.h"
#include "lib/path.h"

#include <string.h>

/* Listing runs nothing from the repository's config, so its owner does not matter. */
#define ANY_OWNER "-c", "safe.directory=*"

struct tracked *tracked_new(const char *dir)
{
    const char *args[] = {ANY_OWNER, "rev-parse", "--git-path", "index", NULL};
    struct tracked *tracked = xzalloc(sizeof *tracked);
    AUTO_FREE char *top = work_tree_around(dir);

    tracked->dir = xstrdup(dir);
    tracked->index = top ? repository_ask_path(dir, args) : NULL;
    if (tracked->index) {
        AUTO_FREE char *git_dir = path_dirname(tracked->index);
        tracked->staging = staged_changes_new(git_dir);
        tracked->prefix = xstrdup(path_relative(dir, top));
    }
    return tracked;
}

static bool is_current(struct tracked *tracked)
{
    struct stat last = tracked->index_status;
    struct stat *now = &tracked->index_status;

    if (!tracked->index || checked(stat(tracked->index, now)) < 0)
        *now = (struct stat){0};
    return now->st_ino == last.st_ino && now->st_size == last.st_size &&
           memcmp(&now->st_ctim, &last.st_ctim, sizeof last.st_ctim) == 0;
}

static void reload(struct tracked *tracked)
{
    const char *args[] = {ANY_OWNER, "ls-files", "-z", NULL};
    struct buf *names = &tracked->names;

    vec_clear(&tracked->sorted);
    buf_clear(names);
    if (tracked->staging)
        staged_changes_update(tracked->staging);
    if (git_capture(&(struct git_cmd){.dir = tracked->dir, .args = args}, names) != 0)
        return;
    for (size_t at = 0; at < names->length; at += strlen(names->data + at) + 1)
        vec_push(&tracked->sorted, names->data + at);
}

/* git lists them in the order of their bytes. */
static const char *first_from(const struct strvec *sorted, const char *path)
{
    size_t low = 0;

    for (size_t high = sorted->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(sorted->items[middle], path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < sorted->count ? sorted->items[low] : "";
}

static bool has_file(struct tracked *tracked, const char *path)
{
    if (!is_current(tracked))
        reload(tracked);
    return strcmp(first_from(&tracked->sorted, path), path) == 0;
}

bool tracked_has(struct tracked *tracked, const char *path)
{
    AUTO_FREE char *inside = xasprintf("%s/", path);

    return has_file(tracked, path) || path_is_within(first_from(&tracked->sorted, inside), path);
}

static const struct raw_change *find_added(const struct tracked *tracked, const char *path)
{
    if (tracked->staging->diff.changes.count == 0)
        return NULL;
    AUTO_FREE char *from_top = path_join(tracked->prefix, path);
    return staged_changes_find_added(tracked->staging, from_top);
}

bool tracked_is_new(struct tracked *tracked, const char *path)
{
    staged_changes_update(tracked->staging);
    const struct raw_change *added = find_added(tracked, path);

    return added && !staged_change_is_committed(tracked->staging, added);
}

bool tracked_in_head(struct tracked *tracked, const char *path)
{
    return has_file(tracked, path) && !find_added(tracked, path);
}

void tracked_free(struct tracked *tracked)
{
    free(tracked->dir);
    free(tracked->index);
    free(tracked->prefix);
    if (tracked->staging)
        staged_changes_free(tracked->staging);
    buf_clear(&tracked->names);
    vec_clear(&tracked->sorted);
    free(tracked);
}
