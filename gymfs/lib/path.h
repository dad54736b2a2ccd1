/* Paths as text. Inside a project they are relative, with no "." or "..", and the root is "". */
#pragma once

#include "lib/vec.h"

#include <stdbool.h>

char *path_join(const char *dir, const char *name);
/* `path` if it is absolute, and else that from `dir`. */
char *path_from(const char *dir, const char *path);
/* path_from() an absolute, normalized `dir`, less ".", ".." and extra slashes. It reads no disk. */
char *path_normalize(const char *dir, const char *path);
/* All before the last component: "" for "a", and "/" for "/a". The caller frees it. */
char *path_dirname(const char *path);
/* Cuts the last component off a path inside a project. Returns false if that is the root. */
bool path_pop(char *path);
/* The last component, as a pointer into `path`. */
const char *path_basename(const char *path);
/* Appends a copy of each component. */
void path_split(const char *path, struct strvec *names);
/* Joins components that were gathered from the last to the first, and frees them. */
char *path_join_reversed(struct strvec *names);
/* Whether `path` is one inside a project, other than the root, with names that a disk can hold. */
bool path_is_safe(const char *path);
/* Whether `path` is `dir` or lies beneath it. */
bool path_is_within(const char *path, const char *dir);
/* The part of `path` after `dir`, within which it must lie, as a pointer into `path`. */
const char *path_relative(const char *path, const char *dir);
/* Like path_relative(), for any path: "" for `dir` itself, and NULL if it does not lie within. */
const char *path_beneath(const char *path, const char *dir);
/* For a path within `from`: the same place within `to`. The caller frees it. */
char *path_rebase(const char *path, const char *from, const char *to);
/* Whether the absolute `path`, or a directory on the way to it, really lies within `dir`. */
bool path_leads_through(const char *path, const char *dir);
/* Like realpath(), but the last components need not exist yet. */
int path_resolve(const char *path, char **resolved);
