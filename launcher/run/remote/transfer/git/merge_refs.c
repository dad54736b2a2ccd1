#include "run/remote/transfer/git/merge_refs.h"

#include "lib/alloc.h"
#include "lib/process.h"
#include "lib/quote.h"
#include "lib/str.h"
#include "run/remote/transfer/notices.h"

static bool is_ancestor(const struct repo_pair *pair, const char *older, const char *newer)
{
    AUTO_OWNED struct strvec unused = {0};

    return repo_ask(pair, WORDS("merge-base", "--is-ancestor", older, newer), NULL, &unused) == 0;
}

/* Returns the name that the commit has got. */
static char *keep_beside(struct repo_pair *pair, struct snapshot *merged, const char *name,
                         const char *id)
{
    for (unsigned number = 1;; number++) {
        AUTO_FREE char *copy = number == 1 ? xasprintf("%s" CONFLICT_SUFFIX, name)
                                           : xasprintf("%s" CONFLICT_SUFFIX "-%u", name, number);
        const char *taken = snapshot_get(merged, copy);
        if ((*taken && !is_ancestor(pair, taken, id)) ||
            !snapshots_agree_on(&pair->agreed, &pair->remote, copy))
            continue;
        AUTO_FREE char *shown = quote_name(copy);
        notice_path(pair->transfer, name,
                    "has moved on both sides. The local one stays, and the "
                    "remote commits are on %s",
                    shown);
        snapshot_set(merged, copy, id);
        return TAKE_PTR(copy);
    }
}

/* Returns the name beside it, if the remote ref has got one. */
static char *merge_ref(struct repo_pair *pair, struct snapshot *merged, const char *name)
{
    const char *local = snapshot_get(&pair->view, name);
    const char *remote = snapshot_get(&pair->remote, name);
    bool is_tag = starts_with(name, "refs/tags/");

    if (snapshots_agree_on(&pair->view, &pair->remote, name))
        return NULL;
    if (snapshots_agree_on(&pair->view, &pair->agreed, name) || !*local ||
        (*remote && !is_tag && is_ancestor(pair, local, remote)))
        snapshot_set(merged, name, remote);
    else if (!*remote)
        notice_path(pair->transfer, name,
                    "was deleted remotely, but has moved locally, so it stays");
    /* The remote side may have made a branch of a name that it was never sent. */
    else if (is_tag || !*snapshot_get(&pair->agreed, name) || !is_ancestor(pair, remote, local))
        return keep_beside(pair, merged, name, remote);
    return NULL;
}

/* `branch` is what the remote HEAD stands for in the view. */
static void merge_head(struct repo_pair *pair, struct snapshot *merged, const char *branch)
{
    const char *detached = snapshot_id(&pair->remote, "HEAD");

    if (snapshots_agree_on(&pair->remote, &pair->agreed, "HEAD") ||
        snapshots_agree_on(&pair->remote, &pair->view, "HEAD"))
        return;
    if (snapshots_agree_on(&pair->view, &pair->agreed, "HEAD") || snapshot_is_blank(&pair->view))
        snapshot_set(merged, "HEAD", branch);
    else if (*detached)
        free(keep_beside(pair, merged, "refs/heads/HEAD", detached));
}

static bool has_same_tree(const char *index, const char *other)
{
    return !*other || strncmp(index, other, strcspn(index, "\n")) == 0;
}

static void add_tree(const char *index, struct buf *out)
{
    buf_printf(out, "%.*s\n", (int)strcspn(index, "\n"), index);
}

/*
 * The index is that of the side whose commit HEAD has. If the other side has only staged files,
 * those stay staged. Of two lines for one path the later counts, which is the view's.
 */
static void merge_index(const struct repo_pair *pair, struct snapshot *merged)
{
    const char *agreed = snapshot_get(&pair->agreed, "index");
    const char *local = snapshot_get(&pair->view, "index");
    const char *remote = snapshot_get(&pair->remote, "index");
    AUTO_BUF struct buf index = {0};

    if (strcmp(remote, agreed) == 0 || strcmp(remote, local) == 0)
        return;
    if (strcmp(snapshot_head(merged), snapshot_head(&pair->remote)) == 0) {
        buf_add_string(&index, remote);
        if (has_same_tree(local, agreed))
            index_add_new_lines(local, agreed, &index);
    } else {
        add_tree(local, &index);
        if (*agreed && has_same_tree(remote, agreed))
            index_add_new_lines(remote, agreed, &index);
        buf_add_string(&index, index_lines(local));
    }
    snapshot_set(merged, "index", index.data);
}

/* A merge that is under way belongs to the commit that it began on. */
static void take_unfinished_merge(const struct repo_pair *pair, struct snapshot *merged)
{
    if (snapshots_agree_on(&pair->remote, &pair->agreed, "MERGE_HEAD") ||
        !snapshots_agree_on(&pair->view, &pair->agreed, "MERGE_HEAD") ||
        strcmp(snapshot_head(merged), snapshot_head(&pair->remote)) != 0)
        return;
    snapshot_copy_item(merged, &pair->remote, "MERGE_HEAD");
    snapshot_copy_item(merged, &pair->remote, "MERGE_MSG");
}

void merge_refs(struct repo_pair *pair, struct snapshot *merged)
{
    AUTO_FREE char *view = snapshot_format(&pair->view);
    AUTO_FREE char *branch = xstrdup(snapshot_get(&pair->remote, "HEAD"));
    AUTO_OWNED struct strvec keys = {0};

    snapshot_parse(merged, view);
    snapshots_diff(&pair->agreed, &pair->remote, &keys);
    VEC_EACH (const char *, key, &keys) {
        AUTO_FREE char *copy = starts_with(key, "refs/") ? merge_ref(pair, merged, key) : NULL;
        if (copy && strcmp(key, branch) == 0) {
            free(branch);
            branch = TAKE_PTR(copy);
        }
        if (starts_with(key, STASH_KEY))
            snapshot_copy_item(merged, &pair->remote, key);
    }
    merge_head(pair, merged, branch);
    take_unfinished_merge(pair, merged);
    merge_index(pair, merged);
}
