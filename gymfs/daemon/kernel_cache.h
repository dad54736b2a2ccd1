/*
 * Keeps the kernel's cache of names, attributes and pages true. The kernel keeps them without a
 * time limit, so whatever goes out of date has to be invalidated.
 *
 * To act on an invalidation the kernel takes locks that a waiting request may hold. So most are
 * sent by the notifier's thread, and not by the request thread.
 */
#pragma once

#include "daemon/daemon.h"

/* Tells the kernel that the name may now mean another file, or none, or may have appeared. */
void invalidate_name(struct daemon *daemon, const struct node *dir, const char *name);
/* Tells the kernel that a node's attributes and contents are out of date. */
void invalidate_node(struct daemon *daemon, struct node *node);
/* Invalidates the attributes alone. That takes no lock, so it has happened when this returns. */
int invalidate_attrs_now(struct daemon *daemon, const struct node *node);

/* Answers a getattr once the kernel has dropped the file's pages. */
void reply_attr_after_invalidate(fuse_req_t req, const struct node *node, const struct stat *st);
/* Answers a write once the kernel has dropped the pages of the written range. */
void reply_write_after_invalidate(fuse_req_t req, const struct node *node, off_t offset,
                                  size_t count);

/*
 * The watcher reports an edit in the project a moment late, and not at all where there is no watch.
 * So for a file whose data is in the project, `node->kernel_cached` records what the kernel has
 * been told, and requests compare that with what they find.
 */

/* A number that changes whenever the contents may have. */
uint64_t data_version(const struct stat *st);
/* Notes attributes that go to the kernel. Returns false if stale pages forbid caching them. */
bool cache_note_attrs(struct node *node, const struct stat *st);
/* Whether the kernel must drop the file's pages before a getattr is answered with `st`. */
bool cache_must_drop_pages(struct node *node, const struct stat *st);
/* Call before a read up to `end`, of a file that now has `size`. An error is the read's answer. */
int cache_validate(struct daemon *daemon, struct node *node, off_t size, off_t end, bool is_direct);

/*
 * Attributes enter the kernel's cache only when the thread that asked for them runs again. Another
 * thread's change can overtake them, and they would then stay cached for good. The kernel guards
 * against that race for a file that is written or unlinked, but not for a directory whose names
 * change, an entry that is renamed, a mapped page that is written back, a hole that is punched, or
 * an extended attribute. An invalidation makes it discard all attributes that are on their way.
 *
 * A thread cannot overtake itself, so the usual run of changes from one thread needs none.
 */

/* Notes that the node's attributes go to the thread whose request is being served. */
void attr_race_note_requester(const struct daemon *daemon, struct node *node);
/* Call after a request has changed the node, and before it is answered. */
void attr_race_discard(struct daemon *daemon, struct node *node);
