/* Makes the mount points that a spec needs outside the sandbox's own root, and drops them again. */
#pragma once

#include "lib/json.h"
#include "run/spec/spec.h"
#include "session/session.h"

/* Opens the directory `path` beneath `base`, and makes what is missing. No symlink is followed. */
int open_made_dir(const char *base, const char *path);
/* Like open_made_dir(), for the directory that holds `path`. */
int open_made_parent(const char *base, const char *path);

/* The type of file that `mount` needs at its target; 0 if the session's own entry will do. */
mode_t mountpoint_type(const struct mount *mount);
/* Makes the mount point, symlink or copy at `path` beneath `base`. An earlier one will do. */
int mountpoint_make(const char *base, const char *path, const struct mount *mount);

/*
 * A bind into the project needs a mount point in the view, which is no work of the session's.
 * Returns a note of each that the view lacks. Call it before the daemon starts.
 */
json_t *mountpoints_note(const struct sandbox_spec *spec, struct session *session);
/* Discards the noted mount points that are still empty, once no sandbox uses them. */
void mountpoints_drop(struct session *session, const json_t *notes);
