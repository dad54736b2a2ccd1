/* Extended attributes. Only "user." ones exist in the view: the others carry privilege. */
#pragma once

#include "overlay/node.h"

/* As the system calls. A file's must be in upper/ before they are changed; NULL removes one. */
ssize_t view_get_xattr(struct overlay *overlay, struct node *node, const char *name, void *value,
                       size_t size);
int view_list_xattrs(struct overlay *overlay, struct node *node, struct buf *names);
int view_set_xattr(struct overlay *overlay, struct node *node, const char *name, const void *value,
                   size_t size, int flags);

bool xattr_is_shown(const char *name);
/* Leaves out those that `to` cannot hold, or that we may not read. Either may be O_PATH. */
int copy_xattrs(int from, int to);
