/*
 * Brings a session to branches of the real repositories; gym-git(7) says which. Of a repository
 * only the objects, the refs under refs/heads/gym/ and refs/gym/ and their logs are written, and of
 * the session nothing. Each repository that the session has worked in (find_repos.h) is one job
 * (repo_export.h):
 *
 *   1. Read the real repository (dest_repo.h) and the session's refs (refs.h), and lay both sides'
 *      objects out in a quarantine (quarantine.h).
 *   2. Copy the commits that hold the user's uncommitted work, without it (commit_copies.h).
 *   3. Make the session's changes into a tree (write_tree.h), and that into the commit for gym/NAME
 * (head_commit.h).
 *   4. Find what else deserves a branch (extra_refs.h).
 *   5. Deliver the objects, and move each branch that loses nothing by it (ref_updates.h).
 */
#pragma once

#include "review/changes/review.h"
#include "review/export/branch_summary.h"

enum export_purpose {
    EXPORT_ON_REQUEST,
    EXPORT_AUTOCOMMIT,      /* earlier ones stay in the history; stashes and the like can wait */
    EXPORT_LAST_AUTOCOMMIT, /* nothing waits any more */
};

struct export_request {
    enum export_purpose purpose;
    bool unconfined;     /* the host's git may read the session's objects */
    const char *message; /* of gym's commit, or NULL */
};

/*
 * A branch that must not move is a failure, but the others are still brought. Calls for one session
 * take turns. Logs its failures.
 */
int export_branches(struct session *session, const struct export_request *request,
                    struct branch_summary *report);
/* Whether autocommits can be taken, as far as that can be told beforehand. Logs why not. */
int export_check(struct session *session, bool unconfined);
