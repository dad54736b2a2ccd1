/* What is known while a session is brought to one repository. */
#pragma once

#include "review/export/export.h"
#include "review/export/quarantine.h"

#define GYM_HEADS HEADS "gym/"

/* One try at all of a session's repositories. */
struct round {
    const struct branch_request *request;
    struct branch_report *report;
    bool is_repeat;
    bool may_repeat;
    struct review review;
    struct session *outer_session; /* on a git directory outside the project, or NULL */
    struct snapshot *outer;
    struct vec tips;    /* refs, from the places that are done to their gym/NAME */
    struct vec touched; /* see commit_paths.h */
};

struct branch_job {
    const struct review *review;
    const struct branch_request *request;
    struct branch_report *report;
    struct target target;
    struct git_files files;
    struct snapshot *own_snapshot; /* for `files`, if the review's is too old */
    struct vec session_refs;
    struct head head;      /* the view's */
    char *start;           /* the user's newest commit in that one's history, or NULL */
    struct vec new_copies; /* as the target's `copies`; see commit_copies.h */
    struct workshop workshop;
    struct vec moves; /* struct move */
    int failure;      /* the first in planning a sideline, which stops none of the others */
};

#define AUTO_BRANCH_JOB AUTO(branch_job_clear)

static inline bool is_snapshot(const struct branch_job *job)
{
    return job->request->purpose != BRANCH_ON_REQUEST;
}

/*
 * Fills `job` for the repository at `place`. Logs its failures, except
 * for -EAGAIN: the session's git is at work.
 */
int branch_job_open(const struct round *round, const char *place, struct branch_job *job);
/* The part of that which moves the workshop's git into a cell, unless the request forgoes one. */
int branch_job_confine(struct branch_job *job);
void branch_job_clear(struct branch_job *job);
