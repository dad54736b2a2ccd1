/*
 * Tells the kernel that something it has cached is out of date. To act on that it takes locks that
 * a waiting request may hold, so the request thread must never be the one to tell it.
 */
#pragma once

#include "daemon/daemon.h"

/* The name may now mean something else, or something at all. */
void invalidate_name(struct daemon *daemon, const struct node *dir, const char *name);
/* The attributes and the contents. */
void invalidate_node(struct daemon *daemon, struct node *node);
/* The attributes alone. That takes no such lock, so it has happened when this returns. */
int invalidate_attrs_now(struct daemon *daemon, const struct node *node);

/* These two answer a request once the kernel has dropped the file's pages, or those written. */
void reply_attr_after_invalidate(fuse_req_t req, const struct node *node, const struct stat *st);
void reply_write_after_invalidate(fuse_req_t req, const struct node *node, off_t offset,
                                  size_t count);
