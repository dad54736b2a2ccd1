/* What the user is told after an export, the sensitive paths on the new branches included. */
#include "lib/alloc.h"
#include "lib/quote.h"
#include "review/changes/sensitive/sensitive.h"
#include "review/changes/sensitive/symlink_scan.h"
#include "review/export/repo_export.h"

#include <string.h>

/* A path that one commit changes. */
struct committed_path {
    char *path;
    struct buf target; /* if the commit leaves a symlink there */
};

void committed_paths_clear(struct committed_path_vec *committed)
{
    VEC_EACH (struct committed_path *, item, committed) {
        free(item->path);
        buf_clear(&item->target);
    }
    vec_free_items(committed);
}

/* `fields` is a raw diff: a header and a name for each path. */
static int add_raw_diff(const struct dest_repo *dest, const struct strvec *fields,
                        struct committed_path_vec *committed)
{
    AUTO_VEC struct committed_path_vec links = {0};
    AUTO_VEC struct strvec ids = {0};

    for (size_t i = 1; i < fields->count; i += 2) {
        char *path = dest_repo_path_of(dest, fields->items[i]);
        if (!path)
            continue;
        struct tree_entry new = parse_raw_diff_header(fields->items[i - 1]);
        struct committed_path *item = xzalloc(sizeof *item);
        item->path = path;
        vec_push(committed, item);
        if (S_ISLNK(new.mode)) {
            vec_push(&links, item);
            vec_push(&ids, new.id);
        }
    }
    AUTO_FREE struct buf *blobs = xzalloc((links.count + 1) * sizeof *blobs);
    int r = git_read_blobs(&dest->git, &ids, blobs);
    VEC_EACH (struct committed_path *, link, &links)
        link->target = blobs[link_at];
    return r;
}

/*
 * Every commit that is on no branch of the user's counts, since a checkout or a bisection may stop
 * at any. The real repository is asked: a pack of the session's could mislead the quarantine.
 */
static int list_committed(const struct repo_export *export, struct committed_path_vec *committed)
{
    const struct dest_repo *dest = &export->dest;
    AUTO_BUF struct buf revisions = {0};
    AUTO_BUF struct buf commits = {0};
    AUTO_OWNED struct strvec fields = {0};

    VEC_EACH (const struct ref_update *, update, &export->ref_updates) {
        if (update->state != REF_UPDATE_REFUSED)
            add_git_line(&revisions, "", update->new);
    }
    if (revisions.length == 0)
        return 0;
    dest_repo_exclude_refs(dest, GYM_HEADS, &revisions);
    int r = git_do(&dest->git,
                   (struct git_call){WORDS("rev-list", "--stdin"), &revisions, .output = &commits});
    if (r < 0)
        return r;
    r = git_list(
        &dest->git,
        WORDS("diff-tree", "--stdin", "-r", "-c", "--root", "-z", "--no-commit-id", "--raw"),
        &commits, '\0', &fields);
    if (r < 0)
        return r;
    return add_raw_diff(dest, &fields, committed);
}

static char *describe(const struct repo_export *export, const struct ref_update *update)
{
    AUTO_FREE char *name = quote_name(update->ref + strlen(HEADS));
    AUTO_FREE char *repo_path = quote_name(export->dest.repo_path);
    const char *state = update->old ? "Updated" : "Made";

    return xasprintf("%s %s%s%s (%.9s): %s.",
                     update->state == REF_UPDATE_NEEDLESS ? "Up to date:" : state, name,
                     *repo_path ? " in " : "", repo_path, update->new, update->description);
}

int branch_summary_add_repo(const struct repo_export *export, struct committed_path_vec *committed)
{
    VEC_EACH (const struct ref_update *, update, &export->ref_updates) {
        if (update->state != REF_UPDATE_REFUSED)
            vec_push(&export->summary->lines, describe(export, update));
    }
    return list_committed(export, committed);
}

void branch_summary_add_sensitive(struct branch_summary *summary, const struct review *review,
                                  const struct committed_path_vec *committed)
{
    const struct session *session = review->session;
    AUTO_REPOSITORY struct repository repository = {0};
    AUTO_OWNED struct strvec links = {0};
    AUTO_SENSITIVE struct sensitive sensitive;

    /* Bad settings are logged, and are no reason to name nothing. */
    sensitive_init(&sensitive, review);
    repository_discover(session->project, &repository);
    if (repository.top)
        symlinks_list_tracked(repository.top, session->project, &links);
    sensitive_targets_find(&sensitive, &repository, &links);
    VEC_EACH (const struct committed_path *, item, committed) {
        /* The review may have no such change: it may be merged already, or on another branch. */
        const struct change change = {
            .touched = &(struct touched_path){0},
            .path = item->path,
            .mode = item->target.length > 0 ? S_IFLNK : S_IFREG,
            .target = item->target.data,
            .group = GROUP_SOURCE,
        };
        if (sensitive_match(&sensitive, &change))
            vec_push(&summary->sensitive, xstrdup(item->path));
    }
    strvec_sort_unique(&summary->sensitive);
}

void branch_summary_print(FILE *out, const struct branch_summary *summary)
{
    VEC_EACH (const char *, line, &summary->lines) {
        print_escaped(out, line, strlen(line));
        fputc('\n', out);
    }
    print_path_list(
        out, "\nSensitive (tools run these unasked; read them before you check anything out):\n",
        &summary->sensitive);
    print_path_list(out, "\nYour own uncommitted work was taken out of the agent's commits:\n",
                    &summary->rewritten);
    print_path_list(out,
                    "\nLeft out, since the session's edits cannot be told from your uncommitted "
                    "ones (`gym merge` takes them):\n",
                    &summary->inseparable);
    print_path_list(out, "\nLeft out, since gym runs no git filter (`gym merge` takes them):\n",
                    &summary->filtered);
    print_path_list(out, "\nLeft out, since they cannot be read:\n", &summary->unreadable);
    print_path_list(out, "\nLeft out, since a full quota or disk cut them short:\n",
                    &summary->cut_short);
    print_path_list(out,
                    "\nLeft out, since these work trees get no branch of their own (`gym merge` "
                    "takes their files):\n",
                    &summary->branchless);
}

void branch_summary_clear(struct branch_summary *summary)
{
    vec_free_items(&summary->lines);
    vec_free_items(&summary->sensitive);
    vec_free_items(&summary->rewritten);
    vec_free_items(&summary->inseparable);
    vec_free_items(&summary->filtered);
    vec_free_items(&summary->unreadable);
    vec_free_items(&summary->cut_short);
    vec_free_items(&summary->branchless);
}
