/*
 * A session's checkpoints, as a command of gym sees them. overlay_history.h explains how they are
 * kept.
 *
 * A checkpoint holds the session's changes at one moment. The project is no part of it: where a
 * checkpoint has no change, it shows the project as that is now.
 */
#pragma once

#include "lib/json.h"
#include "overlay/node.h"

#include <stdint.h>

#define HISTORY_DIR "history"
#define HISTORY_LOG "log"

/* In place of a checkpoint's number: the session as it is now. Number 0 is its start. */
#define CHECKPOINT_NOW UINT64_MAX

/* These numbers are stored. */
enum checkpoint_kind {
    CHECKPOINT_WRITES, /* holds what was written in the view */
    CHECKPOINT_REVIEW, /* holds what a discard or the like has done */
    CHECKPOINT_MERGE,
    CHECKPOINT_UNDO,
    CHECKPOINT_REWIND,
    CHECKPOINT_KINDS,
};

struct checkpoint {
    uint64_t number;
    enum checkpoint_kind kind;
    struct timespec time;
    /* Each text may be NULL. The last two made the changes since the checkpoint before. */
    char *label;
    char *prompt;
    char *command;
    uint64_t same_as;    /* the number that it is a whole rewind to, or else its own */
    uint64_t git_number; /* of the checkpoint of an external git directory that goes with it */

    /* Private to this directory: the entries in which it differs from the one before. */
    const char *entries;
    size_t entries_length;
};

DEFINE_VEC(checkpoint_vec, struct checkpoint);

/* All zeros is an empty one. */
struct history_log {
    struct checkpoint_vec checkpoints; /* the oldest first */
    uint64_t last_number;              /* that any checkpoint has had */
    uint64_t last_version;
    struct buf file;
    bool is_damaged; /* after these checkpoints */
};

#define AUTO_HISTORY_LOG AUTO(history_log_clear)

/* Needs no lock. A session without checkpoints has an empty log. */
int history_log_read(int session_fd, struct history_log *log);
/* Reads the log, and fails unless it has the checkpoint. Logs its failures. */
int history_log_require(const struct session *session, uint64_t number, struct history_log *log);
/* NULL if there is none with this number. */
const struct checkpoint *history_log_find(const struct history_log *log, uint64_t number);
void history_log_clear(struct history_log *log);

/*
 * Changing the history. Like an update (update/update.h), these serve a stopped session and a
 * running one. They log their failures.
 */

/* What the writes from now on are put down to. */
struct cause {
    const char *prompt; /* NULL leaves it as it is */
    const char *command;
};

/*
 * Takes a checkpoint, unless nothing has changed and `label` is NULL. Sets `number` to the newest.
 * One with a label is on the disk when this returns.
 */
int session_checkpoint(struct session *session, const char *label, uint64_t *number);
/*
 * Has the session's daemon, if there is one, take a checkpoint and then note the cause. Once it
 * returns, all earlier edits in the project are visible too. Logs nothing.
 */
void session_note_cause(const struct session *session, struct cause cause);

struct rewind_request {
    uint64_t number;
    const struct strvec *paths; /* exactly these, sorted; NULL for all */
    const char *command;        /* for the rewind's own checkpoint */
    const char *notice;         /* for session_take_notice(); may be NULL */
    const struct strvec *trees; /* sorted, or NULL: such a path takes all beneath it too */
};

struct rewind_result {
    uint64_t before; /* the checkpoint that takes the rewind back */
    uint64_t after;  /* the same, if nothing differed */
    bool met_merge;  /* some paths have been merged since, and so are the project's */
};

/* Makes the session's files as they were at a checkpoint. A kill leaves the old ones or the new. */
int session_rewind(struct session *session, const struct rewind_request *request,
                   struct rewind_result *result);
/* Completes a rewind that was killed, if there is one. */
int session_finish_rewind(struct session *session);
/*
 * Takes all that is in the sorted `dirs` out of the history, and then drops automatic checkpoints
 * until it takes at most `bytes`. Needs the session's lock.
 */
int session_shrink_history(struct session *session, const struct strvec *dirs, uint64_t bytes);
/* Gives the empty session `to`, whose lock the caller has, the changes of a checkpoint of `from`.
 */
int session_copy_checkpoint(struct session *from, const struct rewind_request *request,
                            struct session *to);
/* What the agent has yet to be told of a rewind or a fork, for the caller to free; or NULL. */
char *session_take_notice(const struct session *session);
/* Adds a few sentences to that. If they are too many, a general one takes their place. */
void session_add_notice(const struct session *session, const char *text);

/* The daemon's side of those. Returns the reply, or NULL if the request is about something else. */
struct rewind_watcher {
    /* Called with the paths that a rewind is about to change, and with NULL when it is done. */
    void (*notify)(void *context, const struct strvec *paths);
    void *context;
};
json_t *history_serve(struct overlay *overlay, const json_t *request,
                      const struct rewind_watcher *watcher);

/* steps.c: what each checkpoint has changed, at a cost that depends on that alone. */

/* A file or symlink before or after a checkpoint. `path` is NULL if there was none. */
struct step_side {
    const char *path;
    mode_t mode; /* has no permissions if those are the project's */

    /* Private to steps.c. */
    const struct entry *entry;
    const char *origin;
    struct written_version version;
    bool is_paired;
};

/* A change of one file. A renamed directory is one step too. */
struct file_step {
    struct step_side old;
    struct step_side new;
};

DEFINE_VEC(file_step_vec, struct file_step);

struct version_reader;

/* A negative result ends the walk. */
typedef int step_visitor(void *context, const struct checkpoint *checkpoint,
                         const struct file_step_vec *steps, struct version_reader *reader);
int history_walk(struct session *session, const struct history_log *log, step_visitor *visit,
                 void *context);
/* Appends the side's bytes, or its target. -EFBIG if they are more than `limit`. */
int step_side_read(struct version_reader *reader, const struct step_side *side, size_t limit,
                   struct buf *out);
