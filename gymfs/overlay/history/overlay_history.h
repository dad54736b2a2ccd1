/*
 * The *history* of a session is its checkpoints. Each is a list of *entries*, which say for one
 * path whether it is masked, and what the session has put there. The log holds only the entries
 * that differ from the checkpoint before, and the overlay notes which paths those may be. So a
 * checkpoint costs what has changed.
 *
 * A checkpoint copies no bytes. It gives each written file a *version*, which is a number and a
 * size, and leaves the file in upper/. Only when the file is about to be removed or overwritten is
 * the version *saved*, to history/files/. As a rule that is one rename. An append needs not even
 * that, since the version is then the start of the file.
 *
 * No write fails for history. If a version cannot be saved, it is lost, and a rewind that needs it
 * is refused.
 *
 *     checkpoint.h   taking, listing and rewinding checkpoints, as a command does
 *     take.c         noting changes, and taking a checkpoint
 *     save.c         saving versions
 *     expire.c       keeping within the budget
 *     image.c        reading a checkpoint, as an overlay
 *     plan.c         deciding what a rewind changes; rewind.c and restore.c carry that out
 *
 * This header has what the rest of the overlay, and the daemon, must call. An overlay that is not
 * writable, or is that of a kept directory, has no history, and the calls then do nothing.
 */
#pragma once

#include "overlay/history/checkpoint.h"

/* Loads the history of a writable overlay, and completes a rewind that was killed. */
int history_open(struct overlay *overlay);
void history_close(struct overlay *overlay);

/* Noting changes. The journal's records do that, as they are applied. */

/* Call while `node`, and all beneath it, is or was at this name. */
void history_note_name(struct overlay *overlay, const struct node *dir, const char *name,
                       const struct node *node);
void history_note_node(struct overlay *overlay, const struct node *node);
void history_note_mask(struct overlay *overlay, const struct lower *lower);
/* Rises with each change of the view, so that it tells when writes have gone quiet. */
uint64_t history_activity(const struct overlay *overlay);

/* Taking checkpoints. One that cannot be taken leaves its changes to the next. */

void history_set_cause(struct overlay *overlay, struct cause cause);
/* Takes a checkpoint of what was written in the view, if anything was. */
int history_take(struct overlay *overlay);
/* Takes a checkpoint of what a command of gym has just done, if it has done anything. */
int history_take_after(struct overlay *overlay, enum checkpoint_kind kind, const char *command);

/* Saving versions. */

/* Whether a file in upper/ with this status can be the version that the journal gives it. */
bool version_may_be(const struct written_version *version, const struct stat *st);
/* Call before a written file gets another mode, owner or time. */
void history_before_touch(struct overlay *overlay, struct node *node);
/* Call before a written file is changed from `offset` on. If true, save its version first. */
bool history_before_write(struct overlay *overlay, struct node *node, uint64_t offset);
/* Call before `node` loses the name in `dir`. Saves its version, if that is its last name. */
int history_before_removal(struct overlay *overlay, struct node *dir, const char *name,
                           const struct node *node);

/* Like a copy-up, saving a version before a write has three steps. Any thread may run the second.
 */
struct version_save {
    struct node *node;
    /* The file itself is the saved version, and the copy takes its place. Otherwise the copy is. */
    bool swaps;
    off_t length;
    uint64_t version;
    int from;
    int to;
    int work_fd;
    int files_fd;
    int result;
    char temp_name[24];
};

/* `max_length` is that to which the file is about to be truncated. */
void version_save_begin(struct overlay *overlay, struct node *node, off_t max_length,
                        struct version_save *save);
void version_save_run(struct version_save *save);
/* Fails only if the write would change another file too. */
int version_save_finish(struct overlay *overlay, struct version_save *save);

/* The budget. */

/* Drops the oldest automatic checkpoints if the history is over budget. Call between operations. */
void history_maybe_expire(struct overlay *overlay);
/* Whether history_make_room() would drop anything. */
bool history_can_make_room(struct overlay *overlay);
/* For a full disk: drops some automatic checkpoints. Returns whether it did. */
bool history_make_room(struct overlay *overlay);

/* Images: overlays that show a checkpoint, and cannot be written. */

/* Logs its failures. */
int image_open(struct session *session, uint64_t number, struct overlay **image);
/* Whether a rewind was killed, so that only image_open_rewound() shows the session whole. */
bool rewind_is_pending(const struct session *session);
int image_open_rewound(struct session *session, struct overlay **image);
/* Opens a written node's version, like upper_fd(), but for the caller to close. */
int image_open_file(struct overlay *image, const struct node *node);
struct stat image_stat_file(const struct overlay *image, const struct node *node);
/* Where a merge base is, from the session's directory, for the caller to free. */
char *saved_base_path(uint64_t hash);
void image_close(struct overlay *image);
