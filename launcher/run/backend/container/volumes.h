/*
 * A spec's mounts, in the two forms that an engine knows: a bind and a tmpfs.
 *
 *   views, overlays     mounts of gymfs on the run directory, bound
 *   kept directories    likewise, with the mount points and links in them (kept_session.h)
 *   texts, covers       files and empty folders on the run directory, bound read-only
 *   drafts              init writes them (bootstrap.h), in a scratch folder or an overlay;
 *                       elsewhere they are texts, for nothing bounds a writable file on the run
 * directory binds               binds scratch folders     tmpfs, as are the folders on the way to a
 * mount in one: the engine would make those for its root, and not for the user links in a scratch
 * folder, init makes them (bootstrap.h); on the image's read-only root, the mounts that they lead
 * to are bound a second time
 */
#pragma once

#include "lib/vec.h"
#include "run/sandbox/rundir.h"
#include "run/spec/spec.h"

struct volume {
    char *source; /* NULL for a tmpfs */
    char *target;
    bool read_only;
};

DEFINE_VEC(volume_vec, struct volume);

#define AUTO_VOLUMES AUTO(volumes_clear)

/* Fills the run directory, and appends the volumes, of which no two have one target. Logs its
 * failures. */
int volumes_make(const struct sandbox_spec *spec, const struct rundir *rundir,
                 struct volume_vec *volumes);
/* Mounts the views where the engine can enter them, as gymfs_mount_view() does. Logs its failures.
 */
int volumes_mount_views(const struct sandbox_spec *spec, const struct session *session,
                        const struct rundir *rundir, int channel);
/* Takes them away again, so that their daemons exit. */
void volumes_unmount_views(const struct sandbox_spec *spec, const struct rundir *rundir);
void volumes_clear(struct volume_vec *volumes);

/* Where the spec's mount `number` lies on the run directory, for the caller to free. */
char *volume_place(const struct rundir *rundir, size_t number);
/* Whether a later mount takes its place. */
bool is_overlaid(const struct sandbox_spec *spec, const struct mount *mount);
/* Whether it is a draft that init writes. */
bool is_written_inside(const struct sandbox_spec *spec, const struct mount *mount);
