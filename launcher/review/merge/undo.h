/* Takes a merge back: the project returns to what it was, and the changes to the session. */
#pragma once

#include "review/merge/merge_plan.h"

struct undo {
    struct merge_plan merge;
    struct merge_plan plan;
    /* Paths, which are the plans'. */
    struct strvec edited;  /* changed since the merge: while there is one, nothing can be undone */
    struct strvec hidden;  /* likewise: the session no longer sees them, so cannot take them back */
    struct strvec undone;  /* as before the merge already, as after `git checkout` or `git clean` */
    struct strvec missing; /* those of them whose merged version was not kept */
    struct strvec
        kept_paths; /* directories that the merge added, and that hold other files by now */
};

#define AUTO_UNDO AUTO(undo_clear)

/* Plans the undoing of the session's last merge. Writes nothing. Logs its failures. */
int undo_plan(struct session *session, struct undo *undo);
/* Needs the turn (review_lock.h), and nothing in `edited` or `hidden`. Logs its failures. */
int undo_run(struct undo *undo, FILE *progress_out);
void undo_clear(struct undo *undo);
