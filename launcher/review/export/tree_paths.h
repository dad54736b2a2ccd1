/* The paths at which the tree of the view may differ from the session's HEAD. */
#pragma once

#include "git/index.h"
#include "review/export/repo_export.h"

/* What `git add` would do to a file's bytes. */
enum conversion {
    CONVERSION_NONE,
    CONVERSION_TO_LF,
    CONVERSION_LFS,
    CONVERSION_FILTER, /* gym runs no filter, so the file is left out */
};

struct tree_path {
    char *path;            /* in the project */
    char *name;            /* in the repository */
    bool is_only_parent;   /* of other paths, and no candidate itself */
    struct file_state old; /* in the session's HEAD */
    enum conversion conversion;
};

DEFINE_VEC(tree_path_vec, struct tree_path);

#define AUTO_TREE_PATHS AUTO(tree_paths_clear)

/*
 * Appends what the session has changed, what it has committed and then taken back in the view, and
 * the directories above those, sorted. Logs its failures.
 */
int tree_paths_find(const struct repo_export *export, struct tree_path_vec *entries);
/*
 * Appends to `included` the entries that may be committed: none that is hidden, none that is
 * ignored and not in HEAD, and none in a repository within this one.
 */
void tree_paths_filter(const struct repo_export *export, const struct tree_path_vec *entries,
                       struct tree_path_vec *included);
void tree_paths_clear(struct tree_path_vec *entries);

/* Sets each conversion by the project's attributes, never the session's. Logs its failures. */
int line_endings_decide(const struct repo_export *export, const struct tree_path_vec *entries);
