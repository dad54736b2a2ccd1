/* Makes the mount points that a spec needs outside the sandbox's own root, and drops them again. */
#pragma once

#include "lib/json.h"
#include "run/spec/spec.h"
#include "session/session.h"

/* Opens the directory `path` beneath `base`, and makes what is missing. No symlink is followed. */
int open_made_dir(const char *base, const char *path);
/* Like open_made_dir(), for the directory that holds `path`. */
int open_made_parent(const char *base, const char *path);

/* S_IFDIR or S_IFREG: what `mount` must be mounted on. 0 for a symlink. */
mode_t mountpoint_type(const struct mount *mount);
/* Makes the mount point, or the symlink, at `path` beneath `base`, unless something is there. */
int mountpoint_make(const char *base, const char *path, const struct mount *mount);

/*
 * A bind into the project needs a mount point in the view, which is no work of the session's.
 * Returns a note of each that the view lacks. Call it before the daemon starts.
 */
json_t *mountpoints_note(const struct sandbox_spec *spec, struct session *session);
/* Discards the noted mount points that are still empty, once no sandbox uses them. */
void mountpoints_drop(struct session *session, const json_t *notes);
