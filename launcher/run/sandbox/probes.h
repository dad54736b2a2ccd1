/* Finds out what this machine allows, by trying it. */
#pragma once

#include "lib/buf.h"

/* Makes a user and a mount namespace in a child, and mounts in them. 0 or a negative errno. */
int probe_namespaces(void);
/* Opens /dev/fuse. 0 or a negative errno. */
int probe_fuse(void);
/*
 * Runs an empty command through `gym run`, with the user's settings and `options`, in a project and
 * a session that are removed again. With `is_remote`, the command copies a file, which must come
 * back. Returns 0 if it works. Appends gym's messages to `messages`.
 */
int probe_run(char *const *options, bool is_remote, struct buf *messages);
