/*
 * Starts the sessions that keep what a command writes outside the project: in HOME, in grafts, and
 * beside the project. session_dir.h shows where they lie. The functions log their failures.
 */
#pragma once

#include "run/spec/spec.h"
#include "session/session.h"

/*
 * While a run works on a copy of a kept directory, this symlink in the kept session leads to its
 * run directory. Each start of the kept session removes it.
 */
#define KEPT_RUNDIR_LINK "stage"

struct kept_request {
    const char *session_dir;
    const char *name; /* KEPT_HOME or KEPT_PARENT */
    struct limits limits;
    const struct strvec *patterns; /* a session's, for the secrets in grafts; or NULL */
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

/*
 * A parent of the project that lies in HOME is kept apart only without a root of its own. This
 * moves its files to where the present run looks for them, as far as their names are free.
 */
void kept_share_parent(const struct sandbox_spec *spec, const struct session *session,
                       struct session *home);
/* The host's path for `path` in the view of the kept directory at `top`. The caller frees it. */
char *kept_path_outside(const char *top, const char *path);

/* Makes the mount points, symlinks and grafts that the spec has in the kept `mount`, anew. */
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
