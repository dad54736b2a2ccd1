/*
 * The PATH arguments of a command, read as git reads a pathspec: plain paths, globs in which "*"
 * also matches a slash, and the prefixes ":!", ":^", ":/" and ":(exclude,top,glob,literal)".
 *
 * Unlike in git, an argument is no glob if something has that very name, so that app/[id].tsx takes
 * no other file along. A colon that starts no prefix is part of the name.
 */
#pragma once

#include "lib/vec.h"

DEFINE_VEC(pathspec_item_vec, struct pathspec_item);

/* All zeros takes every path. */
struct pathspec {
    struct strvec paths; /* the plain ones, in the project, sorted */
    struct pathspec_item_vec globs;
    struct pathspec_item_vec excludes;
};

#define AUTO_PATHSPEC AUTO(pathspec_clear)

/*
 * Fills an empty pathspec. Arguments start at `dir`, or at the root if that is outside `project`.
 * `known` has the sorted paths that the command could work on. An argument that is no exclude must
 * match one of them, or else it is stored in `unmatched`, and the result is -ENOENT. Logs its other
 * failures.
 */
int pathspec_parse(const char *project, const char *dir, const struct strvec *arguments,
                   const struct strvec *known, struct pathspec *pathspec, const char **unmatched);
void pathspec_clear(struct pathspec *pathspec);

/* Whether an argument takes the path, or there are only excludes. Excludes are not applied. */
bool pathspec_includes(const struct pathspec *pathspec, const char *path);
bool pathspec_excludes(const struct pathspec *pathspec, const char *path);
/*
 * How many bytes of the path an argument spells out: all that a plain path has, or the directories
 * before a glob's first wildcard. 0 if none takes the path.
 */
size_t pathspec_spelled_length(const struct pathspec *pathspec, const char *path);

/* Returns the longest of the sorted `paths` that `path` is at or beneath, or NULL. */
const char *path_args_match(const struct strvec *paths, const char *path);
