/* What a new entry takes over from the one that it stands for. */
#pragma once

#include "review/merge/at_path.h"

#include <sys/stat.h>

enum {
    KEPT_OWNER, /* and group */
    KEPT_GROUP,
    KEPT_NEITHER,
};

/* Returns KEPT_*: only root can give a file away, and anyone else gets it, as with any editor. */
int copy_owner(const struct at_path *at, const struct stat *old);
/* Extended attributes and ACLs. `from` may be O_PATH. */
int copy_attrs(int from, int to, bool same_bytes);
