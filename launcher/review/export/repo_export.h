/*
 * The export to one repository, and its steps. export.c takes them in this order for each
 * repository that the session has worked in. A step that returns an int logs its failures.
 */
#pragma once

#include "review/export/export.h"
#include "review/export/quarantine.h"

#define GYM_HEADS HEADS "gym/"

enum ref_update_state {
    REF_UPDATE_DUE,
    REF_UPDATE_NEEDLESS,
    REF_UPDATE_REFUSED,
};

/* One of gym's branches, and where it is to go. */
struct ref_update {
    char *ref;
    const char *old;    /* NULL if the branch is new */
    char *last;         /* where gym last put the branch, or NULL */
    struct strvec kept; /* the ids of the commits that must stay on the branch */
    bool has_autocommits;

    char *new;
    char *description; /* of what the branch then holds, for the summary */
    enum ref_update_state state;
};

DEFINE_VEC(ref_update_vec, struct ref_update);
DEFINE_VEC(committed_path_vec, struct committed_path);

struct repo_export {
    const struct review *review;
    const struct export_request *request;
    struct branch_summary *summary;
    struct dest_repo dest;
    struct ref_vec inner_tips; /* from the path of each repository within `dest` to its gym/NAME */

    struct git_files files;
    struct changeset *own_changeset; /* for `files`, if the review's is too old */
    struct ref_vec session_refs;
    struct head head; /* the view's */
    struct quarantine quarantine;

    char *start;               /* the user's newest commit in the history of `head`, or NULL */
    struct ref_vec new_copies; /* what this export adds to `dest.copies` */
    struct ref_update_vec ref_updates;
    struct buf tag_ids; /* of the session's tags, one a line; `dest` gets only their objects */
    int extra_error;    /* the first failure to plan an extra branch, which stops no other */
};

static inline bool is_autocommit(const struct repo_export *export)
{
    return export->request->purpose != EXPORT_ON_REQUEST;
}

/* 1. Find the repositories (find_repos.c). */

/*
 * Appends "" for the project's repository, and the paths of those within it that the session has
 * worked in, sorted. A repository that only the session has does not count, nor does another work
 * tree of the project's own. `gitdir_changeset` is that of `gitdir_session`; both may be NULL.
 */
void find_repos(const struct review *review, const struct session *gitdir_session,
                const struct changeset *gitdir_changeset, struct strvec *repo_paths);

/* 2. Copy the commits that hold the user's uncommitted work, without it (rewrite_commits.c). */

/* Sets `export->start`, rewrites the history of `export->head`, and points that at the result. */
int rewrite_head(struct repo_export *export);
/* Makes the copies that the history of this commit needs, if any. */
int rewrite_history(struct repo_export *export, const char *id);
/* The commit's copy, or else `id` itself. */
const char *copy_of(const struct repo_export *export, const char *id);

/* 3. Build a tree of the view (build_tree.c). */

/* The tree is HEAD's, with what `git add -A` would take, less the user's uncommitted work. */
int build_view_tree(const struct repo_export *export, char **tree);

/* 4. Decide where each branch goes (main_branch.c, extra_branches.c). */

/* Adds the update of gym/NAME, unless there is nothing to put on that branch. */
int plan_main_branch(struct repo_export *export);
/* Adds an update for each other branch, tag, stash and dangling commit that has something new. */
int plan_extra_branches(struct repo_export *export);

/* 5. Move each branch that loses nothing by it (update_refs.c). */

/* "refs/heads/gym/NAME" and then `suffix`, for the caller to free. */
char *gym_branch_ref(const struct repo_export *export, const char *suffix);
/* Starts an update of gym_branch_ref(), by reading where that is and has been. */
struct ref_update *ref_update_new(const struct repo_export *export, const char *suffix);
void ref_update_free(struct ref_update *update);
/* Fails if the branch must not or cannot go to `update->new`. */
int ref_update_check(const struct repo_export *export, const struct ref_update *update);
/* Takes `update` over, and decides its state. Logs a refusal. */
void ref_updates_add(struct repo_export *export, struct ref_update *update, const char *new,
                     const char *description);
bool ref_updates_have_refusal(const struct repo_export *export);
/* Gives the destination the objects, and moves all branches that are due in one transaction. */
int ref_updates_apply(const struct repo_export *export);

/* 6. Tell the user (branch_summary.c). */

/* Adds a line for each branch that is in place, and appends the paths that their commits change. */
int branch_summary_add_repo(const struct repo_export *export, struct committed_path_vec *committed);
void branch_summary_add_sensitive(struct branch_summary *summary, const struct review *review,
                                  const struct committed_path_vec *committed);
void committed_paths_clear(struct committed_path_vec *committed);
