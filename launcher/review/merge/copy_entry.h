/* Copies an entry, or only its owner and attributes, for where it cannot be moved or linked. */
#pragma once

#include "review/merge/at_path.h"

#include <sys/stat.h>

/*
 * Copies an entry with its owner, mode, times and attributes. A directory's copy is empty, and
 * writable by its owner. With `durable`, the copy is synced.
 */
int copy_entry(const struct at_path *from, const struct at_path *to, bool durable);

enum kept_owner {
    KEPT_OWNER_AND_GROUP,
    KEPT_GROUP,
    KEPT_NEITHER,
};

/*
 * Gives an entry the owner and group of `old`, as far as that is allowed: only root can give a file
 * away. Returns an enum kept_owner, or a negative errno.
 */
int copy_owner(const struct at_path *at, const struct stat *old);
/*
 * Copies extended attributes and the ACL. `from` may be O_PATH. Without `same_bytes`, leaves out
 * the attributes that vouch for a file's contents.
 */
int copy_attrs(int from, int to, bool same_bytes);
