/* Copying a file or a tree to another directory, by hard links where that is safe and works. */
#pragma once

#include "lib/table.h"

#include <stdbool.h>

struct tree_linker {
    int from_fd;
    int to_fd;
    bool may_link;       /* nobody will write to the originals again */
    uint64_t bytes;      /* the disk space of all that was linked or copied */
    bool has_copies;     /* some file was copied, and not linked */
    struct table copies; /* from the inode number of a file with several names to its copy's path */
};

#define AUTO_TREE_LINKER AUTO(tree_linker_clear)

/* Gives `path` in `from_fd` the same path in `to_fd`. What vanishes meanwhile is left out. */
int link_tree(struct tree_linker *linker, const char *path);
/* Calls link_tree() for each entry of `from_fd`. */
int link_tree_all(struct tree_linker *linker);
void tree_linker_clear(struct tree_linker *linker);
