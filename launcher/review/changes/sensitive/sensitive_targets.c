/*
 * Follows sensitive symlinks, and git's config and hooks, to the project files that they lead to.
 */
#include "review/changes/sensitive/sensitive.h"

#include "lib/alloc.h"
#include "lib/file.h"
#include "lib/path.h"
#include "review/changes/content.h"
#include "review/changes/select.h"
#include "review/changes/sensitive/symlink_scan.h"

#include <fcntl.h>
#include <string.h>

/* A symlink of the project or of the view. */
struct symlink {
    char *path;
    char *destination; /* absolute, but not resolved */
    bool followed;
};

DEFINE_VEC(symlink_vec, struct symlink);

struct target_search {
    struct sensitive *sensitive;
    const char *project;
    struct symlink_scan scan;
    struct symlink_vec links;
    struct strvec ends;   /* reached, but not yet searched for symlinks */
    struct strvec passed; /* symlinks that were followed, perhaps to only a part of their target */
};

static char *destination_of(const char *link, const char *target)
{
    AUTO_FREE char *dir = path_dirname(link);

    return path_from(dir, target);
}

/* Returns the target of the symlink at `path`, or NULL. With `is_merged`, as after a merge. */
static char *target_at(const struct target_search *search, const char *path, bool is_merged)
{
    const char *inside = is_merged ? path_beneath(path, search->project) : NULL;
    const struct change *change =
        inside ? change_find(&search->sensitive->review->changes, inside) : NULL;
    char *target = NULL;

    if (change)
        return change->target ? xstrdup(change->target) : NULL;
    read_link(AT_FDCWD, path, &target);
    return target;
}

/* Returns `path` with its first symlink replaced by its target, or NULL if it has none. */
static char *follow_once(struct target_search *search, const char *path, bool is_merged)
{
    AUTO_FREE char *names = xstrdup(path);
    AUTO_FREE char *at = xstrdup("/");
    AUTO_FREE char *target = NULL;
    char *rest = names;

    while (rest && !target) {
        const char *name = strsep(&rest, "/");
        if (!*name || strcmp(name, ".") == 0)
            continue;
        AUTO_FREE char *before = at;
        at = strcmp(name, "..") == 0 ? path_dirname(before) : path_join(before, name);
        target = target_at(search, at, is_merged);
    }
    const char *inside = path_beneath(at, search->project);
    if (inside)
        vec_push(target ? &search->passed : &search->ends, xstrdup(inside));
    AUTO_FREE char *destination = target ? destination_of(at, target) : NULL;
    return destination ? path_join(destination, rest ?: "") : NULL;
}

/*
 * Notes each symlink along the path, and its end, which need not exist. It goes twice, since a
 * symlink that the session has made or changed may lie along the path, merged or not.
 */
static void follow(struct target_search *search, const char *path)
{
    for (int is_merged = 0; is_merged <= 1; is_merged++) {
        AUTO_FREE char *next = xstrdup(path);
        for (unsigned hops = 0; next && hops <= MAX_LINK_HOPS; hops++) {
            AUTO_FREE char *last = next;
            next = follow_once(search, last, is_merged);
        }
    }
}

static void follow_repository(struct target_search *search, const char *dir)
{
    AUTO_OWNED struct strvec paths = {0};

    repository_list_config_and_hooks(dir, &paths);
    VEC_EACH (const char *, path, &paths)
        follow(search, path);
}

static void add_link(struct target_search *search, const char *path, const char *target)
{
    AUTO_FREE char *full = path_join(search->project, path);
    struct symlink *link =
        NEW(struct symlink, xstrdup(path), .destination = destination_of(full, target));
    AUTO_OWNED struct strvec rests = {0};

    vec_push(&search->links, link);
    /* Behind a symlink named .github, only the workflows count. */
    sensitive_list_beneath(search->sensitive, path, &rests);
    VEC_EACH (const char *, rest, &rests) {
        AUTO_FREE char *beneath = path_join(link->destination, rest);
        follow(search, beneath);
    }
}

/*
 * Makes targets of the ends that were reached, and follows the symlinks that are sensitive by now.
 */
static void search_ends(struct target_search *search)
{
    struct sensitive *sensitive = search->sensitive;

    for (char *end; (end = vec_pop(&search->ends)); free(end)) {
        if (path_args_match(&sensitive->targets, end))
            continue;
        symlink_scan_extend(&search->scan, end);
        vec_push(&sensitive->targets, xstrdup(end));
        strvec_sort(&sensitive->targets);
    }
    for (char *found; (found = vec_pop(&search->scan.links)); free(found)) {
        AUTO_FREE char *target = NULL;
        if (side_read_link(sensitive->review->changeset, SIDE_PROJECT, found, &target) == 0)
            add_link(search, found, target);
    }
    VEC_EACH (struct symlink *, link, &search->links) {
        if (!link->followed && (sensitive_has_name(sensitive, link->path, true) ||
                                path_args_match(&sensitive->targets, link->path))) {
            link->followed = true;
            follow(search, link->destination);
        }
    }
}

void sensitive_targets_find(struct sensitive *sensitive, const struct repository *repository,
                            const struct strvec *tracked_links)
{
    struct target_search search = {.sensitive = sensitive,
                                   .project = sensitive->review->session->project};

    symlink_scan_run(&search.scan, sensitive, repository, tracked_links);
    follow_repository(&search, repository->top ?: search.project);
    VEC_EACH (const char *, top, &search.scan.repositories)
        follow_repository(&search, top);
    VEC_EACH (const struct change *, change, &sensitive->review->changes) {
        if (change->target && !sensitive_in_dependencies(sensitive, change->path))
            add_link(&search, change_project_path(change), change->target);
    }
    do
        search_ends(&search);
    while (search.ends.count > 0);
    strvec_push_copies(&sensitive->targets, &search.passed);
    strvec_sort(&sensitive->targets);

    VEC_EACH (struct symlink *, link, &search.links) {
        free(link->path);
        free(link->destination);
    }
    vec_free_items(&search.links);
    vec_free_items(&search.passed);
    vec_clear(&search.ends);
    symlink_scan_clear(&search.scan);
}
