/*
 * Keeps what a command writes outside the project: in HOME, beside the project, and in overlays.
 * session_dir.h shows where that lies in the session. All but the mirror functions log their
 * failures.
 */
#pragma once

#include "run/spec/spec.h"
#include "session/session.h"

/* kept_session.c */

/*
 * While a run works on a copy of a kept directory, this symlink in the kept session leads to its
 * run directory. Each start of the kept session removes it.
 */
#define KEPT_RUNDIR_LINK "stage"

struct kept_request {
    const char *session_dir;
    const char *name; /* KEPT_HOME or KEPT_PARENT */
    struct limits limits;
};

struct kept_request kept_request_for(const struct sandbox_spec *spec, const struct session *session,
                                     enum mount_kind kind);

/* Opens or creates the kept session that has no number, and locks it. */
int kept_start(const struct kept_request *request, struct session **kept);
/* Like kept_start(), and moves in each file of the numbered sessions whose name is free. */
int kept_start_first(const struct kept_request *request, struct session **kept);
/* Starts the first numbered kept session that is not in use, or the first that is new. */
int kept_start_numbered(const struct kept_request *request, bool must_be_new,
                        struct session **kept);

/* Makes the mount points and symlinks that the spec has in the kept `mount`, anew. */
int kept_make_mountpoints(const struct sandbox_spec *spec, const struct mount *mount,
                          struct session *kept);
/* For a command that shares the running kept `mount`: adds the mount points that it lacks. */
int kept_add_mountpoints(const struct sandbox_spec *spec, const struct mount *mount);
/*
 * Renames what was written where `path` needs a directory, and returns whether there was any.
 * `type` is what the path itself must be, or 0 for anything.
 */
bool kept_move_aside(const struct session *kept, const char *path, mode_t type);
/* Opens the session's upper/. Does not log. */
int kept_open_upper(const struct session *kept);
/* Brings the journal into line with upper/, after gym has changed the files there. */
int kept_rescan(struct session *kept);
/* Frees the room that the journal has in reserve, once no daemon serves the session. */
void kept_trim_journal(const struct session *kept);

/* kept_overlay.c */

/* Whether the mount is an overlay, and not one of a temporary directory. */
bool kept_overlay_is_wanted(const struct mount *mount);
/* Fills the empty `upper`. Returns 1 if that has got any file, else 0. */
int kept_overlay_fill(const struct sandbox_spec *spec, const struct mount *mount, int upper);
/*
 * Saves `upper`, once nothing writes to it. If the session `was_shared` with other commands, their
 * files stay.
 */
int kept_overlay_save(const struct sandbox_spec *spec, const struct mount *mount, int upper,
                      bool was_shared);

/* mirror_tree.c */

/*
 * Makes the tree `to` hold what `from` does. The paths in `excluded`, which is sorted, are left as
 * they are on both sides, and the directories above them are never removed. Files become hard links
 * where they can, and else copies. Their owner can read and write all that arrives; special files
 * are left out. Returns 1 if anything but those directories has changed, else 0. It may be cut off
 * and called again. With `only_newer`, what `to` alone has, or has in a later version, stays.
 */
int mirror_tree(int from, int to, const struct strvec *excluded, bool only_newer);
