/* Sorts changes into the groups sensitive, source and ignored. */
#include "review/changes/review_passes.h"

#include "git/ignore.h"
#include "git/index.h"
#include "lib/alloc.h"
#include "lib/path.h"
#include "overlay/pin/pin.h"
#include "review/changes/content.h"
#include "review/changes/sensitive/sensitive.h"

#include <sys/param.h>

static void mark_ignored(struct review *review, const struct repository *repository,
                         tree_reader *reader, void *tree)
{
    AUTO_IGNORE struct ignore ignore;

    ignore_start(&ignore, reader, tree, repository);
    VEC_EACH (struct change *, change, &review->changes) {
        mode_t mode = change->mode ? change->mode : change->touched->base.mode;
        size_t top = ignore_match(&ignore, change->path, S_ISDIR(mode));
        if (top > 0) {
            change->group = GROUP_IGNORED;
            change->ignored_top = change->ignored_top ? MIN(top, change->ignored_top) : top;
        }
    }
}

static void mark_source(struct change *change)
{
    if (change && change->group == GROUP_IGNORED)
        change->group = GROUP_SOURCE;
}

/* The index is the one input that grows with the project, so one pass serves both its uses. */
struct index_scan {
    struct strvec *links;      /* gets the tracked symlinks */
    struct change_vec ignored; /* the changes that an ignore rule matches, sorted */
    struct strvec submodules;  /* those that hold such a change */
    const char *dir;           /* the project's path in its work tree */
    const char *inside;        /* the submodule that is being read, or "" */
};

static void read_entry(const struct index_entry *entry, void *context)
{
    struct index_scan *scan = context;
    AUTO_FREE char *joined = *scan->inside ? path_join(scan->inside, entry->path) : NULL;
    const char *path = joined ?: path_beneath(entry->path, scan->dir);

    if (path && S_ISLNK(entry->mode))
        vec_push(scan->links, xstrdup(path));
    if (path && entry->mode != MODE_SUBMODULE)
        mark_source(change_find(&scan->ignored, path));
    else if (path && *entry->path && *path && change_any_within(&scan->ignored, path))
        vec_push(&scan->submodules, xstrdup(path));
}

/* Moves the changes to tracked files out of the ignored group, and lists the tracked symlinks. */
static void read_tracked(struct review *review, const struct repository *repository,
                         struct strvec *links)
{
    struct index_scan scan = {.links = links, .dir = repository->prefix, .inside = ""};

    VEC_EACH (struct change *, change, &review->changes) {
        if (change->group == GROUP_IGNORED)
            vec_push(&scan.ignored, change);
    }
    bool is_unknown = index_each_tracked(repository->top, read_entry, &scan) < 0;
    VEC_EACH (const char *, path, &scan.submodules) {
        AUTO_FREE char *top = path_join(review->session->project, path);
        AUTO_FREE char *dot_git = path_join(path, ".git");
        scan.inside = path;
        /* A submodule that was never checked out is a plain directory, and tracks nothing. */
        if (side_mode(review->changeset, SIDE_PROJECT, dot_git))
            is_unknown |= index_each_tracked(top, read_entry, &scan) < 0;
    }
    /* If git will not say, any file that the project had may be tracked. */
    VEC_EACH (struct change *, change, &scan.ignored) {
        const struct stat_data *base = &change->touched->base;
        if ((is_unknown && base->mode) ||
            pin_was_committed(review->changeset->overlay, change->path, base))
            mark_source(change);
    }
    vec_clear(&scan.ignored);
    vec_free_items(&scan.submodules);
}

int groups_assign(struct review *review)
{
    AUTO_REPOSITORY struct repository repository = {0};
    AUTO_OWNED struct strvec links = {0};
    AUTO_SENSITIVE struct sensitive sensitive;
    int r = sensitive_init(&sensitive, review);

    if (r < 0)
        return r;
    repository_discover(review->session->project, &repository);
    mark_ignored(review, &repository, pin_read_first, review->changeset->overlay);
    mark_ignored(review, &repository, side_read_view, review->changeset);
    if (repository.top)
        read_tracked(review, &repository, &links);
    sensitive_targets_find(&sensitive, &repository, &links);
    vec_free_items(&review->sensitive_targets);
    strvec_push_copies(&review->sensitive_targets, &sensitive.targets);
    VEC_EACH (struct change *, change, &review->changes) {
        struct change as_merged = *change;
        as_merged.path = change_project_path(change);
        if (sensitive_match(&sensitive, &as_merged))
            change->group = GROUP_SENSITIVE;
    }
    /* A rename is one change, and is ignored only if both of its ends are. */
    VEC_EACH (struct change *, change, &review->changes) {
        if (change_listed_group(change) != GROUP_IGNORED)
            mark_source(change);
    }
    return 0;
}
