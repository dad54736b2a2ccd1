/* What is known while a session is brought to one repository. */
#pragma once

#include "review/export/export.h"
#include "review/export/quarantine.h"

#define GYM_HEADS HEADS "gym/"

DEFINE_VEC(touch_vec, struct touch);

/* One try at all of a session's repositories. */
struct export_pass {
    const struct export_request *request;
    struct branch_summary *report;
    bool is_repeat;
    bool may_repeat;
    struct review review;
    struct session *outer_session; /* on a git directory outside the project, or NULL */
    struct changeset *outer;
    struct ref_vec tips;      /* refs, from the places that are done to their gym/NAME */
    struct touch_vec touched; /* see commit_paths.h */
};

DEFINE_VEC(ref_update_vec, struct ref_update);

struct repo_export {
    const struct review *review;
    const struct export_request *request;
    struct branch_summary *report;
    struct dest_repo dest;
    struct git_files files;
    struct changeset *own_changeset; /* for `files`, if the review's is too old */
    struct ref_vec session_refs;
    struct head head;          /* the view's */
    char *start;               /* the user's newest commit in that one's history, or NULL */
    struct ref_vec new_copies; /* as the destination's `copies`; see commit_copies.h */
    struct quarantine quarantine;
    struct ref_update_vec ref_updates; /* struct ref_update */
    int failure; /* the first in planning a sideline, which stops none of the others */
};

#define AUTO_REPO_EXPORT AUTO(repo_export_clear)

static inline bool is_autocommit(const struct repo_export *export)
{
    return export->request->purpose != EXPORT_ON_REQUEST;
}

/*
 * Fills `export` for the repository at `place`. Logs its failures, except
 * for -EAGAIN: the session's git is at work.
 */
int repo_export_open(const struct export_pass *pass, const char *place, struct repo_export *export);
/* The part of that which moves the quarantine's git into a tool sandbox, unless the request forgoes
 * one. */
int repo_export_confine(struct repo_export *export);
void repo_export_clear(struct repo_export *export);
