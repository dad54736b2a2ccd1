/*
 * A path in the project as a directory descriptor and a name, for the *at() system calls. No
 * symlink above the name can redirect such a call.
 */
#pragma once

#include "lib/cleanup.h"

#include <stdbool.h>

struct at_path {
    int dir_fd; /* a negative errno if the directory cannot be reached */
    const char *name;
    bool owns_fd;
};

#define AUTO_AT_PATH AUTO(at_path_close)

/* `path` must outlive the result. */
struct at_path at_path_open(int project_fd, const char *path);
void at_path_close(struct at_path *at);

/* Renames an entry, but fails with -EEXIST if something is at `to`. */
int at_path_move(int project_fd, const char *from, const char *to);
/* Exchanges two entries that are no directories. Some file systems need three renames for that. */
int at_path_swap(int project_fd, const char *a, const char *b);
/* Completes or reverses a swap that was killed between its three renames. */
int at_path_finish_swap(int project_fd, const char *a, const char *b);
/* Removes a file or an empty directory. */
int at_path_remove(int project_fd, const char *path);

/* Whether a failure only says that a name, or a directory above it, is not there. */
static inline bool is_absence(int r)
{
    return r == -ENOENT || r == -ENOTDIR || r == -ELOOP;
}
