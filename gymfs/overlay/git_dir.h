/* Where a project keeps git's own files. */
#pragma once

#include "overlay/lower.h"

/* Begins the name of a pack in which a session holds the project's own objects. */
#define HELD_PACK_PREFIX "held-"

/* Whether the project is itself one: a bare repository, or what linked work trees share. */
bool project_is_git_dir(int project_fd);
/* Whether it lies beneath a git directory. */
bool lower_is_in_git(const struct overlay *overlay, const struct lower *lower);
/* A .git, or within one the directory of a submodule or of a linked work tree. */
bool lower_is_git_dir(struct overlay *overlay, struct lower *dir);
