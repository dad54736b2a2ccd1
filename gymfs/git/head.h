/* Where a work tree's HEAD is, read from git's files. They may be a session's, and so untrusted. */
#pragma once

#include "git/tree_reader.h"

#include <stdbool.h>

#define HEADS "refs/heads/"

struct head {
    char *branch; /* with its HEADS; NULL if HEAD is detached */
    char *id;     /* NULL if HEAD is unborn */
};

#define AUTO_HEAD AUTO(head_clear)

/*
 * Fills the empty `head`. In `tree`, `own_dir` is the work tree's git directory, and `common_dir`
 * the one that has the branches. -ENOENT if there is no HEAD, and -EINVAL if it is malformed.
 */
int head_read(tree_reader *reader, void *tree, const char *own_dir, const char *common_dir,
              struct head *head);
/*
 * Reads the HEAD of the work tree around the project, and leaves `head` empty if there is none.
 * Starts no git, so that a run starts quickly.
 */
void head_of_project(const char *project, struct head *head);
/* Whether the branch or the commit differs. An empty `before` or `after` says nothing. */
bool head_has_changed(const struct head *before, const struct head *after);
void head_clear(struct head *head);
