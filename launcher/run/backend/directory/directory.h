/*
 * The directory backend needs no namespaces. Each of the spec's mounts lies at its own path beneath
 * a *fake root* in the run directory, so relative paths between them hold. TMPDIR and the other
 * variables lead there.
 *
 *   views                    mounts of gymfs
 *   tmpfs mounts and texts   plain directories and files
 *   the project's parent     a plain directory too, because fusermount3 cannot nest views
 *   what is shown in HOME    symlinks to the host; a small read-only file is copied
 *   all else                 nothing, because the host's own is within reach
 *
 * For the same reason HOME's view, with its grafts, is mounted beside the fake root. Its mount
 * points are symlinks to the fake root's entries.
 *
 * The functions that return an error log it.
 */
#pragma once

#include "run/backend/backend.h"
#include "run/backend/rundir.h"
#include "run/spec/spec.h"

/* fake_root.c */

/* Whether what `mount` holds is found in the fake root alone, and not at its path on the host. */
bool fake_root_moves(const struct sandbox_spec *spec, const struct mount *mount);
/* Whether the fake root gets an entry for `mount`. */
bool fake_root_has(const struct sandbox_spec *spec, const struct mount *mount);
/* Where the command finds the spec's absolute `path`, for the caller to free. */
char *fake_root_path(const struct sandbox_spec *spec, const char *path);
/* Lays the spec out, and sends each view's descriptor over `channel`. */
int fake_root_make(const struct sandbox *sandbox, const struct rundir *rundir, int channel);
/* Removes the symlinks that fake_root_make() had to put in directories of the session. */
void fake_root_unlink_from_session(const struct sandbox *sandbox);
/* Sets each mount's `link_to`, once the spec is complete. */
void fake_root_link_points(struct sandbox_spec *spec);

/* parent_copy.c */

/* Copies the project's kept parent from the session to the fake root, before fake_root_make(). */
int parent_copy_fill(const struct sandbox *sandbox, const struct rundir *rundir);
/* Copies it back, once nothing is mounted. Until that succeeds, it may be the only copy. */
int parent_copy_save(const struct rundir *rundir);

/* mirror_tree.c */

/*
 * Makes the tree `to` hold what `from` does. The paths in `excluded`, which is sorted, are left as
 * they are on both sides, and the directories above them are never removed. Files become hard links
 * where they can, and else copies. Their owner can read and write all that arrives; special files
 * are left out. Returns 1 if anything but those directories has changed, else 0. It may be cut off
 * and called again, and logs nothing.
 */
int mirror_tree(int from, int to, const struct strvec *excluded);

/* rewrite_gitfiles.c */

/*
 * An absolute path in one of git's own files would lead to the real repository. This makes such
 * paths relative in the mounted views, which is right under the other backends too. It warns of a
 * nested work tree for which that cannot be done.
 */
int rewrite_gitfiles(const struct sandbox_spec *spec);
