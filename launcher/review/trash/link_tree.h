/* Gives a file or a tree a second place, by hard links where that works and else by copies. */
#pragma once

#include "lib/table.h"

#include <stdbool.h>

struct tree_linker {
    int from_fd;
    int to_fd;
    bool may_link;  /* nobody will write to the originals again */
    uint64_t bytes; /* of disk that it all takes */
    bool has_copies;
    struct table linked; /* the copies of files that have more names */
};

#define AUTO_TREE_LINKER AUTO(tree_linker_clear)

/* `path` gets the same path in `to_fd`. What vanishes meanwhile is left out. */
int link_tree(struct tree_linker *linker, const char *path);
/* The same for all that `from_fd` holds. */
int link_tree_all(struct tree_linker *linker);
void tree_linker_clear(struct tree_linker *linker);
