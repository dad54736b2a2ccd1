/* A name in the project, held by its directory, so that no symlink on the way can redirect it. */
#pragma once

#include "lib/cleanup.h"

#include <stdbool.h>

struct at_path {
    int dir_fd; /* a negative errno if the directory cannot be reached */
    const char *name;
    bool owns_fd;
};

#define AUTO_AT_PATH AUTO(at_path_close)

/* `path` must outlive the spot. */
struct at_path at_path_open(int project_fd, const char *path);
void at_path_close(struct at_path *at);

/* Renames, but never over something else (-EEXIST). */
int at_path_move(int project_fd, const char *from, const char *to);
/* Exchanges two entries, neither of them a directory. */
int at_path_swap(int project_fd, const char *a, const char *b);
/* Some file systems take three renames for that. Ends such a swap, one way or the other. */
int at_path_finish_swap(int project_fd, const char *a, const char *b);
/* Removes a file or an empty directory. */
int at_path_remove(int project_fd, const char *path);

/* Whether the failure only says that a name, or a directory on the way to it, is not there. */
static inline bool is_absence(int r)
{
    return r == -ENOENT || r == -ENOTDIR || r == -ELOOP;
}
