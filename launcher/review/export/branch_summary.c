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
    struct file_state link; /* if the commit leaves a symlink there */
};

void committed_paths_clear(struct committed_path_vec *committed)
{
    VEC_EACH (struct committed_path *, item, committed) {
        free(item->path);
        file_state_clear(&item->link);
    }
    vec_free_items(committed);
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
    AUTO_RAW_DIFF struct raw_diff diff = {0};
    AUTO_VEC struct file_state_vec links = {0};

    VEC_EACH (const struct ref_update *, update, &export->ref_updates) {
        if (update->state != REF_UPDATE_REFUSED)
            add_git_line(&revisions, "", update->new);
    }
    if (revisions.length == 0)
        return 0;
    dest_repo_exclude_refs(dest, GYM_HEADS, &revisions);
    int r = git_do(&dest->git, WORDS("rev-list", "--stdin"), &revisions, &commits);
    if (r < 0)
        return r;
    r = git_diff(
        &dest->git,
        WORDS("diff-tree", "--stdin", "-r", "-c", "--root", "-z", "--no-commit-id", "--raw"),
        &commits, &diff);
    if (r < 0)
        return r;
    VEC_EACH (const struct raw_change *, edit, &diff.changes) {
        char *path = dest_repo_path_of(dest, edit->path);
        if (!path)
            continue;
        struct committed_path *item = NEW(struct committed_path, path,
                                          {.id = S_ISLNK(edit->mode) ? xstrdup(edit->id) : NULL});
        vec_push(committed, item);
        vec_push(&links, &item->link);
    }
    return git_load(&dest->git, &links, UINT64_MAX);
}

static json_t *json_of_update(const struct ref_update *update, const char *repo_path)
{
    static const char *const states[] = {[REF_UPDATE_DUE] = "moved",
                                         [REF_UPDATE_NEEDLESS] = "up_to_date",
                                         [REF_UPDATE_REFUSED] = "refused"};
    json_t *object = allocated(json_object());

    json_set_text(object, "branch", update->ref + strlen(HEADS));
    json_set_text(object, "repository", *repo_path ? repo_path : ".");
    json_set_text(object, "state", states[update->state]);
    if (update->state != REF_UPDATE_REFUSED)
        json_set_text(object, "id", update->new);
    if (update->old)
        json_set_text(object, "old_id", update->old);
    return object;
}

int branch_summary_add_repo(const struct repo_export *export, struct committed_path_vec *committed)
{
    AUTO_FREE char *repo_path = quote_name(export->dest.repo_path);

    VEC_EACH (const struct ref_update *, update, &export->ref_updates) {
        vec_push(&export->summary->branches, json_of_update(update, export->dest.repo_path));
        if (update->state == REF_UPDATE_REFUSED)
            continue;
        AUTO_FREE char *name = quote_name(update->ref + strlen(HEADS));
        const char *state = update->old ? "Updated" : "Made";
        vec_push(&export->summary->lines,
                 xasprintf("%s %s%s%s (%.9s): %s.",
                           update->state == REF_UPDATE_NEEDLESS ? "Up to date:" : state, name,
                           *repo_path ? " in " : "", repo_path, update->new, update->description));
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
            .mode = item->link.bytes.length > 0 ? S_IFLNK : S_IFREG,
            .target = item->link.bytes.data,
            .group = GROUP_SOURCE,
        };
        if (sensitive_match(&sensitive, &change))
            vec_push(&summary->paths[BRANCH_SENSITIVE], xstrdup(item->path));
    }
    strvec_sort_unique(&summary->paths[BRANCH_SENSITIVE]);
}

void branch_summary_print(FILE *out, const struct branch_summary *summary)
{
    static const char *const headings[BRANCH_LISTS] = {
        [BRANCH_SENSITIVE] =
            "\nSensitive (tools run these unasked; read them before you check anything out):\n",
        [BRANCH_REWRITTEN] = "\nYour own uncommitted work was taken out of the agent's commits:\n",
        [BRANCH_INSEPARABLE] = "\nLeft out, since the session's edits cannot be told from your "
                               "uncommitted ones (`gym merge` takes them):\n",
        [BRANCH_FILTERED] = "\nLeft out, since gym runs no git filter (`gym merge` takes them):\n",
        [BRANCH_UNREADABLE] = "\nLeft out, since they cannot be read:\n",
        [BRANCH_CUT_SHORT] = "\nLeft out, since a full quota or disk cut them short:\n",
        [BRANCH_BRANCHLESS] = "\nLeft out, since these work trees get no branch of their own (`gym "
                              "merge` takes their files):\n",
    };

    VEC_EACH (const char *, line, &summary->lines) {
        print_escaped(out, line, strlen(line));
        fputc('\n', out);
    }
    for (size_t i = 0; i < BRANCH_LISTS; i++)
        print_path_list(out, headings[i], &summary->paths[i]);
}

json_t *branch_summary_json(const struct branch_summary *summary)
{
    static const struct {
        const char *key;
        const char *reason;
    } lists[BRANCH_LISTS] = {
        [BRANCH_SENSITIVE] = {"sensitive", NULL},
        [BRANCH_REWRITTEN] = {"rewritten", NULL},
        [BRANCH_INSEPARABLE] = {"left_out", "inseparable"},
        [BRANCH_FILTERED] = {"left_out", "filtered"},
        [BRANCH_UNREADABLE] = {"left_out", "unreadable"},
        [BRANCH_CUT_SHORT] = {"left_out", "cut_short"},
        [BRANCH_BRANCHLESS] = {"left_out", "work_tree"},
    };
    json_t *report =
        allocated(json_pack("{s[]s[]s[]s[]}", "branches", "sensitive", "rewritten", "left_out"));

    VEC_EACH (json_t *, branch, &summary->branches)
        json_array_append(json_object_get(report, "branches"), branch);
    for (size_t i = 0; i < BRANCH_LISTS; i++) {
        VEC_EACH (const char *, path, &summary->paths[i]) {
            json_t *item = allocated(json_pack("{ss*}", "reason", lists[i].reason));
            json_set_text(item, "path", path);
            json_array_append_new(json_object_get(report, lists[i].key), item);
        }
    }
    return report;
}

void branch_summary_clear(struct branch_summary *summary)
{
    VEC_EACH (json_t *, branch, &summary->branches)
        json_decref(branch);
    vec_clear(&summary->branches);
    vec_free_items(&summary->lines);
    for (size_t i = 0; i < BRANCH_LISTS; i++)
        vec_free_items(&summary->paths[i]);
}
