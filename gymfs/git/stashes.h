/* The stashes of one of the host's repositories. A stash is up to three commits. */
#pragma once

#include "git/raw_diff.h"

typedef void stash_visitor(void *context, const struct raw_diff *diff);

/* Appends the ids of the stashes' commits, one a line. */
void stashes_list(const char *git_dir, struct buf *commits);
/* Appends the commits of dropped stashes, which `git gc` has moved to a cruft pack. */
void stashes_list_dropped(const char *git_dir, struct buf *commits);
/* Visits what the commits add or change, in one call or several. */
void stashes_diff(const char *git_dir, const struct buf *commits, stash_visitor *visit,
                  void *context);
/* Appends the text of packed-refs without refs/stash. Returns whether it had one. */
bool stashes_cut_packed_ref(const struct buf *packed_refs, struct buf *rest);
