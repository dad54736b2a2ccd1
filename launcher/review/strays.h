/*
 * Work that a session's repository holds under no ref: commits that HEAD has moved away from, or
 * all new objects if no log tells of those, and what Git LFS has stored. commits.h asks whether the
 * project has them.
 */
#pragma once

#include "review/commits.h"

/* A git directory's files: in the project, or where the project's .git file leads. */
struct git_store {
    const struct session *session;
    struct snapshot *snapshot;
    const char *prefix;         /* what makes a path of this session into one of the project */
    struct snapshot *work_tree; /* the project's */
    const char *project;
};

/* Whether the view has that file, with something in it. `git_dir` is a path of the project. */
bool git_store_has(const struct git_store *store, const char *git_dir, const char *name);
/* Appends a struct waiting_ref for each. */
void strays_find(const struct git_store *store, struct vec *strays);
