/* Lets the readers of git's files work on the host, a project and a view alike. */
#pragma once

#include "lib/buf.h"

/* Appends the file at `path` in `tree`. Returns a negative errno on failure. */
typedef int tree_reader(void *tree, const char *path, struct buf *out);
