/*
 * Mounts that are not attached anywhere yet. Each function returns a descriptor for move_mount(),
 * or a negative errno. Nothing on these mounts is set-id, and only devices are devices.
 */
#pragma once

#include "run/spec/spec.h"

/* An empty file system in memory. `mode` is its root's, in octal. */
int detached_tmpfs(const char *mode, uint64_t size);
/*
 * A view on the open /dev/fuse `device`, which needs no daemon until it is used. One that is to
 * have a raiser needs the `channel` to gym; for any other that is -1.
 */
int detached_view(int device, bool read_only, int channel);
/* A copy of the mounts at and beneath `path`, with these MOUNT_ATTR_* flags added. */
int detached_copy(int dir_fd, const char *path, unsigned attributes);
/*
 * What a spec's mount shows, unless gymfs serves the mount or it is a symlink. The host's root must
 * still be there. `store_fd` is an empty directory on an attached mount, which takes what the
 * sandbox will write.
 */
int detached_mount_for(const struct sandbox_spec *spec, const struct mount *mount, int store_fd);
