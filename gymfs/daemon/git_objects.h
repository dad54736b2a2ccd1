/*
 * The host's `git gc` keeps only the objects that the host's refs and index lead to. A session that
 * builds on any other needs a copy of its own. Nobody asked for these copies, so they are made only
 * while they leave half of the quota free.
 */
#pragma once

#include "daemon/daemon.h"

/* For a git directory that was just pinned: copies the blobs that only its index leads to. */
void git_objects_hold_staged(struct daemon *daemon, struct node *git_dir);
/*
 * Call before a file's time is set to now, which git does in place of writing an object that is
 * there already. A loose one is copied, and that may park. A pack is refused with -EPERM, as
 * another user's would be, upon which git writes the object after all.
 */
int git_objects_before_touch(struct daemon *daemon, struct node *node);
