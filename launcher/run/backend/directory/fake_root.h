/*
 * A spec's mounts, where there is no mount namespace: each lies at its own path beneath the run
 * directory's folder "root", so relative paths between them hold.
 *
 *   views, overlays              mounts of gymfs
 *   scratch folders and texts    plain folders and files
 *   kept directories             plain folders too (kept_rundir.h)
 *   what is shown in HOME        symlinks to the host; a small read-only file is copied
 *   all else                     nothing: the host's own is within reach
 *
 * Mode none has only the texts.
 */
#pragma once

#include "run/sandbox/rundir.h"
#include "run/spec/spec.h"

#define FAKE_ROOT_NAME "root"

/* Whether what `mount` holds is found on the run directory alone, and not at its path on the host.
 */
bool fake_root_moves(const struct sandbox_spec *spec, const struct mount *mount);
/* Whether the run directory gets an entry for it. */
bool fake_root_has(const struct sandbox_spec *spec, const struct mount *mount);
/*
 * Where the command finds the spec's absolute `path`, for the caller to free. Call it after the
 * mount is planned, for a path that goes into an argument, a text or a part of a variable.
 */
char *fake_root_path(const struct sandbox_spec *spec, const struct session *session,
                     const char *path);
/* Sends each view's descriptor over `channel`. Logs its failures. */
int fake_root_make(const struct sandbox_spec *spec, const struct session *session,
                   const struct rundir *rundir, int channel);
/* Removes the links that fake_root_make() had to put in folders of the session. */
void fake_root_withdraw(const struct sandbox_spec *spec, const struct session *session);

/* Appends the symlinks in `overlay` that directory mode may replace, from its top. */
void fake_root_list_links(const struct mount *overlay, struct strvec *paths);

/* S_IFDIR or S_IFREG: what `mount` must be mounted on. 0 for a link. */
mode_t fake_root_point_type(const struct mount *mount);
/* Makes that, or the link, at `path` in the host's folder `base`, unless something is there. */
int fake_root_make_point(const char *base, const char *path, const struct mount *mount);
