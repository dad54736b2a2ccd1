/* Directories. Results are a negative errno on failure. */
#pragma once

#include "lib/vec.h"

#include <stdbool.h>
#include <sys/types.h>

/* Appends the names in the directory `path` beneath `dir_fd`, less "." and "..", in no order. */
int list_dir(int dir_fd, const char *path, struct strvec *names);
/* list_dir() of one of the host's own directories, which may be a symlink. */
int list_path(const char *path, struct strvec *names);
/*
 * Appends the paths, relative to `top`, of the entries that are no directories and are `wanted`,
 * down to `depth` levels. It enters no symlink and no .git, and passes over what it cannot read.
 */
void find_files(const char *top, size_t depth, bool (*wanted)(const char *name, bool is_link),
                struct strvec *paths);
/* A `wanted` for find_files(). */
bool wants_symlinks(const char *name, bool is_link);
/* mkdir -p */
int make_dirs(const char *path, mode_t mode);
/* Makes the directory `name`, for its owner alone, and opens it. -EEXIST if the name is taken. */
int make_and_open_dir(int dir_fd, const char *name);
/* Removes all that is inside the directory, at any depth, without following a symlink. */
int empty_dir(int dir_fd);
/* Removes `name`, be it a directory or not. */
int remove_tree(int dir_fd, const char *name);

/* Whether package managers install other people's code in directories of this name. */
bool is_dependency_dir(const char *name);
