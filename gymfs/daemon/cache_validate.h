/*
 * What the kernel believes of a file that is still the project's, kept in `node->kernel_cached`.
 * The watcher reports a host edit a moment after it happened, and not at all where there is no
 * watch, so requests compare notes with this as well.
 */
#pragma once

#include "daemon/daemon.h"

/* Changes whenever the contents may have. */
uint64_t data_version(const struct stat *st);
/* These attributes go to the kernel. Returns whether it may cache them: not with stale pages. */
bool cache_note_attrs(struct node *node, const struct stat *st);
/* For a getattr. Returns whether the kernel must drop the file's pages before it gets `st`. */
bool cache_must_drop_pages(struct node *node, const struct stat *st);
/* Before a read up to `end`, of a file that now has `size`. An error is to be the answer. */
int cache_validate(struct daemon *daemon, struct node *node, off_t size, off_t end, bool is_direct);
