/* Takes a merge back: the project returns to what it was, and the changes to the session. */
#pragma once

#include "review/merge/merge_plan.h"

struct undo {
    struct merge_plan merge;
    struct merge_plan plan;
    struct changeset *changeset; /* while the undo is planned */
    /* The lists are sorted, and their paths belong to the plans. */
    struct strvec edited;     /* changed since the merge; any of them prevents the undo */
    struct strvec hidden;     /* hidden from the session by now; any of them prevents the undo */
    struct strvec undone;     /* as before the merge already, as after `git checkout` */
    struct strvec missing;    /* gone from the project, and not saved in the session */
    struct strvec kept_paths; /* directories that the merge added, and that hold other files now */
};

#define AUTO_UNDO AUTO(undo_clear)

/* Plans the undoing of the session's last merge. Writes nothing outside merges/N. Logs its
 * failures. */
int undo_plan(struct session *session, struct undo *undo);
/*
 * Carries the undo out, with a progress bar if `progress_out` is a terminal. Needs the project's
 * review lock (review_lock.h), and nothing in `edited` or `hidden`. Logs its failures.
 */
int undo_run(struct undo *undo, FILE *progress_out);
void undo_clear(struct undo *undo);

/* undo_dir_moves.c */

/*
 * For each step of the merge that has moved a directory: adds the move back to the plan, or else
 * replaces that step by one for each entry. Logs its failures.
 */
int undo_plan_dir_moves(struct undo *undo);
