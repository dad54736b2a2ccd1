/* git's one-line files that hold a path, such as the .git of a linked work tree. */
#pragma once

#define GITDIR_PREFIX "gitdir: "

/* The path after `prefix`, or where a symlink leads, as it is spelled; NULL if there is none. */
char *gitfile_read(const char *dir, const char *name, const char *prefix);
