/*
 * Where the kept directories (kept_dirs.h) lie in a session. Each is a session of its own, with a
 * quota of its own, which is never reviewed or merged:
 *
 *   kept/home/, kept/parent/    the session; upper/ has all that was written, as plain files
 *   kept/NAME.points/           its project: the mount points and links of the present run
 *   kept/home-2/ and so on      those of a command that could not share the others'
 *
 * So nothing that gym puts there is ever among what was written.
 */
#pragma once

#include "run/spec/spec.h"
#include "session/session.h"

/* In one that is lent to a run directory (kept_rundir.h): a symlink to that. Each opening removes
 * it. */
#define KEPT_RUNDIR_LINK "stage"

/* What it is started with. */
struct kept_request {
    const char *session_dir;
    const char *name; /* KEPT_HOME or KEPT_PARENT */
    struct limits limits;
};

struct kept_request kept_request_for(const struct sandbox_spec *spec, const struct session *session,
                                     enum mount_kind kind);

/* These four open or create one, and lock it. They log their failures. */
int kept_start(const struct kept_request *request, struct session **kept);
/* The same, and it takes over each file of the numbered ones whose name it has free. */
int kept_start_first(const struct kept_request *request, struct session **kept);
/* The first numbered one that is not in use. */
int kept_start_unused(const struct kept_request *request, struct session **kept);
/* A numbered one that is new. */
int kept_start_new(const struct kept_request *request, struct session **kept);

/* Makes the mount points and links that the spec has in `mount`, anew. Logs its failures. */
int kept_make_mountpoints(const struct sandbox_spec *spec, const struct mount *mount,
                          struct session *kept);
/* For a guest, which shares the running one: adds those that are missing. Logs its failures. */
int kept_make_mountpoints_shared(const struct sandbox_spec *spec, const struct mount *mount,
                                 const struct session *session);
/*
 * Renames what was written where `path` needs a directory, and returns whether there was any.
 * `type` is what the path itself must be, or 0 for anything.
 */
bool kept_move_aside(const struct session *kept, const char *path, mode_t type);
/* Brings the journal into line with upper/, after gym has changed that. Logs its failures. */
int kept_rescan(struct session *kept);
/* Once no daemon serves it: frees the room that its journal has in reserve. */
void kept_trim_journal(const struct session *kept);
