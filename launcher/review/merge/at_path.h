/* A name in the project, held by its directory, so that no symlink on the way can redirect it. */
#pragma once

#include "lib/cleanup.h"

#include <stdbool.h>

struct spot {
    int dir_fd; /* a negative errno if the directory cannot be reached */
    const char *name;
    bool owns_fd;
};

#define AUTO_SPOT AUTO(spot_close)

/* `path` must outlive the spot. */
struct spot spot_open(int project_fd, const char *path);
void spot_close(struct spot *spot);

/* Renames, but never over something else (-EEXIST). */
int spot_move(int project_fd, const char *from, const char *to);
/* Exchanges two entries, neither of them a directory. */
int spot_swap(int project_fd, const char *a, const char *b);
/* Some file systems take three renames for that. Ends such a swap, one way or the other. */
int spot_mend_swap(int project_fd, const char *a, const char *b);
/* Removes a file or an empty directory. */
int spot_remove(int project_fd, const char *path);

/* Whether the failure only says that a name, or a directory on the way to it, is not there. */
static inline bool is_absence(int r)
{
    return r == -ENOENT || r == -ENOTDIR || r == -ELOOP;
}
