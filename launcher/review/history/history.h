/*
 * A session's history, as people use it: finding a checkpoint, listing them, rewinding and forking.
 * review_between() in changes/review.h compares two. All functions log their failures.
 */
#pragma once

#include "overlay/history/checkpoint.h"
#include "session/session.h"

/* Finds the checkpoint that a number or a label stands for. Of several with a label, the newest. */
int checkpoint_find(const struct session *session, const char *text, uint64_t *number);
/* Fails unless checkpoint_find() could tell the label from a number. */
int checkpoint_check_label(const char *label);
/* What has made the checkpoint's changes, on one line and safe to print, for the caller to free. */
char *checkpoint_describe(const struct checkpoint *checkpoint);

/* What a checkpoint has changed since the one before. */
struct checkpoint_counts {
    size_t files; /* that are neither ignored nor in .git; the lines are of these */
    size_t added;
    size_t removed;
    size_t ignored_files;
    bool has_git;
};

/* Returns the counts of each checkpoint in the log, as an array for the caller to free. */
int history_count(struct session *session, const struct history_log *log,
                  struct checkpoint_counts **counts);

/*
 * Makes the session's files as they were at a checkpoint. `arguments` are PATHs as they were typed
 * in `dir`; without any, all is rewound. The caller holds no review lock.
 */
int history_rewind(struct session *session, uint64_t number, const char *dir,
                   const struct strvec *arguments, struct rewind_result *result);
/*
 * Makes the new session in `dir`, in the state directory, from a checkpoint or CHECKPOINT_NOW. It
 * gets the settings, HOME and the conversations of `session`. It appears whole, or not at all.
 */
int history_fork(struct session *session, uint64_t number, const char *dir);
