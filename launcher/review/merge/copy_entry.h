/* Copies one entry with all that is known about it, for where it cannot be moved or linked. */
#pragma once

#include "review/merge/at_path.h"

#include <sys/stat.h>

/* A directory's copy is empty, and open to its owner. With `durable`, contents are synced. */
int copy_entry(const struct at_path *from, const struct at_path *to, bool durable);

/* What a new entry takes over from the one that it stands for. */

enum {
    KEPT_OWNER, /* and group */
    KEPT_GROUP,
    KEPT_NEITHER,
};

/* Returns KEPT_*: only root can give a file away, and anyone else gets it, as with any editor. */
int copy_owner(const struct at_path *at, const struct stat *old);
/* Extended attributes and ACLs. `from` may be O_PATH. */
int copy_attrs(int from, int to, bool same_bytes);
