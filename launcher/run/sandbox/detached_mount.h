/*
 * Mounts that are not attached anywhere yet. Each function returns a descriptor for move_mount(),
 * or a negative errno. Nothing on these mounts is set-id, and only devices are devices.
 */
#pragma once

#include "run/spec/spec.h"

/* The directory that becomes an overlay's upper layer. */
#define TREE_UPPER "upper"

/* An empty file system in memory. `mode` is its root's, in octal. */
int tree_in_memory(const char *mode, uint64_t size);
/* A view on the open /dev/fuse `device`, which needs no daemon until it is used. */
int tree_of_view(int device, bool read_only);
/* A copy of the mounts at and beneath `path`, with these MOUNT_ATTR_* flags added. */
int tree_copy(int dir_fd, const char *path, unsigned attributes);
/*
 * What a plan's mount shows, unless it is the view or a link. This needs the host's root, and a
 * directory `store_fd`, on an attached mount, for what the sandbox will write. That holds nothing
 * but TREE_UPPER.
 */
int tree_for(const struct plan *plan, const struct mount *mount, int store_fd);
