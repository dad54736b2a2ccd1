/*
 * A *pin* makes the lower side of an overlay stay as the project was at one moment, whatever the
 * user then does with git. What git ignores stays live, and any other new name never shows.
 *
 * A pin lists each name with its stat data, and where its bytes are. A file is read from the
 * project for as long as that has it unchanged, and then from git. Only the bytes that no commit
 * holds are saved in the session: uncommitted work, what a filter has made, and each git
 * directory's HEAD, index and refs. No filter is ever run.
 *
 * git's objects are kept from `git gc` by hard links, where the file system allows that.
 * Elsewhere a file whose version git has pruned becomes live.
 *
 * Only a merge changes a pin: the paths that it takes are pinned anew, as it has left them.
 */
#pragma once

#include "git/objects.h"
#include "lib/stat_data.h"
#include "session/session.h"

struct lower;
struct lower_status;
struct overlay;

bool pin_exists(const struct session *session);
/* Pins a session that is locked, and has no pin and no daemon. Logs its failures. */
int pin_create(struct session *session);
/*
 * Gives the new session `to` the pin of `from`, which may be running, or may have none. This is all
 * that a fork needs, and the two share nothing afterwards. Logs its failures.
 */
int pin_copy(const struct session *from, const struct session *to);
/* Gives the directory `to_fd` the session's links too, where the file system allows that. */
void pin_copy_links(const struct session *from, int to_fd);

/* Sets `overlay->pin` if the session has one. Logs its failures. */
int pin_open(struct overlay *overlay);
void pin_close(struct overlay *overlay);

/* pin_lower.c: the pin's part in the functions of lower.h. They need an overlay that has a pin. */

enum {
    NOT_PINNED = 1 /* a result: the project's own entry shows */
};

int pin_dir_fd(struct overlay *overlay, struct lower *dir);
/* These three may return NOT_PINNED. */
int pin_stat(struct overlay *overlay, struct lower *dir, const char *name,
             struct lower_status *status);
int pin_read_link(struct overlay *overlay, struct lower *link, char **target);
/* The descriptor has the file's bytes and mtime, but no other status. */
int pin_open_file(struct overlay *overlay, struct lower *file, int *fd);
/* Turns the names that the project has in `dir` into those that the pin shows. */
void pin_list(struct overlay *overlay, struct lower *dir, struct strvec *names);
/* Whether the pin's rules ignore a path of the project. */
bool pin_ignores(struct overlay *overlay, const char *path, bool is_dir);

/* These take any overlay. */

/* Whether the lower path is read from the pin, and not from the project. */
bool pin_holds(struct overlay *overlay, struct lower *lower);
/* Whether pin_holds() what can be no secret: a committed file, or one that was filtered already. */
bool pin_vouches_for(struct overlay *overlay, struct lower *lower);
/* Whether the user's changes to this name show. */
bool pin_follows_project(struct overlay *overlay, struct lower *dir, const char *name, bool is_dir);
/* Whether another file has this status's inode number in the pin. */
bool pin_takes_ino(const struct overlay *overlay, const struct lower_status *status);

/* pin_review.c: what a review asks. These take any overlay too. */

/* Whether the pin has a file or a symlink at `path`, which the project has since changed. */
bool pin_differs_from_project(struct overlay *overlay, const char *path);
/* Appends the bytes of the pinned version that `file` describes. -ENODATA if there are none. */
int pin_read_version(struct overlay *overlay, const char *path, const struct stat_data *file,
                     struct buf *out);
/* Whether `file` describes a pinned version that was just as HEAD had it. */
bool pin_was_committed(struct overlay *overlay, const char *path, const struct stat_data *file);
/* A `tree_reader` for an overlay: appends the project's file as it was pinned, or else is now. */
int pin_read_first(void *tree, const char *path, struct buf *out);
/* The pinned HEAD of the git directory at this absolute path; of size 0 if there is none. */
struct object_id pin_find_head(const struct overlay *overlay, const char *git_dir);
/* The links to the objects of that repository, as an object directory to free; or NULL. */
char *pin_find_objects(const struct overlay *overlay, const char *git_dir);

/* pin_compare.c: appends the paths at which the lower sides of two overlays of a project differ. */
void pin_list_differences(struct overlay *a, struct overlay *b, struct strvec *paths);

/* pin_update.c: the pin's part in a merge or an undo. These take any overlay too. */

/* Pins a path anew, as the project has it now. */
int pin_take_project(struct overlay *overlay, const char *path);
/* Takes a path back to its earlier version that `base` describes, if there is one. */
void pin_go_back(struct overlay *overlay, const char *path, const struct stat_data *base);
/* Stores what those two have changed, durably. */
int pin_flush(struct overlay *overlay);
