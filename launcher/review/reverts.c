#include "review/reverts.h"

#include "base/alloc.h"
#include "base/path.h"
#include "git/repository.h"
#include "git/run.h"
#include "review/history.h"
#include "review/scratch.h"

#include <string.h>

static bool endangers_host_edit(struct history *history, const struct change *change)
{
    const struct identity *base = &change->delta->base;

    if (change->conflict || change->kind == CHANGE_MODE || change->successor)
        return false;
    return base->mode && !S_ISDIR(base->mode) && history_blames_host(history, base);
}

/* Appends the ids that git would give to the view's versions, one a line. */
static int hash_versions(struct review *review, const char *git_dir, const struct vec *changes,
                         struct buf *ids)
{
    const char *args[] = {"--git-dir",    git_dir,         "hash-object",
                          "--no-filters", "--stdin-paths", NULL};
    AUTO_SCRATCH struct scratch scratch = {0};
    AUTO_BUF struct buf names = {0};
    int r = scratch_open(&scratch);

    for (size_t i = 0; r == 0 && i < changes->count; i++) {
        AUTO_FREE char *name = xasprintf("%zu", i);
        r = scratch_add(&scratch, name, review->snapshot, changes->items[i], VERSION_VIEW);
        buf_add_string(&names, name);
        buf_add_char(&names, '\n');
    }
    if (r < 0)
        return r;
    r = git_capture(&(struct git_job){.dir = scratch.dir, .args = args, .input = &names}, ids);
    return r > 0 ? -EIO : r;
}

/* If git cannot tell, they may all be reverts. */
static void flag_restored(struct review *review, const char *top, const struct vec *changes)
{
    AUTO_FREE char *git_dir = path_join(top, ".git");
    AUTO_FREE bool *known = xzalloc(changes->count * sizeof *known);
    AUTO_BUF struct buf ids = {0};
    int r = hash_versions(review, git_dir, changes, &ids);

    if (r == 0)
        r = git_has_objects(git_dir, &ids, known, changes->count);
    for (size_t i = 0; i < changes->count; i++) {
        struct change *change = changes->items[i];
        if (r < 0 || known[i])
            change->conflict = CONFLICT_REVERTS;
    }
}

/* The innermost work tree, so that a submodule's files are looked for among its own objects. */
static char *work_tree_of(const struct review *review, const struct change *change)
{
    AUTO_FREE char *path = path_join(review->session->project, change->path);
    AUTO_FREE char *dir = path_parent(path);

    return work_tree_around(dir);
}

/* Deals with the first change's repository, and leaves the changes of other ones in `changes`. */
static void flag_one_repository(struct review *review, struct vec *changes)
{
    AUTO_FREE char *top = work_tree_of(review, changes->items[0]);
    AUTO_VEC struct vec all = *changes;
    AUTO_VEC struct vec here = {0};

    *changes = (struct vec){0};
    VEC_EACH (struct change *, change, &all) {
        AUTO_FREE char *own = work_tree_of(review, change);
        vec_push(strcmp(own ? own : "", top ? top : "") == 0 ? &here : changes, change);
    }
    if (top && here.count > 0)
        flag_restored(review, top, &here);
}

void reverts_flag(struct review *review)
{
    AUTO_HISTORY struct history history = {.session = review->session};
    AUTO_VEC struct vec rewritten = {0};

    VEC_EACH (struct change *, change, &review->changes) {
        if (!endangers_host_edit(&history, change))
            continue;
        if (S_ISREG(change->mode) || S_ISLNK(change->mode))
            vec_push(&rewritten, change);
        else
            change->conflict = CONFLICT_REVERTS;
    }
    while (rewritten.count > 0)
        flag_one_repository(review, &rewritten);
}
