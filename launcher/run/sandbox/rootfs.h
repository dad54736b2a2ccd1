/*
 * Builds a root of its own for a process in a new mount namespace. All that the spec takes from the
 * host is taken first; then the host's root is dropped, and only then are mount points made. So no
 * symlink, whoever planted it, can lead a mount or a mkdir to the host.
 */
#pragma once

#include "run/spec/spec.h"

/*
 * Moves this process into the spec's root and its start directory. Meanwhile it sends each view's
 * descriptor over `channel`, and waits for a daemon to answer on it. Logs its failures.
 */
int rootfs_enter(const struct sandbox_spec *spec, int channel);
