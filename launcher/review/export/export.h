/*
 * `gym branch` and --sync: exporting a session to branches of the real repositories, as gym-git(7)
 * describes. An export writes only objects, the refs under refs/heads/gym/ and refs/gym/, and their
 * logs. It writes nothing to the session. repo_export.h lists the steps.
 */
#pragma once

#include "lib/json.h"
#include "review/changes/review.h"

#include <stdio.h>

enum export_purpose {
    EXPORT_ON_REQUEST,
    EXPORT_AUTOCOMMIT, /* keeps earlier autocommits in the history, and skips stashes and tags */
    EXPORT_LAST_AUTOCOMMIT, /* at exit, when nothing is skipped */
};

struct export_request {
    enum export_purpose purpose;
    bool unconfined;     /* the host's git may read the session's objects */
    const char *message; /* of gym's commit, or NULL */
};

/* The lists of paths that the user is shown after an export, in that order. */
enum branch_list {
    BRANCH_SENSITIVE, /* empty for EXPORT_AUTOCOMMIT */
    BRANCH_REWRITTEN, /* the user's work was taken out of the agent's commits there */
    /* The rest were left out. */
    BRANCH_INSEPARABLE, /* the session's edits cannot be told from the user's */
    BRANCH_FILTERED,
    BRANCH_UNREADABLE,
    BRANCH_CUT_SHORT,
    BRANCH_BRANCHLESS, /* work trees with changes, which get no branch of their own */
    BRANCH_LISTS,
};

struct branch_summary {
    struct strvec lines; /* one for each branch, and for what the user may want to do next */
    struct strvec paths[BRANCH_LISTS];
    struct json_vec branches; /* an object for each, as gym-json(7) describes */
};

#define AUTO_BRANCH_SUMMARY AUTO(branch_summary_clear)

/*
 * Exports the session. A branch that must not move is a failure, but the other branches still move.
 * Exports of one session wait for each other. Logs its failures.
 */
int export_branches(struct session *session, const struct export_request *request,
                    struct branch_summary *summary);
/* Checks whether autocommits can work, as far as that can be told beforehand. Logs why not. */
int export_check(struct session *session, bool unconfined);

void branch_summary_print(FILE *out, const struct branch_summary *summary);
/* Returns an object with the branches and the lists of paths, for the caller to release. */
json_t *branch_summary_json(const struct branch_summary *summary);
void branch_summary_clear(struct branch_summary *summary);
